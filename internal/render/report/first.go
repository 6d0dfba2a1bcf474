package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure/unit"
	"hcilab/internal/render/answer"
	"hcilab/internal/render/page"
)

const (
	firstScreenItems = 6
	firstScreenCards = 4
)

func badges(s *summary.Summary) []page.Badge {
	tones := map[string]page.Tone{summary.Complete: page.Good, summary.Running: page.Info, "stopped": page.Warn, summary.Failed: page.Bad}
	unmet, critical := len(s.Unmet()), len(s.Critical())
	others := slices.DeleteFunc([]page.Badge{
		{Text: when(unmet > 0, unit.Plural(unmet, "expectation")+" not met"), Tone: page.Bad},
		{Text: when(critical > 0, unit.Plural(critical, "critical finding")), Tone: page.Bad},
		{Text: when(s.EmulatedCPU, "emulated CPUs"), Tone: page.Warn},
		{Text: when(s.WarmFleet, "warm fleet"), Tone: page.Info},
		{Text: s.RunLabel},
	}, func(b page.Badge) bool { return b.Text == "" })
	return append([]page.Badge{{Text: state(s), Tone: tones[state(s)]}}, others...)
}

func meta(s *summary.Summary) []string {
	all := []string{s.RunID, s.Platform.Name, unit.Plural(s.VMs, "VM") + " on " + unit.Plural(s.NodesUsed, "node"), unit.Plural(s.StepsPlanned, "step")}
	if s.StartedAt != nil {
		all = append(all, s.StartedAt.UTC().Format("2 Jan 2006 15:04 UTC"))
	}
	if s.StartedAt != nil && s.EndedAt != nil {
		all = append(all, "took "+unit.Seconds(s.EndedAt.Sub(*s.StartedAt).Round(time.Second).Seconds()))
	}
	return nonEmpty(all...)
}

// firstScreen says what went wrong, the answer, the headline figures, whether to trust them, and how the expectations stand.
func firstScreen(s *summary.Summary) []page.Block {
	var blocks []page.Block
	if text := trouble(s); text != "" {
		c := page.Callout{Tone: badges(s)[0].Tone, Title: text}
		first, more := s.Causes()
		for _, f := range first {
			c.Blocks = append(c.Blocks, page.Text(where(f.VM, f.Step)+":"), page.Code(clip(strings.TrimSpace(f.Message), 16<<10)))
		}
		if more > 0 {
			c.Blocks = append(c.Blocks, page.Text(fmt.Sprintf("And %d more in summary.json.", more)))
		}
		blocks = append(blocks, c)
	}
	if paragraphs := answer.Of(s); len(paragraphs) > 0 {
		blocks = append(blocks, page.Lead(paragraphs))
	}
	if s.EmulatedCPU {
		blocks = append(blocks, page.Callout{Tone: page.Warn, Title: emulatedText})
	}
	blocks = append(blocks, searchBlocks(s)...)
	if cards := resultCards(s); len(cards) > 0 && len(s.Headlines)+len(s.Searches) == 0 {
		blocks = append(blocks, cards[:min(len(cards), firstScreenCards)])
		if len(cards) > firstScreenCards {
			blocks = append(blocks, page.Hint(fmt.Sprintf("The first %d of %d loads. All are under Results.", firstScreenCards, len(cards))))
		}
	}
	panels := page.Columns{trust(s)}
	if len(s.Expectations) > 0 {
		panels = append(panels, expectations(s))
	}
	if panel, ok := faultPanel(s); ok {
		panels = append(panels, panel)
	}
	blocks = append(blocks, panels)
	for _, text := range nonEmpty(warmText(s), unpinnedText(s)) {
		blocks = append(blocks, page.Hint(text))
	}
	return blocks
}

func trust(s *summary.Summary) page.Section {
	count := map[string]int{}
	var list page.List
	for _, f := range s.Findings {
		count[weight(f)]++
		item := page.Item{Badge: page.Badge{Text: weight(f), Tone: severityTones[weight(f)]}, Text: f.Title, Link: f.ID}
		if len(f.Results) == 1 {
			item.More = f.Results[0]
		} else if len(f.Results) > 1 {
			item.More = fmt.Sprintf("%d of %d results", len(f.Results), len(s.Results))
		}
		list = append(list, item)
	}
	answer := "Yes: no check found a problem"
	switch {
	case len(s.Results) == 0:
		answer = "Nothing was measured"
	case count[summary.Critical] > 0:
		answer = "No: " + unit.Plural(count[summary.Critical], "critical finding")
	case s.Status != summary.Complete:
		answer = "In part: the run is not complete"
	case count[summary.Warning] > 0:
		answer = "With care: " + unit.Plural(count[summary.Warning], "warning")
	case count[accepted] > 0:
		answer = "Yes, for what it provokes on purpose"
	}
	section := page.Section{Title: "Can it be trusted? " + answer, Blocks: shortList(list, "Findings")}
	if len(list) == 0 && len(s.Results) > 0 {
		section.Blocks = []page.Block{page.Hint("The checks cover queue depth, unwritten blocks, caches, warm-up, guest CPU, rates, stalls, errors, the fleet's evenness, emulation and declared limits.")}
	}
	return section
}

func shortList(list page.List, section string) []page.Block {
	if len(list) > firstScreenItems {
		more := len(list) - firstScreenItems + 1
		list = append(list[:firstScreenItems-1], page.Item{Badge: page.Badge{Text: fmt.Sprint("+", more)}, Text: "more", Link: page.Anchor(section)})
	}
	return []page.Block{list}
}

func worstFirst(s *summary.Summary) []summary.Expectation {
	all := slices.Clone(s.Expectations)
	order := []string{summary.Missed, summary.Unmeasured, summary.Met}
	slices.SortStableFunc(all, func(a, b summary.Expectation) int {
		return cmp.Compare(slices.Index(order, a.Verdict), slices.Index(order, b.Verdict))
	})
	return all
}

func expectations(s *summary.Summary) page.Section {
	var list page.List
	met := 0
	for _, e := range worstFirst(s) {
		badge := page.Badge{Text: e.Verdict, Tone: when(s.Fails(e), page.Bad)}
		if e.Verdict == summary.Met {
			met, badge.Tone = met+1, page.Good
		}
		list = append(list, page.Item{Badge: badge, Text: e.Text, More: e.Result + ": " + e.Detail})
	}
	return page.Section{Title: fmt.Sprintf("Expectations: %d of %d met", met, len(list)), Blocks: shortList(list, "Expectations")}
}

// resultCards stand in for a blueprint's own headlines: one for each result, or for a sweep's fastest point.
func resultCards(s *summary.Summary) page.Cards {
	hidden, notes := map[string]bool{}, map[string]string{}
	for _, sweep := range s.Sweeps {
		best := slices.MaxFunc(resolve(s, sweep).Values, func(a, b swept) int { return cmp.Compare(mid(a.Point.Rate), mid(b.Point.Rate)) })
		for _, v := range sweep.Values {
			hidden[v.PointName] = v.PointName != best.PointName
		}
		if len(sweep.Values) > 1 && best.Point.Rate != nil {
			notes[best.PointName] = fmt.Sprintf("highest rate of %d values", len(sweep.Values))
		}
	}
	var cards page.Cards
	for _, row := range s.Results {
		p := s.Point(row.Point)
		if row.Trial > 0 || hidden[row.Point] || (p != nil && summary.Repeats(s.Results, p.Name)[0].Name != row.Name) || row.Window == nil {
			continue
		}
		card := rowCard(row)
		if p != nil && p.Repeats > 1 && p.Rate != nil {
			card = pointCard(p)
		}
		card.Note = strings.Join(nonEmpty(card.Note, notes[row.Point]), "; ")
		cards = append(cards, card)
	}
	return cards
}

func rowCard(row summary.Row) page.Card {
	rate, name := row.Rate()
	card := page.Card{Title: row.Name, Value: unit.Of(unit.Count, rate), Unit: name, Note: unit.Plural(row.VMs, "VM")}
	if rate == nil && len(row.Metrics) > 0 {
		m := row.Metrics[0]
		card.Value, card.Unit, card.Note = unit.Count(m.Mean), m.Unit, m.Name+", mean of "+card.Note
	}
	card.Note += when(row.Partial, ", partial")
	card.Note += when(row.FinishS != nil, ", finished in "+unit.Of(unit.Seconds, row.FinishS))
	p99 := func(l summary.Latency) string { return latencyText(l, "p99", l.P99) + " ms" }
	flush := cmp.Or(row.Flush, &summary.Latency{})
	card.Facts = given(page.Facts{
		{"Throughput", when(row.BytesPerS != nil, unit.Of(unit.BytesPerS, row.BytesPerS))},
		{"Mean", when(row.Latency.Mean != nil, unit.Of(unit.Ms, row.Latency.Mean))},
		{"p99", when(row.Latency.P99 != nil, p99(row.Latency))},
		{"Service p99", when(row.Service.P99 != nil && p99(row.Service) != p99(row.Latency), p99(row.Service))},
		{"Flush p99", when(flush.P99 != nil, unit.Of(unit.Ms, flush.P99))},
	})
	return card
}

func pointCard(p *summary.Point) page.Card {
	card := page.Card{Title: p.Name, Value: unit.Count(p.Rate.Value), Unit: p.Unit}
	card.Note = fmt.Sprintf("%s to %s (95%%, %d repeats)", unit.Of(unit.Count, p.Rate.Low), unit.Of(unit.Count, p.Rate.High), p.Repeats)
	card.Facts = given(page.Facts{
		{"Throughput", when(p.BytesPerS != nil, unit.BytesPerS(mid(p.BytesPerS)))},
		{"Mean", when(p.MeanMs != nil, unit.Ms(mid(p.MeanMs)))},
		{"p99", when(p.P99UpperBound || p.P99Ms != nil, briefP99(p, unit.Ms))},
	})
	return card
}
