package platform

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"hcilab/test/lab"
)

// table gives the second cell of each row under a heading, by each name in the first.
func table(page, heading string) map[string]string {
	_, text, _ := strings.Cut(page, "\n## "+heading+"\n")
	text, _, _ = strings.Cut(text, "\n## ")
	rows := map[string]string{}
	for _, row := range regexp.MustCompile("(?m)^\\| (`[^|]*)\\|([^|]*)").FindAllStringSubmatch(text, -1) {
		for _, name := range regexp.MustCompile("`(\\w+)`").FindAllStringSubmatch(row[1], -1) {
			rows[name[1]] = strings.TrimSpace(row[2])
		}
	}
	return rows
}

func TestEachModulesTablesAreItsInputsAndOutputs(t *testing.T) {
	pages := lab.Pages(t)
	modules, err := filepath.Glob(lab.Root("modules", "*", "versions.tf"))
	require.NoError(t, err)
	for _, versions := range modules {
		dir := filepath.Dir(versions)
		name := "modules/" + filepath.Base(dir) + "/README.md"
		variables, inputs := declared(t, dir, "variable"), table(pages[name], "Inputs")
		assert.ElementsMatch(t, slices.Collect(maps.Keys(variables)), slices.Collect(maps.Keys(inputs)), "the inputs in %s", name)
		assert.ElementsMatch(t, slices.Collect(maps.Keys(declared(t, dir, "output"))), slices.Collect(maps.Keys(table(pages[name], "Outputs"))), "the outputs in %s", name)
		for input, said := range inputs {
			value, optional := variables[input]["default"]
			assert.Equal(t, !optional, said == "required", "%s says that %s is %s", name, input, said)
			// A default that is one plain value is given as it is. Others may be put in words.
			if regexp.MustCompile(`^("[^"]*"|true|false|\d+)$`).MatchString(value) {
				assert.Equal(t, "`"+value+"`", said, "the default of %s in %s", input, name)
			}
		}
	}
}

// checkArguments holds arguments against the variables of a folder.
func checkArguments(t *testing.T, where, folder string, arguments hclsyntax.Attributes, complete bool) {
	variables := declaredAs(t, lab.Root(folder), "variable", func(expression []byte) string { return string(expression) })
	for name, argument := range arguments {
		if !assert.Contains(t, variables, name, "%s: %s has no such input", where, folder) {
			continue
		}
		value, problems := argument.Expr.Value(nil)
		if problems.HasErrors() {
			continue // it refers to something else
		}
		source, _ := hclsyntax.ParseExpression([]byte(variables[name]["type"]), "", hcl.InitialPos)
		want, _, problems := typeexpr.TypeConstraintWithDefaults(source)
		require.False(t, problems.HasErrors(), problems.Error())
		converted, err := convert.Convert(value, want)
		if !assert.NoError(t, err, "%s: %s", where, name) {
			continue
		}
		// Terraform drops an attribute that the type does not have.
		assert.Subset(t, paths(converted), paths(value), "%s: %s", where, name)
	}
	for name, variable := range variables {
		if _, optional := variable["default"]; complete && !optional {
			assert.Contains(t, arguments, name, "%s lacks a required input", where)
		}
	}
}

// paths names each value within another.
func paths(v cty.Value) (all []string) {
	if v.IsNull() || (!v.Type().IsObjectType() && !v.Type().IsMapType()) {
		return nil
	}
	for key, inner := range v.AsValueMap() {
		all = append(all, key)
		for _, path := range paths(inner) {
			all = append(all, key+"."+path)
		}
	}
	return all
}

func parse(t *testing.T, name, text string) *hclsyntax.Body {
	file, problems := hclsyntax.ParseConfig([]byte(text), name, hcl.InitialPos)
	require.False(t, problems.HasErrors(), problems.Error())
	return file.Body.(*hclsyntax.Body)
}

func TestTheManualsHCLFitsTheModules(t *testing.T) {
	for _, e := range lab.Examples(t, "hcl") {
		body := parse(t, e.Name, e.Text)
		for _, block := range body.Blocks {
			if block.Type != "module" {
				continue
			}
			source, _ := block.Body.Attributes["source"].Expr.Value(nil)
			delete(block.Body.Attributes, "source")
			if folder := regexp.MustCompile(`modules/[\w-]+`).FindString(source.AsString()); folder != "" {
				checkArguments(t, e.Name, folder, block.Body.Attributes, !strings.Contains(e.Text, "# ..."))
			}
		}
		// What stands outside a block is for terraform.tfvars: on its page's platform, or else on both clusters.
		environments := []string{"nutanix", "vsphere"}
		if name := strings.TrimSuffix(filepath.Base(e.Page), ".md"); slices.Contains(platforms, name) {
			environments = []string{name}
		} else if name == "ceph" {
			environments = []string{"local"}
		}
		for _, name := range environments {
			checkArguments(t, e.Name, "environments/"+name, body.Attributes, false)
		}
	}
	for _, name := range platforms {
		path := "environments/" + name + "/terraform.tfvars.example"
		text, err := os.ReadFile(lab.Root(path))
		require.NoError(t, err)
		checkArguments(t, path, "environments/"+name, parse(t, path, string(text)).Attributes, true)
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	pages, inWord := lab.Pages(t), regexp.MustCompile(`(\w)['.](\w)`) // an anchor drops these marks
	for name, text := range pages {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(text, -1) {
			target := name
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(name), link[1])
			}
			_, err := os.Stat(lab.Root(target))
			assert.NoError(t, err, "a link in %s", name)
			if link[2] != "" {
				assert.Regexp(t, `(?im)^#+ `+strings.ReplaceAll(link[2], "-", "[ ,.`-]+")+"`?$", inWord.ReplaceAllString(pages[target], "$1$2"), "%s links to %s#%s", name, target, link[2])
			}
		}
	}
}
