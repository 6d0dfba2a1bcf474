package planner

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"go.yaml.in/yaml/v3"
)

// damaged gives the blueprint once for each node and each wrong value that could stand in its place.
func damaged(t *testing.T, text string) []string {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		t.Fatal(err)
	}
	var wrong yaml.Node
	if err := yaml.Unmarshal([]byte(`[null, [], {}, [[x]], [null], {x: {x: x}}, "", x, 0, 1, "${x}", "${runtime}", io]`), &wrong); err != nil {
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
	everything := folder("testdata/everything")
	texts := damaged(t, everything["blueprint.yaml"])
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(texts), func(i, j int) { texts[i], texts[j] = texts[j], texts[i] })
	const batch = 30
	if full() {
		texts = texts[:20*batch]
	} else {
		texts = texts[:batch]
	}
	t.Parallel()
	r := newRoot(t, "terraform")
	for texts := range slices.Chunk(texts, batch) {
		calls := map[string]call{}
		for i, text := range texts {
			calls[fmt.Sprint("case", i)] = call{with(everything, "blueprint.yaml", text), everythingInputs}
		}
		messages := r.refusals(calls)
		if len(messages) < batch/2 {
			t.Errorf("only %d of %d were refused", len(messages), batch)
		}
		if messages[""] != "" {
			t.Errorf("these messages do not start with the file: %s", messages[""])
		}
	}
}
