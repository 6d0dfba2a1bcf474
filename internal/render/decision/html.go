package decision

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"hcilab/internal/analysis/compare"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/render/page"
	"hcilab/internal/version"
)

// Heading is what a decision does not know of itself. Links has, by run, the way from the document to its report.
type Heading struct {
	Title, Description string
	Links              map[string]string
}

// HTML writes the document: one file that opens offline, and prints.
func HTML(w io.Writer, d *compare.Decision, h Heading) error {
	first := []page.Block{page.Lead(opening(d))}
	if d.EmulatedCPU {
		first = append(first, page.Callout{Tone: page.Warn, Title: emulated})
	}
	first = append(first, verdicts(d, h.Links))
	if len(d.Sides) > 1 {
		first = append(first, page.Hint(method(d)))
	}
	p := page.Page{Title: h.Title, Subtitle: h.Description, Sections: []page.Section{{Blocks: first}}, Footer: "Written by hcilab " + version.Version + "."}
	if differences := differences(d); len(differences.Rows) > 0 {
		p.Sections = append(p.Sections, page.Section{Title: "What differed", Blocks: []page.Block{
			differences, page.Hint("Each line is a possible cause of a difference in the results. Values between | differ among one side's runs."),
		}})
	}
	return page.Write(w, p)
}

func verdicts(d *compare.Decision, links map[string]string) page.Verdicts {
	v := page.Verdicts{Head: slices.Clone(d.Sides)}
	if len(d.Sides) > 1 {
		v.Head = append(v.Head, "Which is better")
	}
	for _, q := range d.Questions {
		group := page.Question{Title: q.Text, Name: q.Name}
		for _, l := range q.Lines {
			line := page.Verdict{Title: l.Title}
			for side, a := range l.Answers {
				won := l.Verdict == compare.Better && l.Best == side
				line.Cells = append(line.Cells, page.Cell{Text: value(l, a), More: spread(l, a), Warning: strings.Join(a.Doubts, "; "), Strong: won})
			}
			if which, how := verdict(d, l); l.Verdict != "" {
				line.Cells = append(line.Cells, page.Cell{Text: which, More: how, Strong: l.Verdict == compare.Better})
			}
			group.Lines = append(group.Lines, line)
		}
		for _, n := range notes(d, q) {
			tone := map[bool]page.Tone{true: page.Bad, false: page.Warn}[n.grave]
			group.Notes = append(group.Notes, page.Item{Badge: page.Badge{Text: n.title, Tone: tone}, Text: n.text})
		}
		for side, runs := range q.Runs {
			for i, run := range runs {
				text := fmt.Sprintf("%s %d", d.Sides[side], i+1)
				if run.Status != summary.Complete {
					text += " (" + run.Status + ")"
				}
				group.Runs = append(group.Runs, page.Link{Text: text, Name: run.RunID, Path: links[run.RunID]})
			}
		}
		v.Questions = append(v.Questions, group)
	}
	return v
}

// differences tells once what several blueprints share.
func differences(d *compare.Decision) page.Table {
	t := page.Table{Head: slices.Concat([]string{"Setting"}, d.Sides, []string{"In"}), Left: len(d.Sides) + 2}
	for _, q := range d.Questions {
		for _, difference := range q.Unequal {
			cells := slices.Concat([]string{difference.Name}, difference.Values)
			if i := slices.IndexFunc(t.Rows, func(row page.Row) bool { return slices.Equal(row.Cells[:len(cells)], cells) }); i >= 0 {
				t.Rows[i].Cells[len(cells)] += ", " + q.Name
			} else {
				t.Add(map[bool]page.Tone{true: page.Warn}[difference.OfTheTest()], append(cells, q.Name)...)
			}
		}
	}
	return t
}
