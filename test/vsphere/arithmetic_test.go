package vsphere

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/stretchr/testify/require"

	"hcilab/test/lab"
)

// evaluate has Terraform work out some of a file's locals, which needs no provider. given is HCL
// for the other locals that they use, and inputs are the variables. It gives the last one as JSON.
func evaluate(t *testing.T, file string, names []string, given string, inputs vars) string {
	source, err := os.ReadFile(lab.Root(file))
	require.NoError(t, err)
	parsed, problems := hclsyntax.ParseConfig(source, file, hcl.InitialPos)
	require.False(t, problems.HasErrors(), problems.Error())
	var text strings.Builder
	fmt.Fprintf(&text, "locals {\n%s\n", given)
	for _, block := range parsed.Body.(*hclsyntax.Body).Blocks {
		for _, name := range names {
			if local, ok := block.Body.Attributes[name]; ok && block.Type == "locals" {
				fmt.Fprintf(&text, "%s\n", local.SrcRange.SliceBytes(source))
			}
		}
	}
	text.WriteString("}\n")
	for name := range inputs {
		fmt.Fprintf(&text, "variable %q {}\n", name)
	}
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "main.tf"), []byte(text.String()), 0o644))
	lab.SetVars(t, dir, inputs)
	console := exec.Command("terraform", "console", "-no-color")
	console.Dir, console.Stdin = dir, strings.NewReader("jsonencode(local."+names[len(names)-1]+")")
	console.Env = append(os.Environ(), "CHECKPOINT_DISABLE=1")
	out, err := console.CombinedOutput()
	require.NoError(t, err, "%s", out)
	var value string
	require.NoError(t, json.Unmarshal(out, &value), "%s", out)
	return value
}

// threeClasses has sizes in GiB. The class `erasure` shares the default datastore.
const threeClasses = `
	boot_disk     = { size = 8 }
	datastore_ids = { default = "vsan", erasure = "vsan", slow = "nfs" }
	classes_in_use = toset(keys(local.datastore_ids))
	vms = {
		for key, sizes in { bare = {}, plain = { default = 100 }, coded = { default = 10, erasure = 300 }, split = { default = 1, slow = 50 } } : key => {
			memory_mib = 2048
			disks      = [for class, size in sizes : { storage = class == "default" ? null : class, size_bytes = size * pow(1024, 3) }]
		}
	}`

func TestSpaceThatAFleetNeeds(t *testing.T) {
	t.Parallel()
	names := []string{"gib", "copies", "home_bytes", "disk_bytes", "class_bytes", "needed_bytes"}
	for _, c := range []struct {
		inputs    vars
		vsan, nfs int64
	}{
		{vars{"storage_copies": vars{}, "linked_clones": false, "reserve_memory": true}, 2 * (4*8 + 111 + 300), 2 * 50},
		{vars{"storage_copies": vars{"default": 3, "erasure": 1.5, "slow": 1}, "linked_clones": true, "reserve_memory": false}, 3*(4*2+111) + 450, 50},
	} {
		want := fmt.Sprintf(`{"default": %d, "erasure": %[1]d, "slow": %d}`, c.vsan<<30, c.nfs<<30)
		require.JSONEq(t, want, evaluate(t, "modules/vsphere/space.tf", names, threeClasses, c.inputs))
	}
}

func TestWhoPlacesAVM(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		wait, rules bool
		want        string
	}{{true, true, `["split"]`}, {false, true, `[]`}, {true, false, `[]`}} {
		inputs := vars{"wait": c.wait, "drs_rules": c.rules}
		require.Equal(t, c.want, evaluate(t, "modules/vsphere/placement.tf", []string{"placed_by_hcilab"}, threeClasses, inputs))
	}
}

func TestTheProviderWaitsLongOnlyForEagerDisks(t *testing.T) {
	t.Parallel()
	for want, inputs := range map[string]vars{
		"10":  {"disk_provisioning": "thin", "api_timeout_minutes": nil},
		"120": {"disk_provisioning": "eager", "api_timeout_minutes": nil},
		"45":  {"disk_provisioning": "eager", "api_timeout_minutes": 45},
	} {
		require.Equal(t, want, evaluate(t, "environments/vsphere/main.tf", []string{"api_timeout_minutes"}, "", inputs))
	}
}
