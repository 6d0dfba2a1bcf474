package nutanix

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"time"

	cluster "github.com/nutanix/ntnx-api-golang-clients/clustermgmt-go-client/v4/models/clustermgmt/v4/config"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"hcilab/test/fakeprism"
)

// Here the driver meets Prism Central at its worst.

// requireAt requires where a VM runs, and where the policies hold it by now.
func (s *standing) requireAt(t *testing.T, vm, runs, held string) {
	t.Helper()
	on, by := s.fake.Where(s.fleet.VMs[vm])
	require.Equal(t, [2]string{runs, held}, [2]string{on, by}, vm)
}

func TestMigrateWaitsForThePolicies(t *testing.T) {
	s := newStanding(t, nil)
	require.NoError(t, s.process(t).Migrate(t.Context(), "vm-0", host(2)))
	s.requireAt(t, "vm-0", host(2), host(2))
}

func TestMigrateOfAVMThatIsOff(t *testing.T) {
	s := newStanding(t, nil)
	d, ctx := s.process(t), t.Context()
	require.NoError(t, d.PowerOff(ctx, "vm-0"))
	require.NoError(t, d.Migrate(ctx, "vm-0", host(1)))
	s.requireAt(t, "vm-0", "", host(1))
	require.NoError(t, d.PowerOn(ctx, "vm-0"))
	s.requireAt(t, "vm-0", host(1), host(1))
}

func TestANewProcessPinsAgainAfterMaintenance(t *testing.T) {
	s := newStanding(t, map[string]string{"moved": host(0), "off": host(0), "stays": host(1)})
	ctx := t.Context()
	require.NoError(t, s.process(t).PowerOff(ctx, "off"))
	require.NoError(t, s.process(t).EnterMaintenance(ctx, host(0)))
	s.requireAt(t, "moved", host(3), "")
	s.requireAt(t, "off", "", "")
	require.NoError(t, s.process(t).ExitMaintenance(ctx, host(0)))
	for _, vm := range []string{"moved", "off"} {
		require.NoError(t, s.process(t).Migrate(ctx, vm, host(0)))
	}
	s.requireAt(t, "moved", host(0), host(0))
	s.requireAt(t, "off", "", host(0))
	s.requireAt(t, "stays", host(1), host(1))
}

func TestMigratePinsAVMThatNeverLeft(t *testing.T) {
	s := newStanding(t, nil)
	s.fake.Fail(fakeprism.Maintenance, host(0), "another VM cannot move")
	require.ErrorContains(t, s.process(t).EnterMaintenance(t.Context(), host(0)), "another VM cannot move")
	s.requireAt(t, "vm-0", host(0), "")
	require.NoError(t, s.process(t).Migrate(t.Context(), "vm-0", host(0)))
	s.requireAt(t, "vm-0", host(0), host(0))
}

func TestExitOutlastsAnEntryThatAnotherProcessBegan(t *testing.T) {
	s := newStanding(t, nil)
	s.fake.Hold(fakeprism.Maintenance)
	ctx, interrupt := context.WithCancel(t.Context())
	var entry errgroup.Group
	first := s.process(t)
	entry.Go(func() error { return first.EnterMaintenance(ctx, host(2)) })
	require.Eventually(t, func() bool { return s.fake.Unfinished(fakeprism.Maintenance) == 1 }, time.Minute, 20*time.Millisecond)
	interrupt()
	require.ErrorIs(t, entry.Wait(), context.Canceled)
	require.NoError(t, healthOf(t, first).Ready(), "the host does not show the entry yet")

	s.fake.Heal()
	s.fake.LagHosts(time.Second)
	require.NoError(t, s.process(t).ExitMaintenance(t.Context(), host(2)))
	require.Zero(t, s.fake.Unfinished(fakeprism.Maintenance))
	require.NoError(t, healthOf(t, first).Ready())
	s.fake.EditHost(host(2), func(h *cluster.Host) { require.Equal(t, "normal", *h.MaintenanceState) })
}

func TestExitWithoutSightOfTheTasks(t *testing.T) {
	s := newStanding(t, nil)
	s.fake.EditHost(host(2), fakeprism.InMaintenance)
	s.fake.Refuse("/config/tasks", 1, http.StatusForbidden, fakeprism.GatewayError)
	d := s.process(t)
	require.ErrorContains(t, d.ExitMaintenance(t.Context(), host(2)), "cannot tell whether lab-002 is still entering maintenance")
	require.NoError(t, healthOf(t, d).Ready(), "it is out all the same")
}

func TestStaleETagAsAFailedTask(t *testing.T) {
	s := newStanding(t, nil)
	d := s.process(t)
	s.fake.Restless(2)
	require.NoError(t, d.PowerOff(t.Context(), "vm-0"))
	s.requireAt(t, "vm-0", "", host(0))
	s.fake.Restless(1)
	require.NoError(t, d.PowerOn(t.Context(), "vm-0"))
	s.requireAt(t, "vm-0", host(0), host(0))

	writes := s.fake.Writes()
	s.fake.Fail(fakeprism.ChangeVM, "-vm-0", "the VM is locked")
	require.ErrorContains(t, d.PowerOff(t.Context(), "vm-0"), "the VM is locked")
	require.Equal(t, writes+1, s.fake.Writes(), "any other failure is not tried again")
}

// How few are refused depends on this machine's timing, so internal/platform/nutanix tests that on a fake clock.
func TestManyVMsUnderTheLimitOfEachOperation(t *testing.T) {
	vms := map[string]string{}
	for i := range 12 {
		vms[fmt.Sprint("vm-", i)] = host(0)
	}
	s := newStanding(t, vms)
	s.fake.LimitOperations()
	d := s.process(t)
	var all errgroup.Group
	for vm := range vms {
		all.Go(func() error { return d.Migrate(t.Context(), vm, host(1)) })
	}
	require.NoError(t, all.Wait())
	for vm := range vms {
		s.requireAt(t, vm, host(1), host(1))
	}
}

func TestEveryShapeOfErrorKeepsItsReason(t *testing.T) {
	s := newStanding(t, nil)
	d := s.process(t)
	for shape := fakeprism.SchemaError; shape <= fakeprism.ProxyPage; shape++ {
		s.fake.Refuse("power-off", 1, http.StatusBadRequest, shape)
		require.ErrorContains(t, d.PowerOff(t.Context(), "vm-0"), fakeprism.Reason, "shape %d", shape)
	}
	s.fake.Violations(t) // most of these are not the API's own
}

func TestActionsOutlastAShortOutage(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]func(*fakeprism.Server){
		"502 on the read":      func(f *fakeprism.Server) { f.Down(2) },
		"504 as text":          func(f *fakeprism.Server) { f.Refuse("/vms/", 2, http.StatusGatewayTimeout, fakeprism.ProxyText) },
		"a dropped connection": func(f *fakeprism.Server) { f.Refuse("/vms/", 3, 0, fakeprism.Dropped) },
		"an answer cut short":  func(f *fakeprism.Server) { f.Refuse("/vms/", 2, http.StatusOK, fakeprism.CutShort) },
		"502 on the change":    func(f *fakeprism.Server) { f.Refuse("power-off", 2, http.StatusBadGateway, fakeprism.ProxyPage) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newStanding(t, nil)
			d := s.process(t)
			healthOf(t, d)
			fault(s.fake)
			require.NoError(t, d.PowerOff(t.Context(), "vm-0"))
			s.requireAt(t, "vm-0", "", host(0))
			require.Equal(t, 1, s.fake.Writes())
			s.fake.Violations(t) // a proxy does not answer as the API does
		})
	}
}
