package pace

import (
	"math"
	"slices"

	"hcilab/internal/record"
)

// Why a queue is behind.
const (
	onTime      = iota
	stalled     // a stall has ended, and its backlog is being sent
	unexplained // work is missing, and the slow operation that would explain it has yet to end
	overloaded  // work is sent more slowly than it is due
)

// queue is the operations of one rate that are due and not yet sent.
type queue struct {
	part      int
	direction string
	target    record.Rate
	workers   float64

	// For the tick at hand: the rate, the work of this copy and of all, and this copy's share of the slow operations.
	rate, done, all, weight float64

	state   int
	backlog float64
	// lagMs is the age of the oldest, or 0 within the pacer's jitter. share is that of the workers who are behind.
	lagMs, share float64
	// due and missing are sums since the last stall, which show a shortfall too slight for one tick to.
	due, missing float64
	// debt is the part of the backlog that was due before measuring began.
	debt     float64
	measured bool
	// heldUp says that a stall took most of the last tick that was not calm.
	heldUp bool
}

// step is what a tick did to a queue.
type step struct {
	delays []Delay
	// unsent says that the delays are of operations that the tool skipped.
	unsent   bool
	spare    float64
	frozenMs float64
}

func (q *queue) covers(iv *record.Interval) bool {
	return q.direction == "" || q.direction == iv.Direction
}

func (q *queue) unexplainedMs() float64 {
	if q.state == unexplained {
		return q.lagMs
	}
	return 0
}

// noise is the backlog that a calm tick may seem to leave, with so many standard deviations for random arrivals.
func (q *queue) noise(s *survey, deviations float64) float64 {
	ops := q.rate*(jitterMs+2*s.serviceMs) + 1.5*q.workers
	if s.Random {
		ops += deviations * math.Sqrt(q.rate*s.ms)
	}
	return ops
}

// settle gives the backlog at the tick's end. It is level if the tick shows
// that none is left, whatever the counts say: a worker that is behind does not rest.
func (q *queue) settle(s *survey) (backlog float64, level bool) {
	lost := q.rate*s.ms - q.done
	q.due, q.missing = q.due+q.rate*s.ms, q.missing+lost
	backlog = q.backlog + lost
	if s.saturated() {
		return backlog, false
	}
	explained := max(q.backlog, 0)
	if len(s.blocks) > 0 { // a worker is held up for all of a stall, or not at all
		longest := s.blocks[0].ms
		explained += math.Ceil(s.blockedMs*q.weight/longest-0.1) * longest * q.rate / q.workers
	}
	switch ordinary := math.Abs(lost) <= q.noise(s, 5.5); {
	case s.first:
		q.due, q.missing = 0, 0
		return min(backlog, explained), false
	case len(s.blocks) == 0 && s.ms > tickMs/2 && q.state == stalled && (ordinary || (s.Loose && lost > 0)):
		q.due, q.missing = 0, 0
		return 0, true
	case s.Loose:
		return min(backlog, explained), false
	case len(s.blocks) == 0 && s.ms > tickMs/2 && ordinary && s.Random:
		return max(q.missing-5.5*math.Sqrt(q.due)-0.005*q.due, 0), false
	case s.Random && backlog-explained <= q.noise(s, 5.5):
		if backlog = min(backlog, explained); q.state != overloaded && backlog < q.noise(s, 2) {
			backlog = 0
		}
	}
	return backlog, false
}

// advance moves the queue on by a tick.
func (q *queue) advance(s *survey) (out step) {
	before := *q
	backlog, level := q.settle(s)
	if q.backlog = max(backlog, -q.workers); s.Random {
		q.backlog = max(backlog, 0)
	}
	behind := q.backlog > q.noise(s, 0)
	if !behind && before.state == onTime && len(s.blocks) == 0 {
		q.measured = q.measured || s.to > s.measuredMs
		return out
	}
	out.unsent = level
	last, rest := q.lastBlock(s)
	if before.state == unexplained && last.ms > 0.7*before.lagMs { // that stall has now ended
		before.state, before.lagMs = onTime, 0
	}
	lagMs := 0.0
	if before.state == onTime || before.state == unexplained {
		before.share = 1
	}
	if q.share = before.share; last.ms > 0 && last.ms >= before.lagMs {
		q.share = last.count / q.workers
	}
	if behind {
		// No lag grows faster than time passes, or than a stall lasted: more workers must be behind.
		most := before.lagMs + max(s.ms, last.ms)
		if last.ms > 0 && !s.saturated() {
			most = before.lagMs + last.ms
		}
		q.share = min(max(math.Round(q.workers*max(q.share, q.backlog/q.rate/most)), 1)/q.workers, 1)
		lagMs = q.backlog / q.rate / q.share
		// The backlog has the stall that fills the tick, however many operations showed it.
		rest = slices.DeleteFunc(rest, func(b block) bool { return b.ms > s.ms/2 && b.ms < 2*lagMs })
	}
	caughtUp := before.state == onTime || (before.state == stalled && s.busy < 0.25 && lagMs < s.ms)
	startMs := s.from - q.unexplainedMs()/q.share
	switch explained := lagMs <= last.ms+q.noise(s, 3)/q.rate/q.share && last.ms > 0; {
	case !behind:
		out.drain(&before, s)
		rest, q.state = append(rest, last), onTime
	case explained:
		out.drain(&before, s)
		lagMs, last.count, q.state = min(lagMs, last.ms), q.share*q.workers, stalled
		out.stall(q, s, s.to-last.ms, last, lagMs)
	case !s.saturated() && !s.HoldsTicks && lagMs > before.lagMs && (before.state == onTime || (before.state == unexplained && !s.Pooled)):
		q.state = unexplained
	case !s.saturated() && s.HoldsTicks && caughtUp:
		// The tool itself stood still, between two operations.
		out.drain(&before, s)
		if last.ms < lagMs/2 {
			rest = append(rest, last)
		}
		out.frozenMs, q.state = lagMs, stalled
	default:
		out.behindThroughout(q, &before, s, max(lagMs-last.ms, 0), last.ms)
		if rest, q.state = nil, before.state; lagMs-last.ms > before.lagMs || before.state == onTime {
			q.state = overloaded
		} else if before.state == unexplained {
			q.state = stalled
		}
	}
	for _, b := range rest {
		out.stall(q, s, s.place(b.ms, startMs), b, 0)
	}
	q.lagMs, q.heldUp = lagMs, last.ms > max(s.ms, tickMs)/2
	out.spare = q.repay(&before, s, last, level)
	return out
}

// lastBlock takes this copy's part of the longest stall, at most once for each worker, and gives the others beside it.
func (q *queue) lastBlock(s *survey) (last block, rest []block) {
	for _, b := range s.blocks {
		b.count *= q.weight
		if take := min(b.count, q.workers-last.count); b.ms > s.blocks[0].ms/2 && take > 0 {
			last = block{(last.ms*last.count + b.ms*take) / (last.count + take), last.count + take}
			b.count -= take
		}
		if b.count > 1e-9 {
			rest = append(rest, b)
		}
	}
	if last.count < 0.25 {
		return block{}, append(rest, last)
	}
	return last, rest
}

// place is when a stall began that was made up for within the tick. knownMs is when work first went missing.
func (s *survey) place(ms, knownMs float64) float64 {
	switch {
	case !s.HoldsTicks && ms > s.silentMs && (knownMs < s.from || s.silentMs > 0):
		return min(knownMs, s.to-ms)
	case ms > s.ms || (s.HoldsTicks && ms > s.ms-tickMs && s.ms > tickMs+jitterMs):
		return s.to - ms
	}
	return (s.from + s.to - ms) / 2
}

// add notes operations that were due from dueMs, and waited from firstMs down to lastMs.
func (out *step) add(q *queue, s *survey, dueMs, forMs, ops, firstMs, lastMs float64) {
	response := func(waitMs float64) float64 { return max(waitMs+s.serviceMs/s.depth, s.serviceMs) }
	if ops > 0 {
		out.delays = append(out.delays, Delay{q.direction, ops, dueMs, dueMs + forMs, response(firstMs), response(lastMs)})
	}
}

// stall notes the operations that a stall from startMs held up, as far as they have been sent: down to a lag of leftMs.
// More come due while the backlog is sent, the more so the higher the load.
func (out *step) stall(q *queue, s *survey, startMs float64, b block, leftMs float64) {
	if !s.Random && s.depth == 1 { // the next was due a whole gap after the slow one
		b.ms, startMs = b.ms-s.gapMs/2, startMs+s.gapMs/2
	}
	forMs := (b.ms - leftMs) / (1 - s.load)
	if forMs > 0 {
		out.add(q, s, startMs, forMs, forMs*b.count*q.rate/q.workers, b.ms, leftMs)
	}
}

// drain notes the last of a backlog from the tick before.
func (out *step) drain(before *queue, s *survey) {
	forMs := before.lagMs
	if !out.unsent {
		forMs = min(forMs/(1-s.load), forMs+s.ms)
	}
	out.add(before, s, s.from-before.lagMs, forMs, forMs*before.share*before.rate, before.lagMs, 0)
}

// behindThroughout notes a tick in which the workers who were behind stayed so, until any stall at its end.
func (out *step) behindThroughout(q, before *queue, s *survey, lagMs, stallMs float64) {
	ops := max(q.done-(1-q.share)*q.rate*s.ms, 0)
	if lagMs > before.lagMs || before.state == overloaded {
		out.add(q, s, s.from, max(s.ms-stallMs, 1), ops, before.lagMs, lagMs)
	} else {
		out.add(q, s, s.from-before.lagMs, ops/q.share/q.rate, ops, before.lagMs, lagMs)
	}
}

// repay gives the operations of this tick, beyond its own, that were due before measuring began.
func (q *queue) repay(before *queue, s *survey, last block, level bool) float64 {
	if s.to <= s.measuredMs {
		return 0
	}
	if !q.measured {
		q.measured = true
		stalledMs := s.from
		if s.HoldsTicks {
			stalledMs = s.to - last.ms
		}
		q.debt = max(before.backlog, 0) + q.rate*last.count/q.workers*min(max(s.measuredMs-stalledMs, 0), last.ms)
	}
	own := q.rate * (s.ms - s.silentMs)
	spare := min(q.debt, max(q.done-own, 0))
	if q.debt = min(q.debt-spare, max(q.backlog, 0)); level {
		return 0
	}
	return spare
}
