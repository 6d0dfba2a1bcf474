package analysis

import (
	"slices"

	"hcilab/internal/record"
)

// vmLoad reads one VM's part in a load.
type vmLoad struct {
	load   *load
	member *member
	// result is nil if the VM left none.
	result  *record.Result
	outcome record.Outcome

	// turns is when each job behind a stonewall ran.
	turns map[string]span

	meters  map[stream]*meter
	tracks  map[stream]*track
	expects []meter
	// long holds the intervals that wait for the samples to place them.
	long []*work
	// perSecond is the operations in each second of the step, by role.
	perSecond map[string][]float64
	worked    span
	errors    uint64
	metrics   map[string]*metricSum

	// impacts are those on its side, and busy the times in which it worked, if there are any.
	impacts []*impact
	busy    []span
	// redone says that the attempt being read was done again later.
	redone bool
	lateMs float64

	// tick holds the intervals of one tick until all of them are read.
	tick []*work
	// lanes has those of the boot being read from firstLane on.
	lanes     []*lane
	firstLane int
	// pausedMs is the length of each pause so far, of which tickPauses came before the tick.
	pausedMs   []float64
	tickPauses int
	roles      map[string]*roleTrack
	halts      []halt
	// strays are the stalls that came too long after an action to be its doing.
	strays []span
}

// track is a stream over the whole step, warm-up included.
type track struct {
	span
	bytes float64
	// tickOps were done in tickMs, in intervals of the usual length.
	tickOps, tickMs float64
	// recent holds its last few intervals.
	recent []record.Interval
}

func newVMLoad(l *load, m *member) *vmLoad {
	return &vmLoad{
		load: l, member: m, meters: map[stream]*meter{}, tracks: map[stream]*track{}, expects: make([]meter, len(l.entry.Expect)),
		perSecond: map[string][]float64{}, roles: map[string]*roleTrack{}, worked: never, metrics: map[string]*metricSum{},
		impacts: slices.DeleteFunc(slices.Clone(l.impacts), func(x *impact) bool { return !x.covers(m.vm.Name) }),
	}
}

func streamOf(iv *record.Interval) stream { return stream{iv.Job, iv.Role, iv.Direction} }

// take reads an interval.
func (v *vmLoad) take(iv *record.Interval) {
	w := &work{Interval: iv, span: v.inTurn(iv.Job, spanOf(iv.StartMs, iv.EndMs)), redone: v.redone}
	t := v.tracks[streamOf(iv)]
	if t == nil {
		t = &track{span: never}
		v.tracks[streamOf(iv)] = t
	}
	t.span, v.worked = t.union(w.span), v.worked.union(w.span)
	t.bytes += float64(iv.Bytes)
	v.errors += iv.Errors
	if len(v.member.lost) > 0 {
		t.recent = append(t.recent[max(len(t.recent)-recentTicks+1, 0):], *iv)
	}
	if len(v.tick) > 0 && v.tick[0].StartMs != iv.StartMs {
		v.endTick()
	}
	if len(v.tick) == 0 {
		v.tickPauses = len(v.pausedMs)
	}
	v.tick = append(v.tick, w)
}

// endTick adds the intervals of a tick, which tell of waits and stalls only together.
func (v *vmLoad) endTick() {
	if len(v.tick) == 0 {
		return
	}
	v.follow(v.tick)
	if v.load.entry.Workload.Tool != "script" { // whose operations may be meant to take long
		v.findHalts(v.tick)
	}
	for _, w := range v.tick {
		if w.long() {
			v.long = append(v.long, w)
			continue
		}
		t := v.tracks[streamOf(w.Interval)]
		t.tickOps += float64(w.Ops)
		t.tickMs += w.ms()
		w.pieces = []piece{{w.span, 1}}
		v.add(w)
	}
	v.tick = v.tick[:0]
}

// place finds when a long interval's work was done.
func (v *vmLoad) place(w *work, samples []record.Sample) []piece {
	buffered := slices.ContainsFunc(v.outcome.Loads, func(l record.Load) bool { return l.Buffered && asks(l, streamOf(w.Interval)) })
	// Only a tool that ticks every second is stalled when it does not.
	ticks := v.load.entry.Workload.Tool != "script"
	t := v.tracks[streamOf(w.Interval)]
	slow := t.tickMs > 0 && float64(w.Ops)/w.ms() < t.tickOps/t.tickMs/2
	if h := w.halt; h != nil && h.whole && h.to == w.to {
		return aroundHalt(w, t.tickOps/max(t.tickMs, 1))
	}
	if ticks && kindOf(w.Direction) == kindIO && !buffered {
		if pieces := bySamples(w, samples, slow || t.tickMs == 0); pieces != nil {
			return pieces
		}
	}
	// With no counters, a stream that kept up half its usual rate was only held up by another's stall.
	if ticks && slow {
		return atEdges(w.span, 1)
	}
	return []piece{{w.span, 1}}
}

// asks reports whether a stream's work belongs to a load that a job asked for.
func asks(l record.Load, s stream) bool {
	return (l.Job == "" || s.job == "" || l.Job == s.job) && (l.Role == "" || s.role == "" || l.Role == s.role)
}

func (v *vmLoad) add(w *work) {
	l := v.load
	l.recorder.add(w)
	if !v.member.counted {
		return
	}
	if !w.redone {
		at(v.meters, streamOf(w.Interval)).add(l.frame.scope, w)
	}
	for _, x := range v.impacts {
		x.add(w)
	}
	for i, e := range l.entry.Expect {
		if !w.redone && covers(e, streamOf(w.Interval)) {
			v.expects[i].add(l.expectScope(e, v.member), w)
		}
	}
	for _, p := range l.periods {
		if w.touches(p.scope) {
			p.add(p.scope, w)
		}
	}
	seconds := v.perSecond[w.Role]
	if seconds == nil {
		seconds = make([]float64, l.recorder.seconds.n)
		v.perSecond[w.Role] = seconds
	}
	for _, p := range w.pieces {
		if len(v.impacts) > 0 && w.Ops > 0 {
			v.busy = append(v.busy, p.span)
		}
		l.recorder.seconds.spread(p.span, func(i int, share float64) { seconds[i] += float64(w.Ops) * p.share * share })
	}
}

// active is when the VM was at work. A tool's exit is not work, but all of a script's time is.
func (v *vmLoad) active() span {
	s := v.member.span
	if v.load.frame.whole && v.worked.ms() > 0 {
		s = s.union(v.worked)
		if v.load.entry.Workload.Tool != "script" {
			s.to = v.worked.to
		}
	}
	return s
}

// measured is the part of the load's window in which the VM was at work.
func (v *vmLoad) measured() span { return v.active().clip(v.load.frame.span) }

// finish adds the VM to its load, once its series is read.
func (v *vmLoad) finish(samples []record.Sample, events []record.Event, facts record.Facts) {
	l := v.load
	for _, w := range v.long {
		w.pieces = v.place(w, samples)
		v.add(w)
	}
	v.addPauses(events)
	if len(v.tracks) == 0 {
		v.takeTotals()
	}
	l.ran = l.ran.union(v.active())
	if !v.member.counted {
		return
	}
	own := streams{}
	for key, m := range v.meters {
		own[key] = m.settle()
	}
	if len(own) == 0 { // stalled throughout
		if direction, ok := idleDirection[l.entry.Workload.Tool]; ok {
			at(own, stream{direction: direction}).seen[kindOf(direction)] = true
		}
	}
	for key, t := range own {
		t.seen[kindOf(key.direction)] = true
	}
	if keys := sortedStreams(own); len(keys) > 0 {
		own[keys[0]].errors += v.untimedErrors()
	}
	if v.member.boots <= 1 { // a killed tool leaves no final figures
		v.addBuckets(own)
	}
	v.addImpacts(events)
	for name, x := range v.outcome.Values {
		v.metrics[name] = &metricSum{n: 1, sum: x, min: x, max: x}
	}
	l.addVM(v, own, v.evidence(own, samples, events, facts))
}

// untimedErrors are those that only the tool's final figures count. No window can rule them out.
func (v *vmLoad) untimedErrors() uint64 {
	var final uint64
	for _, total := range v.outcome.Totals {
		final += total.Errors
	}
	return final - min(v.errors, final)
}

// idleDirection gives the kind of a tool's rate, so that no work at all reads as zero.
var idleDirection = map[string]string{"fio": "", "vdbench": "", "pgbench": record.Transaction}

// takeTotals stands in for the series of a tool that gave only final figures.
func (v *vmLoad) takeTotals() {
	for _, total := range v.outcome.Totals {
		if total.Ops == 0 {
			continue
		}
		iv := totalInterval(total)
		w := &work{Interval: &iv, span: v.member.span, pieces: []piece{{v.member.span, 1}}}
		v.tracks[streamOf(&iv)], v.worked = &track{span: w.span, bytes: float64(iv.Bytes)}, w.span
		v.add(w)
		v.load.note("The tool gave only final figures, so these include any warm-up and show no stalls.")
	}
}

// addBuckets gives the tool's final coarse histograms to the streams that have no other.
func (v *vmLoad) addBuckets(own streams) {
	for _, key := range sortedStreams(own) {
		for _, total := range v.outcome.Totals {
			if t := own[key]; total.Name == key.job && total.Direction == key.direction && len(total.Buckets) > 0 && t.latency.Count() == 0 {
				final := totalTally(total)
				t.addBuckets(final.buckets)
				t.noHistogram, t.maxNs, t.unseenNs = false, max(t.maxNs, final.maxNs), final.unseenNs
				t.coarsenResponse()
			}
		}
	}
}
