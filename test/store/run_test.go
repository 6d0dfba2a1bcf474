package store_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/store/builtin"
	"hcilab/internal/testenv"
	"hcilab/internal/testenv/must"
	"hcilab/test/lab"
)

const job = "[light]\nfilename=${data_0}\nrw=randread\nrate_iops=50\n"

// underWay is two agents with real fio and a fleet's key, in the first of two steps.
func underWay(t *testing.T, seconds float64) (builtin.Folder, *plan.Plan, *testenv.Lab) {
	p := testenv.Plan(2, map[string]string{"a.fio": job}, testenv.PrefillStep(), testenv.FioStep("one", "a.fio", 2, seconds), testenv.FioStep("two", "a.fio", 2, 3))
	p.Timeouts = plan.Timeouts{ArrivalS: 1200, SilenceS: 180} // the planner's defaults
	folder, _ := lab.OwnStore(t)
	agents := testenv.NewLabOn(t, p, lab.FleetKey(t, folder, p))
	agents.Start()
	for _, vm := range p.VMs() {
		agents.Await(record.StepFolder(1, vm.Name))
	}
	return folder, p, agents
}

// wait is `hcilab wait` as modules/wait runs it.
func wait(t *testing.T, folder builtin.Folder, p *plan.Plan) *exec.Cmd {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	require.NoError(t, json.NewEncoder(zipper).Encode(p))
	require.NoError(t, zipper.Close())
	config := must.Get(folder.Config())(t)
	config.Dir = string(folder)
	return command(t, []string{"HCILAB_PLAN=" + base64.StdEncoding.EncodeToString(packed.Bytes()), "HCILAB_STORE=" + string(must.Get(json.Marshal(config))(t))}, "wait")
}

// requireWhole wants every operation that fio counted in the stored series.
func requireWhole(t *testing.T, p *plan.Plan, agents *testenv.Lab) {
	require.Equal(t, record.Complete, agents.Wait().State)
	for step := 1; step < len(p.Steps); step++ {
		for _, vm := range p.VMs() {
			result, lines := agents.Step(step, vm.Name)
			var ops uint64
			for _, line := range lines {
				if line.Interval != nil {
					ops += line.Interval.Ops
				}
			}
			require.Positive(t, ops)
			require.Equal(t, result.Entries[0].Totals[0].Ops, ops, "step %d of %s", step, vm.Name)
		}
	}
}

func TestWaitBringsBackAServerThatDiesMidRun(t *testing.T) {
	t.Parallel()
	folder, p, agents := underWay(t, 20)
	cmd := wait(t, folder, p)
	var out strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &out
	require.NoError(t, cmd.Start())
	// Twice, so that the second is of a server that this wait has used.
	for range 2 {
		lab.CrashStore(t, folder)
		require.Eventually(t, func() bool { return len(lab.Servers(t, folder)) == 1 }, time.Minute, 50*time.Millisecond)
		agents.Await(record.PlanKey)
	}
	require.NoError(t, cmd.Wait(), "%s", &out)
	requireWhole(t, p, agents)
	fetched := filepath.Join(cmd.Dir, "results", p.RunID)

	t.Log("the stopped store gives the same report")
	hcilab(t, 0, nil, "local", "store", "stop", string(folder))
	want := hcilab(t, 0, nil, "report", "--format=csv", fetched)
	assert.Contains(t, want, "load")
	assert.Equal(t, want, hcilab(t, 0, nil, "report", "--format=csv", "--store", string(folder)))
	assert.Equal(t, want, hcilab(t, 0, nil, "report", "--format=csv", "s3://hcilab/runs/"+p.RunID, "--store", folder.Path(builtin.ConfigFile)))
	again := t.TempDir()
	hcilab(t, 0, nil, "fetch", "latest", "--store", string(folder), "--results", again)
	assert.Equal(t, want, hcilab(t, 0, nil, "report", "--format=csv", filepath.Join(again, "latest")))
	assert.Empty(t, lab.Servers(t, folder))
}

// The operator's machine is off for that long, and the user then applies again.
func TestARunSurvivesTenMinutesWithoutTheStore(t *testing.T) {
	testenv.OnlyInFull(t)
	t.Parallel()
	folder, p, agents := underWay(t, 300)
	lab.CrashStore(t, folder)
	time.Sleep(10*time.Minute + 10*time.Second)
	require.Empty(t, lab.Servers(t, folder))
	out, err := wait(t, folder, p).CombinedOutput()
	require.NoError(t, err, "%s", out)
	requireWhole(t, p, agents)
}
