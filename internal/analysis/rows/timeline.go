package rows

import (
	"math"
	"slices"

	"hcilab/internal/analysis/measure"
	"hcilab/internal/analysis/span"
	"hcilab/internal/analysis/summary"
)

// drawn is the time in which the load ran. Past the window VMs drop out one by one, or their records do, which is no dip in the rate.
func drawn(l *measure.Load) span.Span {
	if l.Frame.To > l.Ran.From && len(l.VMs) > 0 && l.Frame.Open {
		return l.Ran.Until(l.Frame.To)
	}
	return l.Ran
}

func timeline(l *measure.Load) *summary.Timeline {
	b := l.Bins
	indexes, spans := b.Over(drawn(l))
	if len(indexes) == 0 || len(b.ByDirection) == 0 {
		return nil
	}
	series := func(lane []measure.Cell) (s summary.Series) {
		for k, i := range indexes {
			seconds := spans[k].Seconds()
			if b.Lost[i] {
				seconds = math.NaN()
			}
			s.Rate, s.BytesPerS = append(s.Rate, lane[i].Ops/seconds), append(s.BytesPerS, lane[i].Bytes/seconds)
			s.MeanMs = append(s.MeanMs, lane[i].SumNs/lane[i].SumOps/span.NsPerMs)
		}
		return s
	}
	t := &summary.Timeline{
		Seconds: span.Middles(spans), BinS: b.WidthMs / span.Second, Series: series(b.All),
		ByDirection: map[string]summary.Series{}, ByRole: map[string]summary.Series{},
	}
	for direction, lane := range b.ByDirection {
		t.ByDirection[direction] = series(lane)
	}
	for role, lane := range b.ByRole {
		t.ByRole[role] = series(lane)
	}
	for k, i := range indexes {
		floor, p99 := t.Rate[k], math.NaN()
		if rates := b.Rates(spans[k]); len(rates) > 1 && !b.Lost[i] {
			floor = slices.Min(rates)
		}
		if !b.NoHistogram && b.Latency[i].Count() > 0 {
			p99 = float64(b.Latency[i].Quantile(0.99)) / span.NsPerMs
		}
		t.Floor, t.P99Ms = append(t.Floor, floor), append(t.P99Ms, p99)
	}
	return t
}
