package planner

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"go.yaml.in/yaml/v3"

	"hcilab/internal/testenv"
)

// damaged gives the blueprint once for each node and each wrong value that could stand in its place.
func damaged(t *testing.T, text string) []string {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		t.Fatal(err)
	}
	var wrong yaml.Node
	if err := yaml.Unmarshal([]byte(`[null, [], {}, [[x]], [null], {x: {x: x}}, "", x, 0, 1, 99, 0s, 9h, "${x}", "${runtime}", vms]`), &wrong); err != nil {
		t.Fatal(err)
	}
	var texts []string
	var visit func(*yaml.Node)
	visit = func(parent *yaml.Node) {
		content := parent.Content
		for i, child := range content {
			if parent.Kind == yaml.MappingNode && i%2 == 0 {
				parent.Content = slices.Concat(content[:i], content[i+2:])
				texts = append(texts, string(must(yaml.Marshal(&document))))
				parent.Content = content
				continue
			}
			for _, content[i] = range wrong.Content[0].Content {
				texts = append(texts, string(must(yaml.Marshal(&document))))
			}
			content[i] = child
			visit(child)
		}
	}
	visit(&document)
	return texts
}

// However a blueprint is damaged, it is planned or refused in the module's own
// words: refusals fails on an error from evaluating HCL.
func TestDamagedBlueprints(t *testing.T) {
	t.Parallel()
	inputs := maps.Clone(everythingInputs)
	maps.Copy(inputs, allowed)
	var cases []call
	for _, sound := range []files{folder("testdata/everything"), manyActions, patternCheck} {
		for _, text := range damaged(t, sound["blueprint.yaml"]) {
			cases = append(cases, call{with(sound, "blueprint.yaml", text), inputs})
		}
	}
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(cases), func(i, j int) { cases[i], cases[j] = cases[j], cases[i] })
	const batch = 30
	batches := 1
	if testenv.Full() {
		batches = 12
	}
	r := newRoot(t, "terraform")
	for n, cases := range slices.Collect(slices.Chunk(cases[:batches*batch], batch)) {
		calls := map[string]call{}
		for i, c := range cases {
			calls[fmt.Sprint("case", i)] = c
		}
		messages := r.refusals(calls)
		r.goldenMessages(fmt.Sprintf("refused/damaged-%02d", n), messages)
		if len(messages) < batch/2 {
			t.Errorf("only %d of %d were refused", len(messages), batch)
		}
		if messages[""] != "" {
			t.Errorf("these messages do not start with the file: %s", messages[""])
		}
	}
}
