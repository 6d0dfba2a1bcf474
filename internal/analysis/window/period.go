package window

import (
	"cmp"
	"slices"

	"hcilab/internal/analysis/lists"
	"hcilab/internal/analysis/span"
	"hcilab/internal/analysis/summary"
)

// leastPeriodMs is the shortest time around a late load or a staggered start that gets figures.
const leastPeriodMs = 0.9 * span.Second

// Period is a part of its step in which so many of a load's VMs are tallied apart.
type Period struct {
	Scope
	VMs int
}

// Join is a load before and after others began.
type Join struct {
	Entries       []string
	Before, After *Period
}

// Impact is one side of a load's VMs, around an action that began while the load ran.
type Impact struct {
	Act           *Act
	Side          string
	Before, After *Period
	// LimitMs is when the next disturbance begins.
	LimitMs float64
}

func (x *Impact) covers(vm string) bool { return x.Act.affected[vm] == (x.Side == summary.Affected) }

// Impacts gives those on the VM's side.
func (m *Member) Impacts() []*Impact {
	return lists.Where(m.Load.Impacts, func(x *Impact) bool { return x.covers(m.VM.Name) })
}

// Periods gives those in which the VM's work is tallied.
func (m *Member) Periods() []*Period {
	periods := slices.Clone(m.Load.Ramp)
	for _, j := range m.Load.Joins {
		periods = append(periods, j.Before, j.After)
	}
	for _, x := range m.Impacts() {
		periods = append(periods, x.Before, x.After)
	}
	return periods
}

func (l *Load) period(s span.Span, vms int) *Period {
	return &Period{Scope{Span: s, WarmupMs: l.Frame.WarmupMs}, vms}
}

// before is a period that ends at a disturbance.
func (l *Load) before(s span.Span, vms int) *Period {
	p := l.period(s, vms)
	p.Calm = true
	return p
}

func (l *Load) lastStart() float64 { return l.starts[len(l.starts)-1] }

// planJoins cuts the load's time where others are planned to begin while it runs.
func (l *Load) planJoins(all []*Load) {
	later := lists.Where(all, func(o *Load) bool { return o.Entry.AtS > l.Entry.AtS && len(o.starts) > 0 })
	slices.SortStableFunc(later, func(a, b *Load) int { return cmp.Compare(a.Entry.AtS, b.Entry.AtS) })
	for i, o := range later {
		if i > 0 && later[i-1].Entry.AtS == o.Entry.AtS { // loads that begin together are one join
			continue
		}
		before, after := l.together, l.together
		var names []string
		for _, other := range later {
			switch {
			case other.Entry.AtS < o.Entry.AtS:
				before.From = max(before.From, other.lastStart())
			case other.Entry.AtS > o.Entry.AtS:
				after = after.Until(other.starts[0])
			default:
				before, after, names = before.Until(other.starts[0]), after.Clip(other.together), append(names, other.Entry.Name)
			}
		}
		if before.Ms() >= leastPeriodMs && after.Ms() >= leastPeriodMs {
			l.Joins = append(l.Joins, Join{names, l.before(before, len(l.starts)), l.period(after, len(l.starts))})
			l.Calm = l.Calm.Until(before.To)
		}
	}
}

// planRamp cuts a staggered start at each number of VMs.
func (l *Load) planRamp() {
	const most = 64
	n := len(l.starts)
	if l.Entry.StaggerS == 0 {
		return
	}
	stride := (n + most - 1) / most
	for i := (n - 1) % stride; i < n; i += stride {
		s := span.New(max(l.starts[i], l.Frame.WarmupMs), l.together.To)
		if i+1 < n {
			s = s.Until(l.starts[i+1])
		}
		if s.Ms() >= leastPeriodMs {
			l.Ramp = append(l.Ramp, l.period(s, i+1))
		}
	}
	if len(l.Ramp) < 2 {
		l.Ramp = nil
	}
}

// planImpacts sets up the two sides of each action.
func (l *Load) planImpacts(all actions) {
	const beforeMs = 60 * span.Second
	// What is done during warm-up sets the scene, and is part of the time before the rest.
	all = lists.Where(all, func(a *Act) bool { return a.BeganMs >= l.Frame.WarmupMs })
	before := l.together.Clip(span.New(all.firstMs()-beforeMs, all.firstMs()))
	for i, a := range all {
		after, limit := l.together.Clip(span.New(a.BeganMs, span.Always.To)), l.together.To
		for _, next := range all[i+1:] {
			if next.BeganMs < a.BeganMs+span.Second { // they are one event
				continue
			}
			if after = after.Until(next.BeganMs); !next.kind.PutsBack() {
				limit = min(limit, next.BeganMs)
			}
		}
		if after.Ms() < span.Second/2 {
			continue
		}
		for _, side := range []string{summary.Affected, summary.Others} {
			x, vms := &Impact{Act: a, Side: side, LimitMs: limit}, 0
			for _, m := range l.Members {
				if m.Counted && x.covers(m.VM.Name) {
					vms++
				}
			}
			x.Before, x.After = l.before(before, vms), l.period(after, vms)
			x.After.Open = after.To == l.together.To && l.Frame.Open
			l.Impacts = append(l.Impacts, x)
		}
	}
}
