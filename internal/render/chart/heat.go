package chart

import (
	"fmt"
	"html/template"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"hcilab/internal/figure/unit"
)

// Heat is a rate over time for each of some lines. Seconds has the middle of each bin.
type Heat struct {
	Title, Caption, Unit string
	Seconds              []float64
	BinS                 float64
	Lines                []HeatLine
	Marks                []Mark
}

// HeatLine is one of them.
type HeatLine struct {
	Name   string
	Values []float64
}

// steps are the shades, each for rates up to a share of the usual one. They differ in lightness too, for print and for the colour-blind.
var steps = []struct {
	upTo        float64
	name, color string
}{
	{0.01, "none", "#7a1420"}, {0.5, "under half", "#e0751e"}, {0.85, "under 85%", "#f6d9a0"}, {1.15, "usual", "#dbe7f7"}, {math.Inf(1), "more", "#6b9be0"},
}

// HTML is the heat map as a figure. The usual rate is the median of all that is not zero.
func (h Heat) HTML() (template.HTML, error) {
	var all []float64
	for _, line := range h.Lines {
		all = append(all, slices.DeleteFunc(slices.Clone(line.Values), func(v float64) bool { return !(v > 0) })...)
	}
	if len(all) == 0 {
		return "", nil
	}
	slices.Sort(all)
	usual, n := all[len(all)/2], float64(len(h.Lines))
	c := Chart{Title: h.Title, Wide: true, Marks: h.Marks, X: TimeAxis("Time in the step"), Y: Axis{Include: []float64{0, n}}}
	c.Caption = strings.TrimSpace(fmt.Sprintf("The usual rate is the median, %s %s, over %s. %s", unit.Count(usual), h.Unit, unit.Seconds(h.BinS), h.Caption))
	c.X.Include = []float64{max(h.Seconds[0]-h.BinS/2, 0), h.Seconds[len(h.Seconds)-1] + h.BinS/2}
	for i, line := range h.Lines {
		c.Y.ticks = append(c.Y.ticks, plot.Tick{Value: n - float64(i) - 0.5, Label: shorten(line.Name, 44)})
	}
	var keys []key
	for _, step := range steps {
		keys = append(keys, key{step.name, "bar", step.color})
	}
	return c.figure(60+max(16, 64/len(h.Lines))*len(h.Lines), keys, func(p *plot.Plot) { p.Y.Min, p.Y.Max = 0, n }, func(data draw.Canvas, p *plot.Plot, height int) (under, over string) {
		var svg strings.Builder
		x, y := p.Transforms(&data)
		for i, line := range h.Lines {
			for k, v := range line.Values {
				step := 0
				for v > steps[step].upTo*usual {
					step++
				}
				bin := math.Floor(h.Seconds[k]/h.BinS) * h.BinS
				r := vg.Rectangle{Min: vg.Point{X: x(max(bin, p.X.Min)), Y: y(n-float64(i)-1) + 1}, Max: vg.Point{X: x(min(bin+h.BinS, p.X.Max)), Y: y(n - float64(i))}}
				hint(&svg, height, r, ` fill="`+steps[step].color+`"`, fmt.Sprintf("%s, %s: %s", line.Name, unit.Seconds(bin), unit.Count(v)))
			}
		}
		return `<g class="heat">` + svg.String() + `</g>`, ""
	})
}
