package answer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure"
	"hcilab/internal/figure/unit"
)

// value writes a reading with its unit, and is empty if it is not known.
func value(f figure.Figure, r summary.Reading) string {
	if r.Value == nil {
		return when(r.NotReached, "not reached")
	}
	return strings.TrimSpace(when(r.Bucket != nil, "at most ") + f.Format(*r.Value) + " " + r.Unit)
}

// asked gives the figures that the blueprint asks of a row, as far as they say something and a view has them.
func asked(s *summary.Summary, row *summary.Row, v summary.View) (figures []figure.Figure) {
	for _, name := range s.Asked(row) {
		f, ok := figure.Find(name)
		if _, own := f.Metric(); ok && (own || f.Better != figure.Neither || f.Name == "device_depth" || f.Name == "passes") && value(f, v.Read(f)) != "" {
			figures = append(figures, f)
		}
	}
	return figures[:min(len(figures), 3)]
}

// asks reports whether the blueprint asks a figure of a row, by any of its names.
func asks(s *summary.Summary, row *summary.Row, name string) bool {
	return placeOf(name, s.Asked(row)) >= 0
}

// placeOf finds a figure among those of a headline, which may call it by an alias.
func placeOf(name string, headline []string) int {
	return slices.IndexFunc(headline, func(asked string) bool { f, _ := figure.Find(asked); return f.Name == name })
}

// load tells a load that no action disturbed, in its first repeat.
func load(s *summary.Summary, row *summary.Row, named bool) string {
	whole, whose := s.Views(row)[0], when(named, " of "+row.Point)
	var clauses []string
	if len(row.Joins) > 0 {
		j := row.Joins[len(row.Joins)-1]
		before, after := row.Joins[0].Before.View(row.Joins[0].Before.VMs), j.After.View(j.After.VMs)
		for _, f := range asked(s, row, after) {
			from, to := before.Read(f), after.Read(f)
			change := unit.Change(100 * (summary.Value(to.Value)/summary.Value(from.Value) - 1))
			clauses = append(clauses, fmt.Sprintf("its %s went from %s to %s (%s)", f.Label, cmp.Or(value(f, from), unit.Unknown), value(f, to), change))
		}
		return when(clauses != nil, fmt.Sprintf("When %s began beside %s, %s.", strings.Join(j.Entries, " and "), row.Entry, and(clauses...)))
	}
	for _, f := range asked(s, row, whole) {
		clauses = append(clauses, was(f)+" "+value(f, whole.Read(f)))
	}
	repeats := len(summary.Repeats(s.Results, row.Point))
	return when(clauses != nil, fmt.Sprintf("On the %s%s, %s%s.",
		strings.TrimPrefix(unit.Plural(row.VMs, "VM"), "1 "), whose, and(clauses...), when(repeats > 1, fmt.Sprintf(", in the first of %d repeats", repeats))))
}

// was begins a clause on a figure, whose name may be a plural.
func was(f figure.Figure) string {
	return "the " + f.Label + cmp.Or(when(strings.HasSuffix(f.Label, "s"), " came to"), " was")
}

func sweepOf(s *summary.Summary, row *summary.Row) *summary.Sweep {
	for i, w := range s.Sweeps {
		if slices.ContainsFunc(w.Values, func(v summary.SweepValue) bool { return v.PointName == row.Point }) {
			return &s.Sweeps[i]
		}
	}
	return nil
}

// point is a sweep's first figure at one of its points, as the mean of the repeats.
type point struct {
	row *summary.Row
	summary.Reading
}

// swept tells the ends of a load's first figure over all its sweeps, and whether the repeats can tell them apart.
func swept(s *summary.Summary, name string, leading []*summary.Row) string {
	rows := slices.DeleteFunc(slices.Clone(leading), func(row *summary.Row) bool { w := sweepOf(s, row); return w == nil || w.Name != name })
	figures := asked(s, rows[0], s.Views(rows[0])[0])
	if len(figures) == 0 {
		return ""
	}
	f := figures[0]
	var points []point
	var ranges [][]float64
	for _, row := range rows {
		var values []float64
		p := point{row: row}
		for _, repeat := range summary.Repeats(s.Results, row.Point) {
			p.Reading = s.Views(repeat)[0].Read(f)
			values = append(values, summary.Value(p.Value))
		}
		if p.Value = summary.Known(stat.Mean(values, nil)); p.Value != nil {
			points, ranges = append(points, p), append(ranges, values)
		}
	}
	if len(points) < 2 {
		return load(s, rows[0], true)
	}
	byValue := func(a, b point) int { return cmp.Compare(*a.Value, *b.Value) }
	low, high := slices.MinFunc(points, byValue), slices.MaxFunc(points, byValue)
	if value(f, low.Reading) == value(f, high.Reading) {
		return fmt.Sprintf("In %s, %s %s for every value.", name, was(f), value(f, low.Reading))
	}
	lows, highs := ranges[slices.Index(points, low)], ranges[slices.Index(points, high)]
	at := func(p point) string { return value(f, p.Reading) + " with " + summary.Pairs(p.row.Values) }
	return sentences(
		fmt.Sprintf("In %s, the %s ranged from %s to %s.", name, f.Label, at(low), at(high)),
		when(len(rows) > len(points), fmt.Sprintf("It is not known for %d of the %d values.", len(rows)-len(points), len(rows))),
		when(slices.Max(lows) >= slices.Min(highs), "Their repeats overlap, so that may be chance."),
		gains(s, name, f),
		peak(sweepOf(s, high.row)),
	)
}

func peak(w *summary.Sweep) string {
	if w.USL == nil || w.USL.PeakN == nil || len(w.USL.Warnings) > 0 {
		return ""
	}
	return "By the fitted curve, it peaks at a concurrency of " + unit.Count(*w.USL.PeakN) + "."
}
