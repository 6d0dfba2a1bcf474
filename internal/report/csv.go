package report

import (
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"

	"hcilab/internal/analysis"
)

var csvHead = []string{
	"run_id", "status", "emulated_cpu", "name", "step", "entry", "tool", "values", "repeat", "partial",
	"scope", "role", "job", "node", "direction", "vms", "from_s", "to_s",
	"iops", "tps", "ops_per_s", "bytes_per_s", "mean_ms", "p50_ms", "p95_ms", "p99_ms", "p99_9_ms", "max_ms", "coarse_percentiles", "ops", "errors",
}

// CSV writes a line for each row and for each of its parts. The scope column
// tells them apart, and a figure that is not known is empty.
func CSV(w io.Writer, s *analysis.Summary) error {
	lines := [][]string{csvHead}
	for _, row := range s.Results {
		start := []string{
			cellText(s.RunID), s.Status, strconv.FormatBool(s.EmulatedCPU), cellText(row.Name), cellText(row.Step), cellText(row.Entry),
			cellText(row.Tool), cellText(pairs(row.Values)), strconv.Itoa(max(row.Repeat, 1)), strconv.FormatBool(row.Partial),
		}
		type place struct{ scope, role, job, node, direction string }
		add := func(p place, vms int, window *analysis.Window, f analysis.Figures) {
			var from, to *float64
			if window != nil {
				from, to = &window.FromS, &window.ToS
			}
			line := slices.Concat(start, []string{p.scope, cellText(p.role), cellText(p.job), cellText(p.node), cellText(p.direction), strconv.Itoa(vms)})
			l := f.Latency
			for _, x := range []*float64{from, to, f.IOPS, f.TPS, f.OpsPerS, f.BytesPerS, l.Mean, l.P50, l.P95, l.P99, l.P999, l.Max} {
				line = append(line, cellNumber(x))
			}
			line = append(line, strconv.FormatBool(len(l.Ranges) > 0), strconv.FormatUint(f.Ops, 10), strconv.FormatUint(f.Errors, 10))
			if window == nil { // nothing was measured
				line[len(line)-2], line[len(line)-1] = "", ""
			}
			lines = append(lines, line)
		}
		part := func(p place, directed string, part analysis.Part) {
			window := row.Window
			if part.Window != nil {
				window = part.Window
			}
			add(p, row.VMs, window, part.Figures)
			for _, direction := range keys(part.ByDirection) {
				add(place{directed, p.role, p.job, "", direction}, row.VMs, window, part.ByDirection[direction])
			}
		}
		part(place{scope: "total"}, "direction", analysis.Part{Figures: row.Figures, ByDirection: row.ByDirection})
		for _, role := range keys(row.ByRole) {
			part(place{scope: "role", role: role}, "role_direction", row.ByRole[role])
		}
		for _, job := range keys(row.ByJob) {
			part(place{scope: "job", job: job}, "job_direction", row.ByJob[job])
		}
		for _, node := range row.ByNode {
			add(place{scope: "node", node: node.Node}, node.VMs, row.Window, node.Figures)
		}
	}
	return csv.NewWriter(w).WriteAll(lines)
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
