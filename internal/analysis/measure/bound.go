package measure

import (
	"cmp"
	"maps"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/analysis/tally"
	"hcilab/internal/analysis/window"
	"hcilab/internal/figure"
)

// Bound is one VM's figure for an expectation. It has no value if the VM has none of its own.
type Bound struct {
	summary.Reading
	// A rate is of Ops operations, of BytesEach, in Seconds.
	Ops                uint64
	BytesEach, Seconds float64
	// AtRandom says that a pacer drew the times between them.
	AtRandom bool
}

// bound meters the work that an expectation is on.
type bound struct {
	window.Bound
	meter meter
}

func (p part) bound(b *bound, own tally.Streams, metrics map[string]*Metric) Bound {
	if name, ok := b.Figure.Metric(); ok {
		if m := metrics[name]; m != nil {
			return Bound{Reading: summary.Reading{Value: summary.Known(m.Mean())}}
		}
		return Bound{}
	}
	// Its time is that in which the jobs that it covers had their turns. With no turn, the rate is zero.
	scope, seconds := b.meter.Clip(p.Active), 0.0
	for _, turn := range p.turns(b.Covers) {
		seconds += turn.Clip(scope).Seconds()
	}
	if seconds = cmp.Or(seconds, scope.Seconds()); seconds == 0 || !b.OfEachVM() {
		return Bound{}
	}
	t := b.meter.result()
	t.Expect(own) // no work on a role or in a direction is a rate of zero, if the tool counts that kind at all
	f := t.Figures(seconds)
	f.Errors += p.untimedErrors()
	// Coarse buckets cover the whole measured time, and can judge no part of it.
	covered := maps.Clone(own)
	maps.DeleteFunc(covered, func(key tally.Stream, _ *tally.Tally) bool { return !b.Covers(key.Role, key.Direction) })
	if all := covered.Sum(); all.Coarse() && b.FromS == 0 && b.ToS == 0 {
		whole := all.Figures(0)
		f.Latency, f.Service = whole.Latency, whole.Service
	}
	return Bound{
		Reading: f.View(1).Read(figure.Named(cmp.Or(b.Figure.Whole, b.Figure.Name))),
		Ops:     f.Ops, BytesEach: summary.OrZero(f.BytesPerS) * seconds / float64(f.Ops), Seconds: seconds,
		AtRandom: b.Figure.IsRate() && p.Load.Tool.ArrivesAtRandom(p.Outcome),
	}
}
