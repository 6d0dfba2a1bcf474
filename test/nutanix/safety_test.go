package nutanix

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hcilab/internal/action"
	"hcilab/internal/plan"
	hypervisor "hcilab/internal/platform"
	"hcilab/internal/platform/bmc"
	"hcilab/internal/platform/bmc/ipmisim"
	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/testenv"
	"hcilab/test/fakeprism"
)

// Here hcilab wait acts on the simulator, with agents as processes in place of the guests.

const patience = 5 * time.Minute

// acting is a run of one step, in which each action follows the last.
type acting struct {
	*standing
	agents *testenv.Lab
	dir    string
}

// pause is an action that lasts from the file "paused" until the test makes the file "resume".
var pause = plan.Action{Name: "pause", Do: action.Hook, Hook: "pause"}

func newActing(t *testing.T, actions ...plan.Action) *acting {
	t.Helper()
	s := newStanding(t, nil)
	for i := range actions {
		if actions[i].TimeoutS = patience.Seconds(); i > 0 {
			actions[i].After = actions[i-1].Name
		}
	}
	p := testenv.Plan(2, nil, plan.Step{Phase: "fault", Actions: actions})
	p.Nodes = []string{host(0), host(1), host(2)}
	s.fleet.Hooks = map[string][]string{"pause": {"sh", "-c", "touch paused; while [ -e paused ] && [ ! -e resume ]; do sleep 0.1; done"}}
	return &acting{s, testenv.NewLab(t, p), t.TempDir()}
}

// wait starts hcilab wait. ended gives its exit code and its output.
func (a *acting) wait(t *testing.T) (cmd *exec.Cmd, ended func() (int, string)) {
	t.Helper()
	text := func(v any) string {
		data, err := json.Marshal(v)
		require.NoError(t, err)
		return string(data)
	}
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	require.NoError(t, json.NewEncoder(zip).Encode(a.agents.Run.Plan))
	require.NoError(t, zip.Close())

	var out strings.Builder
	cmd = a.hcilab(t, "wait")
	cmd.Dir, cmd.Stdout, cmd.Stderr = a.dir, &out, &out
	cmd.Env = append(cmd.Env, "HCILAB_PLAN="+base64.StdEncoding.EncodeToString(packed.Bytes()), "HCILAB_STORE="+text(a.agents.Config), "HCILAB_PLATFORM="+text(a.fleet))
	require.NoError(t, cmd.Start())
	return cmd, func() (int, string) {
		_ = cmd.Wait() // the exit code tells
		return cmd.ProcessState.ExitCode(), strings.Join(strings.Fields(out.String()), " ")
	}
}

func (a *acting) awaitPause(t *testing.T) {
	t.Helper()
	require.Eventually(t, func() bool {
		_, err := os.Stat(filepath.Join(a.dir, "paused"))
		return err == nil
	}, patience, 100*time.Millisecond)
}

func (a *acting) resume(t *testing.T) {
	t.Helper()
	require.NoError(t, os.WriteFile(filepath.Join(a.dir, "resume"), nil, 0o600))
}

func requireFailure(t *testing.T, ended func() (int, string), says ...string) {
	t.Helper()
	code, out := ended()
	require.Equal(t, 1, code, out)
	for _, part := range says {
		require.Contains(t, out, part)
	}
}

var (
	enter = plan.Action{Name: "enter", Do: action.NodeEnterMaintenance, Nodes: []int{0}}
	leave = plan.Action{Name: "leave", Do: action.NodeExitMaintenance, Nodes: []int{0}, WaitFor: plan.ClusterReady}
)

func TestNoNodeIsTakenFromADegradedCluster(t *testing.T) {
	a := newActing(t, enter, leave)
	a.fake.Degrade(1 << 30)
	_, ended := a.wait(t)
	a.agents.Start()
	requireFailure(t, ended, "the cluster is not ready", "0 node failures in EXTENT_GROUPS")
	require.Zero(t, a.fake.Writes())
}

func TestNoNodeIsTakenOnceAControllerHasStopped(t *testing.T) {
	a := newActing(t, pause, enter, leave)
	_, ended := a.wait(t)
	a.agents.Start()
	a.awaitPause(t)
	a.fake.StopController(host(3), true)
	a.resume(t)
	requireFailure(t, ended, "it was not begun", "lab-003 has a controller VM that is off")
	require.Zero(t, a.fake.Writes())
}

func TestNoSecondNodeActionWithoutLiveResiliency(t *testing.T) {
	again, back := enter, leave
	again.Name, back.Name = "again", "back"
	a := newActing(t, enter, leave, again, back)
	a.fake.Forbid("/PrismGateway/")
	_, ended := a.wait(t)
	a.agents.Start()
	requireFailure(t, ended, "only once in a run", "live resiliency cannot be read")
	require.Zero(t, a.fake.Writes())
}

// cuttingCentral cuts the node that holds Prism Central, and pauses in the dark.
func cuttingCentral(t *testing.T) (*acting, *ipmisim.Sim) {
	t.Helper()
	a := newActing(t, plan.Action{Name: "dark", Do: action.NodePowerOff, Nodes: []int{2}}, pause,
		plan.Action{Name: "lit", Do: action.NodePowerOn, Nodes: []int{2}, WaitFor: plan.ClusterReady})
	a.fake.HostCentral(host(2), "192.0.2.50")
	sim := ipmisim.StartWith(t, hypervisor.Identity{Serials: []string{fakeprism.HostSerial(host(2))}})
	a.fleet.BMCs = map[string]hypervisor.BMC{host(2): {Protocol: "ipmi", Address: sim.Address}}
	a.env[bmc.UsernameVariable], a.env[bmc.PasswordVariable] = ipmisim.Username, ipmisim.Password
	return a, sim
}

func TestPrismCentralIsNotCutUnasked(t *testing.T) {
	a, sim := cuttingCentral(t)
	_, ended := a.wait(t)
	a.agents.Start()
	requireFailure(t, ended, `is the VM "prism-central-vm" on lab-002`, `add "manager" to allow_outage_of`)
	require.Empty(t, sim.Requests())
}

func TestPowerComesBackWithoutPrismCentral(t *testing.T) {
	a, sim := cuttingCentral(t)
	a.fleet.AllowOutageOf = []string{"manager"}
	_, ended := a.wait(t)
	a.agents.Start()
	a.awaitPause(t)
	a.fake.SetPower(host(2), false)
	a.resume(t)
	require.Eventually(t, func() bool { return slices.Equal(sim.Switches(), []string{"off", "on"}) }, patience, 100*time.Millisecond)

	// Prism Central returns while the node's controller VM is still starting.
	a.fake.StopController(host(2), true)
	reads := a.fake.ResiliencyReads()
	a.fake.SetPower(host(2), true)
	require.Eventually(t, func() bool { return a.fake.ResiliencyReads() >= reads+2 }, patience, 100*time.Millisecond)
	whole := time.Now()
	a.fake.StopController(host(2), false)
	code, out := ended()
	require.Zero(t, code, out)

	run := a.agents.Run
	lit, err := store.GetJSON[record.Act](t.Context(), run.Store, record.OutcomeKey(0, "lit", record.ByOperator))
	require.NoError(t, err)
	require.True(t, lit.Ready.After(whole.Add(-time.Second)), "ready at %s, and whole at %s", lit.Ready, whole)
	facts, err := store.GetJSON[record.PlatformFacts](t.Context(), run.Store, record.PlatformFactsKey)
	require.NoError(t, err)
	require.Equal(t, "best effort", facts.HA)
	require.Contains(t, facts.Manager, "prism-central-vm, on lab-002")
}

func TestVMsArePinnedAgainThoughHcilabIsKilled(t *testing.T) {
	a := newActing(t, enter, pause, leave)
	first, ended := a.wait(t)
	a.agents.Start()
	a.awaitPause(t)
	a.requireAt(t, "vm-0", host(3), "")
	require.NoError(t, first.Process.Kill())
	a.resume(t)
	ended()

	_, ended = a.wait(t)
	requireFailure(t, ended, "put back outside the plan")
	a.requireAt(t, "vm-0", host(0), host(0))
	a.requireAt(t, "vm-1", host(1), host(1))
	require.NoError(t, healthOf(t, a.process(t)).Ready())
}
