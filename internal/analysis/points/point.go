// Package points is the stages that read across rows: the points that gather a row's
// repeats, the sweeps that line points up, and the headlines.
package points

import (
	"maps"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure"
	"hcilab/internal/plan"
)

// Point is the repeats of one complete row.
type Point struct {
	summary.Point
	step  plan.Step
	rows  []*summary.Row
	views []summary.View
}

func (p *Point) read(name string) sample { return read(figure.Named(name), p.views) }

// load is "<phase>[/<part>]/<entry>".
func (p *Point) load() string { return p.at(nil) }

// at names the point of the same load with other values.
func (p *Point) at(values map[string]string) string {
	return plan.Step{Phase: p.step.Phase, Part: p.step.Part, Values: values}.Point() + "/" + p.rows[0].Entry
}

// Of gathers the points, and gives them also as a summary has them.
func Of(p *plan.Plan, rows []summary.Row) (all []*Point, figures []summary.Point) {
	named := map[string]*Point{}
	for i := range rows {
		row := &rows[i]
		if !row.Counts() {
			continue
		}
		pt := named[row.Point]
		if pt == nil {
			_, unit := row.Rate()
			pt = &Point{Point: summary.Point{Name: row.Point, Values: row.Values, VMs: row.VMs, Unit: unit}, step: p.Steps[row.StepIndex]}
			named[row.Point], all = pt, append(all, pt)
		}
		pt.Repeats, pt.rows, pt.views = pt.Repeats+1, append(pt.rows, row), append(pt.views, row.View())
	}
	figures = []summary.Point{}
	for _, pt := range all {
		rate, bytes, mean, p99 := pt.read("rate"), pt.read("bytes_per_s"), pt.read("mean_ms"), pt.read("p99_ms")
		pt.Rate, pt.BytesPerS, pt.MeanMs, pt.P99Ms = rate.Mean, bytes.Mean, mean.Mean, p99.Mean
		pt.FinishS, pt.SteadyS = pt.read("time_to_finish_s").Mean, pt.read("time_to_steady_s").Mean
		pt.P99UpperBound = p99.Mean != nil && p99.UpperBound
		if values := maps.Clone(pt.Values); len(values) > 0 {
			maps.Copy(values, pt.step.Baseline)
			if b := named[pt.at(values)]; b != nil && b != pt {
				pt.Gain = &summary.Gain{Baseline: b.Name, Rate: rate.gain(b.views), BytesPerS: bytes.gain(b.views), MeanMs: mean.gain(b.views), P99Ms: p99.gain(b.views)}
			}
		}
		figures = append(figures, pt.Point)
	}
	return all, figures
}
