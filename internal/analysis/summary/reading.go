package summary

import (
	"math"
	"slices"

	"hcilab/internal/figure"
	"hcilab/internal/record"
)

// Reading is one figure of one View.
type Reading struct {
	// Value is nil if the figure is not known, or for one of the reasons below.
	Value *float64
	// Unit is set for a rate and for a metric.
	Unit string
	// Bucket is set for a percentile that is known only as one. Value is then its upper bound.
	Bucket *Range
	// NotReached says that the moment which the figure times had not come when the load ended, after AtLeast.
	NotReached bool
	AtLeast    float64
	// Moot says that there was nothing to time, as for the first I/O of VMs that never stopped.
	Moot bool
}

// Span gives the range in which the figure lies, which is NaN if it is not known.
func (r Reading) Span() (low, high float64) {
	switch {
	case r.Bucket == nil:
		return Value(r.Value), Value(r.Value)
	case r.Bucket.High == nil:
		return r.Bucket.Low, math.Inf(1)
	}
	return r.Bucket.Low, *r.Bucket.High
}

// View is what figures are read from: a whole row, part of one, or an action.
// It needs nothing that summary.json leaves out.
type View struct {
	// Action is set in the time after one, and Side if the view is of a load's VMs then.
	Action *Action
	Side   string

	// Work is nil if there was none to measure. Impact is set with Side.
	Work   *Figures
	VMs    int
	Impact *Impact

	directions map[string]Figures
	// row is set if the view is of all of it, or of an impact. linear is its point's share of linear.
	row    *Row
	step   *Step
	linear *float64
}

// View gives the figures of some work.
func (f Figures) View(vms int) View { return View{Work: &f, VMs: vms} }

// View gives the figures of a role or a job.
func (p Part) View(vms int) View { return View{Work: &p.Figures, directions: p.ByDirection, VMs: vms} }

// View gives the figures of a row as a whole, but for those that need its step or its sweep.
func (r *Row) View() View {
	return View{Work: &r.Figures, directions: r.ByDirection, VMs: r.VMs, row: r, step: &Step{}}
}

// View gives the figures of an action, whatever the loads.
func (a *Action) View() View { return View{Action: a} }

// Views gives a row as a whole, and then each side of it after each action.
func (s *Summary) Views(row *Row) []View {
	whole := View{directions: row.ByDirection, VMs: row.VMs, row: row, step: &Step{}}
	if rate, _ := row.Rate(); row.Window != nil || rate != nil {
		whole.Work = &row.Figures
	}
	for i := range s.Steps {
		if s.Steps[i].Name == row.Step {
			whole.step = &s.Steps[i]
		}
	}
	for _, w := range s.Sweeps {
		if i := slices.IndexFunc(w.Values, func(v SweepValue) bool { return v.PointName == row.Point }); i >= 0 {
			whole.linear = w.Values[i].LinearPercent
		}
	}
	views := []View{whole}
	for i := range row.Impacts {
		x := &row.Impacts[i]
		v := View{Action: &Action{Name: x.Action}, Side: x.Side, Work: &x.After.Figures, VMs: x.VMs, row: row, Impact: x}
		if k := slices.IndexFunc(whole.step.Actions, func(a Action) bool { return a.Name == x.Action }); k >= 0 {
			v.Action = &whole.step.Actions[k]
		}
		views = append(views, v)
	}
	return views
}

// Read gives a figure. What a view does not have is not known.
func (v View) Read(f figure.Figure) Reading {
	whole := v.row != nil && v.Impact == nil
	switch name, own := f.Metric(); {
	case f.Name == "vms" && (v.Work != nil || whole):
		return Reading{Value: Known(float64(v.VMs))}
	case f.Direction != "":
		if work, ok := v.directions[f.Direction]; ok {
			return work.read(figure.Named(f.Whole))
		}
	case f.Of == figure.Work && v.Work != nil:
		return v.Work.read(f)
	case own && whole:
		if i := slices.IndexFunc(v.row.Metrics, func(m Metric) bool { return m.Name == name }); i >= 0 {
			return Reading{Value: &v.row.Metrics[i].Mean, Unit: v.row.Metrics[i].Unit}
		}
	case f.Of.Has(figure.Load) && whole:
		return v.ofLoad(f.Name)
	case f.Of.Has(figure.Impact) && v.Impact != nil:
		return v.ofImpact(f.Name)
	case f.Of == figure.Action && v.Action != nil:
		return v.Action.read(f.Name)
	}
	return Reading{}
}

func (w *Figures) read(f figure.Figure) Reading {
	switch f.Clock {
	case figure.Response:
		return w.Latency.read(f.Stat)
	case figure.Service:
		return w.Service.read(f.Stat)
	case figure.Flush:
		return w.Flush.read(f.Stat)
	}
	switch f.Name {
	case "rate":
		rate, unit := w.Rate()
		return Reading{Value: rate, Unit: unit}
	case "iops":
		return Reading{Value: w.IOPS}
	case "tps":
		return Reading{Value: w.TPS}
	case "ops_per_s":
		return Reading{Value: w.OpsPerS}
	case "bytes_per_s":
		return Reading{Value: w.BytesPerS}
	case "ops":
		return Reading{Value: Known(float64(w.Ops))}
	case "errors":
		return Reading{Value: Known(float64(w.Errors))}
	}
	return Reading{}
}

func (l *Latency) read(stat string) (r Reading) {
	if l == nil {
		return r
	}
	if bucket, coarse := l.Ranges[stat]; coarse {
		r.Bucket = &bucket
	}
	switch stat {
	case "mean":
		r.Value = l.Mean
	case "p50":
		r.Value = l.P50
	case "p95":
		r.Value = l.P95
	case "p99":
		r.Value = l.P99
	case "p99_9":
		r.Value = l.P999
	case "max":
		r.Value = l.Max
	}
	return r
}

func (v View) ofLoad(name string) Reading {
	row := v.row
	switch name {
	case "concurrency":
		if row.Concurrency > 0 {
			return Reading{Value: Known(float64(row.Concurrency))}
		}
	case "device_depth":
		return Reading{Value: row.DeviceDepth}
	case "stall_s":
		return Reading{Value: row.StallS}
	case "time_to_finish_s":
		return Reading{Value: row.FinishS}
	case "time_to_steady_s":
		return v.moment(row.SteadyS, row.Unsettled, 0)
	case "linear_percent":
		return Reading{Value: v.linear}
	case "passes":
		return Reading{Value: row.Passes}
	case "coverage":
		return Reading{Value: Known(100 * (1 - math.Exp(-Value(row.Passes))))}
	case "controller_cpu":
		if i := slices.IndexFunc(v.step.Platform, func(m PlatformMetric) bool { return m.Metric == record.ControllerCPU }); i >= 0 {
			return Reading{Value: v.step.Platform[i].Mean}
		}
	}
	if checked := row.Verified; checked != nil {
		switch name {
		case "mismatched":
			return Reading{Value: Known(float64(checked.Mismatched))}
		case "unchecked_writes":
			return Reading{Value: Known(float64(checked.UncheckedWrites))}
		case "unchecked_s":
			return Reading{Value: &checked.UncheckedS}
		}
	}
	return Reading{}
}

func (v View) ofImpact(name string) Reading {
	x, began := v.Impact, OrZero(v.Action.BeganS)
	switch name {
	case "stall_s":
		return Reading{Value: &x.StallS}
	case "dip_percent":
		return Reading{Value: x.DipPercent}
	case "time_to_first_io_s", "time_to_all_io_s":
		seconds := x.AllIOS
		if name == "time_to_first_io_s" {
			seconds = x.FirstIOS
		}
		r := v.moment(seconds, seconds == nil && x.StaysDown, began)
		r.Moot = seconds == nil && !x.StaysDown
		return r
	case "time_to_full_rate_s":
		return v.moment(x.FullRateS, x.FullRateS == nil && x.DipPercent != nil, began)
	case "time_to_usual_latency_s":
		return v.moment(x.UsualLatencyS, x.StaysSlow, began)
	}
	return Reading{}
}

// moment is a time that counts from fromS, and may never have come.
func (v View) moment(seconds *float64, notReached bool, fromS float64) Reading {
	r := Reading{Value: seconds, NotReached: notReached}
	if notReached && v.row.Window != nil {
		r.AtLeast = max(v.row.Window.ToS-fromS, 0)
	}
	return r
}

func (a *Action) read(name string) Reading {
	switch name {
	case "time_to_cluster_ready_s":
		return Reading{Value: a.ReadyS}
	case "time_to_boot_s":
		return Reading{Value: a.BootS}
	case "action_time_s":
		return Reading{Value: Known(Value(a.EndedS) - Value(a.BeganS))}
	}
	return Reading{}
}

// MetricFigures lists the figures that scripts and tools reported under names of their own, by name.
func (s *Summary) MetricFigures() []figure.Figure {
	var names []string
	for _, row := range s.Results {
		for _, m := range row.Metrics {
			names = append(names, m.Name)
		}
	}
	slices.Sort(names)
	var all []figure.Figure
	for _, name := range slices.Compact(names) {
		all = append(all, figure.Metric(name))
	}
	return all
}
