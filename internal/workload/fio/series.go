package fio

import (
	"slices"
	"time"

	"hcilab/internal/record"
	"hcilab/internal/record/hist"
	"hcilab/internal/workload"
)

// reducer turns fio's cumulative dumps into intervals.
type reducer struct {
	rec  workload.Recorder
	jobs map[string]*progress
	// began is when recording began, and since is where the next interval does.
	began, since time.Time
	ops          uint64
}

// progress is what has been recorded so far of one job.
type progress struct {
	*job
	streams [len(directions)]stream
	flushes stream
	errors  uint64
	// place is a paced job's among the copies of its section and role, and otherwise -1.
	place, copies int
}

// stream is what has been recorded so far of one job and direction.
type stream struct {
	bins       bins
	ops, bytes uint64
	sumNs      float64
	maxNs      float64
	// fixedBytes is the size of every operation, if the job has one size.
	// Otherwise blockBytes is the mean size, as of the last prompt dump.
	fixedBytes uint64
	blockBytes float64
}

// late is the length beyond which a dump was held up by a stalled or sleeping job.
const late = 1200 * time.Millisecond

func newReducer(rec workload.Recorder, jobs []*job, began time.Time) *reducer {
	r := &reducer{rec: rec, jobs: map[string]*progress{}, began: began, since: began}
	for _, j := range jobs {
		kin := those(jobs, func(o *job) bool { return o.section == j.section && o.role() == j.role() && o.paced() })
		p := &progress{job: j, place: slices.Index(kin, j), copies: len(kin)}
		for d := range directions {
			p.streams[d].fixedBytes = j.fixedBlock(d)
		}
		r.jobs[j.name] = p
	}
	return r
}

// begin moves the start to the first worker's, where fio gives that.
func (r *reducer) begin(d *dump) {
	var first int64
	for _, stats := range d.Jobs {
		if stats.StartMs > 0 && (first == 0 || stats.StartMs < first) {
			first = stats.StartMs
		}
	}
	if start := time.UnixMilli(first); start.After(r.began) && r.since.Equal(r.began) {
		r.began, r.since = start, start
	}
}

// add records what was done between the previous dump and until, with a
// section's copies on one role merged.
func (r *reducer) add(d *dump, until time.Time) {
	if until.Before(r.began) {
		return // fio's own ramp_time is not over
	}
	if until.Sub(r.since) < time.Millisecond {
		until = r.since.Add(time.Millisecond)
	}
	var intervals []*record.Interval
	find := func(j *progress, direction int) *record.Interval {
		role := j.role()
		for _, iv := range intervals {
			if iv.Job == j.section && iv.Role == role && iv.Direction == directions[direction] {
				return iv
			}
		}
		iv := &record.Interval{
			Job: j.section, Role: role, Direction: directions[direction],
			StartMs: r.rec.Ms(r.since), EndMs: r.rec.Ms(until), Latency: &hist.Histogram{},
		}
		iv.EndMs = max(iv.EndMs, iv.StartMs+1)
		intervals = append(intervals, iv)
		return iv
	}
	for _, stats := range d.Jobs {
		j := r.jobs[stats.Name]
		if j == nil || j.diskless() {
			continue
		}
		for direction, now := range stats.byDirection() {
			if now == nil || now.Issued == 0 {
				continue
			}
			iv := find(j, direction)
			before := iv.Ops
			j.streams[direction].advance(now, iv, until.Sub(r.since) > late)
			if j.place >= 0 && j.copies > 1 {
				if iv.Copies == nil {
					iv.Copies = make([]uint64, j.copies)
				}
				iv.Copies[j.place] = iv.Ops - before
			}
			// fio counts errors for the job, not the direction.
			iv.Errors += stats.Errors - min(j.errors, stats.Errors)
			j.errors = stats.Errors
		}
		if stats.Sync != nil && len(stats.Sync.Latency.Bins) > 0 {
			j.addFlushes(stats.Sync, find(j, slices.Index(directions[:], record.Write)))
		}
	}
	for _, iv := range intervals {
		if iv.Ops > 0 || iv.Bytes > 0 || iv.Errors > 0 || iv.Flushes != nil {
			r.ops += iv.Ops
			r.rec.Record(record.Line{Interval: iv})
		}
	}
	r.since = until
}

// addFlushes adds a job's new flushes to the interval of its writes.
func (p *progress) addFlushes(now *directionStats, iv *record.Interval) {
	all := record.Interval{Latency: &hist.Histogram{}}
	if f := iv.Flushes; f != nil {
		all = record.Interval{LatencySumNs: f.SumNs, LatencyMaxNs: f.MaxNs, Latency: f.Latency}
	}
	if p.flushes.advance(now, &all, false); all.Latency.Count() > 0 {
		iv.Flushes = &record.Flushes{SumNs: all.LatencySumNs, MaxNs: all.LatencyMaxNs, Latency: all.Latency}
	}
}

// advance adds to iv what is new in a dump.
func (s *stream) advance(now *directionStats, iv *record.Interval, delayed bool) {
	var total uint64
	for _, b := range now.Latency.Bins {
		total += b.n
	}
	if total < s.ops {
		// fio has reset its figures, as latency_target does once it has found a depth.
		*s = stream{fixedBytes: s.fixedBytes}
	}
	if total == 0 {
		return
	}
	earlier := s.bins
	for _, b := range now.Latency.Bins {
		for ; len(earlier) > 0 && earlier[0].ns <= b.ns; earlier = earlier[1:] {
			if earlier[0].ns == b.ns {
				b.n -= min(earlier[0].n, b.n)
			}
		}
		iv.Latency.Add(b.ns, b.n)
	}
	ops := total - s.ops
	// fio reads the byte count before it waits for a slow job and the rest after,
	// so the bytes lag. Where that could matter they are reckoned from the operations.
	bytes := max(now.Bytes, s.bytes)
	switch {
	case s.fixedBytes > 0:
		bytes = total * s.fixedBytes
	case delayed:
		bytes = max(bytes, s.bytes+uint64(float64(ops)*s.blockBytes))
	default:
		s.blockBytes = float64(now.Bytes) / float64(total)
	}
	sumNs := now.Latency.Mean * float64(total)
	iv.Ops += ops
	iv.Bytes += bytes - s.bytes
	iv.LatencySumNs += max(sumNs-s.sumNs, 0)
	// The top bin is open-ended, at 17 s, so a new worst latency is kept exactly.
	if now.Latency.Max > s.maxNs {
		iv.LatencyMaxNs = max(iv.LatencyMaxNs, uint64(now.Latency.Max))
	}
	if iv.LatencyMaxNs > 0 && float64(iv.Latency.Quantile(1)) > 1.01*float64(iv.LatencyMaxNs) {
		// Another job of this interval was slower, without a new worst of its own.
		iv.LatencyMaxNs = 0
	}
	s.bins, s.ops, s.bytes, s.sumNs, s.maxNs = now.Latency.Bins, total, bytes, sumNs, now.Latency.Max
}
