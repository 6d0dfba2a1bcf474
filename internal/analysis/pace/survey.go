package pace

import (
	"cmp"
	"math"
	"slices"

	"hcilab/internal/record"
	"hcilab/internal/record/hist"
)

// block is so many times that a worker was held up for so long.
type block struct{ ms, count float64 }

// survey is what a tick's latencies say of the lane's workers.
type survey struct {
	record.Pace
	// from includes any silence before the tick, of silentMs.
	from, to, ms, silentMs float64
	frozenMs               float64
	measuredMs             float64
	first                  bool
	// gapMs is the time between two operations of one worker.
	gapMs, depth float64
	// An operation is slow above slowMs. serviceMs is the mean of the others.
	slowMs, serviceMs float64
	// blocks has the longest first, and blockedMs is their sum.
	blocks    []block
	blockedMs float64
	// load is the share of the workers' capacity that the rate takes, and busy
	// the share that was in use between the blocks, or NaN if that is not known.
	load, busy float64
}

func (s *survey) saturated() bool { return s.busy > 0.8 }

func (l *Lane) survey(t Tick, first bool) *survey {
	s := &l.last
	*s = survey{Pace: l.pace, from: t.FromMs, to: t.ToMs, measuredMs: l.measuredMs, first: first, depth: l.slots / l.workers}
	if silence := t.FromMs - l.reachedMs - t.PausedMs; !first && silence > tickMs/4 {
		s.from, s.silentMs = t.FromMs-silence, silence
	} else if t.PausedMs > 0 && silence < 0 { // the pause is within the tick
		s.from = min(t.FromMs-silence, t.ToMs-1)
	}
	s.ms = s.to - s.from
	var rate, ops, sumMs, topMs float64
	for _, q := range l.queues {
		rate += q.rate
	}
	allPaced := true
	for _, iv := range t.Intervals {
		ops, sumMs, topMs = ops+float64(iv.Ops), sumMs+iv.LatencySumNs/nsPerMs, max(topMs, WorstMs(iv))
		if iv.Flushes != nil {
			sumMs += iv.Flushes.SumNs / nsPerMs
		}
		allPaced = allPaced && slices.ContainsFunc(l.queues, func(q *queue) bool { return q.covers(iv) })
	}
	s.gapMs = l.workers / rate

	// Less than this is the pacer's jitter, or what a queue is there to take up.
	s.slowMs = max(s.gapMs, 10)
	if s.depth > 1 {
		s.slowMs = max(s.gapMs, 20)
	}
	slowOps, slowSumMs := 0.0, 0.0
	if topMs > s.slowMs {
		s.slowMs = max(s.slowMs, 4*l.typical(t, ops))
		slow := slowOperations(t, s.slowMs, l.usualMs)
		for _, b := range slow {
			slowOps, slowSumMs = slowOps+b.count, slowSumMs+b.count*b.ms
		}
		s.blocks = l.blocks(slow, s)
	}
	if s.serviceMs = l.usualMs; ops > slowOps && sumMs > slowSumMs {
		// A bucket is within 1% of a stall, which can be far more than all the rest.
		s.serviceMs = min((sumMs-slowSumMs)/(ops-slowOps), l.ceiling(t, s))
	}
	if len(s.blocks) == 0 && ops > 0 {
		l.usualMs = s.serviceMs
	}
	// A silence, or a tool that stood still, is a stall even with no slow operation.
	// A tick that is late with all its work done was only starved of the CPU.
	if missing := rate*s.ms - ops; missing > rate*t.FrozenMs/2 && missing > 5*math.Sqrt(rate*s.ms) {
		s.frozenMs = t.FrozenMs
	}
	unseen := s.frozenMs
	if s.silentMs*rate >= leastMissed && !s.Loose {
		unseen = max(unseen, s.silentMs+l.queues[0].unexplainedMs())
	}
	if unseen > 0 && (len(s.blocks) == 0 || s.blocks[0].ms < unseen/2) {
		s.blocks = slices.Insert(s.blocks, 0, block{unseen, l.workers})
	}
	for _, b := range s.blocks {
		s.blockedMs += b.ms * b.count
	}
	s.busy = math.NaN()
	if allPaced {
		s.load = min(s.serviceMs*rate/l.slots, 0.9)
	}
	if free := s.ms*l.workers - s.blockedMs; allPaced && !s.Pooled {
		s.busy = s.serviceMs * (ops - slowOps) / s.depth / max(free, s.ms*l.workers/4)
	}
	return s
}

// ceiling is the most that the mean of a tick's ordinary operations can be, with their flushes.
func (l *Lane) ceiling(t Tick, s *survey) float64 {
	if len(s.blocks) == 0 {
		return math.Inf(1)
	}
	var ops, sumMs float64
	add := func(h *hist.Histogram, counts float64) {
		for ns, n := range h.All() {
			if ms := float64(ns) / nsPerMs; ms <= s.slowMs {
				ops, sumMs = ops+counts*float64(n), sumMs+ms*float64(n)
			}
		}
	}
	for _, iv := range t.Intervals {
		if add(iv.Latency, 1); iv.Flushes != nil {
			add(iv.Flushes.Latency, 0)
		}
	}
	if ops == 0 {
		return l.usualMs
	}
	return sumMs / ops
}

// WorstMs is the longest that an operation or a flush of an interval is known to have taken.
func WorstMs(iv *record.Interval) float64 {
	worst := worstNs(iv.Latency, iv.LatencySumNs, iv.LatencyMaxNs)
	if f := iv.Flushes; f != nil {
		worst = max(worst, worstNs(f.Latency, f.SumNs, f.MaxNs))
	}
	return max(worst, float64(iv.TickMaxNs)) / nsPerMs
}

// openNs is within the last of fio's bins, which takes everything from about 17 s up.
const openNs = 17e9

// worstNs takes what an open bin hides from the sum.
func worstNs(h *hist.Histogram, sumNs float64, maxNs uint64) float64 {
	top := float64(h.Top())
	if float64(maxNs) >= 0.99*top {
		return float64(maxNs)
	}
	if top < openNs {
		return top
	}
	var open float64
	for ns, n := range h.All() {
		if ns >= openNs {
			open += float64(n)
		} else {
			sumNs -= float64(ns) * float64(n)
		}
	}
	return max(top, sumNs/open)
}

// Slow calls each with the time and the number of an interval's operations and flushes that took over leastMs.
// Without a histogram, it counts as many of the worst as the sum has room for beside others of usualMs.
func Slow(iv *record.Interval, leastMs, usualMs float64, each func(ms, count float64)) {
	if worst := WorstMs(iv); worst <= leastMs {
		return
	} else if iv.Latency == nil {
		if count := (iv.LatencySumNs/nsPerMs - float64(iv.Ops)*usualMs) / worst; count > 0.5 {
			each(worst, count)
		}
		return
	}
	from := func(h *hist.Histogram, sumNs float64, maxNs uint64) {
		for ns, n := range h.All() {
			exact := float64(ns)
			if ns == h.Top() {
				exact = worstNs(h, sumNs, maxNs)
			}
			if exact > leastMs*nsPerMs {
				each(exact/nsPerMs, float64(n))
			}
		}
	}
	if from(iv.Latency, iv.LatencySumNs, iv.LatencyMaxNs); iv.Flushes != nil {
		from(iv.Flushes.Latency, iv.Flushes.SumNs, iv.Flushes.MaxNs)
	}
}

// typical is the tick's median service time, unless it has so few operations that most may have been slow.
func (l *Lane) typical(t Tick, ops float64) float64 {
	var all hist.Histogram
	for _, iv := range t.Intervals {
		all.Merge(iv.Latency)
	}
	if median := float64(all.Quantile(0.5)) / nsPerMs; all.Count() > 0 && (ops >= 4*l.workers || median < l.usualMs) {
		return median
	}
	return l.usualMs
}

// slowOperations lists them, longest first.
func slowOperations(t Tick, leastMs, usualMs float64) (slow []block) {
	for _, iv := range t.Intervals {
		Slow(iv, leastMs, usualMs, func(ms, count float64) { slow = append(slow, block{ms, count}) })
	}
	slices.SortStableFunc(slow, func(a, b block) int { return cmp.Compare(b.ms, a.ms) })
	return slow
}

// blocks turns slow operations into times for which a worker sent nothing. A
// worker with a queue waits for all that it has sent before it sleeps, so one
// stall shows in as many operations as it had under way.
func (l *Lane) blocks(slow []block, s *survey) (blocks []block) {
	behind := slices.ContainsFunc(l.queues, func(q *queue) bool { return q.lagMs > 0 })
	for len(slow) > 0 {
		n, count := 0, 0.0
		for ; n < len(slow) && slow[n].ms > slow[0].ms/2; n++ {
			count += slow[n].count
		}
		together := l.usualMs / s.gapMs
		if !s.Random {
			together = math.Floor(together)
		}
		together = min(1+together, s.depth)
		switch full := min(s.depth, slow[0].ms/s.gapMs/2); {
		case s.Pooled && count < 0.75*full*l.workers:
			together = math.Inf(1)
		case s.Pooled:
			together = max(count/l.workers, 1)
		case (behind || len(blocks) > 0) && count >= 0.75*l.slots:
			together = s.depth
		}
		// No more of them than fit one after another.
		together = max(together, count/(l.workers*max(math.Floor(s.ms/slow[n-1].ms), 1)))
		for _, b := range slow[:n] {
			if b.count /= together; b.count > 0 {
				blocks = append(blocks, b)
			}
		}
		slow = slow[n:]
	}
	return blocks
}
