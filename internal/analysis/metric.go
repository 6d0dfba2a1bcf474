package analysis

import (
	"maps"
	"math"
	"slices"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/record"
)

// metricSum is one VM's reports of a metric.
type metricSum struct {
	unit             string
	n, sum, min, max float64
}

// fleetMetric is a metric over the fleet.
type fleetMetric struct {
	summary.Metric
	sums, counts []float64 // by bin
}

func (l *load) metric(name string) *fleetMetric {
	if l.metrics[name] == nil {
		n := l.recorder.grid.n
		l.metrics[name] = &fleetMetric{summary.Metric{Name: name, Min: math.Inf(1), Max: math.Inf(-1)}, make([]float64, n), make([]float64, n)}
	}
	return l.metrics[name]
}

func (v *vmLoad) metric(m record.Metric) {
	fleet, i := v.load.metric(m.Name), v.load.recorder.grid.index(float64(m.AtMs))
	fleet.sums[i] += m.Value
	fleet.counts[i]++
	if warmup := v.load.frame.warmupMs; warmup > 0 && float64(m.AtMs) < warmup {
		return
	}
	if v.metrics[m.Name] == nil {
		v.metrics[m.Name] = &metricSum{unit: m.Unit, min: m.Value, max: m.Value}
	}
	s := v.metrics[m.Name]
	s.n, s.sum, s.min, s.max = s.n+1, s.sum+m.Value, min(s.min, m.Value), max(s.max, m.Value)
}

func (l *load) addMetrics(own map[string]*metricSum) {
	for name, s := range own {
		m := l.metric(name)
		m.Unit, m.VMs, m.Sum, m.Min, m.Max = s.unit, m.VMs+1, m.Sum+s.sum/s.n, min(m.Min, s.min), max(m.Max, s.max)
	}
}

func (l *load) metricRows() []summary.Metric {
	var metrics []summary.Metric
	for _, name := range slices.Sorted(maps.Keys(l.metrics)) {
		m := l.metrics[name]
		if m.VMs == 0 {
			continue
		}
		m.Mean = m.Sum / float64(m.VMs)
		for i, n := range m.counts {
			if n > 0 {
				bin := l.recorder.grid.bin(i)
				m.Seconds, m.Series = append(m.Seconds, (bin.from+bin.to)/2/second), append(m.Series, m.sums[i]/n)
			}
		}
		metrics = append(metrics, m.Metric)
	}
	return metrics
}
