// Package expect is the stage that holds figures against a blueprint's bounds.
package expect

import (
	"cmp"
	"fmt"
	"slices"

	"hcilab/internal/analysis/measure"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/analysis/window"
	"hcilab/internal/figure"
	"hcilab/internal/figure/unit"
	"hcilab/internal/plan"
)

func unmeasured(result string, b window.Bound, detail string) summary.Expectation {
	return summary.Expectation{Result: result, Expect: b.Expect, Text: Text(b.Expect), Verdict: summary.Unmeasured, Detail: detail}
}

// NotBegun accounts for the expectations of a step that never began.
func NotBegun(step *plan.Step) (all []summary.Expectation) {
	if step.Trial > 1 { // a search has them once
		return nil
	}
	for _, entry := range step.Run {
		for _, e := range entry.Expect {
			all = append(all, unmeasured(window.RowName(step.Name(), &entry), window.BoundOf(e), "the step did not begin"))
		}
	}
	return all
}

// OfEachVM gives the verdicts on each VM's figures. The rest are unmeasured, until OfLoads.
func OfEachVM(loads []*measure.Load) (all []summary.Expectation) {
	for _, l := range loads {
		for i := range l.Entry.Expect {
			all = append(all, ofEachVM(l, i))
		}
	}
	return all
}

func ofEachVM(l *measure.Load, i int) summary.Expectation {
	b := window.BoundOf(l.Entry.Expect[i])
	var c check
	allowed := "" // what the bound was eased by, if that decided anything
	strict, roof := limits(b)
	for _, vm := range l.VMs {
		got, least, most := vm.Bounds[i], strict, roof
		if b.Figure.IsRate() && got.Value != nil {
			var why string
			if least, most, why = ease(b, l, vm, got); *got.Value < strict || *got.Value > roof {
				allowed = cmp.Or(allowed, why)
			}
		}
		c.hold(b, got.Reading, vm.VM.VM, least, most)
	}
	x, vms, worst := unmeasured(l.Name(), b, ""), len(l.Members), c.worstText(b.Figure)
	x.VMs, x.VMsMissed, x.Worst, x.WorstVM = c.judged, c.missed, c.worst.Value, c.worstAt
	switch {
	case l.Frame.Partial && c.judged > 0:
		x.Detail = "the step is incomplete; so far " + worst
	case l.Frame.Partial:
		x.Detail = "the step is incomplete"
	case c.missed > 0:
		x.Verdict, x.Detail = summary.Missed, fmt.Sprintf("missed on %d of %s; %s", c.missed, unit.Plural(vms, "VM"), worst)
	case c.judged < vms:
		x.Detail = fmt.Sprintf("the tool's output cannot decide this for %d of %s", vms-c.judged, unit.Plural(vms, "VM"))
	default:
		x.Verdict, x.Detail = summary.Met, fmt.Sprintf("held on %s; %s%s", unit.Plural(vms, "VM"), worst, allowed)
	}
	return x
}

// OfLoads gives the expectations with the verdicts on figures of a load's VMs together, some of which need the sweeps.
func OfLoads(held []summary.Expectation, rows []summary.Row, views func(*summary.Row) []summary.View) []summary.Expectation {
	all := append([]summary.Expectation{}, held...)
	for i, x := range all {
		at := slices.IndexFunc(rows, func(r summary.Row) bool { return r.Name == x.Result })
		if b := window.BoundOf(x.Expect); !b.OfEachVM() && at >= 0 && !rows[at].Partial {
			all[i] = ofLoad(x, b, views(&rows[at]))
		}
	}
	return all
}

// ofLoad holds a load against the bound: as a whole, and after each action that the bound is for.
func ofLoad(x summary.Expectation, b window.Bound, views []summary.View) summary.Expectation {
	f := b.Figure
	var c check
	var unknown []string
	least, most := limits(b)
	moot := 0
	if f.Name == "vms" && x.Action == "" && x.Side == "" {
		views = views[:1]
	}
	for _, v := range views {
		at := ""
		if v.Action != nil {
			if at = "after " + v.Action.Name; f.Of != figure.Action {
				at = v.Side + " " + at
			}
		}
		if (x.Side != "" && v.Side != x.Side) || (x.Action != "" && (v.Action == nil || (v.Action.Name != x.Action && v.Action.Series() != x.Action))) {
			continue
		}
		switch r := v.Read(f); {
		case r.Moot:
			moot++
		case r.Value != nil || r.NotReached:
			c.hold(b, r, at, least, most)
		case v.Action != nil && f.Of.Has(figure.Impact): // only some actions have a time to boot, but every one has a dip
			unknown = append(unknown, at)
		}
	}
	x.Worst, x.VMs = c.worst.Value, views[0].VMs
	switch {
	case c.missed > 0:
		x.Verdict, x.Detail = summary.Missed, "missed; "+c.worstText(f)
	case len(unknown) > 0:
		x.Detail = "it is not known for the VMs " + unknown[0]
	case c.judged > 0:
		x.Verdict, x.Detail = summary.Met, "held; "+c.worstText(f)
	case moot > 0:
		x.Verdict, x.Detail = summary.Met, "held; no VM stopped"
	default:
		x.Detail = "this load has no such figure"
	}
	return x
}
