package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure/unit"
	"hcilab/internal/render/page"
	"hcilab/internal/version"
)

// What each part that grows with the run may take, which keeps any report under 10 MB.
const (
	stepsBudget     = 4 << 20
	sweepsBudget    = 1 << 20
	filesBudget     = 1 << 20
	headlinesBudget = 1 << 19
	seriesBudget    = 1 << 20
	mostLines       = 1000 // of a table
)

// HTML writes the report: one file that opens offline.
func HTML(w io.Writer, s *summary.Summary) error {
	p := page.Page{
		Title: s.Name, Subtitle: s.Description, Badges: badges(s), Meta: meta(s),
		Footer: fmt.Sprintf("Written by hcilab %s from a record of format %d.", version.Version, s.Format),
	}
	p.Sections = slices.DeleteFunc([]page.Section{
		{Blocks: append(firstScreen(s), headlineBlocks(s)...)},
		{Title: "Around each action", Blocks: closeUpBlocks(s)},
		{Title: "Results", Blocks: resultBlocks(s)},
		{Title: "Timeline", Blocks: overview(s)},
		{Title: "Sweeps", Blocks: sweepBlocks(s)},
		{Title: "Findings", Blocks: findingBlocks(s)},
		{Title: "Expectations", Blocks: expectationBlocks(s)},
		{Title: "Steps", Blocks: stepBlocks(s)},
		{Title: "Provenance", Blocks: provenanceBlocks(s)},
	}, func(section page.Section) bool { return len(section.Blocks) == 0 })
	return page.Write(w, p)
}

// within renders blocks in the given order of priority until the budget is spent,
// and gives those that fit in their own order, with a count of the rest.
func within(budget int, order []int, block func(i int) page.Block) (blocks []page.Block, left int) {
	rendered := make([]page.Block, len(order))
	misses := 0
	for _, i := range order {
		if misses == 3 {
			break
		}
		html, err := block(i).HTML()
		if len(html) > budget {
			misses++
			continue
		}
		budget, rendered[i] = budget-len(html), page.Rendered{Markup: html, Err: err}
	}
	blocks = slices.DeleteFunc(rendered, func(b page.Block) bool { return b == nil })
	return blocks, len(order) - len(blocks)
}

func upTo(n int) []int {
	order := make([]int, n)
	for i := range order {
		order[i] = i
	}
	return order
}

// bounded is a table's first lines, with a word on the rest.
func bounded(t page.Table) []page.Block {
	left := max(len(t.Rows)-mostLines, 0)
	t.Rows = t.Rows[:len(t.Rows)-left]
	return andMore([]page.Block{t}, left, "line")
}

// andMore says where to find so many things that were left out, if any were.
func andMore(blocks []page.Block, left int, thing string) []page.Block {
	if left == 0 {
		return blocks
	}
	return append(blocks, page.Hint(unit.Plural(left, "more "+thing)+" are in summary.json."))
}

func resultBlocks(s *summary.Summary) []page.Block {
	hint := "Rates cover the time in which all VMs ran, without warm-up. Percentiles come from the merged histograms of all VMs."
	if i := slices.IndexFunc(s.Results, func(r summary.Row) bool { return r.CompletionOnly }); i >= 0 {
		hint += " " + s.Results[i].Tool + "'s percentiles leave out submission time (clat); its means include it."
	} else if slices.ContainsFunc(s.Results, func(r summary.Row) bool { return r.Service.Mean != nil }) {
		hint += " A paced load's latency runs from when each operation was due. Service time, from submission to completion, has a line of its own where it differs."
	}
	var blocks []page.Block
	if len(s.Results) > 0 {
		blocks = append(bounded(resultsTable(s.Results, len(s.Results) <= 12)), page.Hint(hint))
	}
	for _, t := range furtherTables(s) {
		blocks = slices.Concat(blocks, []page.Block{page.Heading(t.title)}, bounded(t.Table))
		if t.hint != "" {
			blocks = append(blocks, page.Hint(t.hint))
		}
	}
	return blocks
}

var severityTones = map[string]page.Tone{summary.Critical: page.Bad, summary.Warning: page.Warn, summary.Note: page.Info, accepted: page.Info}

func findingBlocks(s *summary.Summary) []page.Block {
	return each(s.Findings, func(f summary.Finding) page.Block {
		facts := page.Facts{{"Seen", f.Seen}, {"Why it matters", f.Why}, {"What to change", strings.ReplaceAll(f.Fix, "`", "")}}
		if f.Accepted {
			facts[2] = [2]string{"Accepted", "The blueprint provokes this on purpose, so it fails nothing."}
		}
		if len(f.Results) > 1 {
			facts.Add("Applies to", unit.Names(f.Results))
		}
		return page.Callout{ID: f.ID, Tone: severityTones[weight(f)], Title: f.Title, Quiet: true, Blocks: []page.Block{facts}}
	})
}

// expectationBlocks lists them all, if they do not fit the first screen.
func expectationBlocks(s *summary.Summary) []page.Block {
	if len(s.Expectations) <= firstScreenItems {
		return nil
	}
	return bounded(expectationsTable(s, worstFirst(s)))
}
