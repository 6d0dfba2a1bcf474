package report

import (
	"cmp"
	"encoding/csv"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure"
)

// csvHead has the columns whose places are fixed. The other figures follow, and then the run's own metrics.
var csvHead = []string{
	"run_id", "status", "emulated_cpu", "name", "step", "entry", "tool", "values", "repeat", "partial",
	"scope", "role", "job", "node", "direction", "vms", "from_s", "to_s",
	"iops", "tps", "ops_per_s", "bytes_per_s", "mean_ms", "p50_ms", "p95_ms", "p99_ms", "p99_9_ms", "max_ms", "coarse_percentiles", "ops", "errors",
	"action", "side", "not_reached",
}

// cells is a line of the CSV, by column.
type cells map[string]string

func (c cells) with(more cells) cells {
	all := maps.Clone(c)
	maps.Copy(all, more)
	return all
}

// sheet writes the lines.
type sheet struct {
	*csv.Writer
	head    []string
	figures []figure.Figure
}

// CSV writes a line for each row, for each of its parts, and for what each action did to it.
// The scope column tells them apart, and a figure that is not known is empty.
func CSV(w io.Writer, s *summary.Summary) error {
	out := sheet{csv.NewWriter(w), slices.Clone(csvHead), append(figure.All(), s.MetricFigures()...)}
	for _, f := range out.figures {
		if !slices.Contains(csvHead, f.Name) {
			out.head = append(out.head, f.Name)
		}
	}
	_ = out.Write(out.head) // the writer keeps its error
	run := cells{"run_id": s.RunID, "status": s.Status, "emulated_cpu": strconv.FormatBool(s.EmulatedCPU)}
	for i := range s.Results {
		row := &s.Results[i]
		out.row(row, s.Views(row), run.with(cells{
			"name": row.Name, "step": row.Step, "entry": row.Entry, "tool": row.Tool, "values": summary.Pairs(row.Values),
			"repeat": strconv.Itoa(max(row.Repeat, 1)), "partial": strconv.FormatBool(row.Partial),
		}))
	}
	for _, step := range s.Steps {
		for _, a := range step.Actions {
			out.line(run.with(cells{"scope": "action", "name": step.Name + "/" + a.Name, "step": step.Name, "action": a.Name}), nil, a.View())
		}
	}
	out.Flush()
	return out.Error()
}

func (out sheet) row(row *summary.Row, views []summary.View, start cells) {
	part := func(place cells, directed string, p summary.Part, whole summary.View) {
		window := cmp.Or(p.Window, row.Window)
		out.line(start.with(place), window, whole)
		for _, direction := range keys(p.ByDirection) {
			out.line(start.with(place).with(cells{"scope": directed, "direction": direction}), window, p.ByDirection[direction].View(row.VMs))
		}
	}
	part(cells{"scope": "total"}, "direction", summary.Part{ByDirection: row.ByDirection}, views[0])
	for _, role := range keys(row.ByRole) {
		part(cells{"scope": "role", "role": role}, "role_direction", row.ByRole[role], row.ByRole[role].View(row.VMs))
	}
	for _, job := range keys(row.ByJob) {
		part(cells{"scope": "job", "job": job}, "job_direction", row.ByJob[job], row.ByJob[job].View(row.VMs))
	}
	for _, node := range row.ByNode {
		out.line(start.with(cells{"scope": "node", "node": node.Node}), row.Window, node.View(node.VMs))
	}
	for i, x := range row.Impacts {
		out.line(start.with(cells{"scope": "impact", "action": x.Action, "side": x.Side}), &x.After.Window, views[i+1])
	}
}

func (out sheet) line(texts cells, window *summary.Window, v summary.View) {
	numbers, coarse := cells{}, false
	var never []string
	for _, f := range out.figures {
		r := v.Read(f)
		if numbers[f.Name], coarse = cellNumber(r.Value), coarse || r.Bucket != nil; r.NotReached {
			never = append(never, f.Name)
		}
	}
	numbers["coarse_percentiles"], numbers["not_reached"] = strconv.FormatBool(coarse), strings.Join(never, " ")
	if window != nil {
		numbers["from_s"], numbers["to_s"] = cellNumber(&window.FromS), cellNumber(&window.ToS)
	}
	line := each(out.head, func(column string) string { return cmp.Or(numbers[column], cellText(texts[column])) })
	_ = out.Write(line) // the writer keeps its error
}

func cellNumber(x *float64) string {
	if x == nil {
		return ""
	}
	return strconv.FormatFloat(*x, 'f', -1, 64)
}

// cellText keeps a spreadsheet from taking text for a formula.
func cellText(text string) string {
	if strings.IndexAny(strings.TrimLeft(text, " "), "=+-@\t\r\n") == 0 {
		return "'" + text
	}
	return text
}
