package analysis

import (
	"context"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"hcilab/internal/analysis/span"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/analysis/window"
	"hcilab/internal/record"
)

// storageSide holds the platform's samples, by metric and then by what they are of.
type storageSide map[string]map[string][]record.PlatformSample

func readStorage(ctx context.Context, run *record.Run) (storageSide, error) {
	side := storageSide{}
	batches, err := record.All[[]record.PlatformSample](ctx, run, record.PlatformSeriesFolder)
	samples := slices.Concat(batches...)
	slices.SortStableFunc(samples, func(x, y record.PlatformSample) int { return x.At.Compare(y.At) })
	for _, s := range samples {
		if side[s.Metric] == nil {
			side[s.Metric] = map[string][]record.PlatformSample{}
		}
		if series := side[s.Metric][s.Of]; series == nil || s.At.After(series[len(series)-1].At) {
			side[s.Metric][s.Of] = append(series, s)
		}
	}
	return side, err
}

// during cuts a step's part out of each metric.
func (side storageSide) during(step *window.Step, warmupS float64) (metrics []summary.PlatformMetric) {
	g := step.Grid
	whole := span.New(0, step.Seconds*span.Second)
	indexes, spans := g.Over(whole)
	for _, name := range slices.Sorted(maps.Keys(side)) {
		m := summary.PlatformMetric{Metric: name, Seconds: span.Middles(spans), Series: map[string]summary.Values{}}
		var means []float64
		for _, of := range slices.Sorted(maps.Keys(side[name])) {
			sums, weights := make([]float64, g.N), make([]float64, g.N)
			var sum, weight float64
			for _, s := range side[name][of] {
				end := s.At.Sub(step.StartedAt).Seconds() * span.Second
				when := span.New(end-max(s.Seconds*span.Second, 1), end)
				if when.Shared(whole) == 0 {
					continue
				}
				m.SampleS = max(m.SampleS, s.Seconds)
				g.Spread(when, func(i int, share float64) { sums[i], weights[i] = sums[i]+share*s.Value, weights[i]+share })
				if ms := when.Clip(span.New(warmupS*span.Second, whole.To)).Ms(); ms > when.Ms()/2 {
					sum, weight = sum+ms*s.Value, weight+ms
				}
			}
			if slices.Max(weights) == 0 {
				continue
			}
			for _, i := range indexes {
				m.Series[of] = append(m.Series[of], sums[i]/weights[i])
			}
			if mean := sum / weight; !math.IsNaN(mean) {
				if means = append(means, mean); m.Highest == nil || mean > *m.Highest {
					m.Highest, m.HighestOf = &mean, of
				}
			}
		}
		if len(means) > 0 {
			m.Mean = summary.Known(stat.Mean(means, nil))
		}
		if len(m.Series) > 0 {
			metrics = append(metrics, m)
		}
	}
	return metrics
}
