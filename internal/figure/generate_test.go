package figure_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"hcilab/internal/figure"
	"hcilab/internal/testenv/generated"
	"hcilab/internal/workload/tools"
)

// ownMetric stands for every script's and tool's own figure.
var ownMetric = figure.Metric("NAME")

func everyFigure() []figure.Figure { return append(figure.All(), ownMetric) }

func quoted(words []string) string {
	all := make([]string, len(words))
	for i, word := range words {
		all[i] = strconv.Quote(word)
	}
	return strings.Join(all, ", ")
}

// bounds leaves out a floor under what should be low, which is always a slip.
func bounds(f figure.Figure) []string {
	if f.Better == figure.Lower {
		return []string{"max"}
	}
	return []string{"min", "max"}
}

// valueType is the schema's type of a bound.
func valueType(f figure.Figure) string {
	switch f.Unit {
	case figure.BytesPerS:
		return "size"
	case figure.Seconds:
		return "seconds"
	default:
		return "number"
	}
}

func TestGeneratedSchemaHasTheTable(t *testing.T) {
	const path = "blueprints/schema.json"
	var keys strings.Builder
	var names, lines []string
	for _, f := range everyFigure() {
		in := map[figure.Unit]string{figure.Ms: ", in milliseconds", figure.Percent: ", in percent"}[f.Unit]
		for _, name := range f.Names() {
			for _, bound := range bounds(f) {
				most := map[string]string{"min": "A floor", "max": "A ceiling"}[bound]
				fmt.Fprintf(&keys, "        \"%s_%s\": {\"$ref\": \"#/$defs/%s\", \"description\": %q},\n", bound, name, valueType(f), most+" for "+f.Label+in+".")
			}
			if f.Name != ownMetric.Name {
				names = append(names, name)
			}
		}
	}
	names = append(names, figure.Scalability, figure.DiskIO)
	for some := range slices.Chunk(names, 8) {
		lines = append(lines, "        "+quoted(some))
	}
	generated.Part(t, path, `\n    "expect": \{.*?"properties": \{\n`, `        "disks":`, keys.String())
	generated.Part(t, path, `\n    "figure": \{.*?"pattern": `, `\n      \]`,
		`"^(`+strings.Join(names, "|")+`|metric:.+)$",`+"\n      \"examples\": [\n"+strings.Join(lines, ",\n"))
}

// scope names what has a figure, for the planner and for the docs.
func scope(f figure.Figure) (planner, docs string) {
	switch {
	case f.Of == figure.Work:
		return "work", "Any work"
	case f.Of == figure.Impact:
		return "impact", "After an action"
	case f.Of == figure.Action:
		return "action", "An action"
	case f.Of == figure.Search:
		return "search", "A searched load"
	case f.Of.Has(figure.Impact):
		return "load or impact", "A load, or after an action"
	case f.Calm:
		return "calm load", "A constant load"
	}
	return "load", "A load"
}

func TestGeneratedPlannerHasTheTable(t *testing.T) {
	var b strings.Builder
	for _, f := range everyFigure() {
		of, _ := scope(f)
		lacking := slices.DeleteFunc(tools.Names(), func(name string) bool { return tools.Traits(name).Reports.Gives(f) })
		fmt.Fprintf(&b, "    { names = [%s], of = %q, type = %q, direction = %q, lacking = [%s] },\n", quoted(f.Names()), of, valueType(f), f.Direction, quoted(lacking))
	}
	generated.Part(t, "modules/experiment/read/figures.tf", `figure_table = \[\n`, `  \]\n`, b.String())
}

func TestGeneratedDocsHaveTheTable(t *testing.T) {
	code := func(names []string) string { return "`" + strings.Join(names, "`, `") + "`" }
	var b strings.Builder
	// Neighbours of one meaning share a line.
	for all := everyFigure(); len(all) > 0; {
		f := all[0]
		var names, compared []string
		for ; len(all) > 0 && all[0].Meaning == f.Meaning && all[0].Better == f.Better; all = all[1:] {
			name := code(all[0].Names()[:1])
			if others := all[0].Names()[1:]; len(others) > 0 {
				name += " (" + code(others) + ")"
			}
			if names = append(names, name); all[0].Compared {
				compared = append(compared, all[0].Name)
			}
		}
		byDefault := ""
		switch {
		case f.Name == ownMetric.Name:
			byDefault = "a script's"
		case len(compared) == len(names):
			byDefault = "yes"
		case len(compared) > 0:
			byDefault = code(compared)
		}
		_, of := scope(f)
		better := map[figure.Better]string{figure.Higher: "higher", figure.Lower: "lower"}[f.Better]
		fmt.Fprintf(&b, "| %s | %s | %s | %s | %s |\n", strings.Join(names, ", "), f.Meaning, of, better, byDefault)
	}
	generated.Part(t, "docs/figures.md", `\| Compared by default \|\n[-|]+\n`, `(?m:^$)`, b.String())
}
