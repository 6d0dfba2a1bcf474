package modules

import (
	"regexp"
	"strings"
	"testing"

	"hcilab/internal/testenv/generated"
)

// A child module that is called for each wave would need a resource of its own by which a new fleet replaces the VMs.
// That would be new to an earlier release's state, and a resource that is only created replaces nothing.
func TestGeneratedFirstWave(t *testing.T) {
	repo := checkout{t, map[string]string{}}
	later := regexp.MustCompile(`(?ms)^(resource "\w+") "\w+" (\{\n  for_each = [^\n]*later_vms.*?^\}\n)`)
	first := strings.NewReplacer("later_vms", "first_vms", ", module.arrival]", "]")
	for module, sources := range map[string][]string{"nutanix": {"vms.tf", "vms_v3.tf"}, "vsphere": {"vms.tf"}} {
		text := "# Generated from " + strings.Join(sources, " and ") + " by `" + command + "`: DO NOT EDIT. See waves.tf.\n"
		for _, source := range sources {
			parts := later.FindStringSubmatch(repo.read("modules/" + module + "/" + source))
			if parts == nil || !strings.Contains(parts[2], ", module.arrival]") {
				t.Fatalf("modules/%s/%s has no resource for local.later_vms that waits for module.arrival", module, source)
			}
			text += "\n" + parts[1] + ` "first" ` + first.Replace(parts[2])
		}
		generated.File(t, "modules/"+module+"/first_wave.tf", text)
	}
}
