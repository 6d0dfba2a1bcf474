package vsphere

import (
	"strconv"
	"testing"

	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"hcilab/internal/platform/local/qemu"
	"hcilab/test/platform"
	"hcilab/test/vcsim"
)

func TestFirstRun(t *testing.T) {
	if !platform.AtASite(t, "vsphere") {
		return
	}
	s := simulatedSite(t, 3)
	platform.FirstRun{
		Platform: "vsphere", Login: s.env, Port: s.client.URL().Port(),
		Inputs: map[string]string{
			"cluster": strconv.Quote(vcsim.Cluster), "network": strconv.Quote(vcsim.Network),
			"storage": "{ default = " + strconv.Quote(vcsim.Datastore) + " }",
		},
		Running: func() map[string]func() qemu.Machine {
			running := map[string]func() qemu.Machine{}
			for _, vm := range retrieve[mo.VirtualMachine](t, s, "VirtualMachine", "name", "parent", "config", "runtime") {
				if vm.Runtime.PowerState == types.VirtualMachinePowerStatePoweredOn {
					running[vm.Name] = func() qemu.Machine { return hardwareOf(t, describe(t, vm, s.names(t))) }
				}
			}
			return running
		},
	}.Follow(t)
}
