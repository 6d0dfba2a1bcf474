package nutanix

import (
	"fmt"
	"testing"
	"time"

	"github.com/gruntwork-io/terratest/modules/terraform"
	cluster "github.com/nutanix/ntnx-api-golang-clients/clustermgmt-go-client/v4/models/clustermgmt/v4/config"
	"github.com/stretchr/testify/require"

	"hcilab/test/fakeprism"
	"hcilab/test/platform"
)

const gib int64 = 1 << 30

// leaveMemory gives a host so much memory beside a controller VM of the default size.
func (s *site) leaveMemory(node string, bytes int64) {
	s.fake.EditHost(node, func(h *cluster.Host) { h.MemorySizeBytes = new(32*gib + bytes) })
}

// leaveSpace leaves the pool so far short of nine tenths full.
func (s *site) leaveSpace(bytes int64) { s.fake.Fill(fakeprism.PoolSize/10 + bytes) }

// The blueprint needs 4 GiB of memory on node 0, and has 134 GiB of disks in one container and 4 in another.
func TestAFleetThatDoesNotFitFailsThePlan(t *testing.T) {
	t.Parallel()
	s := fakeSite(t, 3)
	for i := range 110 { // more than a page
		s.fake.AddGuest(fmt.Sprint("theirs-", i), host(0), "")
	}
	s.leaveMemory(host(0), 113*gib)
	s.leaveSpace(200 * gib)
	e := s.experiment(t, "apart", nil)
	platform.RequirePlanError(t, e.Options,
		"lab-000 need 4096 MiB of memory, and it has 3072 MiB beside its other VMs and its controller VM",
		`the container "fast" need 268.0 GiB with their copies, and 200.0 GiB can be spared`)

	s.leaveSpace(270 * gib)
	e.set(t, vars{"cvm_memory_gib": 31})
	out, err := terraform.PlanE(t, e.Options)
	require.Error(t, err)
	require.Contains(t, platform.OneLine(out), "all containers together need 276.0 GiB")
	require.NotRegexp(t, `MiB of memory, and|the container "`, platform.OneLine(out))

	// With no statistics of the last hour, only the container's size is known.
	s.fake.SetClock(-2 * time.Hour)
	require.Contains(t, platform.OneLine(terraform.Plan(t, e.Options)), "Prism has no statistics of the last hour for Bob's disks, fast")
	require.Zero(t, s.fake.Writes())
}

// There is room for one VM, with 1 GiB of memory and two disks, and not for two.
func TestAFleetIsNotInItsOwnWayButAnotherIs(t *testing.T) {
	t.Parallel()
	s := fakeSite(t, 1)
	s.leaveMemory(host(0), gib)
	s.leaveSpace(7 * gib)
	a := s.experiment(t, "wide", nil)
	a.apply(t)
	platform.RequireEmptyPlan(t, a.Options)
	a.set(t, vars{"params": vars{"disk_size": "1536MiB"}})
	a.check(t, a.apply(t))

	b := s.experiment(t, "wide", nil)
	out := b.failedApply(t)
	for _, phrase := range []string{"Other experiments", "need 1024 MiB of memory, and it has 0 MiB", "need 4.0 GiB with their copies, and 1.0 GiB can be spared"} {
		require.Contains(t, out, phrase)
	}
	require.Len(t, names(t, s, vmsPath), 1)
}
