// Package fleet starts, watches and stops the QEMU guests of a plan, if this machine has room for them.
package fleet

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
	"hcilab/internal/platform/local/ceph"
	"hcilab/internal/platform/local/here"
	"hcilab/internal/platform/local/labstore"
	"hcilab/internal/platform/local/qemu"
	"hcilab/internal/record"
	"hcilab/internal/store"
)

// ForwardsKey holds a local run's Forwards, if it has any, in the run's folder.
const ForwardsKey = "forwards.json"

// Forwards gives the loopback address of guests' ports, by VM and port.
type Forwards map[string]map[int]string

// Files in a fleet's folder.
const (
	// StateFile holds its State.
	StateFile = "fleet.json"
	// NodesFile holds what a run's actions have done to its nodes.
	NodesFile = "nodes.json"
	// CephLog is what stays of its own cluster: the monitor's log.
	CephLog = "ceph.log"
)

const sshPort = 22

// Settings is what modules/local adds to a plan.
type Settings struct {
	// Dir is this fleet's own folder.
	Dir        string `json:"dir"`
	Image      string `json:"image"`
	NamePrefix string `json:"name_prefix"`
	// Accelerator is kvm, tcg, or auto for what the program Probe prints.
	Accelerator string `json:"accelerator"`
	Probe       string `json:"probe"`
	Disks
	// GuestEndpoint is the store's URL in the user-data.
	GuestEndpoint string `json:"guest_endpoint"`
	SSH           bool   `json:"ssh"`
}

// Fleet is all the VMs of one run or, if it is kept, of several.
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

// State is what later commands need, in the fleet's folder.
type State struct {
	RunID string       `json:"run_id"`
	Store store.Config `json:"store"`
	Nodes []string     `json:"nodes"`
	VMs   []string     `json:"vms"`
	// Cluster is nil unless the fleet has its own.
	Cluster *ceph.Cluster `json:"cluster,omitempty"`
}

// Start boots the fleet, in place of whatever an interrupted Start left. If it
// fails, it leaves no process.
func (f *Fleet) Start(ctx context.Context, out io.Writer) (err error) {
	if err := Stop(ctx, f.Dir); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, Stop(context.WithoutCancel(ctx), f.Dir))
		}
	}()
	endpoint, err := url.Parse(f.GuestEndpoint)
	if err != nil {
		return err
	}
	machines, err := f.machines(endpoint)
	if err != nil {
		return err
	}
	if err := f.checkCapacity(ctx, machines, func(seen, fix string) { fmt.Fprintf(out, "Warning: %s. %s\n", seen, fix) }); err != nil {
		return err
	}
	accelerator, err := f.accelerator(ctx)
	if err != nil {
		return err
	}
	// Storing the plan shows a wrong endpoint or key before any guest boots.
	run, err := f.openRun()
	if err == nil {
		err = run.Put(ctx, record.PlanKey, f.PlanJSON)
	}
	if err != nil {
		return err
	}
	vms := f.Plan.VMs()
	state := State{RunID: f.Plan.RunID, Store: f.Store, Nodes: f.Plan.Nodes, Cluster: f.cluster()}
	for _, vm := range vms {
		state.VMs = append(state.VMs, vm.Name)
	}
	if err := errors.Join(os.MkdirAll(f.Dir, 0o700), here.WriteJSON(filepath.Join(f.Dir, StateFile), state)); err != nil {
		return err
	}
	if accelerator == "tcg" {
		fmt.Fprintln(out, "The CPUs are emulated (no KVM): a guest takes a minute or two to boot, and results say little about the disks.")
	}
	if c := state.Cluster; c != nil {
		if err := c.Create(ctx); err != nil {
			return err
		}
		fmt.Fprintf(out, "Started Ceph, with %d OSDs. To ask it, run `ceph --conf %s status` in %s\n", len(c.Nodes), ceph.ConfFile, c.Dir)
	}

	storeHost := endpoint.Hostname()
	if storeHost == qemu.RelayAddress {
		storeHost = ""
	}
	forwards := Forwards{}
	for i, m := range machines {
		m.Accelerator = accelerator
		vm := &qemu.Guest{Machine: *m, Node: vms[i].Node, Unpinned: f.Plan.Groups[vms[i].Group].Unpinned}
		if err := errors.Join(os.MkdirAll(m.Dir, 0o700), vm.Save(), qemu.WriteSeed(m.CDs[0], m.Name, f.UserData, storeHost)); err != nil {
			return err
		}
		if err := errors.Join(vm.Start(ctx), vm.Save()); err != nil {
			return err
		}
		fmt.Fprintf(out, "Started %s; its console is %s\n", vms[i].Name, filepath.Join(m.Dir, qemu.ConsoleFile))
		for _, port := range slices.Sorted(maps.Keys(vm.Ports)) {
			forwards[vms[i].Name] = vm.Ports
			fmt.Fprintf(out, "  its port %d is %s\n", port, vm.Ports[port])
		}
	}
	return f.follow(ctx, run, forwards)
}

// Resume readies a kept fleet for its next run. It boots the VMs that are down,
// as after a reboot of this machine, and puts each back under its planned node.
func (f *Fleet) Resume(ctx context.Context, out io.Writer) error {
	state, err := here.ReadJSON[State](filepath.Join(f.Dir, StateFile))
	if err != nil {
		return fmt.Errorf("the kept fleet is gone; destroy and apply again: %w", err)
	}
	run, err := f.openRun()
	if err != nil {
		return err
	}
	if err := errors.Join(here.Terminate(ctx, filepath.Join(f.Dir, monitorRecord), monitorGrace), here.RemoveFiles(filepath.Join(f.Dir, NodesFile))); err != nil {
		return err
	}
	if state.Cluster != nil {
		if err := state.Cluster.Resume(ctx); err != nil {
			return err
		}
	}
	forwards := Forwards{}
	for _, vm := range f.Plan.VMs() {
		if err := qemu.WithGuest(ctx, filepath.Join(f.Dir, vm.Name), func(g *qemu.Guest) error {
			if g.Err() != nil {
				fmt.Fprintf(out, "Starting %s again, with the disks that it had.\n", vm.Name)
			}
			if len(g.Ports) > 0 {
				forwards[vm.Name] = g.Ports
			}
			g.Node = vm.Node
			return g.PowerOn(ctx)
		}); err != nil {
			return err
		}
	}
	state.RunID = f.Plan.RunID
	if err := here.WriteJSON(filepath.Join(f.Dir, StateFile), state); err != nil {
		return err
	}
	return f.follow(ctx, run, forwards)
}

// follow tells a run where its guests' ports are, and starts watching over it.
func (f *Fleet) follow(ctx context.Context, run store.Store, forwards Forwards) error {
	if len(forwards) > 0 {
		if err := errors.Join(store.PutJSON(ctx, run, ForwardsKey, forwards), here.WriteJSON(filepath.Join(f.Dir, ForwardsKey), forwards)); err != nil {
			return err
		}
	}
	return startMonitor(f.Program, f.Dir)
}

// machines gives the plan's VMs their hardware and folders.
func (f *Fleet) machines(endpoint *url.URL) ([]*qemu.Machine, error) {
	guestPort, err := strconv.Atoi(cmp.Or(endpoint.Port(), "80"))
	if err != nil {
		return nil, err
	}
	relay := &labstore.Relay{Program: f.Program, Endpoint: f.Store.Endpoint, CAPEM: f.Store.CAPEM, GuestPort: guestPort}
	var forwards []int
	if f.SSH {
		forwards = append(forwards, sshPort)
	}
	if f.Plan.Exporters {
		forwards = append(forwards, f.MetricsPorts...)
	}
	var machines []*qemu.Machine
	cluster := f.cluster()
	for _, vm := range f.Plan.VMs() {
		group, dir := f.Plan.Groups[vm.Group], filepath.Join(f.Dir, vm.Name)
		m := &qemu.Machine{
			Name: fmt.Sprintf("%s-%s-%s", f.NamePrefix, f.Plan.FleetID, vm.Name), Dir: dir, Image: f.Image,
			CPUs: group.CPUs, MemoryMiB: group.MemoryMiB, Controllers: map[int]qemu.Controller{},
			CDs: []string{filepath.Join(dir, qemu.SeedFile)}, Relay: relay, Forwards: forwards,
		}
		for _, d := range group.Disks {
			disk, err := f.place(d, cluster)
			if err != nil {
				return nil, err
			}
			if d.Controller == "lsi" {
				m.Controllers[d.Bus] = qemu.Controller{Model: qemu.LSISAS}
			}
			m.Disks = append(m.Disks, disk)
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

// openRun gives the run's folder in the bucket.
func (f *Fleet) openRun() (store.Store, error) {
	bucket, err := store.NewS3(f.Store)
	if err != nil {
		return nil, err
	}
	return store.Sub(bucket, record.RunFolder(f.Plan.RunID)), nil
}

// Stop ends the processes of the fleet in a folder, if there is one, and
// removes its disks and its copies of the store's key. The logs stay.
func Stop(ctx context.Context, dir string) error {
	state, err := here.ReadJSON[State](filepath.Join(dir, StateFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	// The monitor goes first, or it would report the others.
	errs := []error{here.Terminate(ctx, filepath.Join(dir, monitorRecord), monitorGrace)}
	for _, vm := range state.VMs {
		errs = append(errs, qemu.RemoveGuest(ctx, filepath.Join(dir, vm)))
	}
	if state.Cluster != nil {
		errs = append(errs, state.Cluster.Remove(ctx, filepath.Join(dir, CephLog)))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return here.RemoveFiles(filepath.Join(dir, ForwardsKey), filepath.Join(dir, NodesFile), filepath.Join(dir, StateFile))
}
