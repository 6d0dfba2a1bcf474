package blueprints_test

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"hcilab/blueprints"
	"hcilab/internal/testenv/generated"
)

// schema is what the manual takes from a JSON Schema. It is read as YAML, which keeps the order of keys.
type schema struct {
	Ref         string `yaml:"$ref"`
	Description string
	Type        any
	Required    []string
	Enum        []string
	Items       *schema
	AnyOf       []schema          `yaml:"anyOf"`
	OneOf       []schema          `yaml:"oneOf"`
	Properties  yaml.Node         `yaml:"properties"`
	Defs        map[string]schema `yaml:"$defs"`
}

// kinds are the definitions that a table names. Any other single value is text.
var kinds = map[string]string{
	"size": "size", "duration": "duration", "number": "number", "count": "number", "index": "number", "member": "number",
	"percent": "number", "path": "path", "sweep": "map or list", "deed": "action", "search": "map", "expect": "map",
}

// value says what a key takes.
func (root schema) value(s schema) string {
	name := path.Base(s.Ref)
	def := root.Defs[name]
	choices := def.Enum
	if len(def.AnyOf) > 0 {
		choices = def.AnyOf[0].Enum
	}
	switch {
	case kinds[name] != "":
		return kinds[name]
	case len(choices) > 0:
		return "`" + strings.Join(choices, "`, `") + "`"
	case s.Type == "array" && strings.HasPrefix(root.value(*s.Items), "`"):
		return "list of " + root.value(*s.Items)
	case s.Type == "array":
		return "list"
	case s.Type == "object":
		return "map"
	}
	return "text"
}

// rows gives a table's lines for the keys of one definition, each after the cells in first.
func (root schema) rows(t *testing.T, def schema, first string) string {
	var b strings.Builder
	for pair := range slices.Chunk(def.Properties.Content, 2) {
		key := pair[0].Value
		// Bounds have the figures' table, and a tool is a column.
		if key == "tool" || strings.HasPrefix(key, "min_") || strings.HasPrefix(key, "max_") {
			continue
		}
		var s schema
		if err := pair[1].Decode(&s); err != nil || s.Description == "" {
			t.Fatalf("the key %s needs a description: %v", key, err)
		}
		if slices.Contains(def.Required, key) {
			s.Description = "Required. " + s.Description
		}
		fmt.Fprintf(&b, "%s| `%s` | %s | %s |\n", first, key, root.value(s), s.Description)
	}
	return b.String()
}

func TestGeneratedTablesOfKeys(t *testing.T) {
	const page = "docs/blueprints.md"
	var root schema
	data, err := blueprints.FS.ReadFile("schema.json")
	if err == nil {
		err = yaml.Unmarshal(data, &root)
	}
	if err != nil {
		t.Fatal(err)
	}
	root.Defs["blueprint"] = root
	for _, name := range []string{"blueprint", "group", "disks", "phase", "entry", "expect", "action"} {
		generated.Block(t, page, name, "| Key | Value | Meaning |\n|---|---|---|\n"+root.rows(t, root.Defs[name], ""))
	}
	generated.Block(t, "docs/search.md", "search", "| Key | Value | Meaning |\n|---|---|---|\n"+root.rows(t, root.Defs["search"], ""))
	tools := "| `tool` | Key | Value | Meaning |\n|---|---|---|---|\n"
	for _, tool := range root.Defs["workload"].OneOf {
		name := path.Base(tool.Ref)
		tools += root.rows(t, root.Defs[name], "| `"+name+"` ")
	}
	generated.Block(t, page, "workload", tools)
}
