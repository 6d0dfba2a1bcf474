package analysis_test

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	sim "hcilab/internal/analysis/simulate"
	"hcilab/internal/record"
	"hcilab/internal/record/hist"
)

// pacer plays a paced tool one operation at a time, so that each one's true response time is known. Times are milliseconds.
type pacer struct {
	disks, jobs, depth int
	// reads and writes are each worker's rates.
	reads, writes float64
	random        bool
	// serviceMs is the mean time of an operation, which a disk does so many at once of.
	serviceMs float64
	stalls    [][2]float64
	// sickOnly keeps the stalls, and slowMs in place of serviceMs, to the first disk.
	sickOnly bool
	slowMs   float64
	// frozen says that the tool stands still, and not the disks.
	frozen  bool
	thinkMs float64
	// ticks says that the tool ticks through a stall, and skips that it gives up what it has missed.
	ticks, skips bool
	// merged leaves out which copy did what.
	merged bool
	// tickLateMs is added to the time between ticks.
	tickLateMs float64
}

type operation struct {
	disk            int
	direction       string
	due, sent, done float64
}

// thaw is the first moment from ms at which a disk is not stalled.
func (p pacer) thaw(disk int, ms float64) float64 {
	for _, s := range p.stalls {
		if ms >= s[0] && ms < s[1] && (disk == 0 || !p.sickOnly) {
			return s[1]
		}
	}
	return ms
}

// work is one worker. As fio's, it waits for all that it has sent before it sleeps.
func (p pacer) work(rng *rand.Rand, disk int, fromMs, toMs float64) (ops []operation) {
	rates, next := [2]float64{p.reads, p.writes}, [2]float64{fromMs, fromMs}
	mean := p.serviceMs
	if disk == 0 && p.slowMs > 0 {
		mean = p.slowMs
	}
	var flying []float64
	ops = make([]operation, 0, int(1.1*(p.reads+p.writes)*(toMs-fromMs)/1000))
	for now := fromMs; ; {
		d := 0
		if rates[0] == 0 || (rates[1] > 0 && next[1] < next[0]) {
			d = 1
		}
		if next[d] > now {
			now, flying = slices.Max(append(flying, next[d])), flying[:0]
		}
		if p.frozen {
			now = p.thaw(disk, now)
		}
		if now >= toMs {
			return ops
		}
		op := operation{disk, []string{record.Read, record.Write}[d], next[d], now, p.thaw(disk, now+mean*(0.5+rng.Float64()))}
		ops, flying = append(ops, op), append(flying, op.done)
		if slices.Sort(flying); len(flying) >= max(p.depth, 1) {
			now, flying = max(now, flying[0])+p.thinkMs, slices.Delete(flying, 0, 1)
		}
		gap := 1000 / rates[d]
		if p.random {
			gap *= rng.ExpFloat64()
		}
		for next[d] += gap; p.skips && next[d] < now-100; next[d] += gap {
			ops = append(ops, operation{disk, op.direction, next[d], math.NaN(), now})
		}
	}
}

// play puts the tool's record in a guest's first entry, and gives every operation.
func (p pacer) play(g *sim.Guest, seed uint64) (ops []operation) {
	rng, w := rand.New(rand.NewPCG(seed, 1)), g.Work()
	disks, jobs := max(p.disks, 1), max(p.jobs, 1)
	from, end := float64(w.StartMs), float64(w.EndMs)
	pace := record.Pace{Job: "job", Role: "data", Random: p.random, HoldsTicks: !p.ticks, Loose: p.thinkMs > 0}
	for disk := range disks {
		c := record.Copy{Workers: jobs, Depth: max(p.depth, 1)}
		for direction, rate := range map[string]float64{record.Read: p.reads, record.Write: p.writes} {
			if rate > 0 {
				c.Rates = append(c.Rates, record.Rate{Direction: direction, Ops: rate * float64(jobs)})
			}
		}
		slices.SortFunc(c.Rates, func(a, b record.Rate) int { return cmp.Compare(a.Direction, b.Direction) })
		pace.Copies = append(pace.Copies, c)
		for range jobs {
			ops = append(ops, p.work(rng, disk, from, end)...)
		}
	}
	slices.SortFunc(ops, func(a, b operation) int { return cmp.Compare(a.done, b.done) })
	workers := disks * jobs
	w.Streams, w.Paces, g.NoDevices = nil, []record.Pace{pace}, true
	w.Loads = []record.Load{{Job: "job", Role: "data", Depth: workers * max(p.depth, 1), Paced: true, RateOps: float64(workers) * (p.reads + p.writes)}}
	end = math.Ceil(max(end, ops[len(ops)-1].done))
	w.EndMs = int64(end)
	left := ops
	for since, tick := from, from+100+800*rng.Float64(); since < end; tick += 1000 + p.tickLateMs {
		until := tick
		if !p.ticks {
			until = p.thaw(0, tick) + 1
		}
		if until = math.Ceil(min(until, end)); until <= since {
			continue
		}
		for _, direction := range []string{record.Read, record.Write} {
			iv := &record.Interval{Entry: w.Name, Job: "job", Role: "data", Direction: direction, StartMs: int64(since), EndMs: int64(until), Latency: &hist.Histogram{}}
			copies := make([]uint64, disks)
			for _, op := range left {
				if op.done > until {
					break
				}
				if ns := (op.done - op.sent) * 1e6; op.direction == direction && ns >= 0 {
					iv.Ops, iv.Bytes, iv.LatencySumNs = iv.Ops+1, iv.Bytes+4096, iv.LatencySumNs+ns
					iv.Latency.Add(uint64(min(ns, 17.1e9)), 1) // fio's last bin
					copies[op.disk]++
				}
			}
			if disks > 1 && !p.merged {
				iv.Copies = copies
			}
			if iv.Ops > 0 {
				g.Lines = append(g.Lines, record.Line{Interval: iv})
			}
		}
		for len(left) > 0 && left[0].done <= until {
			left = left[1:]
		}
		since = until
	}
	return ops
}

// every gives so many stalls of one length, a time apart.
func every(n int, firstMs, apartMs, ms float64) (stalls [][2]float64) {
	for i := range n {
		stalls = append(stalls, [2]float64{firstMs + float64(i)*apartMs, firstMs + float64(i)*apartMs + ms})
	}
	return stalls
}
