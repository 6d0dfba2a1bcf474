package planner

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var update = flag.Bool("update", false, "write testdata/golden from what Terraform gives")

// golden compares a text with testdata/golden/NAME.txt, which holds for both engines.
func (r *root) golden(name, text string) {
	r.t.Helper()
	path := filepath.Join("testdata", "golden", name+".txt")
	switch {
	case !*update:
		equal(r.t, path, strings.Split(text, "\n"), strings.Split(string(must(os.ReadFile(path))), "\n"))
	case r.engine == "terraform":
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			r.t.Fatal(err)
		}
	}
}

// goldenOutputs holds applied calls to a golden file. After the first, a call shows only its new lines, and a digest of all.
func (r *root) goldenOutputs(name string, results map[string]outputs) {
	r.t.Helper()
	var text strings.Builder
	seen := map[string]bool{}
	for _, call := range slices.Sorted(maps.Keys(results)) {
		lines := results[call].lines()
		fmt.Fprintf(&text, "== %s %s\n", call, digest(strings.Join(lines, "\n")))
		for _, line := range lines {
			if !seen[line] {
				fmt.Fprintln(&text, line)
			}
			seen[line] = true
		}
	}
	r.golden(name, text.String())
}

// goldenMessages holds what refusals gave to a golden file. Messages that name no call come in any order, and are sorted.
func (r *root) goldenMessages(name string, messages map[string]string) {
	r.t.Helper()
	var text strings.Builder
	for _, call := range slices.Sorted(maps.Keys(messages)) {
		lines := slices.Collect(strings.Lines(messages[call]))
		if call == "" {
			slices.Sort(lines)
		}
		text.WriteString(strings.Join(lines, ""))
	}
	r.golden(name, text.String())
}

func digest(text string) string {
	return fmt.Sprintf("sha256:%.8x", sha256.Sum256([]byte(text)))
}

// lines gives all that a call made, without its random ids. What is long, or a copy of an input, is a digest.
func (o outputs) lines() []string {
	planJSON := string(must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(must(base64.StdEncoding.DecodeString(o.PlanGz))))))))
	var lines []string
	if o.RunID != "" {
		planJSON = strings.NewReplacer(o.RunID, "RUN", `"`+o.FleetID+`"`, `"FLEET"`).Replace(planJSON)
		lines = append(lines, "user_data "+digest(strings.ReplaceAll(o.UserData, o.PlanGz, "PLAN")))
	}
	lines = append([]string{"plan " + digest(planJSON)}, lines...)
	add := func(name string, value json.RawMessage) {
		text := string(must(json.Marshal(value)))
		if len(text) > 3000 || slices.Contains([]string{"plan.blueprint", "plan.files", "vms"}, name) {
			text = digest(text)
		}
		lines = append(lines, name+" "+text)
	}

	plan := decode[map[string]json.RawMessage]([]byte(planJSON))
	steps := decode[[]json.RawMessage](plan["steps"])
	delete(plan, "steps")
	for _, key := range slices.Sorted(maps.Keys(plan)) {
		add("plan."+key, plan[key])
	}
	// The plan's digest covers the rest of a long sweep.
	for _, step := range steps[:min(len(steps), 12)] {
		add("step", step)
	}
	for _, key := range []string{"vms", "groups", "footprint", "actions", "needs", "triggers"} {
		add(key, o.raw[key])
	}
	return lines
}

func decode[T any](data []byte) T {
	var value T
	err := json.Unmarshal(data, &value)
	return must(value, err)
}
