package planner

import (
	"fmt"
	"strings"
	"testing"
)

// nested gives levels of anchors that each hold width aliases of the one before. format takes the level, its name and the aliases.
func nested(levels, width, names int, format string) string {
	text := fmt.Sprintf(format, 0, 0, "x")
	for i := 1; i <= levels; i++ {
		text += fmt.Sprintf(format, i, i%names, strings.Repeat(fmt.Sprintf("*n%d, ", (i-1)%names), width))
	}
	return text
}

func TestAliasesThatExpandTooFarAreRefused(t *testing.T) {
	const line, tooFar = "k%d: &n%d [%s]\n", "its aliases (*name) expand past the limit of 200000 values"
	bomb := nested(12, 9, 99, line)
	calls, want := map[string]call{}, map[string]string{}
	for name, c := range map[string]struct{ file, text, want string }{
		"deep":      {"blueprint.yaml", bomb, tooFar},
		"wide":      {"blueprint.yaml", nested(3, 300, 99, line), tooFar},
		"narrow":    {"blueprint.yaml", nested(70, 2, 99, line), tooFar},
		"two-names": {"blueprint.yaml", nested(12, 9, 2, line), tooFar},
		"one-line":  {"blueprint.yaml", "--- {" + nested(12, 9, 99, "k%d: &n%d [%s], ") + "}", tooFar},
		"one-key":   {"blueprint.yaml", nested(12, 9, 99, "k%d: &n%d {a: [%s], a: 1}\n"), tooFar},
		"broken":    {"blueprint.yaml", bomb + "a: b: c\n", "line 14: `a: b: c` is not valid YAML"},
		"params":    {"params.yaml", bomb, tooFar},
	} {
		calls[name], want[name] = call{files: with(blueprint(), c.file, c.text)}, c.file+": "+c.want
	}
	eachEngine(t, func(t *testing.T, r *root) {
		messages := r.refusals(calls)
		r.goldenMessages("refused/aliases", messages)
		for name := range calls {
			if !strings.Contains(messages[name], want[name]) {
				t.Errorf("%s\n got: %s\nwant: %s", name, messages[name], want[name])
			}
		}
	})
}

func TestAliasesInOrdinaryUseResolve(t *testing.T) {
	const steps = 30
	phases := "phases:\n- &p0 {name: p0, duration: &time 1m, run: &run [{group: &group vms, workload: w}]}"
	for i := 1; i < steps; i++ {
		phases += fmt.Sprintf("\n- &p%d\n  <<: *p%d\n  name: p%[1]d\n  run: *run", i, i-1)
	}
	const words = "a && b 2>&1 *1 &run *run *.txt"
	text := blueprint("version: 1\n# &old [*old, *old]\ndescription: |\n  "+words, phases)
	text["blueprint.yaml"] = "%YAML 1.2\n---\n" + text["blueprint.yaml"] + "...\n"
	eachEngine(t, func(t *testing.T, r *root) {
		got := r.draft(map[string]call{"chain": {files: text}})["chain"].Plan
		equal(t, "steps", len(got.Steps), steps)
		equal(t, "the last", []any{got.Steps[steps-1].Phase, got.Steps[steps-1].DurationS}, []any{"p29", 60.0})
		equal(t, "text", strings.TrimSpace(got.Description), words)
	})
}
