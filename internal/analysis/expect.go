package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure"
	"hcilab/internal/figure/unit"
	"hcilab/internal/plan"
)

// check is one expectation, over the VMs or the actions so far.
type check struct {
	judged, missed int
	margin         float64
	// worst is the figure nearest to the bound or farthest past it, and worstAt whose it is.
	worst   summary.Reading
	worstAt string
	// allowed says what the bound was eased by, if that decided anything.
	allowed string
}

// hold holds one reading against an expectation, with its bounds eased to least and most.
func (c *check) hold(e plan.Expect, r summary.Reading, at string, least, most float64) {
	low, high := r.Span()
	if r.NotReached {
		low, high = math.Inf(1), math.Inf(1)
	}
	missed := high < least || low > most
	if math.IsNaN(low) || (!missed && (low < least || high > most)) { // not known, or the bound lies within a bucket
		return
	}
	margin := math.Inf(1) // how far within the bound it is, as a share of the bound
	if e.Min != nil {
		margin = (high - *e.Min) / max(*e.Min, 1e-9)
	}
	if e.Max != nil {
		margin = min(margin, (*e.Max-low)/max(*e.Max, 1e-9))
	}
	if c.judged++; c.judged == 1 || margin < c.margin {
		c.margin, c.worst, c.worstAt = margin, r, at
	}
	if missed {
		c.missed++
	}
}

func limits(e plan.Expect) (least, most float64) {
	return *cmp.Or(e.Min, new(math.Inf(-1))), *cmp.Or(e.Max, new(math.Inf(1)))
}

func (c *check) worstText(f figure.Figure) string {
	text := unit.Of(f.Format, c.worst.Value)
	if c.worst.NotReached {
		text = "not reached"
	} else if c.worst.Value == nil && c.worst.Bucket != nil {
		text = "over " + f.Format(c.worst.Bucket.Low)
	}
	if c.worstAt == "" {
		return text
	}
	return fmt.Sprintf("worst %s (%s)", text, c.worstAt)
}

// figureOf gives the figure that a bound is on. A plan that names none has been refused, so the zero figure is never known.
func figureOf(e plan.Expect) figure.Figure {
	f, _ := figure.Find(e.Metric)
	return f
}

// ofEachVM reports whether every VM has the figure for itself. The others are of a load's VMs together.
func ofEachVM(f figure.Figure) bool {
	_, own := f.Metric()
	return own || f.Of == figure.Work || f.Direction != ""
}

func covers(e plan.Expect, s stream) bool {
	direction := cmp.Or(e.Direction, figureOf(e).Direction)
	return (e.Disks == "" || e.Disks == s.role) && (direction == "" || direction == s.direction)
}

// expectScope is the time in which a VM is held to a bound: its own, since with
// a staggered start the common window would excuse the early VMs' first minutes.
func (l *load) expectScope(e plan.Expect, m *member) scope {
	s := scope{span: span{max(e.FromS*second, l.frame.warmupMs), m.to}, warmupMs: l.frame.warmupMs, open: true}
	if s.from == 0 {
		s.from = always.from
	}
	if l.step.DurationS > 0 {
		s.to = min(s.to, (l.step.WarmupS+l.step.DurationS)*second)
	}
	if e.ToS > 0 && e.ToS*second < s.to {
		s.to, s.open = e.ToS*second, false
	}
	return s
}

// judge holds one VM against one expectation.
func (l *load) judge(i int, v *vmLoad, own streams) {
	e, c, fig := l.entry.Expect[i], &l.checks[i], figureOf(l.entry.Expect[i])
	least, most := limits(e)
	if name, ok := fig.Metric(); ok {
		if m := v.metrics[name]; m != nil {
			c.hold(e, summary.Reading{Value: known(m.sum / m.n)}, v.member.vm.Name, least, most)
		}
		return
	}
	seconds := v.secondsFor(e, l.expectScope(e, v.member).clip(v.active()))
	if seconds == 0 || !ofEachVM(fig) {
		return
	}
	t := v.expects[i].settle()
	some := streams{}
	for key, whole := range own {
		// No work on a role or in a direction is a rate of zero, if the tool counts that kind at all.
		t.seen[kindOf(key.direction)] = true
		if covers(e, key) {
			some[key] = whole
		}
	}
	f := t.figures(seconds)
	f.Errors += v.untimedErrors()
	// Coarse buckets cover the whole measured time, and can judge no part of it.
	if all := some.sum(); all.coarse() && e.FromS == 0 && e.ToS == 0 {
		whole := all.figures(0)
		f.Latency, f.Service = whole.Latency, whole.Service
	}
	r := f.View(1).Read(figure.Named(cmp.Or(fig.Whole, fig.Name)))
	if fig.IsRate() && r.Value != nil {
		var why string
		if least, most, why = v.ease(e, fig, f, seconds); why != "" && c.allowed == "" {
			if strict, roof := limits(e); *r.Value < strict || *r.Value > roof {
				c.allowed = why
			}
		}
	}
	c.hold(e, r, v.member.vm.Name, least, most)
}

func expectText(e plan.Expect) string {
	f := figureOf(e)
	text := cmp.Or(f.Label, e.Metric)
	if f.Direction == "" {
		text = strings.TrimSpace(e.Direction + " " + text)
	}
	if e.Disks != "" {
		text += " on " + e.Disks + " disks"
	}
	if e.Side != "" {
		text += map[string]string{summary.Affected: " of the affected VMs", summary.Others: " of the other VMs"}[e.Side]
	}
	switch {
	case e.Min != nil && e.Max != nil:
		text += " between " + f.Format(*e.Min) + " and " + f.Format(*e.Max)
	case e.Min != nil:
		text += " at least " + f.Format(*e.Min)
	case e.Max != nil:
		text += " at most " + f.Format(*e.Max)
	}
	if e.Action != "" {
		text += " after " + e.Action
	}
	if e.FromS > 0 {
		text += " from " + unit.Seconds(e.FromS)
	}
	if e.ToS > 0 {
		text += " until " + unit.Seconds(e.ToS)
	}
	return text
}

// expectations gives the verdicts on each VM's figures. The rest wait for judgeLoads.
func (l *load) expectations(result string) []summary.Expectation {
	var all []summary.Expectation
	for i, e := range l.entry.Expect {
		c, vms, f := l.checks[i], len(l.members), figureOf(e)
		x := summary.Expectation{
			Result: result, Expect: e, Text: expectText(e), Verdict: summary.Unmeasured, VMs: c.judged, VMsMissed: c.missed,
			Worst: c.worst.Value, WorstVM: c.worstAt,
		}
		switch {
		case l.frame.partial && c.judged > 0:
			x.Detail = "the step is incomplete; so far " + c.worstText(f)
		case l.frame.partial:
			x.Detail = "the step is incomplete"
		case c.missed > 0:
			x.Verdict, x.Detail = summary.Missed, fmt.Sprintf("missed on %d of %s; %s", c.missed, unit.Plural(vms, "VM"), c.worstText(f))
		case c.judged < vms:
			x.Detail = fmt.Sprintf("the tool's output cannot decide this for %d of %s", vms-c.judged, unit.Plural(vms, "VM"))
		default:
			x.Verdict, x.Detail = summary.Met, fmt.Sprintf("held on %s; %s%s", unit.Plural(vms, "VM"), c.worstText(f), c.allowed)
		}
		all = append(all, x)
	}
	return all
}

// judgeLoads gives the verdicts on figures of a load's VMs together, some of which need the sweeps.
func judgeLoads(s *summary.Summary) {
	for i := range s.Expectations {
		x := &s.Expectations[i]
		if f := figureOf(x.Expect); !ofEachVM(f) {
			if at := slices.IndexFunc(s.Results, func(r summary.Row) bool { return r.Name == x.Result }); at >= 0 && !s.Results[at].Partial {
				judgeLoad(x, f, s.Views(&s.Results[at]))
			}
		}
	}
}

// judgeLoad holds a load against the bound: as a whole, and after each action that the bound is for.
func judgeLoad(x *summary.Expectation, f figure.Figure, views []summary.View) {
	var c check
	var unknown []string
	least, most := limits(x.Expect)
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
			c.hold(x.Expect, r, at, least, most)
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
}
