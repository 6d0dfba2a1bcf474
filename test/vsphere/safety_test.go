package vsphere

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"hcilab/internal/action"
	"hcilab/internal/plan"
	hypervisor "hcilab/internal/platform"
	"hcilab/internal/platform/bmc"
	"hcilab/internal/platform/bmc/ipmisim"
	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/testenv"
	"hcilab/test/lab"
	"hcilab/test/vcsim"
)

// The tests here run hcilab wait on the bench's fleet, with agents as processes. They need no provider.

// startRun starts the fleet on one step of these actions, each after the last, held as under Terraform.
func (b *bench) startRun(actions ...plan.Action) *testenv.Lab {
	for i := range actions {
		if actions[i].TimeoutS = 300; i > 0 {
			actions[i].After = actions[i-1].Name
		}
	}
	p := testenv.Plan(len(b.vms), nil, plan.Step{Phase: "faults", Actions: actions})
	group := p.Groups["vm"]
	group.Nodes = []int{0, 0, 1}
	p.Nodes, p.Groups["vm"], b.config.AllowNodeActions = b.Hosts, group, true
	l := testenv.NewLab(b.t, p)
	l.Hold()
	l.Start()
	return l
}

// hcilabWait gives what it said, and its exit code.
func (b *bench) hcilabWait(l *testenv.Lab) (string, int) {
	text := func(v any) string {
		encoded, err := json.Marshal(v)
		require.NoError(b.t, err)
		return string(encoded)
	}
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	require.NoError(b.t, json.NewEncoder(zipper).Encode(l.Run.Plan))
	require.NoError(b.t, zipper.Close())
	program := lab.Hcilab(b.t)
	ctx, cancel := context.WithTimeout(b.t.Context(), 5*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, "wait")
	cmd.Dir = b.t.TempDir()
	cmd.Env = append(os.Environ(), "HCILAB_PLAN="+base64.StdEncoding.EncodeToString(packed.Bytes()), "HCILAB_STORE="+text(l.Config), "HCILAB_PLATFORM="+text(b.config))
	for name, value := range b.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	out, _ := cmd.CombinedOutput() // the exit code tells
	return string(out), cmd.ProcessState.ExitCode()
}

func maintenance(node int) []plan.Action {
	return []plan.Action{
		{Name: "enter", Do: action.NodeEnterMaintenance, Nodes: []int{node}},
		{Name: "exit", Do: action.NodeExitMaintenance, Nodes: []int{node}, WaitFor: plan.ClusterReady},
	}
}

func (b *bench) requirePlanned() {
	for name, host := range map[string]int{"vm-0": 0, "vm-1": 0, "vm-2": 1} {
		require.Equal(b.t, b.hosts[host].Reference(), *b.vm(name).Runtime.Host, name)
	}
}

func TestWaitTakesNoNodeFromADegradedCluster(t *testing.T) {
	t.Parallel()
	b := startBench(t)
	b.MakeVSAN()
	b.Set(vcsim.State{VSANHealth: map[string]int32{"healthy": 9, "reduced-availability-with-no-rebuild": 4}})
	out, code := b.hcilabWait(b.startRun(maintenance(0)...))
	require.NotZero(t, code)
	require.Contains(t, out, "the cluster is not ready: 4 vSAN objects are in the state reduced-availability-with-no-rebuild")
	require.NotContains(t, b.Calls(), "EnterMaintenanceMode_Task")
	require.NotContains(t, b.Calls(), "RelocateVM_Task")
}

func TestWaitCutsVCentersNodeOnlyIfAllowed(t *testing.T) {
	t.Parallel()
	b := startBench(t)
	b.AddManager(t, b.Hosts[2])
	var identity hypervisor.Identity
	b.ChangeHost(b.Hosts[2], func(host *mo.HostSystem) { identity.UUID = host.Hardware.SystemInfo.Uuid })
	controller := ipmisim.StartWith(t, identity)
	b.Env[bmc.UsernameVariable], b.Env[bmc.PasswordVariable] = ipmisim.Username, ipmisim.Password
	b.config.BMCs = map[string]hypervisor.BMC{b.Hosts[2]: {Protocol: "ipmi", Address: controller.Address}}
	cut := []plan.Action{{Name: "cut", Do: action.NodePowerOff, Nodes: []int{2}}, {Name: "restore", Do: action.NodePowerOn, Nodes: []int{2}, DelayS: 2}}

	out, code := b.hcilabWait(b.startRun(cut...))
	require.NotZero(t, code)
	require.Contains(t, out, `the cluster's manager is the VM "vcsa" on `+b.Hosts[2])
	require.Contains(t, out, `add "manager" to allow_outage_of`)
	require.Empty(t, controller.Requests())

	// vCenter goes with its node, and stays away, which must not keep the node off.
	go func() {
		for len(controller.Switches()) == 0 && t.Context().Err() == nil {
			time.Sleep(50 * time.Millisecond)
		}
		b.Set(vcsim.State{Dead: b.Hosts[2]})
	}()
	b.config.AllowOutageOf = []string{"manager"}
	l := b.startRun(cut...)
	out, code = b.hcilabWait(l)
	require.Zero(t, code, out)
	require.Equal(t, []string{"off", "on"}, controller.Switches())
	facts, err := store.GetJSON[record.PlatformFacts](t.Context(), l.Run.Store, record.PlatformFactsKey)
	require.NoError(t, err)
	require.Equal(t, "on the cluster under test: vcsa, on "+b.Hosts[2], facts.Manager)
	require.Equal(t, "vSphere HA off", facts.HA)
}

func TestWaitBringsVMsBackAfterMaintenance(t *testing.T) {
	t.Parallel()
	b := startBench(t)
	b.MakeVSAN()
	out, code := b.hcilabWait(b.startRun(maintenance(0)...))
	require.Zero(t, code, out)
	require.Subset(t, b.Calls(), []string{"RelocateVM_Task", "EnterMaintenanceMode_Task"})
	require.False(t, b.inMaintenance(0))
	b.requirePlanned()
}

func TestWaitUndoesDRSsPlacementBeforeTheFirstStep(t *testing.T) {
	t.Parallel()
	b := startBench(t)
	b.moveDisk("vm-2", vcsim.OtherDatastore)
	b.AutomateDRS()
	b.wait(b.vms["vm-2"].PowerOff(t.Context()))
	b.wait(b.vms["vm-2"].PowerOn(t.Context()))
	require.Equal(t, b.hosts[2].Reference(), *b.vm("vm-2").Runtime.Host)

	l := b.startRun(plan.Action{Name: "snap", Do: action.VMSnapshot, Group: "vm", Active: 1})
	out, code := b.hcilabWait(l)
	require.Zero(t, code, out)
	b.requirePlanned()
	b.changeDisk("vm-2", func(file *types.VirtualDiskFlatVer2BackingInfo) {
		require.Contains(t, file.FileName, vcsim.OtherDatastore)
	})
	start, err := store.GetJSON[record.Start](t.Context(), l.Run.Store, record.StartKey(0))
	require.NoError(t, err)
	var vm mo.VirtualMachine
	require.NoError(t, b.Client.RetrieveOne(t.Context(), b.vms["vm-2"].Reference(), []string{"recentTask"}, &vm))
	var move mo.Task
	require.NoError(t, b.Client.RetrieveOne(t.Context(), vm.RecentTask[len(vm.RecentTask)-1], []string{"info"}, &move))
	require.Equal(t, "VirtualMachine.relocateVm", move.Info.DescriptionId)
	require.True(t, move.Info.CompleteTime.Before(start.At), "the VM was back at %v, and the step began at %v", move.Info.CompleteTime, start.At)
}
