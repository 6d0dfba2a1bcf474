package measure

import (
	"maps"
	"math"
	"slices"

	"hcilab/internal/analysis/span"
	"hcilab/internal/analysis/window"
)

// Side is what one side of a load's VMs did around an action.
type Side struct {
	// PerSecond has each second's operations, and Latencies their response times.
	PerSecond []float64
	Latencies []Cell
	// StallMs is the longest time without work that the action answers for, on any one VM.
	StallMs float64
	// Back is from when the first stopped VM worked again to when the last did. Down says that some VM never did.
	Back span.Span
	Down bool
}

// addSides adds a VM to its side of each action. It gives the stalls that came too long after one to be its doing.
func (l *Load) addSides(p part) (strays []span.Span) {
	if len(p.gauge.sides) == 0 {
		return nil
	}
	end := min(p.Active.To, l.Frame.To)
	gaps := p.idle(end)
	for _, x := range p.Impacts() {
		p.addSeconds(l.Sides[x].PerSecond)
		strays = append(strays, l.Sides[x].charge(x, gaps, end)...)
	}
	return strays
}

// charge takes the gaps that the action answers for, of a VM that worked until end. It gives those that came later.
func (s *Side) charge(x *window.Impact, gaps []span.Span, end float64) (strays []span.Span) {
	// A tick is the resolution, so a stall can seem to begin just before its cause.
	began := span.New(x.After.From-span.Second, x.After.To-span.Second)
	longest, reach := span.Span{}, x.Act.ReachMs()
	for _, gap := range gaps {
		if gap.To <= x.After.From || (gap.From >= began.To && x.After.To < end) {
			continue
		}
		if gap.From > reach {
			strays = append(strays, gap.Until(end))
			continue
		}
		if reach = max(reach, gap.To+x.Act.QuietMs()); gap.From >= began.From {
			s.StallMs = max(s.StallMs, min(gap.To, end)-gap.From)
		}
		// The end of a hiccup, well after the action, would read as the end of an outage that long.
		hiccup := gap.Ms() < span.LongMs && x.Act.EndedS != nil && gap.From > (*x.Act.EndedS+1)*span.Second
		if gap.Ms() > longest.Ms() && !hiccup {
			longest = gap
		}
	}
	if math.IsInf(longest.To, 1) {
		s.Down = true
	} else if longest.Ms() > 0 {
		s.Back = s.Back.Union(span.New(longest.To, longest.To))
	}
	return strays
}

// idle gives the times in which the VM completed nothing, or was paused. As for
// the finding, the usual rate must have filled them. One that lasted to the end has no end.
func (p part) idle(end float64) (gaps []span.Span) {
	slices.SortFunc(p.gauge.busy, span.ByStart)
	var busyMs, ops float64
	reached := p.From
	for _, s := range p.gauge.busy {
		if s.From > reached {
			gaps = append(gaps, span.New(reached, s.From))
		}
		busyMs += max(s.To-max(s.From, reached), 0)
		reached = max(reached, s.To)
	}
	if end-reached >= span.LongMs {
		gaps = append(gaps, span.New(reached, span.Always.To))
	}
	for _, role := range slices.Sorted(maps.Keys(p.gauge.perSecond)) {
		for _, n := range p.gauge.perSecond[role] {
			ops += n
		}
	}
	gaps = slices.DeleteFunc(gaps, func(s span.Span) bool {
		ms := min(s.To, end) - s.From
		return ms < span.Second/2 || (ops > 0 && ms*ops/busyMs < leastOpsMissed)
	})
	for i, gap := range gaps {
		gaps[i] = p.exact(gap, "")
	}
	for _, h := range p.Halts {
		if h.Whole && !slices.ContainsFunc(gaps, func(gap span.Span) bool { return gap.Shared(h.Span) > 0 && gap.Ms() >= h.Ms() }) {
			gaps = append(gaps, h.Span)
		}
	}
	for _, pause := range p.Pauses {
		gaps = slices.DeleteFunc(gaps, pause.Explains)
	}
	for _, pause := range p.Pauses {
		gaps = append(gaps, pause.Span)
	}
	slices.SortStableFunc(gaps, span.ByStart)
	return gaps
}
