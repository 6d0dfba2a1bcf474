package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"hcilab/internal/action"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure/unit"
	"hcilab/internal/render/page"
)

// actionsTable has each action's true times.
func actionsTable(steps []summary.Step) page.Table {
	t := page.Table{Head: []string{"Step", "Action", "Done to", "Outcome", "Due", "Began", "Took", "Cluster ready", "VMs booted"}, Left: 4}
	for _, step := range steps {
		for _, a := range step.Actions {
			tone, outcome, took := page.Tone(""), strings.TrimSuffix("done: "+a.Note, ": "), unit.Seconds(summary.Value(a.EndedS)-summary.Value(a.BeganS))
			switch {
			case a.Error != "":
				tone, outcome = page.Bad, "failed: "+a.Error
			case a.BeganS == nil:
				tone, outcome = page.Warn, "not begun"
			case a.EndedS == nil:
				tone, outcome = page.Warn, "not ended"
			}
			target := unit.Names(a.VMs)
			if len(a.Nodes) > 0 {
				target = unit.Names(a.Nodes) + " (" + unit.Plural(len(a.VMs), "VM") + ")"
			}
			t.Add(tone, step.Name, a.Name+" ("+a.Do+")", target, clip(outcome, 200), unit.Of(unit.Seconds, a.DueS), unit.Of(unit.Seconds, a.BeganS),
				took, unit.Of(unit.Seconds, a.ReadyS), unit.Of(unit.Seconds, a.BootS))
		}
	}
	return t
}

const actionsHint = "Due and Began count from the step's start, and the other times from when the action began."

func dipText(x summary.Impact) string {
	if x.DipPercent == nil {
		return unit.Unknown
	}
	return unit.Percent(*x.DipPercent) + " (" + unit.Of(unit.Percent, x.UsualDipPercent) + ")"
}

func neverFull(x summary.Impact) bool { return x.FullRateS == nil && x.DipPercent != nil }

func fullRateText(x summary.Impact) string {
	if neverFull(x) {
		return notReached
	}
	return unit.Of(unit.Seconds, x.FullRateS)
}

// impactsTable has what each action did to each load.
func impactsTable(rows []summary.Row) page.Table {
	t := page.Table{Head: []string{"Result", "Action", "VMs", "Stall", "Dip (usual)", "First I/O", "All VMs", "Full rate", "Rate", "Mean ms", "p99 ms", "Max ms"}, Left: 3}
	for _, row := range rows {
		for _, x := range row.Impacts {
			before := cmp.Or(x.Before, &summary.Period{}).Figures
			shift := func(from, to *float64) string { return unit.Of(unit.Count, from) + " → " + unit.Of(unit.Count, to) }
			t.Add("", row.Name, x.Action, strconv.Itoa(x.VMs)+" "+x.Side, unit.Seconds(x.StallS), dipText(x), unit.Of(unit.Seconds, x.FirstIOS), unit.Of(unit.Seconds, x.AllIOS),
				fullRateText(x), shift(rateOf(before), rateOf(x.After.Figures)), shift(before.Latency.Mean, x.After.Latency.Mean), shift(before.Latency.P99, x.After.Latency.P99), unit.Of(unit.Count, x.After.Latency.Max))
		}
	}
	return t
}

const impactsHint = "Times count from when the action began, and are good to about a second. The dip is the worst second's, beside that of the undisturbed time. " +
	"Arrows lead from before the step's first action to the time until the next action."

// verifiedTable has what the verify tool read back, and each mismatch under it.
func verifiedTable(rows []summary.Row) page.Table {
	t := page.Table{Head: []string{"Result", "VMs checked", "After a reboot", "Blocks read back", "Mismatched", "Unchecked writes", "Unchecked window"}}
	for _, row := range rows {
		v := row.Verified
		if v == nil {
			continue
		}
		t.Add(when(v.Mismatched > 0, page.Bad), row.Name, fmt.Sprintf("%d of %d", v.VMs, row.VMsPlanned), strconv.Itoa(v.VMsAfterReboot),
			unit.Count(float64(v.Blocks))+" ("+unit.Bytes(float64(v.Bytes))+")", unit.Count(float64(v.Mismatched)), unit.Count(float64(v.UncheckedWrites)), unit.Seconds(v.UncheckedS))
		for _, m := range v.Mismatches {
			t.Add(page.Minor, m.String(), "", "", "", "", "", "")
		}
	}
	return t
}

const verifiedHint = "Writes acknowledged after a VM's last stored watermark cannot be checked. The window is the longest on any VM."

// worst is the highest of some figures, in words.
type worst struct {
	most float64
	text string
}

func (w *worst) see(x *float64, text, where string) {
	if x != nil && (w.text == "" || *x > w.most) {
		w.most, w.text = *x, text+", "+where
	}
}

// faultPanel gives the first screen the worst of what actions did to any load, and whether data survived.
// VMs whose power was cut stand apart, since how long they stall is mostly the blueprint's choice.
func faultPanel(s *summary.Summary) (page.Section, bool) {
	var stall, dip, ready, fullRate, down worst
	for i, row := range s.Results {
		for _, v := range s.Views(&s.Results[i])[1:] {
			x, after := *v.Impact, "after "+v.Action.Told(true)
			if kind := action.Of(v.Action.Do); x.Side == summary.Affected && kind.Has(action.CutsPower|action.PowersOn) {
				down.see(when(kind.Has(action.CutsPower), &x.StallS), unit.Seconds(x.StallS), after)
				continue
			}
			at := fmt.Sprintf("on %s of %s, %s", map[string]string{summary.Affected: "the VMs concerned", summary.Others: "the other VMs"}[x.Side], row.Name, after)
			stall.see(&x.StallS, unit.Seconds(x.StallS), at)
			dip.see(x.DipPercent, unit.Of(unit.Percent, x.DipPercent), at)
			if neverFull(x) {
				fullRate.see(new(math.Inf(1)), notReached, at)
			}
			fullRate.see(x.FullRateS, fullRateText(x), at)
		}
	}
	for _, step := range s.Steps {
		for _, a := range step.Actions {
			ready.see(a.ReadyS, unit.Of(unit.Seconds, a.ReadyS), "after "+a.Told(true))
		}
	}
	facts := given(page.Facts{{"Longest stall", stall.text}, {"Deepest dip", dip.text}, {"Longest to full rate", fullRate.text}, {"Longest to cluster ready", ready.text}, {"Longest time down", down.text}})
	if sum := s.ReadBack(); sum.Blocks > 0 {
		text := fmt.Sprintf("%s of %s mismatched", unit.Count(float64(sum.Mismatched)), unit.Plural(int(sum.Blocks), "block"))
		facts.Add("Data read back", text+when(sum.UncheckedS > 0, "; up to "+unit.Seconds(sum.UncheckedS)+" of writes unchecked"))
	}
	return page.Section{Title: "Faults and data", Blocks: []page.Block{facts}}, len(facts) > 0
}

// warmText says what ran on a kept fleet before, and is empty for a fresh one.
func warmText(s *summary.Summary) string {
	if !s.WarmFleet {
		return ""
	}
	var names []string
	for _, run := range slices.Backward(s.EarlierRuns) {
		names = append(names, run.RunID)
	}
	return "Warm fleet: these VMs had done " + unit.Plural(len(names), "run") + " before (latest first: " + unit.Names(names) + ")."
}
