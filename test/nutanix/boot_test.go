package nutanix

import (
	"bytes"
	"net/netip"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/nutanix/ntnx-api-golang-clients/vmm-go-client/v4/models/vmm/v4/ahv/config"
	"github.com/stretchr/testify/require"

	"hcilab/internal/platform/local/labstore"
	"hcilab/internal/platform/local/qemu"
	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/testenv"
	"hcilab/test/fakeprism"
	"hcilab/test/lab"
	"hcilab/test/platform"
)

// A whole run: apply waits while the golden image boots from what the provider sent, and leaves a report.
func TestWhatPrismReceivedBoots(t *testing.T) {
	t.Parallel()
	const static = "10.0.2.77"
	for _, c := range []struct {
		name      string
		addresses any
		address   string
	}{
		{"DHCP", nil, qemu.GuestAddress},
		{"static", vars{"cidr": qemu.GuestNetwork, "first": static, "gateway": qemu.GuestGateway}, static},
	} {
		t.Run(c.name, func(t *testing.T) {
			if c.addresses == nil { // the static case covers more: the same user-data, inside another document
				testenv.OnlyInFull(t)
			}
			t.Parallel()
			s := fakeSite(t, 1)
			before := s.inventory(t)
			e := s.experiment(t, "stamp", vars{"addresses": c.addresses, "params": vars{"warmup": "15s"}, "blueprint": editedBlueprint(t, "stamp.fio", noise(60000))})
			// The guest's only way out leads to the store, which also answers what is meant for a proxy.
			bucket := testenv.Store(t)
			bucket.Proxy = qemu.GuestEndpoint
			e.set(t, vars{"store": bucket, "wait": true, "hcilab": lab.Hcilab(t), "timeouts": lab.SlowBoot})
			bucket.Proxy = ""
			quiet := platform.LeakCheck{T: t, Options: e.Options, Secret: bucket.SecretKey}
			quiet.Plan()

			apply := e.startApply(t)
			received := s.awaitVM(t, apply)
			require.Greater(t, len(received.UserData), 100_000*3/4, "near Prism's limit, in base64")
			machine := likeAHV(t, received)
			machine.Relay = &labstore.Relay{Endpoint: bucket.Endpoint}
			machine.ExtraArgs = []string{"-rtc", "base=" + time.Now().Add(time.Hour).UTC().Format("2006-01-02T15:04:05")}
			guest := lab.Boot(t, machine)
			guest.Await(t, "the apply", apply.ended)
			platform.RequireNoSecret(t, "terraform apply", apply.output.String(), bucket.SecretKey)
			require.NoError(t, apply.err, apply.output.String())

			out := platform.ReadOutputs(t, e.Options)
			p := e.check(t, out)
			report, err := os.ReadFile(*out.Report)
			require.NoError(t, err)
			require.Contains(t, string(report), out.RunID)
			require.Contains(t, string(report), "AOS 7.5", "hcilab asked Prism while it waited")
			s3, err := store.NewS3(bucket)
			require.NoError(t, err)
			run, status := guest.AwaitReport(t, s3, out.RunID)
			require.Equal(t, record.Complete, status.State, "%+v", status)

			platform.CheckStamps(t, p, func(bus, target int) string { return guest.DiskPath(qemu.Disk{Bus: bus, Target: target}) })
			facts, err := store.GetJSON[record.Facts](t.Context(), run.Store, record.VMKey(record.FactsFolder, "vm-0"))
			require.NoError(t, err)
			require.Equal(t, []string{c.address}, ipv4(facts.Addresses))
			require.Equal(t, "virtio_scsi", facts.Disks[0].Driver)
			attempts, err := run.Attempts(t.Context(), 0, "vm-0")
			require.NoError(t, err)
			require.Len(t, attempts, 1)
			require.InEpsilon(t, -time.Hour.Milliseconds(), attempts[0].Result.Clock.OffsetMs, 0.2, "the guest's clock is an hour ahead")

			quiet.Inspect()
			require.Contains(t, quiet.Plan(), "No changes.")
			e.set(t, vars{"run_label": "again"})
			require.Contains(t, quiet.Plan(), "will be replaced")
			quiet.Destroy()
			require.Equal(t, before, s.inventory(t))
		})
	}
}

// applying is an apply that runs beside the test. Its output and error are whole once it has ended.
type applying struct {
	output bytes.Buffer
	err    error
	done   chan struct{}
}

func (a *applying) ended() bool {
	select {
	case <-a.done:
		return true
	default:
		return false
	}
}

// startApply interrupts the apply if the test ends first.
func (e *experiment) startApply(t *testing.T) *applying {
	t.Helper()
	a := &applying{done: make(chan struct{})}
	cmd := exec.CommandContext(t.Context(), e.TerraformBinary, "apply", "-no-color", "-input=false", "-auto-approve")
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.Env = e.TerraformDir, &a.output, &a.output, os.Environ()
	for name, value := range e.EnvVars {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(os.Interrupt) }, time.Minute
	require.NoError(t, cmd.Start())
	go func() {
		a.err = cmd.Wait()
		close(a.done)
	}()
	t.Cleanup(func() { <-a.done })
	return a
}

// awaitVM gives the first VM that an apply powers on.
func (s *site) awaitVM(t *testing.T, apply *applying) fakeprism.Received {
	t.Helper()
	for ; !apply.ended(); time.Sleep(time.Second) {
		for _, vm := range all[config.Vm](t, s, vmsPath) {
			if received, _ := s.fake.Received(*vm.Name); *vm.PowerState == config.POWERSTATE_ON {
				return received
			}
		}
	}
	t.Fatalf("the apply ended with no VM running: %v\n%s", apply.err, &apply.output)
	return fakeprism.Received{}
}

// likeAHV is the VM that was asked for: one virtio-scsi controller with each
// disk at its index, and a config drive with the two files that AHV writes.
func likeAHV(t *testing.T, received fakeprism.Received) qemu.Machine {
	t.Helper()
	spec := received.Spec
	m := qemu.Machine{
		CPUs:      *spec.NumSockets * *spec.NumCoresPerSocket,
		MemoryMiB: int(*spec.MemorySizeBytes >> 20),
		CDs: []string{lab.CD(t, "config-2", map[string]string{
			"openstack/latest/meta_data.json": string(received.Metadata),
			"openstack/latest/user_data":      string(received.UserData),
		})},
	}
	bios := spec.GetBootConfig().(config.LegacyBoot)
	require.Zero(t, *bios.GetBootDevice().(config.BootDeviceDisk).DiskAddress.Index)
	for _, disk := range spec.Disks {
		backing := disk.GetBackingInfo().(config.VmDisk)
		require.Equal(t, *disk.DiskAddress.Index == 0, backing.DataSource != nil, "the image is at index 0, and only there")
		if backing.DataSource == nil {
			m.Disks = append(m.Disks, qemu.Disk{Target: *disk.DiskAddress.Index, SizeBytes: *backing.DiskSizeBytes})
		}
	}
	return m
}

func ipv4(addresses []string) (v4 []string) {
	for _, text := range addresses {
		if address, err := netip.ParseAddr(text); err != nil || address.Is4() {
			v4 = append(v4, text)
		}
	}
	return v4
}

// On a real cluster the VM boots where it was made, and apply fails unless its run completes.
func TestRealClusterRunsABlueprint(t *testing.T) {
	if os.Getenv(realVariable) == "" {
		t.Skip("set " + realVariable + " to run against a real cluster")
	}
	s := anySite(t, 0)
	before := s.inventory(t)
	e := s.experiment(t, "stamp", vars{"wait": true, "hcilab": lab.Hcilab(t), "results_dir": t.TempDir()})
	out := e.apply(t)
	e.check(t, out)
	require.FileExists(t, *out.Report)
	e.destroy(t, before)
}
