package platform

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hcilab/test/lab"
)

var (
	platforms    = []string{"local", "nutanix", "vsphere"}
	sharedInputs = []string{
		"blueprint", "params", "params_file", "run_label", "keep_fleet", "labels", "store", "nodes", "image", "storage",
		"name_prefix", "ssh_keys", "exporters", "node_limits", "timeouts", "wait", "results_dir", "hcilab",
		"allow_node_actions", "hooks", "work_dir",
	}
	clusterInputs = []string{"cluster", "network", "addresses", "bmcs", "allow_outage_of", "store_listen"}
	// ReadOutputs checks the types of these, which only an apply can show.
	sharedOutputs = []string{"fleet_id", "run_id", "vms", "footprint", "results_url", "report", "next", "affected_nodes", "store_file"}
)

// declared gives the blocks of one kind in a folder: by name, each argument's source without layout or comments.
func declared(t *testing.T, dir, kind string) map[string]map[string]string {
	return declaredAs(t, dir, kind, compact)
}

func declaredAs(t *testing.T, dir, kind string, text func(expression []byte) string) map[string]map[string]string {
	paths, err := filepath.Glob(filepath.Join(dir, "*.tf"))
	require.NoError(t, err)
	require.NotEmpty(t, paths, dir)
	blocks := map[string]map[string]string{}
	for _, path := range paths {
		source, err := os.ReadFile(path)
		require.NoError(t, err)
		file, problems := hclsyntax.ParseConfig(source, path, hcl.InitialPos)
		require.False(t, problems.HasErrors(), problems.Error())
		for _, block := range file.Body.(*hclsyntax.Body).Blocks {
			if block.Type != kind {
				continue
			}
			arguments := map[string]string{}
			for name, argument := range block.Body.Attributes {
				arguments[name] = text(argument.Expr.Range().SliceBytes(source))
			}
			blocks[block.Labels[0]] = arguments
		}
	}
	return blocks
}

func compact(expression []byte) string {
	tokens, _ := hclsyntax.LexExpression(expression, "", hcl.InitialPos)
	var text strings.Builder
	for _, token := range tokens {
		if token.Type != hclsyntax.TokenComment && token.Type != hclsyntax.TokenNewline && token.Type != hclsyntax.TokenComma {
			text.Write(token.Bytes)
		}
	}
	return text.String()
}

func checkSameTypes(t *testing.T, modules, inputs []string) {
	first := declared(t, lab.Root("modules", modules[0]), "variable")
	for _, module := range modules[1:] {
		variables := declared(t, lab.Root("modules", module), "variable")
		for _, name := range inputs {
			assert.NotEmpty(t, variables[name]["type"], "modules/%s has no input %s", module, name)
			assert.Equal(t, first[name]["type"], variables[name]["type"], "the type of %s in %s and in %s", name, modules[0], module)
		}
	}
}

func TestPlatformsShareInputs(t *testing.T) {
	checkSameTypes(t, platforms, sharedInputs)
	checkSameTypes(t, []string{"nutanix", "vsphere"}, clusterInputs)
	for _, module := range platforms {
		variables := declared(t, lab.Root("modules", module), "variable")
		assert.Equal(t, "true", variables["store"]["sensitive"], "store of %s", module)
		for name, value := range map[string]string{
			"wait": "true", "results_dir": `"results"`, "hcilab": `"hcilab"`, "name_prefix": `"hcilab"`, "keep_fleet": "false", "exporters": "false",
			"allow_node_actions": "false", "store": "null",
		} {
			assert.Equal(t, value, variables[name]["default"], "the default of %s in %s", name, module)
		}
	}
}

func TestPlatformsShareOutputs(t *testing.T) {
	for _, name := range platforms {
		outputs := declared(t, lab.Root("modules", name), "output")
		for _, output := range sharedOutputs {
			assert.NotEmpty(t, outputs[output], "modules/%s has no output %s", name, output)
		}
	}
}

func TestClusterEnvironmentsPassOnEveryInput(t *testing.T) {
	for _, name := range []string{"nutanix", "vsphere"} {
		variables := declared(t, lab.Root("environments", name), "variable")
		calls := declared(t, lab.Root("environments", name), "module")
		require.Len(t, calls, 1)
		for _, call := range calls {
			for input := range declared(t, lab.Root("modules", name), "variable") {
				assert.Contains(t, variables, input, "environments/%s", name)
				assert.Contains(t, call[input], "var."+input, "environments/%s", name)
			}
		}
	}
}
