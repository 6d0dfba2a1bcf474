package chart

import (
	"fmt"
	"html"
	"maps"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"hcilab/internal/figure/unit"
)

// stripWidth is about how finely a pointer picks a value.
const stripWidth = 10

// hint is a rectangle of the canvas, with what a browser shows when the pointer rests on it.
func hint(svg *strings.Builder, height int, r vg.Rectangle, fill, text string) {
	fmt.Fprintf(svg, `<rect x="%.1f" y="%.0f" width="%.1f" height="%.0f"%s><title>%s</title></rect>`,
		r.Min.X, vg.Length(height)-r.Max.Y, r.Size().X, r.Size().Y, fill, html.EscapeString(text))
}

// hover lays strips over the data, which need no script. Where a strip has several points it
// tells the one that stands out most, since that is what a reader points at.
func (c Chart) hover(data draw.Canvas, p *plot.Plot, height int) string {
	x, _ := p.Transforms(&data)
	type spot struct{ at, apart float64 }
	strips, said := map[int]spot{}, map[float64][]string{}
	for _, s := range slices.DeleteFunc(slices.Clone(c.Series), func(s Series) bool { return s.Quiet }) {
		points := slices.Concat(c.runs(s)...)
		var mean float64
		for _, i := range points {
			mean += p.Y.Norm(s.Y[i]) / float64(len(points))
		}
		for _, i := range points {
			strip, apart := int(x(s.X[i])/stripWidth), math.Abs(p.Y.Norm(s.Y[i])-mean)
			if best, ok := strips[strip]; !ok || apart > best.apart {
				strips[strip] = spot{s.X[i], apart}
			}
		}
	}
	for _, spot := range strips {
		said[spot.at] = []string{c.X.text(spot.at)}
	}
	for _, s := range c.Series {
		for _, i := range slices.Concat(c.runs(s)...) {
			if told, ok := said[s.X[i]]; ok && !s.Quiet {
				said[s.X[i]] = append(told, strings.TrimPrefix(s.Name+": ", ": ")+c.Y.text(s.Y[i]))
			}
		}
	}
	var svg strings.Builder
	places := slices.Sorted(maps.Keys(said))
	for i, at := range places {
		r := data.Rectangle
		r.Min.X, r.Max.X = max(r.Min.X, x(at)-4*stripWidth), min(r.Max.X, x(at)+4*stripWidth)
		if i > 0 {
			r.Min.X = max(r.Min.X, (x(places[i-1])+x(at))/2)
		}
		if i+1 < len(places) {
			r.Max.X = min(r.Max.X, (x(at)+x(places[i+1]))/2)
		}
		hint(&svg, height, r, "", strings.Join(said[at], "\n"))
	}
	return `<g class="hover">` + svg.String() + `</g>`
}

// text is a value in full, where a tick may round it.
func (a Axis) text(v float64) string {
	switch {
	case a.Name != nil:
		return a.Name(v)
	case int(v) >= 0 && int(v) < len(a.Categories):
		return a.Categories[int(v)]
	case a.Format != nil:
		return a.Format(v)
	}
	return unit.Count(v)
}
