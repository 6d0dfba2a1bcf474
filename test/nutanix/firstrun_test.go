package nutanix

import (
	"testing"

	"github.com/nutanix/ntnx-api-golang-clients/vmm-go-client/v4/models/vmm/v4/ahv/config"

	"hcilab/internal/platform/local/qemu"
	"hcilab/test/platform"
)

func TestFirstRun(t *testing.T) {
	if !platform.AtASite(t, "nutanix") {
		return
	}
	s := untaggedSite(t, 3)
	platform.FirstRun{
		Platform: "nutanix", Login: s.env, Port: s.env["NUTANIX_PORT"],
		Inputs: map[string]string{"cluster": `"lab"`, "network": `"bench"`, "storage": `{ default = "fast" }`},
		Running: func() map[string]func() qemu.Machine {
			running := map[string]func() qemu.Machine{}
			for _, vm := range all[config.Vm](t, s, vmsPath) {
				if received, ours := s.fake.Received(*vm.Name); ours && *vm.PowerState == config.POWERSTATE_ON {
					running[*vm.Name] = func() qemu.Machine { return likeAHV(t, received) }
				}
			}
			return running
		},
	}.Follow(t)
}
