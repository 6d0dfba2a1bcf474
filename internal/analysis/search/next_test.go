package search

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/record/hist"
)

// system is a queue: its p99 is 1 ms when idle, and grows without end as the load nears its capacity.
type system struct {
	capacity, boundMs float64
	// These are by how much capacity and latency differ between trials, and how often a stall spoils one.
	capacityNoise, latencyNoise, stalls float64
	// sag is the share of its capacity that it loses in overload.
	sag float64
}

func (s system) limit() float64 { return s.capacity * (1 - 1/s.boundMs) }

func (s system) search(random *rand.Rand, accepts func(float64) bool) summary.Search {
	step := plan.Step{Trial: 1, Search: &plan.Search{Load: "load", Low: 100, High: 100_000}, Run: []plan.Entry{{Name: "load", Active: 1}}}
	var tried []record.Tried
	var trials []summary.Trial
	for rate := Next(step.Search, tried, accepts); rate > 0; rate = Next(step.Search, tried, accepts) {
		capacity := s.capacity * math.Exp(s.capacityNoise*random.NormFloat64())
		t := summary.Trial{Rate: rate, FleetRate: rate, Delivered: new(rate), Verdict: summary.Missed}
		if rate > capacity {
			*t.Delivered = capacity * (1 - s.sag)
		}
		if p99 := math.Exp(s.latencyNoise*random.NormFloat64()) / (1 - rate/capacity); rate < capacity && p99 <= s.boundMs && random.Float64() >= s.stalls {
			t.Verdict = summary.Held
		}
		trials, tried = append(trials, t), append(tried, Tried(t))
	}
	return Answer(step, "IOPS", trials, true)
}

func anyRate(float64) bool { return true }

func TestItEndsNearAKnownKnee(t *testing.T) {
	const searches = 300
	for name, c := range map[string]struct {
		system
		// least is the share that must be confirmed, and within 5%. silent is the most that may be over 10% off with no finding.
		least, silent float64
	}{
		"no noise":                 {system{boundMs: 5}, 1, 0.02},
		"no noise, a tight bound":  {system{boundMs: 1.2}, 1, 0.02},
		"1% capacity, 5% latency":  {system{boundMs: 5, capacityNoise: 0.01, latencyNoise: 0.05}, 0.98, 0.02},
		"2% capacity, 10% latency": {system{boundMs: 5, capacityNoise: 0.02, latencyNoise: 0.1}, 0.75, 0.02},
		"5% capacity, 10% latency": {system{boundMs: 5, capacityNoise: 0.05, latencyNoise: 0.1}, 0.6, 0.02},
		"10% capacity and latency": {system{boundMs: 5, capacityNoise: 0.1, latencyNoise: 0.1}, 0.4, 0.06},
		"overload costs 30%":       {system{boundMs: 5, capacityNoise: 0.01, latencyNoise: 0.05, sag: 0.3}, 0.95, 0.02},
		"a stall in 1 of 20":       {system{boundMs: 5, capacityNoise: 0.01, latencyNoise: 0.05, stalls: 0.05}, 0.85, 0.02},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(16, 1))
			var near, silent, doubted, trials, most float64
			for range searches {
				s := c.system
				s.capacity = 110 * math.Pow(820, random.Float64()) / (1 - 1/s.boundMs)
				got := s.search(random, anyRate)
				off := math.Abs(summary.OrZero(got.Rate)/s.limit() - 1)
				settled := got.Confirmed && *got.AtMost <= 1.1**got.Rate
				if got.Confirmed && off <= Precision {
					near++
					if !settled {
						doubted++
					}
				} else if off > 2*Precision && settled {
					silent++
				}
				trials, most = trials+float64(len(got.Trials)), max(most, float64(len(got.Trials)))
			}
			t.Logf("%.1f%% within 5%%, %.1f%% with a finding even so; %.1f%% over 10%% off with none; %.1f trials, and at most %g",
				100*near/searches, 100*doubted/searches, 100*silent/searches, trials/searches, most)
			if near < c.least*searches || most > plan.MostTrials || silent > c.silent*searches || doubted > 0.1*searches {
				t.Fail()
			}
		})
	}
}

func TestTheEndsOfTheRange(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	if got := (system{capacity: 50, boundMs: 5}).search(random, anyRate); got.Outcome != summary.NoneHeld || got.Rate != nil || *got.MissedAt != 100 || len(got.Trials) > 4 {
		t.Errorf("too slow: %+v", got)
	}
	if got := (system{capacity: 1e6, boundMs: 0.5}).search(random, anyRate); got.Outcome != summary.NoneHeld || len(got.Trials) > 7 {
		t.Errorf("a bound that no rate holds: %+v", got)
	}
	if got := (system{capacity: 1e6, boundMs: 5}).search(random, anyRate); got.Outcome != summary.HighestHeld || *got.Rate != 100_000 || !got.Confirmed || len(got.Trials) > 7 {
		t.Errorf("too fast: %+v", got)
	}
}

// These are the trials of pgbench on an emulated CPU. Those that missed are negative.
func TestOneLuckyTrialIsNotTheAnswer(t *testing.T) {
	var trials []summary.Trial
	for _, rate := range []float64{63.4, -449, 89.5, 107, -133, -112, 109, 110, -111, -107, -107, -109} {
		trial := summary.Trial{Rate: math.Abs(rate), FleetRate: math.Abs(rate), Verdict: summary.Held}
		if rate < 0 {
			trial.Verdict = summary.Missed
		}
		trials = append(trials, trial)
	}
	step := plan.Step{Trial: 1, Search: &plan.Search{Load: "load", Low: 2, High: 2000}, Run: []plan.Entry{{Name: "load", Active: 1}}}
	if got := Answer(step, "TPS", trials, true); *got.Rate != 89.5 || got.Confirmed || *got.AtMost < 110 || *got.AtMost > 120 {
		t.Errorf("%g to %g, confirmed %v", *got.Rate, *got.AtMost, got.Confirmed)
	}
}

func TestItTriesOnlyRatesThatTheToolAccepts(t *testing.T) {
	tens := func(rate float64) bool { return math.Mod(rate, 10) == 0 }
	got := (system{capacity: 420, boundMs: 5}).search(rand.New(rand.NewPCG(1, 1)), tens)
	if slices.ContainsFunc(got.Trials, func(t summary.Trial) bool { return !tens(t.Rate) }) || *got.Rate != 330 || !got.Confirmed {
		t.Errorf("%+v", got)
	}
}

func TestAVoidTrialIsMadeAgainButNotForEver(t *testing.T) {
	s := &plan.Search{Low: 10, High: 1000}
	var tried []record.Tried
	for _, want := range []float64{100, 100, 100, 0} {
		if got := Next(s, tried, anyRate); math.Abs(got-want) > 1 {
			t.Fatalf("after %v comes %g", tried, got)
		}
		tried = append(tried, record.Tried{Rate: want, Verdict: summary.Void})
	}
}

func TestWhatIsHopeless(t *testing.T) {
	step := plan.Step{WarmupS: 5, DurationS: 60, Run: []plan.Entry{{Name: "load", Active: 1, Rate: 1000}}}
	step.Search = &plan.Search{Load: "load", Hold: []plan.Expect{{Metric: "p99_ms", Max: new(5.0)}}}
	for name, c := range map[string]struct {
		seconds, ops, slow int64
		want               bool
	}{
		"on time":                 {30, 1000, 0, false},
		"a little behind":         {30, 900, 0, false},
		"far behind":              {15, 500, 0, true},
		"far behind in warm-up":   {5, 100, 100, false},
		"far behind for a moment": {10, 500, 0, false},
		"slow, but may yet hold":  {15, 1000, 50, false},
		"slow beyond all hope":    {15, 1000, 200, true},
	} {
		o := NewOutlook(step)
		for s := range c.seconds {
			iv := &record.Interval{Entry: "load", StartMs: 1000 * s, EndMs: 1000 * (s + 1), Ops: uint64(c.ops), Latency: &hist.Histogram{}}
			iv.Latency.Add(1e6, uint64(c.ops-c.slow))
			iv.Latency.Add(9e6, uint64(c.slow))
			o.See(iv)
			o.See(&record.Interval{Entry: "other", StartMs: 1000 * s, EndMs: 1000 * (s + 1), Ops: 5000})
		}
		if o.Hopeless() != c.want {
			t.Errorf("%s: hopeless is %v", name, !c.want)
		}
	}
}
