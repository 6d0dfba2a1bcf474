package measure

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"hcilab/internal/analysis/series"
	"hcilab/internal/analysis/span"
	"hcilab/internal/record"
)

// leastOpsMissed is the work that a time without any must have cost, at the usual rate, to be a stall.
const leastOpsMissed = 15

// Stall is the longest time in which a VM, or one role of its disks, completed nothing.
type Stall struct {
	AtS, Seconds float64
	Role         string
	// Paused says that the guest's clock jumped by this long.
	Paused bool
}

// addSeconds adds the VM's operations in each second to sums.
func (p part) addSeconds(sums []float64) {
	for _, role := range slices.Sorted(maps.Keys(p.gauge.perSecond)) {
		floats.Add(sums, p.gauge.perSecond[role])
	}
}

// allSeconds is its operations in each second, on all roles together.
func (p part) allSeconds() []float64 {
	sums := make([]float64, p.gauge.load.Bins.seconds.N)
	p.addSeconds(sums)
	return sums
}

// exact gives a time without work as the latency of the operations that ended it tells, where it does.
func (p part) exact(gap span.Span, role string) span.Span {
	best := span.Span{}
	for _, h := range p.Halts {
		// Whole seconds and ticks cut up to two seconds from either end.
		fits := h.Ms() >= gap.Ms()-span.Second && h.Ms() <= gap.Ms()+4*span.Second && h.Shared(gap) >= gap.Ms()/2
		// With several roles, the first to work again ends the VM's stall.
		if fits && (role == "" || role == h.Role) && (best.Ms() == 0 || (h.Role == role) == (h.Ms() > best.Ms())) {
			best = h.Span
		}
	}
	if best.Ms() == 0 {
		return gap
	}
	return best
}

// rests reports whether the load is idle at times by design: some tools are, and so is think time with no target rate.
func (p part) rests() bool {
	tool := p.Load.Tool
	thinks := func(l record.Load) bool { return l.Paced && l.RateOps == 0 && l.RateBytes == 0 }
	return tool.FreeForm || tool.Rests || (tool.RestsBetweenStages && p.staged()) || slices.ContainsFunc(p.Outcome.Loads, thinks)
}

// stall finds the longest time in which the VM, or one role of its disks, completed nothing, and that no action answers for.
func (p part) stall(strays []span.Span) (worst Stall) {
	l := p.Load
	s := p.Active.Clip(span.New(l.Frame.WarmupMs, min(l.Frame.To, l.DisturbedMs-span.Second))) // later ones are an action's impact
	see := func(at span.Span, role string) {
		if at.Seconds() > worst.Seconds {
			worst = Stall{AtS: at.From / span.Second, Seconds: at.Seconds(), Role: role}
		}
	}
	for _, jump := range p.Pauses {
		if !jump.Charged && (jump.Shared(s) > 0 || slices.Contains(strays, jump.Span)) && jump.Seconds() > worst.Seconds {
			worst = Stall{AtS: jump.From / span.Second, Seconds: jump.Seconds(), Paused: true}
		}
	}
	if p.rests() {
		return worst
	}
	for _, at := range strays {
		see(at, "")
	}
	for _, h := range p.Halts {
		if h.Whole && h.Shared(s) > series.LeastStallMs/2 {
			alone := slices.ContainsFunc(p.Tracks, func(t *series.Track) bool {
				return !slices.ContainsFunc(p.Halts, func(o series.Halt) bool { return o.Role == t.Role && o.Shared(h.Span) > h.Ms()/2 })
			})
			see(h.Until(l.DisturbedMs), map[bool]string{true: h.Role}[alone])
		}
	}
	p.gaps(s, func(gap span.Span, role string) { see(p.exact(gap, role).Until(l.DisturbedMs), role) })
	return worst
}

// gaps calls each with the longest run of whole seconds within s without work, for the VM and for each role.
func (p part) gaps(s span.Span, each func(gap span.Span, role string)) {
	from, all := s.WholeSeconds(p.allSeconds())
	if len(all) == 0 {
		return
	}
	look := func(role string, ops []float64) {
		if at, length := longestGap(ops); length > 0 {
			each(span.New(float64(from+at)*span.Second, float64(from+at+length)*span.Second), role)
		}
	}
	p.excuseBreaks(all, from)
	look("", all)
	if len(p.gauge.perSecond) < 2 || p.staged() {
		return
	}
	for _, role := range slices.Sorted(maps.Keys(p.gauge.perSecond)) {
		// One role's job may be meant to begin late, or to finish early.
		_, ops := s.WholeSeconds(p.gauge.perSecond[role])
		first := slices.IndexFunc(ops, func(x float64) bool { return x > 0 })
		if first < 0 {
			continue
		}
		for p.Load.Frame.Whole && ops[len(ops)-1] == 0 {
			ops = ops[:len(ops)-1]
		}
		look(role, slices.Concat(slices.Repeat(ops[first:first+1], first), ops[first:]))
	}
}

// longestGap is the longest run of seconds without work. It must be long enough
// that the usual rate would have filled it, so that a light load has none.
func longestGap(ops []float64) (at, length int) {
	var sum float64
	idle, run := 0, 0
	for i, x := range ops {
		if sum += x; x > 0 {
			run = 0
			continue
		}
		if idle, run = idle+1, run+1; run > length {
			at, length = i-run+1, run
		}
	}
	if idle == len(ops) && idle > 1 {
		return at, length
	}
	if length == 0 || idle == len(ops) || sum/float64(len(ops)-length)*float64(length) < leastOpsMissed {
		return 0, 0
	}
	return at, length
}

// excuseBreaks fills in the seconds, from the step's second first on, in which no job had its turn, so that they are no stall.
func (p part) excuseBreaks(ops []float64, first int) {
	busy := p.turns(func(_, _ string) bool { return true })
	for i := range ops {
		whole := span.New(float64(first+i)*span.Second, float64(first+i+1)*span.Second)
		if busy != nil && ops[i] == 0 && !slices.ContainsFunc(busy, func(turn span.Span) bool { return whole.Shared(turn) > span.Second/2 }) {
			ops[i] = math.SmallestNonzeroFloat64
		}
	}
}
