package analysis

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"hcilab/internal/analysis/findings"
	"hcilab/internal/analysis/summary"
)

// period tallies a load during part of its step.
type period struct {
	meter
	scope scope
	vms   int
}

type join struct {
	entries       []string
	before, after *period
}

// starts is from the first counted VM's start to the last one's.
func (l *load) starts() span {
	s := never
	for _, m := range l.members {
		if m.counted {
			s = s.union(span{m.from, m.from})
		}
	}
	return s
}

// together is the measured time in which all counted VMs ran.
func (l *load) together() span {
	s := l.frame.span
	for _, m := range l.members {
		if m.counted {
			s = s.clip(m.span)
		}
	}
	return s
}

// later gives the loads that are planned to begin while l runs, in order.
func (l *load) later(all []*load) []*load {
	later := slices.DeleteFunc(slices.Clone(all), func(o *load) bool {
		return o.entry.AtS <= l.entry.AtS || math.IsInf(o.starts().from, 0)
	})
	slices.SortStableFunc(later, func(a, b *load) int { return cmp.Compare(a.entry.AtS, b.entry.AtS) })
	return later
}

// planPeriods chooses the parts of the step that are tallied apart.
func (l *load) planPeriods(all []*load) {
	const leastMs, mostRamp = 0.9 * second, 64
	var starts []float64
	for _, m := range l.members {
		if m.counted {
			starts = append(starts, m.from)
		}
	}
	if len(starts) == 0 {
		return
	}
	add := func(s span, vms int) *period {
		p := &period{scope: scope{span: s, warmupMs: l.frame.warmupMs}, vms: vms}
		l.periods = append(l.periods, p)
		return p
	}

	later, together := l.later(all), l.together()
	l.calm = span{l.starts().to, together.to}
	for i, o := range later {
		if i > 0 && later[i-1].entry.AtS == o.entry.AtS { // loads that begin together are one join
			continue
		}
		before, after := together, together
		var names []string
		for _, other := range later {
			switch {
			case other.entry.AtS < o.entry.AtS:
				before.from = max(before.from, other.starts().to)
			case other.entry.AtS > o.entry.AtS:
				after.to = min(after.to, other.starts().from)
			default:
				before.to, after, names = min(before.to, other.starts().from), after.clip(other.together()), append(names, other.entry.Name)
			}
		}
		if before.ms() >= leastMs && after.ms() >= leastMs {
			l.joins = append(l.joins, join{names, add(before, len(starts)), add(after, len(starts))})
			l.calm.to = min(l.calm.to, before.to)
		}
	}

	if l.entry.StaggerS == 0 || len(starts) < 2 {
		return
	}
	slices.Sort(starts)
	stride := (len(starts) + mostRamp - 1) / mostRamp
	for i := (len(starts) - 1) % stride; i < len(starts); i += stride {
		s := span{max(starts[i], l.frame.warmupMs), together.to}
		if i+1 < len(starts) {
			s.to = min(s.to, starts[i+1])
		}
		if s.ms() >= leastMs {
			l.ramp = append(l.ramp, add(s, i+1))
		}
	}
}

// period gives a period's figures. One without work has a rate of zero.
func (l *load) period(p *period) summary.Period {
	t := p.settle()
	for key := range l.streams {
		t.seen[kindOf(key.direction)] = true
	}
	return summary.Period{Window: p.scope.window(), VMs: p.vms, Figures: t.figures(p.scope.seconds())}
}

func (l *load) fillPeriods(row *summary.Row) {
	for _, j := range l.joins {
		row.Joins = append(row.Joins, summary.Join{Entries: j.entries, Before: l.period(j.before), After: l.period(j.after)})
	}
	if len(l.ramp) > 1 {
		for _, p := range l.ramp {
			row.Ramp = append(row.Ramp, l.period(p))
		}
	}
}

// steady is how long after its last VM began the load's rate settled, warm-up included.
// A load that is too short to tell is not unsettled.
func (l *load) steady() (seconds *float64, unsettled bool) {
	const leastSeconds = 10
	rates := l.recorder.rates(l.calm)
	if len(rates) < leastSeconds {
		return nil, false
	}
	if i, ok := settles(rates); ok {
		return known(float64(i)), false
	}
	return nil, true
}

// settles finds the second from which a moving mean of the rates stays within a
// band about the mean of their last quarter. The band is a tenth of that mean,
// or wider for a noisy series. It is not ok if the second half still trends.
func settles(rates []float64) (int, bool) {
	n := len(rates)
	width := max(n/50, 1)
	smooth := make([]float64, n-width+1)
	var sum float64
	for i, rate := range rates {
		if sum += rate; i >= width {
			sum -= rates[i-width]
		}
		if i >= width-1 {
			smooth[i-width+1] = sum / float64(width)
		}
	}
	tail := len(smooth) * 3 / 4
	level, noise := stat.MeanStdDev(smooth[tail:], nil)
	band := min(max(0.1*level, 4*noise), 0.3*level)
	from := len(smooth)
	for from > 0 && math.Abs(smooth[from-1]-level) <= band {
		from--
	}
	_, _, trend := findings.Drift(rates[min(max(from, n/2), n):])
	if from > 0 {
		from += width / 2
	}
	// A series that only just arrives at its final level may be passing through it.
	return from, level > 0 && from <= tail*8/9 && !trend
}
