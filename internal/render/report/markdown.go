package report

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/render/answer"
	"hcilab/internal/render/page"
	"hcilab/internal/render/plain"
)

var markdownSyntax = regexp.MustCompile("[\\\\`*_\\[\\]<>|&~#$]")

// md makes text stay text, on one line.
func md(text string) string {
	return markdownSyntax.ReplaceAllString(oneLine(text), `\$0`)
}

// Markdown writes the run for a wiki or a pull request.
func Markdown(w io.Writer, s *summary.Summary) error {
	var b strings.Builder
	fmt.Fprintf(&b, "# %s: %s\n\n", md(s.Name), state(s))
	for _, text := range append(nonEmpty(s.Description, strings.Join(meta(s), " · "), warmText(s), trouble(s)), answer.Of(s)...) {
		b.WriteString(md(text) + "\n\n")
	}
	first, more := s.Causes()
	for _, f := range first {
		// An indented block, unlike a fence, cannot be closed by what it holds.
		fmt.Fprintf(&b, "%s:\n\n    %s\n\n", md(where(f.VM, f.Step)), strings.ReplaceAll(plain.Lines(clip(strings.TrimSpace(f.Message), 4000)), "\n", "\n    "))
	}
	if more > 0 {
		fmt.Fprintf(&b, "There are %d more failures in summary.json.\n\n", more)
	}
	if s.EmulatedCPU {
		b.WriteString("**" + emulatedText + "**\n\n")
	}

	tables := slices.Concat(trialsTables(s), headlineTables(s), []titled{{"Results", "", resultsTable(s.Results, true)}}, furtherTables(s))
	for _, sweep := range s.Sweeps {
		tables = append(tables, titled{sweepTitle(sweep), "", sweepTable(resolve(s, sweep))})
		if sweep.USL != nil {
			tables = append(tables, titled{"Universal Scalability Law", strings.Join(sweep.USL.Warnings, " "), uslTable(sweep.USL)})
		}
	}
	for _, t := range append(tables, titled{"Expectations", "", expectationsTable(s, s.Expectations)}) {
		markdownTable(&b, t)
	}

	b.WriteString("## Findings\n\n")
	for _, f := range s.Findings {
		fmt.Fprintf(&b, "- **%s** (%s). %s %s %s\n", f.Title, weight(f), md(f.Seen), f.Why, f.Fix)
	}
	if len(s.Findings) == 0 {
		b.WriteString("None.\n")
	}
	if len(s.Params) > 0 {
		fmt.Fprintf(&b, "\n## Params\n\n%s\n", md(summary.Pairs(s.Params)))
	}
	return writePlain(w, b.String())
}

func markdownTable(b *strings.Builder, t titled) {
	if len(t.Rows) == 0 {
		return
	}
	fmt.Fprintf(b, "## %s\n\n", md(t.title))
	if t.hint != "" {
		b.WriteString(md(t.hint) + "\n\n")
	}
	line := func(prefix string, cells []string) {
		b.WriteString("| " + prefix)
		for _, cell := range cells {
			b.WriteString(md(cell) + " | ")
		}
		b.WriteString("\n")
	}
	line("", t.Head)
	left := max(t.Left, 1)
	b.WriteString("|" + strings.Repeat("---|", left) + strings.Repeat("--:|", len(t.Head)-left) + "\n")
	for _, row := range t.Rows {
		line(when(row.Tone == page.Minor, "↳ "), row.Cells)
	}
	b.WriteString("\n")
}
