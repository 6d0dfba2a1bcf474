package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure/unit"
	"hcilab/internal/render/answer"
	"hcilab/internal/render/page"
	"hcilab/internal/render/plain"
)

// Table writes the run for a terminal.
func Table(w io.Writer, s *summary.Summary) error {
	var b strings.Builder
	fmt.Fprintf(&b, "Run %s: %s (%s on %s)\n", s.RunID, state(s), unit.Plural(s.VMs, "VM"), unit.Plural(s.NodesUsed, "node"))
	if text := trouble(s); text != "" {
		fmt.Fprintln(&b, text)
	}
	first, more := s.Causes()
	for _, f := range first {
		fmt.Fprintf(&b, "  %s: %s\n", where(f.VM, f.Step), strings.ReplaceAll(strings.TrimSpace(clip(f.Message, 4000)), "\n", "\n    "))
	}
	if more > 0 {
		fmt.Fprintf(&b, "  and %d more in summary.json\n", more)
	}
	for _, text := range nonEmpty(when(s.EmulatedCPU, emulatedText), warmText(s), unpinnedText(s)) {
		fmt.Fprintln(&b, text)
	}
	if len(s.Results) > 0 {
		b.WriteString("\n" + columns(resultsTable(s.Results, len(s.Results) <= 8)))
	}
	// Headlines come last here, where they stay on the screen.
	for _, t := range slices.Concat(furtherTables(s), trialsTables(s), headlineTables(s)) {
		fmt.Fprintf(&b, "\n%s\n%s", t.title, columns(t.Table))
		if t.hint != "" {
			fmt.Fprintln(&b, t.hint)
		}
	}
	var lines []string
	for _, step := range s.Steps {
		if step.Prefill != nil {
			lines = append(lines, "Prefill "+step.Name+": "+prefillText(step.Prefill))
		}
	}
	for _, sweep := range s.Sweeps {
		if sweep.USL != nil {
			lines = append(append(lines, sweepTitle(sweep)+": "+uslText(sweep.USL)), sweep.USL.Warnings...)
		}
	}
	b.WriteString(paragraph("", lines))
	b.WriteString(paragraph("Expectations\n", each(s.Expectations, func(e summary.Expectation) string {
		return fmt.Sprintf("  %-8s %s: %s; %s", e.Verdict, e.Result, e.Text, e.Detail)
	})))
	var findings []string
	for _, f := range s.Findings {
		if f.ID != summary.EmulatedCPUFinding { // said above
			f.Title += when(len(f.Results) > 1, fmt.Sprintf(" (%d of %d results)", len(f.Results), len(s.Results)))
			findings = append(findings, fmt.Sprintf("  %-8s %s. %s", weight(f), f.Title, f.Seen))
		}
	}
	b.WriteString(paragraph("Findings\n", findings))
	b.WriteString(paragraph("", answer.Of(s)))
	return writePlain(w, b.String())
}

func writePlain(w io.Writer, text string) error {
	_, err := io.WriteString(w, plain.Lines(text))
	return err
}

// oneLine turns each stretch of white space into one space.
func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func paragraph(title string, lines []string) string {
	return when(len(lines) > 0, "\n"+title+strings.Join(lines, "\n")+"\n")
}

// Rows writes rows alone for a terminal, with their notes.
func Rows(w io.Writer, rows []summary.Row) error {
	var notes []string
	for _, row := range rows {
		for _, note := range row.Notes {
			notes = append(notes, row.Name+": "+note)
		}
	}
	return writePlain(w, columns(resultsTable(rows, true))+paragraph("", notes))
}

// columns aligns a table's words to the left and its figures to the right.
func columns(t page.Table) string {
	lines := [][]string{t.Head}
	for _, row := range t.Rows {
		line := each(row.Cells, oneLine)
		if row.Tone == page.Minor {
			line[0] = "  " + line[0]
		}
		lines = append(lines, line)
	}
	widths := make([]int, len(t.Head))
	for _, line := range lines {
		for i, cell := range line {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	var b strings.Builder
	for _, line := range lines {
		var text string
		for i, cell := range line {
			if i < max(t.Left, 1) {
				text += fmt.Sprintf("%-*s  ", widths[i], cell)
			} else {
				text += fmt.Sprintf("%*s  ", widths[i], cell)
			}
		}
		b.WriteString(strings.TrimRight(text, " ") + "\n")
	}
	return b.String()
}
