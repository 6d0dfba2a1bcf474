package chart

import (
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"

	"hcilab/internal/figure/unit"
)

// Axis is one axis. A linear Y axis always includes zero.
type Axis struct {
	Label string
	// Format writes a tick's value; the default is unit.Short.
	Format func(float64) string
	Log    bool
	// Categories names the X values 0, 1, 2...
	Categories []string
	// Include lists values that the axis must reach, whatever the data.
	Include []float64
	// Name, if set, says more of a value than its tick, when the pointer rests on it.
	Name func(float64) string
	// At puts the ticks at these values, as far as there is room.
	At []float64

	time  bool
	ticks []plot.Tick
}

func (a Axis) holds(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) && (!a.Log || v > 0) }

func label(size font.Length, colorIndex int) text.Style {
	c := shade(colorIndex, 255)
	if colorIndex == Grey {
		c.R, c.G, c.B = 0x5b, 0x66, 0x76 // dark enough to read
	}
	return text.Style{Color: c, Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}, Handler: plot.DefaultTextHandler}
}

func (c *Chart) layOut(p *plot.Plot, width int) {
	xs, ys := slices.Clone(c.X.Include), slices.Clone(c.Y.Include)
	pad := len(c.X.Categories) > 0
	for _, s := range c.Series {
		xs = append(xs, s.X[:min(len(s.X), len(s.Y))]...)
		ys = slices.Concat(ys, s.Y, s.Low, s.High)
		pad = pad || s.Style >= Dots
	}
	for _, level := range c.Levels {
		ys = append(ys, level.At)
	}
	if !c.Y.Log {
		ys = append(ys, 0)
	}
	c.Y.set(&p.Y, ys, 5, true, false)
	c.X.set(&p.X, xs, width/75, false, pad)
	p.Y.Width, p.Y.Tick.Length, p.Y.Padding, p.X.Padding = 0, 0, 6, 0
}

// set gives a plot's axis its range, ticks and looks.
func (a Axis) set(axis *plot.Axis, values []float64, most int, round, pad bool) {
	values = slices.DeleteFunc(values, func(v float64) bool { return !a.holds(v) })
	low, high := slices.Min(values), slices.Max(values)
	var at []float64
	switch {
	case len(a.Categories) > 0:
		low, high = -0.5, float64(len(a.Categories))-0.5
	case a.Log:
		axis.Scale = plot.LogScale{}
		low, high = low/1.08, high*1.08
		low, high, at = logTicks(low, high, most+1, round)
	default:
		if high-low < 1e-9*max(math.Abs(high), 1e-3) {
			high = low + max(math.Abs(low), 1)
		}
		step := a.step((high - low) / float64(most))
		if round {
			low, high = math.Floor(low/step)*step, math.Ceil(high/step-1e-9)*step
		} else if margin := (high - low) * 0.03; pad {
			low, high = low-margin, high+margin
		}
		for i := math.Ceil(low/step - 1e-9); i*step <= high+step*1e-9; i++ {
			at = append(at, min(max(i*step, low), high))
		}
	}
	axis.Min, axis.Max = low, high
	axis.Tick.Marker = plot.ConstantTicks(a.labelled(axis, at, most))

	axis.Label.Text, axis.Label.Padding = a.Label, 5
	for _, style := range []*text.Style{&axis.Label.TextStyle, &axis.Tick.Label} {
		plain := label(11.5, Grey)
		style.Font, style.Color = plain.Font, plain.Color
	}
	axis.Color, axis.Tick.Color, axis.Width, axis.Tick.Length = shade(Grey, 255), shade(Grey, 255), 0.8, 4
}

func (a Axis) labelled(axis *plot.Axis, at []float64, most int) []plot.Tick {
	if a.ticks != nil {
		return a.ticks
	}
	var ticks []plot.Tick
	if n := len(a.Categories); n > 0 {
		const charactersEach = 9 // that fit where one numeric tick would
		longest := 1
		for _, name := range a.Categories {
			longest = max(longest, min(len([]rune(name)), 24)+2)
		}
		for i, stride := 0, (n*longest-1)/(most*charactersEach)+1; i < n; i += stride {
			ticks = append(ticks, plot.Tick{Value: float64(i), Label: shorten(a.Categories[i], 24)})
		}
		return ticks
	}
	format := a.Format
	if format == nil {
		format = unit.Short
	}
	if len(a.At) > 0 {
		at = nil
		for _, v := range slices.Sorted(slices.Values(a.At)) {
			if a.holds(v) && (at == nil || axis.Norm(v)-axis.Norm(at[len(at)-1]) > 0.55/float64(most)) {
				at = append(at, v)
			}
		}
	}
	for _, v := range at {
		ticks = append(ticks, plot.Tick{Value: v, Label: format(v)})
	}
	return ticks
}

func shorten(s string, most int) string {
	if r := []rune(s); len(r) > most {
		return string(r[:most-1]) + "…"
	}
	return s
}

// step is the smallest round distance between ticks that is at least least.
func (a Axis) step(least float64) float64 {
	if a.time && least > 1 {
		for _, step := range []float64{2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600} {
			if step >= least {
				return step
			}
		}
		return math.Ceil(least/43200) * 43200
	}
	power := math.Pow(10, math.Floor(math.Log10(least)))
	for _, times := range []float64{1, 2, 5} {
		if times*power >= least {
			return times * power
		}
	}
	return 10 * power
}

// logTicks puts ticks at 1, 2 and 5 times the powers of ten, or fewer if those are too many.
func logTicks(low, high float64, most int, round bool) (from, to float64, at []float64) {
	for _, times := range [][]float64{{1, 2, 5}, {1, 3}, {1}} {
		from, to = 0, math.Inf(1)
		var all []float64
		for e := math.Floor(math.Log10(low)); e <= math.Ceil(math.Log10(high)); e++ {
			for _, t := range times {
				v := t * math.Pow(10, e)
				if all = append(all, v); v <= low {
					from = v
				} else if v >= high {
					to = min(to, v)
				}
			}
		}
		if !round || from == 0 || math.IsInf(to, 0) {
			from, to = low, high
		}
		if at = slices.DeleteFunc(all, func(v float64) bool { return v < from || v > to }); len(at) <= most+1 {
			break
		}
	}
	return from, to, at
}
