package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/testenv"
)

func TestArrivedWaitsForTheFirstVMsAlone(t *testing.T) {
	t.Parallel()
	p := testenv.Plan(3, nil, testenv.PrefillStep())
	l := testenv.NewLab(t, p)
	hasty := *p
	hasty.Timeouts.ArrivalS = 1
	sh, brief := newShell(t).applying(p, l.Config), newShell(t).applying(&hasty, l.Config)

	assert.Contains(t, sh.run(2, "arrived", "vm-0", "vm-7").err, `the plan has no VM "vm-7"`)
	said := brief.run(1, "arrived", "vm-0", "vm-1").err
	assert.Contains(t, said, "vm-0, vm-1 did not reach the store at "+l.Config.Endpoint+" within 1s. Likely causes")
	brief.run(0, "arrived", "--verdict", "not/yet/verdict", "vm-0", "vm-1")
	assert.Equal(t, said, brief.read("not/yet/verdict"))
	stored, err := l.Run.Failures(t.Context())
	require.NoError(t, err)
	require.Empty(t, stored, "a mended route must save the fleet")

	waiting := sh.start("arrived", "vm-0")
	l.Start("vm-0")
	assert.Contains(t, waiting(0).out, "the first 1 of 3 VMs")
	assert.Regexp(t, `^hcilab: vm-1 did not reach .* Other VMs did, .* reaches node-b,`, brief.run(1, "arrived", "vm-0", "vm-1").err)

	failure := record.Failure{VM: "vm-1", Message: "vm-1: a disk is missing"}
	require.NoError(t, store.PutJSON(t.Context(), l.Run.Store, record.VMKey(record.FailedFolder, "vm-1"), failure))
	assert.Contains(t, sh.run(1, "arrived", "vm-0", "vm-1").err, failure.Message)
}

func TestWaitEndsEarlyIfNoVMArrives(t *testing.T) {
	testenv.OnlyInFull(t)
	t.Parallel()
	p := testenv.Plan(2, nil, testenv.PrefillStep())
	p.Timeouts.ArrivalS = 1200
	l := testenv.NewLab(t, p)
	sh := newShell(t).applying(p, l.Config)
	assert.Regexp(t, `^hcilab: vm-0, vm-1 did not reach the store at .* within 5m0s\. .*apply again`, sh.run(1, "wait").err)

	t.Log("with the route mended, the same run goes on")
	l.Start("vm-0", "vm-1")
	sh.run(0, "wait")
}
