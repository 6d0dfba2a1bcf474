package modules

import (
	"fmt"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"

	"hcilab/internal/testenv/generated"
)

const (
	command = "go test ./modules -update"
	marker  = "# Generated from here on by `" + command + "`: DO NOT EDIT. See modules/shared.hcl.\n"
)

func TestGeneratedCopies(t *testing.T) {
	repo := checkout{t, map[string]string{}}
	repo.generate()
	for name, text := range repo.files {
		generated.File(t, name, text)
	}
}

func TestANewInputReachesEveryCopy(t *testing.T) {
	repo := checkout{t, map[string]string{}}
	source := repo.read("modules/shared.hcl")
	repo.files["modules/shared.hcl"] = source + `
variable "colour" {
  modules     = [experiment, nutanix]
  description = "Paint."
  type        = string
  default     = "red"

  validation {
    condition     = var.colour != ""
    error_message = "Name a colour."
  }
}`
	repo.generate()
	for name, want := range map[string]string{
		"modules/experiment/variables.tf":   `Name a colour`,
		"modules/nutanix/variables.tf":      `variable "colour" {[^}]*"red"\n}`,
		"environments/nutanix/variables.tf": `variable "colour" {[^}]*"red"\n}`,
		"modules/nutanix/main.tf":           `colour += var.colour`,
		"environments/nutanix/main.tf":      `colour += var.colour`,
		"modules/nutanix/README.md":         "`colour` . `\"red\"` . Paint",
	} {
		if !regexp.MustCompile(want).MatchString(repo.files[name]) {
			t.Errorf("%s lacks %s", name, want)
		}
	}

	repo.files["modules/shared.hcl"] = source
	repo.generate()
	for name, text := range repo.files {
		if strings.Contains(text, "colour") {
			t.Errorf("%s keeps an input that the source has lost", name)
		}
	}
}

// A checkout is the repository's files, with changes that are not yet written.
type checkout struct {
	t     *testing.T
	files map[string]string
}

func (c checkout) read(name string) string {
	if text, ok := c.files[name]; ok {
		return text
	}
	data, err := os.ReadFile(generated.Path(name))
	if err != nil {
		c.t.Fatal(err)
	}
	return string(data)
}

func (c checkout) parse(name string) *hclwrite.File {
	file, problems := hclwrite.ParseConfig([]byte(c.read(name)), name, hcl.InitialPos)
	if problems.HasErrors() {
		c.t.Fatal(problems)
	}
	return file
}

// declared gives a folder's variables or outputs.
func (c checkout) declared(dir, kind string) []*hclwrite.Block {
	return blocks(c.parse(dir+"/"+kind+"s.tf").Body(), kind)
}

func (c checkout) generate() {
	source := c.parse("modules/shared.hcl").Body()
	var modules []string
	for _, block := range source.Blocks() {
		modules = append(modules, list(block, "modules")...)
	}
	modules = slices.Compact(slices.Sorted(slices.Values(modules)))

	var platforms []string
	for _, environment := range blocks(source, "environment") {
		platforms = append(platforms, label(environment))
	}
	for _, module := range modules {
		var called []string
		if slices.Contains(platforms, module) {
			called = c.calledBy("modules/" + module)
			c.writeTail("modules/"+module+"/outputs.tf", copiesFor(module, nil, blocks(source, "output")))
		}
		c.writeTail("modules/"+module+"/variables.tf", copiesFor(module, called, blocks(source, "variable")))
		c.writeTable("modules/"+module, "Inputs", inputRows(c.declared("modules/"+module, "variable")))
	}
	for _, environment := range blocks(source, "environment") {
		module := "modules/" + label(environment)
		c.passOn(module, func(input string) bool { return find(blocks(source, "variable"), input) != nil })
		c.writeTable(module, "Outputs", outputRows(c.declared(module, "output")))
		c.writeEnvironment(environment)
	}
}

// copiesFor gives a module's copies of the shared blocks.
func copiesFor(module string, called []string, shared []*hclwrite.Block) (copies []string) {
	for _, block := range shared {
		owners := list(block, "modules")
		if !slices.Contains(owners, module) {
			continue
		}
		arguments := block.Body().Attributes()
		validations := blocks(block.Body(), "validation")
		if slices.ContainsFunc(called, func(other string) bool { return slices.Contains(owners, other) }) {
			validations = nil
		}
		if own := find(blocks(block.Body(), "in"), module); own != nil {
			maps.Copy(arguments, own.Body().Attributes())
			validations = append(validations, blocks(own.Body(), "validation")...)
		}
		copies = append(copies, render(block, arguments, validations))
	}
	return copies
}

func (c checkout) writeEnvironment(environment *hclwrite.Block) {
	name := label(environment)
	dir, module := "environments/"+name, "modules/"+name

	var variables, outputs []string
	for _, variable := range c.declared(module, "variable") {
		arguments := variable.Body().Attributes()
		for _, defaults := range blocks(environment.Body(), "defaults") {
			if value := defaults.Body().GetAttribute(label(variable)); value != nil {
				arguments["default"] = value
			}
		}
		variables = append(variables, render(variable, arguments, nil))
	}
	offered := c.declared(module, "output")
	for _, shown := range list(environment, "outputs") {
		output := find(offered, shown)
		if output == nil {
			c.t.Fatalf("%s has no output %s", module, shown)
		}
		output.Body().SetAttributeTraversal("value", reference("module", name, shown))
		outputs = append(outputs, render(output, output.Body().Attributes(), nil))
	}
	c.writeTail(dir+"/variables.tf", variables)
	c.writeTail(dir+"/outputs.tf", outputs)
	c.passOn(dir, func(string) bool { return true })
}

// eachCall visits the module blocks of a folder, with the folder that each names.
func (c checkout) eachCall(dir string, visit func(call *hclwrite.Body, callee string)) {
	entries, err := os.ReadDir(generated.Path(dir))
	if err != nil {
		c.t.Fatal(err)
	}
	for _, entry := range entries {
		name := dir + "/" + entry.Name()
		if path.Ext(name) != ".tf" || !strings.Contains(c.read(name), `module "`) {
			continue
		}
		file := c.parse(name)
		for _, call := range blocks(file.Body(), "module") {
			visit(call.Body(), path.Join(dir, text(call, "source")))
			c.files[name] = string(file.Bytes())
		}
	}
}

func (c checkout) calledBy(dir string) (modules []string) {
	c.eachCall(dir, func(_ *hclwrite.Body, callee string) { modules = append(modules, path.Base(callee)) })
	return modules
}

// passOn gives each call the shared inputs that both sides have, unless it has a value for them, and takes away those that are gone.
func (c checkout) passOn(dir string, shared func(input string) bool) {
	own := c.declared(dir, "variable")
	c.eachCall(dir, func(call *hclwrite.Body, callee string) {
		wanted := c.declared(callee, "variable")
		for input, argument := range call.Attributes() {
			if expression(argument) == "var."+input && (find(own, input) == nil || find(wanted, input) == nil) {
				call.RemoveAttribute(input)
			}
		}
		for _, variable := range wanted {
			if input := label(variable); shared(input) && find(own, input) != nil && call.GetAttribute(input) == nil {
				call.SetAttributeTraversal(input, reference("var", input))
			}
		}
	})
}

// writeTail replaces what follows the marker. tflint wants all of a module's variables in one file, and so its outputs.
func (c checkout) writeTail(name string, copies []string) {
	own, _, _ := strings.Cut(c.read(name), marker)
	whole := strings.TrimSpace(own) + "\n\n" + marker + "\n" + strings.Join(copies, "\n")
	c.files[name] = string(hclwrite.Format([]byte(strings.TrimLeft(whole, "\n"))))
}

func render(block *hclwrite.Block, arguments map[string]*hclwrite.Attribute, validations []*hclwrite.Block) string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s %q {\n", block.Type(), label(block))
	for _, name := range []string{"description", "type", "default", "value", "sensitive", "nullable"} {
		if argument := arguments[name]; argument != nil {
			fmt.Fprintf(&out, "%s = %s\n", name, expression(argument))
		}
	}
	for _, validation := range validations {
		fmt.Fprintf(&out, "\n%s", validation.BuildTokens(nil).Bytes())
	}
	return out.String() + "}\n"
}

// writeTable replaces the table under a heading of a module's README.
func (c checkout) writeTable(dir, heading, rows string) {
	name := dir + "/README.md"
	page := c.read(name)
	at := regexp.MustCompile(`(?m)^## ` + heading + `\n\n((?:<!--.*\n\n)?(?:\|.*\n)+)`).FindStringSubmatchIndex(page)
	if at == nil {
		c.t.Fatalf("%s has no table under %q", name, heading)
	}
	c.files[name] = page[:at[2]] + "<!-- Generated by `" + command + "`. -->\n\n" + rows + page[at[3]:]
}

// inputRows puts the required inputs first.
func inputRows(variables []*hclwrite.Block) string {
	var required, optional string
	for _, variable := range variables {
		meaning := text(variable, "description") + attributes(variable)
		if value := variable.Body().GetAttribute("default"); value != nil {
			optional += fmt.Sprintf("| `%s` | `%s` | %s |\n", label(variable), expression(value), meaning)
		} else {
			required += fmt.Sprintf("| `%s` | required | %s |\n", label(variable), meaning)
		}
	}
	return "| Name | Default | Meaning |\n|---|---|---|\n" + required + optional
}

var attribute = regexp.MustCompile(`(?m)^ *(\w+) += (optional\([\w()]+?(?:, (.+))?\)|\S+)( +#.*)?$`)

// attributes names those of an object type, with their defaults.
func attributes(variable *hclwrite.Block) (words string) {
	var required, optional []string
	for _, match := range attribute.FindAllStringSubmatch(expression(variable.Body().GetAttribute("type")), -1) {
		name, kind, value, comment := "`"+match[1]+"`", match[2], match[3], match[4]
		switch {
		case strings.Contains(comment, "refused"):
		case value != "":
			optional = append(optional, name+" (`"+value+"`)")
		case strings.HasPrefix(kind, "optional"):
			optional = append(optional, name)
		default:
			required = append(required, name)
		}
	}
	if required != nil {
		words += " Needs " + strings.Join(required, ", ") + "."
	}
	if optional != nil {
		words += " Takes " + strings.Join(optional, ", ") + "."
	}
	return words
}

func outputRows(outputs []*hclwrite.Block) string {
	rows := "| Name | Meaning |\n|---|---|\n"
	for _, output := range outputs {
		rows += fmt.Sprintf("| `%s` | %s |\n", label(output), text(output, "description"))
	}
	return rows
}

func blocks(body *hclwrite.Body, kind string) []*hclwrite.Block {
	return slices.DeleteFunc(body.Blocks(), func(block *hclwrite.Block) bool { return block.Type() != kind })
}

func find(among []*hclwrite.Block, name string) *hclwrite.Block {
	for _, block := range among {
		if label(block) == name {
			return block
		}
	}
	return nil
}

func label(block *hclwrite.Block) string { return block.Labels()[0] }

func expression(argument *hclwrite.Attribute) string {
	if argument == nil {
		return ""
	}
	return strings.TrimSpace(string(argument.Expr().BuildTokens(nil).Bytes()))
}

// text reads an argument that is a plain string.
func text(block *hclwrite.Block, name string) string {
	value, _ := strconv.Unquote(expression(block.Body().GetAttribute(name)))
	return value
}

// list reads an argument that is a list of bare names.
func list(block *hclwrite.Block, name string) []string {
	return regexp.MustCompile(`[\w-]+`).FindAllString(expression(block.Body().GetAttribute(name)), -1)
}

func reference(root string, steps ...string) hcl.Traversal {
	traversal := hcl.Traversal{hcl.TraverseRoot{Name: root}}
	for _, step := range steps {
		traversal = append(traversal, hcl.TraverseAttr{Name: step})
	}
	return traversal
}
