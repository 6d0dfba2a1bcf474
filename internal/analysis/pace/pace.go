// Package pace works out how long the operations of a paced load waited to be sent.
//
// A tool times an operation from when it sends it, and a stalled worker sends
// nothing. The record has two signs of the wait that this hides. A slow
// operation held its worker up for as long as it took, and a tick with too few
// operations left a backlog. The first finds stalls between two ticks, and the
// second finds overload and follows a backlog until it is gone.
package pace

import (
	"math"

	"hcilab/internal/analysis/span"
	"hcilab/internal/record"
	"hcilab/internal/record/hist"
)

// Times are milliseconds from the step's start, and rates are for each millisecond.
const (
	nsPerMs = span.NsPerMs
	tickMs  = span.Second
	// jitterMs is how far behind a pacer may seem by the timing of its ticks alone.
	jitterMs = 30.0
	// leastMissed is how many operations must have been due in a silence for it to be a stall.
	leastMissed = 15
)

// Tick is what one job did on one role between two of its tool's ticks.
type Tick struct {
	FromMs, ToMs float64
	// Intervals has one element for each direction with any work.
	Intervals []*record.Interval
	// PausedMs is how long the guest's clock stood still since the tick before.
	PausedMs float64
	// FrozenMs is how late the tick came for no known reason. If work is missing too, the whole tool stood still that long.
	FrozenMs float64
}

// Result is what a Tick shows.
type Result struct {
	Delays []Delay
	// Prompt has, for each interval, its operations that no Delay stands for. It is nil if that is all of them.
	Prompt []*record.Interval
	// Spare has the share of each interval's operations that was due before measuring began. It may be nil.
	Spare []float64
	// FrozenMs is how long all workers had sent nothing at the tick's end, with no slow operation to show for it.
	FrozenMs float64
}

// Lane follows one Pace through one boot of a VM.
type Lane struct {
	pace record.Pace
	// measuredMs is when measuring begins.
	measuredMs     float64
	queues         []*queue
	copies         int
	workers, slots float64
	flows          map[string]*flow
	directions     []string
	ops            float64
	reachedMs      float64
	// usualMs is the median service time, as of the last tick that could tell.
	usualMs float64
	// last is kept only so that a tick allocates nothing.
	last survey
}

// flow is all that a direction has done so far.
type flow struct {
	ops, bytes float64
	// owed counts operations that a Delay stands for, and that are still to be taken from a tick.
	owed float64
}

// New begins a lane. Work that was due before measuredMs is kept out of the measured rate.
func New(p record.Pace, measuredMs float64) *Lane {
	l := &Lane{pace: p, measuredMs: measuredMs, flows: map[string]*flow{}}
	for _, c := range p.Copies {
		l.workers += float64(max(c.Workers, 1))
		l.slots += float64(max(c.Workers, 1) * max(c.Depth, 1))
	}
	return l
}

// Workers is how many keep the schedule.
func (l *Lane) Workers() float64 { return l.workers }

// begin makes a queue for each rate of each copy, or of all together if the record does not tell them apart.
func (l *Lane) begin(first *record.Interval) {
	if l.copies = 1; len(first.Copies) == len(l.pace.Copies) {
		l.copies = len(l.pace.Copies)
	}
	type key struct {
		part      int
		direction string
	}
	made := map[key]*queue{}
	for i, c := range l.pace.Copies {
		for _, rate := range c.Rates {
			k := key{i % l.copies, rate.Direction}
			if made[k] == nil {
				made[k] = &queue{part: k.part, direction: k.direction, share: 1}
				l.queues = append(l.queues, made[k])
			}
			q := made[k]
			q.target.Ops, q.target.Bytes, q.workers = q.target.Ops+rate.Ops, q.target.Bytes+rate.Bytes, q.workers+float64(max(c.Workers, 1))
		}
	}
}

// Take reads the lane's next tick.
func (l *Lane) Take(t Tick) (r Result) {
	first := l.copies == 0
	if first {
		l.begin(t.Intervals[0])
	}
	for _, iv := range t.Intervals {
		f := l.flows[iv.Direction]
		if f == nil {
			f = &flow{}
			l.flows[iv.Direction], l.directions = f, append(l.directions, iv.Direction)
		}
		f.ops, f.bytes, l.ops = f.ops+float64(iv.Ops), f.bytes+float64(iv.Bytes), l.ops+float64(iv.Ops)
	}
	for _, q := range l.queues {
		l.count(q, t)
	}
	if l.pace.FromDue {
		return r
	}
	s := l.survey(t, first)
	l.reachedMs = t.ToMs
	l.weigh(s)
	r.FrozenMs = math.Inf(1)
	for _, q := range l.queues {
		if q.rate == 0 {
			continue
		}
		step := q.advance(s)
		r.FrozenMs = min(r.FrozenMs, step.frozenMs)
		for _, d := range step.delays {
			r.Delays = l.divide(r.Delays, d, !step.unsent)
		}
		for i, iv := range t.Intervals {
			if step.spare > 0 && q.covers(iv) {
				if r.Spare == nil {
					r.Spare = make([]float64, len(t.Intervals))
				}
				r.Spare[i] += step.spare / q.all
			}
		}
	}
	if math.IsInf(r.FrozenMs, 1) {
		r.FrozenMs = 0
	}
	r.FrozenMs = max(r.FrozenMs, s.frozenMs)
	for i, iv := range t.Intervals {
		if f := l.flows[iv.Direction]; f.owed >= 0.5 {
			if r.Prompt == nil {
				r.Prompt = append(r.Prompt, t.Intervals...)
			}
			r.Prompt[i] = prompt(iv, f.owed, s)
			// What a whole tick cannot pay was never sent.
			if f.owed -= float64(iv.Ops - r.Prompt[i].Ops); s.ms > tickMs/2 && len(r.Delays) == 0 {
				f.owed = 0
			}
		}
	}
	return r
}

// count gives a queue its rate, and its work in a tick.
func (l *Lane) count(q *queue, t Tick) {
	q.rate, q.done, q.all = q.target.Ops/1000, 0, 0
	for _, iv := range t.Intervals {
		if !q.covers(iv) || iv.Ops == 0 {
			continue
		}
		ops, each := float64(iv.Ops), 1.0
		if f := l.flows[iv.Direction]; q.target.Bytes > 0 && f.bytes > 0 { // in operations of the mean size
			each = float64(iv.Bytes) / ops / (f.bytes / f.ops)
		}
		if q.all += ops * each; l.copies > 1 && len(iv.Copies) == l.copies {
			ops = float64(iv.Copies[q.part])
		}
		q.done += ops * each
	}
	if f := l.flows[q.direction]; q.target.Bytes > 0 && f != nil && f.bytes > 0 {
		q.rate += q.target.Bytes / 1000 / (f.bytes / f.ops)
	}
}

// weigh deals a tick's slow operations to the copies: to those that fell behind, or else evenly.
func (l *Lane) weigh(s *survey) {
	if len(s.blocks) == 0 {
		return
	}
	fell := func(q *queue) float64 {
		if lost := q.rate*s.ms - q.done; lost > q.noise(s, 3) {
			return lost / q.rate * q.workers
		}
		return 0
	}
	all, workers := map[string]float64{}, map[string]float64{}
	for _, q := range l.queues {
		all[q.direction], workers[q.direction] = all[q.direction]+fell(q), workers[q.direction]+q.workers
	}
	for _, q := range l.queues {
		// Slow operations that the backlogs do not account for were made up for within the tick, by any copy.
		accounted := min(2*all[q.direction]/s.blockedMs, 1)
		if q.weight = (1 - accounted) * q.workers / workers[q.direction]; accounted > 0 {
			q.weight += accounted * fell(q) / all[q.direction]
		}
	}
}

// divide adds a delay to a list, in each of its directions.
func (l *Lane) divide(list []Delay, d Delay, sent bool) []Delay {
	if !(math.Abs(d.Ops)+math.Abs(d.FromMs)+math.Abs(d.ToMs)+math.Abs(d.FirstMs)+math.Abs(d.LastMs) < 1e12) {
		return list // only a damaged record gives that
	}
	for _, direction := range l.directions {
		f, part := l.flows[direction], d
		if d.Direction == "" {
			part.Direction, part.Ops = direction, d.Ops*f.ops/l.ops
		}
		if part.Direction == direction && part.Ops > 0 {
			if list = append(list, part); sent {
				f.owed += part.Ops
			}
		}
	}
	return list
}

// Pause gives the operations that were due while the guest's clock stood still. The tool knows nothing of them.
func (l *Lane) Pause(fromMs, toMs float64) (delays []Delay) {
	for _, q := range l.queues {
		ms := toMs - fromMs
		delays = l.divide(delays, Delay{q.direction, q.rate * ms, fromMs, toMs, ms + l.usualMs, l.usualMs}, false)
	}
	return delays
}

// End gives the operations that a stall kept from being sent before the
// schedule ended. Each counts with the time that it had waited by then.
func (l *Lane) End(endMs float64) (delays []Delay) {
	for _, q := range l.queues {
		if l.pace.FromDue || l.pace.Loose || q.rate == 0 {
			continue
		}
		now, lag, share := l.reachedMs, q.lagMs, q.share
		if silence := endMs - now; !l.pace.HoldsTicks && silence > 2*tickMs && silence*q.rate >= leastMissed {
			now, lag, share = endMs, lag+silence, 1
		} else if q.state == overloaded && !q.heldUp { // those that were sent show it as well
			continue
		}
		if over := max(now-endMs, 0); lag > over {
			delays = l.divide(delays, Delay{q.direction, (lag - over) * share * q.rate, now - lag, now - over, lag, over}, false)
		}
	}
	return delays
}

// prompt is an interval without so many of its ordinary operations.
func prompt(iv *record.Interval, late float64, s *survey) *record.Interval {
	ordinary, slowNs := float64(iv.Ops), 0.0
	for ns, n := range iv.Latency.All() {
		if float64(ns) > s.slowMs*nsPerMs {
			ordinary, slowNs = ordinary-float64(n), slowNs+float64(n)*float64(ns)
		}
	}
	if late = min(math.Round(late), ordinary); late <= 0 {
		return iv
	}
	out := *iv
	out.Ops -= uint64(late)
	if iv.Latency == nil {
		out.LatencySumNs = max(iv.LatencySumNs-late*s.serviceMs*nsPerMs, 1)
		return &out
	}
	out.Latency = &hist.Histogram{}
	var seen, taken, ordinaryNs float64
	for ns, n := range iv.Latency.All() {
		if float64(ns) <= s.slowMs*nsPerMs {
			seen, ordinaryNs = seen+float64(n), ordinaryNs+float64(n)*float64(ns)
			take := min(math.Round(seen*late/ordinary)-taken, float64(n))
			taken, n = taken+take, n-uint64(take)
		}
		out.Latency.Add(ns, n)
	}
	out.LatencySumNs = max(iv.LatencySumNs-ordinaryNs*late/ordinary, 1)
	return &out
}
