package analysis

import (
	"maps"
	"math"
	"slices"

	"hcilab/internal/analysis/findings"
	"hcilab/internal/analysis/pace"
	"hcilab/internal/record"
	"hcilab/internal/record/hist"
)

const (
	// leastStallMs is the shortest that counts as a stall, and as a stall's part in a window.
	leastStallMs = 200.0
	// leastOpsMissed is the work that a time without any must have cost, at the usual rate, to be a stall.
	leastOpsMissed = 15
)

// halt is the time that a role's slowest operation of a tick took.
type halt struct {
	span
	role string
	// whole says that nothing else went on meanwhile.
	whole bool
}

// roleTrack is the last that is known of a role's ticks.
type roleTrack struct {
	reachedMs float64
	// usualMs is the mean latency of the last tick without a slow operation.
	usualMs float64
}

// findHalts looks in a tick for operations that took long enough to be a stall.
func (v *vmLoad) findHalts(tick []*work) {
	for i, w := range tick {
		if slices.ContainsFunc(tick[:i], func(o *work) bool { return o.Role == w.Role }) {
			continue
		}
		var worst, ops, sumMs float64
		frozenMs := math.Inf(1)
		for _, o := range tick {
			if o.Role == w.Role {
				worst, frozenMs = max(worst, pace.WorstMs(o.Interval)), min(frozenMs, o.frozenMs)
				if ops, sumMs = ops+float64(o.Ops), sumMs+o.LatencySumNs/nsPerMs; o.Flushes != nil {
					ops, sumMs = ops+float64(o.Flushes.Latency.Count()), sumMs+o.Flushes.SumNs/nsPerMs
				}
			}
		}
		t := at(v.roles, w.Role)
		own := func() []*work {
			return slices.DeleteFunc(slices.Clone(tick), func(o *work) bool { return o.Role != w.Role })
		}
		switch {
		case frozenMs >= max(worst+leastStallMs/2, leastStallMs):
			v.halt(own(), halt{span{w.to - frozenMs, w.to}, w.Role, true})
		case worst >= leastStallMs:
			v.halt(own(), halt{t.place(w.span, worst), w.Role, t.heldAll(own(), worst, ops, sumMs)})
		case ops > 0:
			t.usualMs = sumMs / ops
		}
		t.reachedMs = w.to
	}
}

// place is when an operation that took ms, and ended within a tick, was under way.
func (t *roleTrack) place(tick span, ms float64) span {
	ended := tick
	switch {
	case tick.ms() > second+tickSlackMs && ms > tick.ms()-second-2*tickSlackMs: // the tick waited for it
		ended.from = tick.to
	case t.reachedMs > 0 && tick.from-t.reachedMs > second/2: // it began in the last tick that had work
		if both := tick.clip(span{t.reachedMs - second + ms, t.reachedMs + ms}); both.from <= both.to {
			ended = both
		}
	case ms < tick.ms():
		ended.from += ms
	}
	end := (ended.from + ended.to) / 2
	return span{end - ms, end}
}

// heldAll tells a stall from a slow operation among others that went on, and from storage that is always slow.
func (t *roleTrack) heldAll(own []*work, worst, ops, sumMs float64) bool {
	var slow, slowMs, withinMs, workers float64
	for i, w := range own {
		pace.Slow(w.Interval, worst/2, t.usualMs, func(ms, n float64) {
			slow, slowMs, withinMs = slow+n, slowMs+n*ms, withinMs+n*min(ms, w.ms())
		})
		if !slices.ContainsFunc(own[:i], func(o *work) bool { return o.Job == w.Job }) {
			workers += w.workers
		}
	}
	othersMs, usualMs := max(sumMs-slowMs, 0), t.usualMs
	if ops > 2*slow {
		usualMs = othersMs / (ops - slow)
	} else if usualMs == 0 {
		return false
	}
	outstanding := max((othersMs+withinMs)/own[0].ms(), workers)
	return slow >= 0.75*outstanding && worst > 10*usualMs
}

// halt keeps a halt, and notes it in the work of its tick.
func (v *vmLoad) halt(own []*work, h halt) {
	v.halts = append(v.halts, h)
	for _, w := range own {
		w.halt = &h
		slowest := &record.Interval{}
		if w.Latency != nil {
			slowest.Latency = &hist.Histogram{}
		}
		ops := *w.Interval
		ops.Flushes = nil
		pace.Slow(&ops, h.ms()/2, v.roles[h.role].usualMs, func(ms, n float64) {
			n = math.Round(n)
			slowest.Ops, slowest.LatencySumNs, slowest.LatencyMaxNs = slowest.Ops+uint64(n), slowest.LatencySumNs+n*ms*nsPerMs, uint64(ms*nsPerMs)
			if slowest.Latency != nil {
				slowest.Latency.Add(uint64(ms*nsPerMs), uint64(n))
			}
		})
		if f := w.Flushes; f != nil && pace.WorstMs(&record.Interval{Flushes: f}) > h.ms()/2 {
			slowest.Flushes = f
		}
		if w.slowest = slowest; w.Latency != nil && w.LatencyMaxNs == 0 && slowest.LatencyMaxNs > w.Latency.Top() {
			w.LatencyMaxNs = slowest.LatencyMaxNs // beyond the tool's last bin
		}
	}
}

// exact gives a time without work as the latency of the operations that ended it tells, where it does.
func (v *vmLoad) exact(gap span, role string) span {
	best := span{}
	for _, h := range v.halts {
		// Whole seconds and ticks cut up to two seconds from either end.
		fits := h.ms() >= gap.ms()-second && h.ms() <= gap.ms()+4*second && h.clip(gap).ms() >= gap.ms()/2
		// With several roles, the first to work again ends the VM's stall.
		if fits && (role == "" || role == h.role) && (best.ms() == 0 || (h.role == role) == (h.ms() > best.ms())) {
			best = h.span
		}
	}
	if best.ms() == 0 {
		return gap
	}
	return best
}

// rests reports whether the load is idle at times by design: think time with no target rate is, a script
// reports when it likes, verify stops to check, and vdbench rests between its run definitions.
func (v *vmLoad) rests() bool {
	tool := v.load.entry.Workload.Tool
	thinks := func(l record.Load) bool { return l.Paced && l.RateOps == 0 && l.RateBytes == 0 }
	return tool == "script" || tool == "verify" || (tool == "vdbench" && v.staged()) || slices.ContainsFunc(v.outcome.Loads, thinks)
}

// stall finds the longest time in which the VM, or one role of its disks, completed nothing, and that no action answers for.
func (v *vmLoad) stall(events []record.Event) (worst findings.Stall) {
	l := v.load
	s := v.active().clip(span{l.frame.warmupMs, min(l.frame.to, l.disturbedMs-second)}) // later ones are an action's impact
	see := func(at span, role string) {
		if at.seconds() > worst.Seconds {
			worst = findings.Stall{AtS: at.from / second, Seconds: at.seconds(), Role: role}
		}
	}
	for _, p := range pauses(events) {
		jump, charged := v.placePause(p)
		if !charged && (jump.clip(s).ms() > 0 || slices.Contains(v.strays, jump)) && jump.seconds() > worst.Seconds {
			worst = findings.Stall{AtS: jump.from / second, Seconds: jump.seconds(), Paused: true}
		}
	}
	if v.rests() {
		return worst
	}
	for _, at := range v.strays {
		see(at, "")
	}
	for _, h := range v.halts {
		if h.whole && h.clip(s).ms() > leastStallMs/2 {
			alone := slices.ContainsFunc(slices.Collect(maps.Keys(v.roles)), func(role string) bool {
				return !slices.ContainsFunc(v.halts, func(o halt) bool { return o.role == role && o.clip(h.span).ms() > h.ms()/2 })
			})
			see(h.clip(span{always.from, l.disturbedMs}), map[bool]string{true: h.role}[alone])
		}
	}
	v.gaps(s, func(gap span, role string) { see(v.exact(gap, role).clip(span{always.from, l.disturbedMs}), role) })
	return worst
}

// gaps calls each with the longest run of whole seconds within s without work, for the VM and for each role.
func (v *vmLoad) gaps(s span, each func(gap span, role string)) {
	l := v.load
	from := int(max(math.Ceil((s.from-tickSlackMs)/second), 0))
	to := int(min(math.Floor((s.to+tickSlackMs)/second), float64(l.recorder.seconds.n)))
	if from >= to {
		return
	}
	all := make([]float64, to-from)
	roles := slices.Sorted(maps.Keys(v.perSecond))
	for _, role := range roles {
		for i, ops := range v.perSecond[role][from:to] {
			all[i] += ops
		}
	}
	look := func(role string, ops []float64) {
		if at, length := longestGap(ops); length > 0 {
			each(span{float64(from+at) * second, float64(from+at+length) * second}, role)
		}
	}
	v.excuseBreaks(all, from)
	look("", all)
	if len(roles) < 2 || v.staged() {
		return
	}
	for _, role := range roles {
		// One role's job may be meant to begin late, or to finish early.
		ops := v.perSecond[role][from:to]
		first := slices.IndexFunc(ops, func(x float64) bool { return x > 0 })
		if first < 0 {
			continue
		}
		for l.frame.whole && ops[len(ops)-1] == 0 {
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
