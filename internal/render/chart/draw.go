package chart

import (
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// grid is a plot.Plotter for a line at each tick of the Y axis.
type grid struct{}

func (grid) Plot(c draw.Canvas, p *plot.Plot) {
	_, y := p.Transforms(&c)
	for _, tick := range p.Y.Tick.Marker.Ticks(p.Y.Min, p.Y.Max) {
		c.StrokeLine2(draw.LineStyle{Color: shade(Grey, 56), Width: 0.7}, c.Min.X, y(tick.Value), c.Max.X, y(tick.Value))
	}
}

// backdrop is a plot.Plotter for what lies behind the data, and above it.
type backdrop struct {
	*Chart
	labels []placed
}

func (b backdrop) Plot(c draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&c)
	for _, band := range b.Bands {
		if from, to := x(max(band.From, p.X.Min)), x(min(band.To, p.X.Max)); to >= from && band.Color != Ink { // which is a label alone
			c.FillPolygon(shade(band.Color, 34), rectangle(from, c.Min.Y, max(to, from+1), c.Max.Y))
		}
	}
	for _, m := range b.Marks {
		if m.At >= p.X.Min && m.At <= p.X.Max {
			c.StrokeLine2(dashed(m.Color, 0.9), x(m.At), c.Min.Y, x(m.At), c.Max.Y)
		}
	}
	for _, l := range b.labels {
		style, base := label(11, l.color), c.Max.Y+vg.Length(l.lane*labelHeight)
		at := vg.Point{X: l.x + 4, Y: base + 2}
		if l.from < l.x {
			style.XAlign, at.X = draw.XRight, l.x-4
		}
		c.StrokeLine2(draw.LineStyle{Color: shade(l.color, 255), Width: 0.7}, l.x, c.Max.Y, l.x, base+labelHeight-2)
		c.FillText(style, at, l.text)
	}
	for _, m := range b.Levels {
		if b.Y.holds(m.At) {
			c.StrokeLine2(dashed(m.Color, 0.9), c.Min.X, y(m.At), c.Max.X, y(m.At))
		}
	}
}

func dashed(colorIndex int, width vg.Length) draw.LineStyle {
	return draw.LineStyle{Color: shade(colorIndex, 255), Width: width, Dashes: []vg.Length{4, 4}}
}

func rectangle(x0, y0, x1, y1 vg.Length) []vg.Point {
	return []vg.Point{{X: x0, Y: y0}, {X: x1, Y: y0}, {X: x1, Y: y1}, {X: x0, Y: y1}}
}

// lines is a plot.Plotter for the series. Those of package plotter refuse NaN, which here is a gap.
type lines struct{ *Chart }

func (l lines) Plot(c draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&c)
	bars, bar := 0, 0
	for _, s := range l.Series {
		if s.Style == Bars {
			bars++
		}
	}
	for _, s := range l.Series {
		var shift, width vg.Length
		if s.Style == Bars {
			width = min(c.Size().X/vg.Length(max(len(l.X.Categories), len(s.X)))*0.72/vg.Length(bars), 44)
			shift = (vg.Length(bar) - vg.Length(bars-1)/2) * width
			bar++
		}
		for _, run := range l.runs(s) {
			var points, lows, highs []vg.Point
			for _, i := range run {
				at := x(s.X[i]) + shift
				points = append(points, vg.Point{X: at, Y: y(s.Y[i])})
				if i < len(s.Low) && i < len(s.High) && l.Y.holds(s.High[i]) && s.Low[i] < s.High[i] {
					lows, highs = append(lows, vg.Point{X: at, Y: y(max(s.Low[i], p.Y.Min))}), append(highs, vg.Point{X: at, Y: y(s.High[i])})
				} else if s.Style == Line && len(s.Low) > 0 {
					lows, highs = append(lows, points[len(points)-1]), append(highs, points[len(points)-1])
				}
			}
			base := c.Min.Y
			if !l.Y.Log {
				base = y(0)
			}
			drawRun(c, s, points, width, base)
			drawRanges(c, s, lows, highs)
		}
	}
}

// runs gives the indexes of each unbroken stretch of a series.
func (c Chart) runs(s Series) (runs [][]int) {
	broken := true
	for i := range min(len(s.X), len(s.Y)) {
		if !c.X.holds(s.X[i]) || !c.Y.holds(s.Y[i]) {
			broken = true
			continue
		}
		if broken {
			runs, broken = append(runs, nil), false
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], i)
	}
	return runs
}

func drawRun(c draw.Canvas, s Series, points []vg.Point, barWidth, base vg.Length) {
	ink := shade(s.Color, 255)
	switch s.Style {
	case Bars:
		for _, pt := range points {
			c.FillPolygon(shade(s.Color, 215), rectangle(pt.X-barWidth/2, base, pt.X+barWidth/2, pt.Y))
		}
		return
	case Dashed:
		c.StrokeLines(dashed(s.Color, 1.3), points)
	case Line, LineDots:
		c.StrokeLines(draw.LineStyle{Color: ink, Width: 1.6}, points)
	}
	if s.Style == Dots || s.Style == LineDots || len(points) == 1 {
		dot := draw.GlyphStyle{Color: ink, Radius: 3, Shape: draw.CircleGlyph{}}
		if len(s.X) > 60 {
			dot.Radius = 1.6
		}
		for _, pt := range points {
			c.DrawGlyphNoClip(dot, pt)
		}
	}
}

func drawRanges(c draw.Canvas, s Series, lows, highs []vg.Point) {
	if s.Style == Line {
		slices.Reverse(highs)
		c.FillPolygon(shade(s.Color, 48), append(lows, highs...))
		return
	}
	style := draw.LineStyle{Color: shade(s.Color, 255), Width: 1}
	if s.Style == Bars {
		style.Color = shade(Ink, 255)
	}
	for i, low := range lows {
		high := highs[i]
		c.StrokeLines(style, []vg.Point{
			{X: low.X - 3, Y: low.Y}, {X: low.X + 3, Y: low.Y}, low, high, {X: high.X - 3, Y: high.Y}, {X: high.X + 3, Y: high.Y},
		})
	}
}
