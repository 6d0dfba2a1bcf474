package nutanix

import (
	"testing"

	"github.com/gruntwork-io/terratest/modules/terraform"
	"github.com/stretchr/testify/require"

	"hcilab/test/fakeprism"
	"hcilab/test/platform"
)

func TestDestroyAfterFailedTasks(t *testing.T) {
	t.Parallel()
	s := fakeSite(t, 2)
	before := s.inventory(t)
	s.fake.Fail(fakeprism.CreateVM, "-vm-1", "the container is full")
	s.fake.Fail(fakeprism.PowerOn, "-vm-2", "the host has no memory left")
	s.fake.RefuseVM("-vm-3")
	e := s.experiment(t, "wide", vars{"params": vars{"per_node": "2"}})

	out := e.failedApply(t)
	require.Contains(t, out, "the container is full")
	require.Contains(t, out, "the host has no memory left")
	require.Contains(t, out, "error while creating Virtual Machines : <nil>", "docs/nutanix.md explains this message")
	require.NotContains(t, out, "Invalid", "an error of the module's own hides those")
	require.Len(t, names(t, s, vmsPath), 2, "one that runs, and one that did not start")
	again := e.run(t, "plan", `-replace=module.nutanix.nutanix_virtual_machine_v2.vm["vm-0"]`)
	require.Contains(t, again, "is tainted, so must be replaced")
	require.Contains(t, again, "will be replaced, as requested")
	requireNoSecret(t, again)
	e.destroy(t, before)
}

func TestApplyAgainAfterAFailedPolicy(t *testing.T) {
	t.Parallel()
	s := fakeSite(t, 2)
	s.fake.Fail(fakeprism.CreatePolicy, "-node-1", "the policy engine is busy")
	e := s.experiment(t, "wide", nil)
	require.Contains(t, e.failedApply(t), "the policy engine is busy")
	require.Empty(t, names(t, s, vmsPath))

	s.fake.Heal()
	e.check(t, e.apply(t))
}

func TestPolicyWithoutAHostMakesNoVM(t *testing.T) {
	t.Parallel()
	s := fakeSite(t, 1)
	before := s.inventory(t)
	s.fake.EmptyPolicies()
	e := s.experiment(t, "stamp", nil)
	require.Contains(t, e.failedApply(t), "matches 0 hosts, not one. Run `hcilab tag-hosts --cluster lab`")
	require.Empty(t, names(t, s, vmsPath))
	e.destroy(t, before)
}

func TestMisplacedVMFailsTheApply(t *testing.T) {
	t.Parallel()
	s := fakeSite(t, 2)
	before := s.inventory(t)
	s.fake.IgnorePolicies()
	e := s.experiment(t, "stamp", nil)
	require.Contains(t, e.failedApply(t), "-vm-0 is not on lab-000")
	e.destroy(t, before)
}

// What would stop a plan must not stop a destroy.
func TestDestroyAfterTheSiteChanged(t *testing.T) {
	t.Parallel()
	s := fakeSite(t, 3)
	e := s.experiment(t, "apart", nil)
	out := e.apply(t)

	s.fake.EditHost(host(2), fakeprism.InMaintenance)
	s.tagHosts(t, 0, "--cluster", "lab", "--remove")
	s.fake.RemoveImage("golden")
	terraform.Destroy(t, e.Options)
	for _, thing := range s.inventory(t) {
		require.NotContains(t, thing, out.FleetID)
	}
}

// This is the way out that docs/nutanix.md gives.
func TestVMDeletedOutsideTerraform(t *testing.T) {
	t.Parallel()
	s := fakeSite(t, 2)
	before := s.inventory(t)
	e := s.experiment(t, "wide", nil)
	s.fake.RemoveVM(e.apply(t).VMs["vm-1"].ID)
	platform.RequirePlanError(t, e.Options, "error while fetching vm")

	e.run(t, "state", "rm", `module.nutanix.nutanix_virtual_machine_v2.vm["vm-1"]`)
	e.destroy(t, before)
}
