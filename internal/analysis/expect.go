package analysis

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"hcilab/internal/figure/unit"
	"hcilab/internal/plan"
	"hcilab/internal/record"
)

// pacingSlack is how far below a least rate a paced load may be. A pacer never
// runs ahead, so a load held to 4,000 IOPS reads as a little less.
const pacingSlack = 0.005

// check is one expectation, over the VMs so far.
type check struct {
	judged, missed int
	worst, margin  float64
	worstVM        string
	slack          bool
}

func covers(e plan.Expect, s stream) bool {
	return (e.Disks == "" || e.Disks == s.role) && (e.Direction == "" || e.Direction == s.direction)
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
	e, c := l.entry.Expect[i], &l.checks[i]
	seconds := l.expectScope(e, v.member).clip(v.active()).seconds()
	if seconds == 0 {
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
	// Coarse buckets cover the whole measured time, and can judge no part of it.
	if all := some.sum(); all.coarse() && e.FromS == 0 && e.ToS == 0 {
		f.Latency = all.latencies()
	}
	low, high := expectFigure(e.Metric, f)
	if math.IsNaN(low) {
		return
	}
	margin := math.Inf(1) // how far within the bound it is, as a share of the bound
	missed, unsure := false, false
	if e.Min != nil {
		least := *e.Min
		if paced := l.entry.Rate > 0 || slices.ContainsFunc(v.outcome.Loads, func(l record.Load) bool { return l.Paced }); paced && !latencyMetric(e.Metric) {
			least *= 1 - pacingSlack
			c.slack = c.slack || (high < *e.Min && high >= least)
		}
		margin, missed, unsure = (high-*e.Min)/max(*e.Min, 1e-9), high < least, low < least
	}
	if e.Max != nil {
		margin, missed, unsure = min(margin, (*e.Max-low)/max(*e.Max, 1e-9)), missed || low > *e.Max, unsure || high > *e.Max
	}
	if unsure && !missed { // the bound lies within a bucket
		return
	}
	if c.judged++; c.judged == 1 || margin < c.margin {
		c.margin, c.worst, c.worstVM = margin, high, v.member.vm.Name
	}
	if missed {
		c.missed++
	}
}

var expectNames = map[string]string{
	"iops": IOPS, "tps": TPS, "bytes_per_s": "throughput", "mean_ms": "mean latency", "p50_ms": "p50 latency",
	"p95_ms": "p95 latency", "p99_ms": "p99 latency", "p99_9_ms": "p99.9 latency", "max_ms": "worst latency",
}

func latencyMetric(metric string) bool { return strings.HasSuffix(metric, "_ms") }

// expectFigure gives the range in which a metric lies, which is one value unless it is a bucket.
func expectFigure(metric string, f Figures) (low, high float64) {
	if r, ok := f.Latency.Ranges[strings.TrimSuffix(metric, "_ms")]; ok {
		if r.High == nil {
			return r.Low, math.Inf(1)
		}
		return r.Low, *r.High
	}
	x := value(map[string]*float64{
		"iops": f.IOPS, "tps": f.TPS, "bytes_per_s": f.BytesPerS, "mean_ms": f.Latency.Mean, "p50_ms": f.Latency.P50,
		"p95_ms": f.Latency.P95, "p99_ms": f.Latency.P99, "p99_9_ms": f.Latency.P999, "max_ms": f.Latency.Max,
	}[metric])
	return x, x
}

func expectFormat(metric string) func(float64) string {
	switch {
	case latencyMetric(metric):
		return unit.Ms
	case metric == "bytes_per_s":
		return unit.BytesPerS
	}
	return unit.Count
}

func expectText(e plan.Expect) string {
	text, format := strings.TrimSpace(e.Direction+" "+expectNames[e.Metric]), expectFormat(e.Metric)
	if e.Disks != "" {
		text += " on " + e.Disks + " disks"
	}
	switch {
	case e.Min != nil && e.Max != nil:
		text += " between " + format(*e.Min) + " and " + format(*e.Max)
	case e.Min != nil:
		text += " at least " + format(*e.Min)
	case e.Max != nil:
		text += " at most " + format(*e.Max)
	}
	if e.FromS > 0 {
		text += " from " + unit.Seconds(e.FromS)
	}
	if e.ToS > 0 {
		text += " until " + unit.Seconds(e.ToS)
	}
	return text
}

func (l *load) expectations(result string) []Expectation {
	var all []Expectation
	for i, e := range l.entry.Expect {
		c, vms := l.checks[i], len(l.members)
		x := Expectation{Result: result, Expect: e, Text: expectText(e), Verdict: Unmeasured, VMs: c.judged, VMsMissed: c.missed}
		if c.judged > 0 {
			x.Worst, x.WorstVM = known(c.worst), c.worstVM
		}
		worst := fmt.Sprintf("worst %s (%s)", expectFormat(e.Metric)(c.worst), c.worstVM)
		switch {
		case l.frame.partial && c.judged > 0:
			x.Detail = "the step is incomplete; so far " + worst
		case l.frame.partial:
			x.Detail = "the step is incomplete"
		case c.missed > 0:
			x.Verdict, x.Detail = Missed, fmt.Sprintf("missed on %d of %s; %s", c.missed, unit.Plural(vms, "VM"), worst)
		case c.judged < vms:
			x.Detail = fmt.Sprintf("the tool's output cannot decide this for %d of %s", vms-c.judged, unit.Plural(vms, "VM"))
		default:
			x.Verdict, x.Detail = Met, fmt.Sprintf("held on %s; %s", unit.Plural(vms, "VM"), worst)
			if c.slack {
				x.Detail += ", within the " + unit.Percent(100*pacingSlack) + " allowed to a paced load"
			}
		}
		all = append(all, x)
	}
	return all
}
