package analysis

import (
	"math"
	"slices"
	"strings"

	"hcilab/internal/record"
)

// Names in a headline that more than one package acts on.
const (
	ShareOfLinear = "share_of_linear"
	// MetricPrefix comes before the name of a script's or tool's own figure.
	MetricPrefix = "metric:"
)

// reading is one figure of one view.
type reading struct {
	value                  *float64
	unit                   string
	notReached, upperBound bool
}

// read gives the figure that a headline names. What a view does not have is not known.
func (v view) read(name string) reading {
	l := v.figures.Latency
	percentile := func(key string, ms *float64) reading {
		_, coarse := l.Ranges[key]
		return reading{value: ms, upperBound: coarse}
	}
	switch name {
	case "vms":
		return reading{value: known(float64(v.vms))}
	case "rate":
		rate, unit := v.figures.Rate()
		return reading{value: rate, unit: unit}
	case "throughput":
		return reading{value: v.figures.BytesPerS}
	case "mean_ms":
		return reading{value: l.Mean}
	case "p50_ms":
		return percentile("p50", l.P50)
	case "p95_ms":
		return percentile("p95", l.P95)
	case "p99_ms":
		return percentile("p99", l.P99)
	case "p99_9_ms":
		return percentile("p99_9", l.P999)
	case "max_ms":
		return reading{value: l.Max}
	}
	if v.whole {
		return v.ofRow(name)
	} else if v.impact != nil {
		return v.ofAction(name)
	}
	return reading{}
}

func (v view) ofRow(name string) reading {
	row := v.row
	switch name {
	case "concurrency":
		if row.Concurrency > 0 {
			return reading{value: known(float64(row.Concurrency))}
		}
	case "device_depth":
		return reading{value: row.DeviceDepth}
	case "longest_stall":
		return reading{value: row.StallS}
	case "time_to_finish":
		return reading{value: row.FinishS}
	case "time_to_steady":
		return reading{value: row.SteadyS, notReached: row.Unsettled}
	case ShareOfLinear:
		return reading{value: v.linear}
	case "passes":
		return reading{value: row.Passes}
	case "coverage":
		if row.Passes != nil {
			return reading{value: known(100 * (1 - math.Exp(-*row.Passes)))}
		}
	case "controller_cpu":
		if i := slices.IndexFunc(v.step.Platform, func(m PlatformMetric) bool { return m.Metric == record.ControllerCPU }); i >= 0 {
			return reading{value: v.step.Platform[i].Mean}
		}
	}
	if metric, ok := strings.CutPrefix(name, MetricPrefix); ok {
		if i := slices.IndexFunc(row.Metrics, func(m Metric) bool { return m.Name == metric }); i >= 0 {
			return reading{value: &row.Metrics[i].Mean, unit: row.Metrics[i].Unit}
		}
	}
	return reading{}
}

func (v view) ofAction(name string) reading {
	x, a := v.impact, v.action
	switch name {
	case "longest_stall":
		return reading{value: &x.StallS}
	case "dip":
		return reading{value: x.DipPercent}
	case "time_to_first_io":
		return reading{value: x.FirstIOS}
	case "time_to_full_rate":
		return reading{value: x.FullRateS, notReached: x.FullRateS == nil && x.DipPercent != nil}
	case "time_to_usual_latency":
		return reading{value: x.UsualLatencyS, notReached: x.StaysSlow}
	case "time_to_cluster_ready":
		return reading{value: a.ReadyS}
	case "time_to_boot":
		return reading{value: a.BootS}
	case "action_time":
		if a.BeganS != nil && a.EndedS != nil {
			return reading{value: known(*a.EndedS - *a.BeganS)}
		}
	}
	return reading{}
}
