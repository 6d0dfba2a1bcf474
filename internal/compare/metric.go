package compare

import (
	"hcilab/internal/analysis"
	"hcilab/internal/figure/unit"
)

// metric is one figure of a row that is compared.
type metric struct {
	name, label string
	format      func(float64) string
	// lowerIsBetter is true of latencies and times.
	lowerIsBetter bool
	// resolution is the share by which two equal systems can differ through
	// rounding alone, and by which intervals are widened. Without it, repeats
	// that all fall in one histogram bucket would look infinitely precise.
	resolution float64
	of         func(*analysis.Row) *float64
}

const (
	clockResolution  = 0.001
	bucketResolution = 1.0 / 64
)

var metrics = []metric{
	{"iops", "IOPS", unit.Count, false, clockResolution, func(r *analysis.Row) *float64 { return r.IOPS }},
	{"tps", "TPS", unit.Count, false, clockResolution, func(r *analysis.Row) *float64 { return r.TPS }},
	{"ops_per_s", "ops/s", unit.Count, false, clockResolution, func(r *analysis.Row) *float64 { return r.OpsPerS }},
	{"bytes_per_s", "throughput", unit.BytesPerS, false, clockResolution, func(r *analysis.Row) *float64 { return r.BytesPerS }},
	{"mean_ms", "mean latency", unit.Ms, true, clockResolution, func(r *analysis.Row) *float64 { return r.Latency.Mean }},
	{"p99_ms", "p99 latency", unit.Ms, true, bucketResolution, func(r *analysis.Row) *float64 {
		if _, coarse := r.Latency.Ranges["p99"]; coarse { // the bound of a wide bucket is no measurement
			return nil
		}
		return r.Latency.P99
	}},
	{"time_to_finish_s", "time to finish", unit.Seconds, true, clockResolution, func(r *analysis.Row) *float64 { return r.FinishS }},
}

// Metrics names the figures that can be compared.
func Metrics() []string {
	var names []string
	for _, m := range metrics {
		names = append(names, m.name)
	}
	return names
}
