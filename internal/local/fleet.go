package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/store"
)

// ForwardsKey holds a local run's Forwards, if it has any, in the run's folder.
const ForwardsKey = "forwards.json"

// Forwards gives the loopback address of guests' ports, by VM and port.
type Forwards map[string]map[int]string

const (
	fleetFile = "fleet.json"
	seedFile  = "seed.iso"
	sshPort   = 22
)

// Settings is what modules/local adds to a plan.
type Settings struct {
	// Dir is this fleet's own folder.
	Dir        string `json:"dir"`
	Image      string `json:"image"`
	NamePrefix string `json:"name_prefix"`
	// Accelerator is kvm, tcg, or auto for what the program Probe prints.
	Accelerator string `json:"accelerator"`
	Probe       string `json:"probe"`
	// Storage maps classes to folders. "default" takes disks that name none.
	Storage map[string]string `json:"storage"`
	// GuestEndpoint is the store's URL in the user-data.
	GuestEndpoint string `json:"guest_endpoint"`
	// StoreDir is the folder of the local store, if the fleet uses one.
	StoreDir string `json:"store_dir"`
	SSH      bool   `json:"ssh"`
}

// Fleet is all the VMs of one run.
type Fleet struct {
	Settings
	// PlanJSON is stored as it is; Plan is its parsed form.
	PlanJSON []byte
	Plan     *plan.Plan
	UserData string
	// Store is as this machine reaches it.
	Store store.Config
	// Program is the absolute path of hcilab.
	Program string
	// MetricsPorts are forwarded if the plan has exporters.
	MetricsPorts []int
}

// fleetState is what the monitor and StopFleet need, in the fleet's folder.
type fleetState struct {
	RunID string       `json:"run_id"`
	Store store.Config `json:"store"`
	VMs   []string     `json:"vms"`
	Disks []string     `json:"disks"`
}

// Start boots the fleet, in place of whatever an interrupted Start left. If it
// fails, it leaves no process.
func (f *Fleet) Start(ctx context.Context, out io.Writer) (err error) {
	if err := StopFleet(ctx, f.Dir); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, StopFleet(context.WithoutCancel(ctx), f.Dir))
		}
	}()
	guest, err := url.Parse(f.GuestEndpoint)
	if err != nil {
		return err
	}
	machines, err := f.machines(guest)
	if err != nil {
		return err
	}
	if err := checkCapacity(machines, out); err != nil {
		return err
	}
	accelerator, err := f.accelerator(ctx)
	if err != nil {
		return err
	}
	run, err := f.openRun(ctx)
	if err != nil {
		return err
	}
	state := fleetState{RunID: f.Plan.RunID, Store: f.Store}
	for _, m := range machines {
		state.VMs = append(state.VMs, filepath.Base(m.Dir))
		for _, d := range m.Disks {
			state.Disks = append(state.Disks, m.DiskPath(d))
		}
	}
	if err := errors.Join(os.MkdirAll(f.Dir, 0o700), writeJSON(filepath.Join(f.Dir, fleetFile), state)); err != nil {
		return err
	}
	if accelerator == "tcg" {
		fmt.Fprintln(out, "The CPUs are emulated (no KVM): a guest takes a minute or two to boot, and results say little about the disks.")
	}

	storeHost := guest.Hostname()
	if storeHost == RelayAddress {
		storeHost = ""
	}
	forwards := Forwards{}
	for i, m := range machines {
		m.Accelerator = accelerator
		if err := errors.Join(os.MkdirAll(m.Dir, 0o700), WriteSeed(m.CDs[0], m.Name, f.UserData, storeHost)); err != nil {
			return err
		}
		ports, err := m.Start(ctx)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "Started %s; its console is %s\n", state.VMs[i], filepath.Join(m.Dir, ConsoleFile))
		for _, port := range slices.Sorted(maps.Keys(ports)) {
			forwards[state.VMs[i]] = ports
			fmt.Fprintf(out, "  its port %d is %s\n", port, ports[port])
		}
	}
	if len(forwards) > 0 {
		if err := errors.Join(store.PutJSON(ctx, run, ForwardsKey, forwards), writeJSON(filepath.Join(f.Dir, ForwardsKey), forwards)); err != nil {
			return err
		}
	}
	return startMonitor(f.Program, f.Dir)
}

// machines gives the plan's VMs their hardware and folders.
func (f *Fleet) machines(guest *url.URL) ([]*Machine, error) {
	guestPort, err := strconv.Atoi(cmp.Or(guest.Port(), "80"))
	if err != nil {
		return nil, err
	}
	relay := &Relay{Program: f.Program, Endpoint: f.Store.Endpoint, CAPEM: f.Store.CAPEM, GuestPort: guestPort}
	var forwards []int
	if f.SSH {
		forwards = append(forwards, sshPort)
	}
	if f.Plan.Exporters {
		forwards = append(forwards, f.MetricsPorts...)
	}
	var machines []*Machine
	for _, vm := range f.Plan.VMs() {
		group, dir := f.Plan.Groups[vm.Group], filepath.Join(f.Dir, vm.Name)
		m := &Machine{
			Name: fmt.Sprintf("%s-%s-%s", f.NamePrefix, f.Plan.FleetID, vm.Name), Dir: dir, Image: f.Image,
			CPUs: group.CPUs, MemoryMiB: group.MemoryMiB, Controllers: map[int]Controller{},
			CDs: []string{filepath.Join(dir, seedFile)}, Relay: relay, Forwards: forwards,
		}
		for _, d := range group.Disks {
			folder, mapped := f.Storage[cmp.Or(d.Storage, "default")]
			if !mapped && cmp.Or(d.Storage, "default") != "default" {
				return nil, fmt.Errorf("the storage class %q has no folder; add it to the `storage` input", d.Storage)
			}
			if d.Controller == "lsi" {
				m.Controllers[d.Bus] = Controller{Model: LSISAS}
			}
			m.Disks = append(m.Disks, Disk{Bus: d.Bus, Target: d.Target, SizeBytes: d.SizeBytes, Dir: folder})
		}
		machines = append(machines, m)
	}
	return machines, nil
}

func (f *Fleet) accelerator(ctx context.Context) (string, error) {
	if f.Accelerator != "auto" {
		return f.Accelerator, nil
	}
	var stderr strings.Builder
	// Through bash, because a module that came in a zip has lost its modes.
	probe := exec.CommandContext(ctx, "bash", f.Probe)
	probe.Stderr = &stderr
	answer, err := probe.Output()
	if err != nil {
		return "", fmt.Errorf("cannot tell whether KVM works; mend this, or set `accelerator` to \"kvm\" or \"tcg\": %w: %s", err, strings.TrimSpace(stderr.String()))
	}
	return strings.TrimSpace(string(answer)), nil
}

// openRun stores the plan, which shows a wrong endpoint or key before any guest boots.
func (f *Fleet) openRun(ctx context.Context) (store.Store, error) {
	if f.StoreDir != "" { // it has stopped if the machine has rebooted
		if _, err := StartStore(ctx, StoreOptions{Dir: f.StoreDir, SecretKey: f.Store.SecretKey, Port: portOf(f.Store.Endpoint)}); err != nil {
			return nil, err
		}
	}
	bucket, err := store.NewS3(f.Store)
	if err != nil {
		return nil, err
	}
	run := store.Sub(bucket, record.RunFolder(f.Plan.RunID))
	return run, run.Put(ctx, record.PlanKey, f.PlanJSON)
}

// StopFleet ends the processes of the fleet in a folder, if there is one, and
// removes its disks and its copies of the store's key. The logs stay.
func StopFleet(ctx context.Context, dir string) error {
	state, err := readJSON[fleetState](filepath.Join(dir, fleetFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	// The monitor goes first, or it would report the others.
	errs := []error{terminate(ctx, filepath.Join(dir, monitorRecord), qemuGrace)}
	for _, vm := range state.VMs {
		errs = append(errs, StopMachine(ctx, filepath.Join(dir, vm)))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	files := state.Disks
	for _, vm := range state.VMs {
		for _, name := range []string{bootFile, seedFile, QMPFile, relayFile, programLink} {
			files = append(files, filepath.Join(dir, vm, name))
		}
	}
	for _, path := range append(files, filepath.Join(dir, ForwardsKey), filepath.Join(dir, fleetFile)) {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
