package planner

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func manual() string { return string(must(os.ReadFile(repo + "/docs/blueprints.md"))) }

func TestManualExamples(t *testing.T) {
	t.Parallel()
	jobFiles := files{}
	for _, m := range regexp.MustCompile("(?s)```ini\n(; (\\S+)\n.*?)```").FindAllStringSubmatch(manual(), -1) {
		jobFiles[m[2]] = m[1]
	}
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(manual(), -1)
	calls := map[string]call{}
	for i, example := range examples {
		sections := map[string]yaml.Node{}
		for _, text := range []string{examples[0][1], example[1]} {
			var own map[string]yaml.Node
			if err := yaml.Unmarshal([]byte(text), &own); err != nil {
				t.Fatal(err)
			}
			maps.Copy(sections, own)
		}
		calls[fmt.Sprint("example", i)] = call{with(jobFiles, "blueprint.yaml", string(must(yaml.Marshal(sections)))), allowed}
	}
	r := newRoot(t, "terraform")
	equal(t, "the first example", stepNames(r.apply(calls)["example0"].Plan), "fill measure")

	misspelt := with(jobFiles, "blueprint.yaml", strings.Replace(examples[0][1], "per_node", "pernode", 1))
	message, _, _ := strings.Cut(r.refusals(map[string]call{"my-test": {files: misspelt}})["my-test"], " Choose from")
	if message == "" || !strings.Contains(manual(), message) {
		t.Errorf("the manual does not show the message %q", message)
	}
}

func TestManualHasEveryKey(t *testing.T) {
	type definition struct {
		Properties map[string]any
		AnyOf      []struct{ Enum []any }
		Examples   []any
	}
	var schema struct {
		definition
		Defs map[string]definition `json:"$defs"`
	}
	if err := json.Unmarshal(must(os.ReadFile(repo+"/blueprints/schema.json")), &schema); err != nil {
		t.Fatal(err)
	}
	schema.Defs["blueprint"] = schema.definition
	delete(schema.Defs, "boolean")
	text := manual()
	for name, d := range schema.Defs {
		words := d.Examples
		for key := range d.Properties {
			words = append(words, key)
		}
		for _, choice := range d.AnyOf {
			words = append(words, choice.Enum...)
		}
		for _, word := range words {
			if !strings.Contains(text, fmt.Sprintf("`%v`", word)) {
				t.Errorf("docs/blueprints.md lacks %v of %s", word, name)
			}
		}
	}
}
