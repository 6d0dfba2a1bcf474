package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hcilab/internal/action"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/plan"
	"hcilab/internal/platform"
	"hcilab/internal/platform/bmc"
	"hcilab/internal/platform/bmc/ipmisim"
	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/testenv"
)

var pacedRead = map[string]string{"read.fio": "[read]\nfilename=${data}\nrw=randread\nrate_iops=50\n"}

// cutLab is one VM whose node is an ipmi_sim. Its power goes after a second, and comes back offS later.
func cutLab(t *testing.T, offS float64) (*testenv.Lab, shell, *ipmisim.Sim) {
	const serial = "ZM19AS038271"
	step := plan.Step{Phase: "outage", Actions: []plan.Action{
		{Name: "cut", Do: action.NodePowerOff, AtS: 1, Nodes: []int{0}, TimeoutS: 300},
		{Name: "restore", Do: action.NodePowerOn, After: "cut", DelayS: offS, Nodes: []int{0}, TimeoutS: 300},
		{Name: "tell", Do: action.Hook, Hook: "tell", After: "restore", TimeoutS: 300},
	}}
	l, sim := testenv.NewLab(t, testenv.Plan(1, nil, step)), ipmisim.StartWith(t, platform.Identity{Serials: []string{serial}})
	fleet := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(fleet, "fleet.json"), []byte(`{"nodes": ["node-a"]}`), 0o600))
	config, err := json.Marshal(platform.Config{
		Kind: "local", Settings: map[string]string{"dir": fleet}, AllowNodeActions: true,
		BMCs:  map[string]platform.BMC{"node-a": {Protocol: "ipmi", Address: sim.Address, Identity: serial}},
		Hooks: map[string][]string{"tell": {"sh", "-c", "echo $HCILAB_ACTION >>told"}},
	})
	require.NoError(t, err)
	sh := newShell(t).applying(l.Run.Plan, l.Config).
		with("HCILAB_PLATFORM="+string(config), bmc.UsernameVariable+"="+ipmisim.Username, bmc.PasswordVariable+"="+ipmisim.Password)
	return l, sh, sim
}

func awaitSwitches(t *testing.T, sim *ipmisim.Sim, want ...string) {
	t.Helper()
	require.Eventually(t, func() bool { return slices.Equal(sim.Switches(), want) }, 5*time.Minute, 100*time.Millisecond, "waiting for %q", want)
}

func powerCut(t *testing.T) {
	l, sh, sim := cutLab(t, 2)
	waiting := sh.start("wait")
	l.Start()
	require.Eventually(t, func() bool { return len(sim.Switches()) > 0 }, 5*time.Minute, 100*time.Millisecond)
	l.Kill("vm-0")
	awaitSwitches(t, sim, "off", "on")
	l.Start()
	require.Contains(t, waiting(0).out, "Action cut: node_power_off node-a")
	cut := decode[record.Act](t, sh.read("results/latest/"+record.OutcomeKey(0, "cut", record.ByOperator)))
	require.Equal(t, []string{"vm-0"}, cut.VMs)
	require.False(t, cut.Began.Before(cut.Due))
	require.Contains(t, sh.read("results/latest/report.html"), "restore")

	sh.run(0, "wait")
	require.Equal(t, []string{"off", "on"}, sim.Switches(), "a second wait repeats nothing")
	require.Equal(t, "tell\n", sh.read("told"))
}

func killedDuringACut(t *testing.T) {
	l, sh, sim := cutLab(t, 3600)
	process, waiting := sh.launch("wait")
	l.Start()
	awaitSwitches(t, sim, "off")
	require.NoError(t, process.Kill())
	require.NotContains(t, waiting(-1).out, ipmisim.Password)
	awaitSwitches(t, sim, "off", "on") // with no hcilab started since

	require.Contains(t, sh.run(1, "wait").err, "put back outside the plan")
	require.Equal(t, []string{"off", "on"}, sim.Switches())
	require.Contains(t, sh.run(0, "restore").out, "nothing to put back")
}

func interruptedDuringACut(t *testing.T) {
	l, sh, sim := cutLab(t, 3600)
	process, waiting := sh.launch("wait")
	l.Start()
	awaitSwitches(t, sim, "off")
	require.NoError(t, process.Signal(os.Interrupt))
	require.Contains(t, waiting(130).out, "powering on node-a")
	require.Equal(t, []string{"off", "on"}, sim.Switches(), "the power is back before hcilab exits")
	require.Contains(t, l.Wait().Failures[0].Message, "put back outside the plan")
}

// The BMC acts after hcilab has died, and after its guard has seen the power still on.
func killedBeforeALateCut(t *testing.T) {
	l, sh, sim := cutLab(t, 3600)
	sim.Delay(t, 5*time.Second)
	process, waiting := sh.launch("wait")
	l.Start()
	require.Eventually(t, func() bool { return len(sim.Requests()) > 0 }, 5*time.Minute, 100*time.Millisecond)
	require.NoError(t, process.Kill())
	waiting(-1)
	awaitSwitches(t, sim, "off", "on")
	require.Contains(t, sh.run(1, "wait").err, "put back outside the plan")
}

func handedOver(t *testing.T) {
	first := testenv.Plan(1, pacedRead, testenv.FioStep("long", "read.fio", 1, 3600))
	second := testenv.Plan(1, pacedRead, testenv.FioStep("short", "read.fio", 1, 2))
	second.Accept = []string{"unwritten-blocks"}
	first.KeepFleet, second.KeepFleet, second.RunID = true, true, "test-20260101-010000-99999999"
	l, sh := testenv.NewLab(t, first), newShell(t)
	sh.applying(first, l.Config).run(0, "handover")
	l.Start()
	l.Await(record.StepFolder(0, "vm-0"))

	next := sh.applying(second, l.Config)
	require.Contains(t, next.run(0, "handover").out, "Stopping run "+first.RunID)
	stopped, err := store.GetJSON[summary.Summary](t.Context(), l.Run.Store, record.SummaryKey)
	require.NoError(t, err)
	require.Equal(t, "replaced by run "+second.RunID, stopped.Stop.Reason)
	require.NotEmpty(t, stopped.Results)
	require.NotContains(t, next.run(0, "handover").out, "Stopping", "a second handover leaves its own run alone")
	next.run(0, "wait")
	require.Regexp(t, `fleet +A +fresh\s+B +warm, after `+first.RunID, sh.aws(l.Config).run(0, "compare", first.RunID, "latest").out)
}
