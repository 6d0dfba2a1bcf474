package planner

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"hcilab/test/lab"
)

func manual() string { return string(must(os.ReadFile(repo + "/docs/blueprints.md"))) }

// TestManualExamples plans each example. It replaces sections of the first one in docs/blueprints.md.
func TestManualExamples(t *testing.T) {
	t.Parallel()
	jobFiles := files{"mixed.fio": "[mixed]\nfilename=/dev/sda\n", "mine.vdb": "sd=one,lun=/dev/sdb\n", "schema.sh": "true\n", "orders.sh": "true\n"}
	for _, m := range regexp.MustCompile("(?s)```ini\n(; (\\S+)\n.*?)```").FindAllStringSubmatch(manual(), -1) {
		jobFiles[m[2]] = m[1]
	}
	first := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(manual())[1]
	calls := map[string]call{"first": {with(jobFiles, "blueprint.yaml", first), allowed}}
	for _, e := range lab.Examples(t, "yaml") {
		if e.Page != "docs/monitoring.md" { // that is for Prometheus
			calls[strings.NewReplacer("/", "-", ":", "-").Replace(e.Name)] = call{with(jobFiles, "blueprint.yaml", completed(t, first, e.Text)), allowed}
		}
	}
	r := newRoot(t, "terraform")
	r.set(map[string]call{"first": {calls["first"].files, object{"nodes": nodes(2)}}})
	needs := regexp.MustCompile("(?s)```text\n(.*?)```").FindStringSubmatch(manual())[1]
	if printed := r.ok("plan"); !strings.Contains(strings.Join(strings.Fields(printed), " "), strings.Join(strings.Fields(needs), " ")) {
		t.Errorf("the plan does not print what the manual shows:\n%s", printed)
	}
	equal(t, "the first example", stepNames(r.draft(calls)["first"].Plan), "fill measure")

	misspelt := with(jobFiles, "blueprint.yaml", strings.Replace(first, "per_node", "pernode", 1))
	message, _, _ := strings.Cut(r.refusals(map[string]call{"my-test": {files: misspelt}})["my-test"], " Choose from")
	if message == "" || !strings.Contains(manual(), message) {
		t.Errorf("the manual does not show the message %q", message)
	}
}

// completed makes a blueprint of an example. Workloads that come without phases each get one, on the first group.
func completed(t *testing.T, base, example string) string {
	var sections, own map[string]yaml.Node
	if err := errors.Join(yaml.Unmarshal([]byte(base), &sections), yaml.Unmarshal([]byte(example), &own)); err != nil {
		t.Fatal(err)
	}
	maps.Copy(sections, own)
	if _, has := own["phases"]; has || own["workloads"].Kind == 0 {
		return string(must(yaml.Marshal(sections)))
	}
	delete(sections, "phases")
	text := string(must(yaml.Marshal(sections))) + "phases:\n"
	for pair := range slices.Chunk(own["workloads"].Content, 2) {
		text += fmt.Sprintf("  - {name: %s, duration: 1m, run: [{group: %s, workload: %[1]s}]}\n", pair[0].Value, sections["groups"].Content[0].Value)
	}
	return text
}

func TestManualHasEveryKey(t *testing.T) {
	type definition struct {
		Properties map[string]any
		AnyOf      []struct{ Enum []any }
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
	text := manual() + string(must(os.ReadFile(repo+"/docs/faults.md"))) // which has the table of actions
	text += string(must(os.ReadFile(repo + "/docs/search.md")))
	for name, d := range schema.Defs {
		var words []any
		for key := range d.Properties {
			// The figures have a table of their own, which internal/figure checks.
			if !strings.HasPrefix(key, "min_") && !strings.HasPrefix(key, "max_") {
				words = append(words, key)
			}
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
