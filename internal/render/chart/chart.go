// Package chart draws charts as inline SVG, with gonum/plot. Package page holds their style sheet.
package chart

import (
	"fmt"
	"html/template"
	"image/color"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"hcilab/internal/figure/unit"
)

// Style is how a series is drawn.
type Style int

// The styles. Low and High are a band about a Line, and error bars on the others.
const (
	Line Style = iota
	Dashed
	Dots
	LineDots
	Bars
)

// Colors that keep one meaning. Any other index picks from the same palette.
const (
	Blue = iota
	Orange
	Green
	Purple
	Red
	Teal
	Gold
	Pink
	Ink  = -1
	Grey = -2
)

var palette = []color.NRGBA{
	{0x25, 0x63, 0xc9, 255}, {0xe0, 0x75, 0x16, 255}, {0x1c, 0x91, 0x5c, 255}, {0x7c, 0x4d, 0xc4, 255},
	{0xcc, 0x33, 0x3f, 255}, {0x14, 0x9c, 0xb4, 255}, {0xa6, 0x85, 0x0a, 255}, {0xcc, 0x56, 0x9f, 255},
}

func shade(index int, alpha uint8) color.NRGBA {
	c := color.NRGBA{R: 0x8a, G: 0x94, B: 0xa3}
	if index >= 0 {
		c = palette[index%len(palette)]
	} else if index == Ink {
		c = color.NRGBA{R: 0x27, G: 0x30, B: 0x3f}
	}
	c.A = alpha
	return c
}

// Series is one line, or one set of dots or bars. NaN leaves a gap.
type Series struct {
	Name      string // for the legend; may be empty
	X, Y      []float64
	Low, High []float64 // optional
	Color     int
	Style     Style
	// Quiet is for a line that only joins or sums up others, and has no values to show.
	Quiet bool
}

// Add appends a point.
func (s *Series) Add(x, y float64) { s.X, s.Y = append(s.X, x), append(s.Y, y) }

// Band shades a span of the X axis. Bands of one Name share an entry in the
// legend; a Label is written above the band.
type Band struct {
	From, To    float64
	Name, Label string
	Color       int
}

// Mark is a line across the chart, at a value of one axis.
type Mark struct {
	At    float64
	Label string
	Color int
}

// Chart is one figure.
type Chart struct {
	Title, Caption string
	X, Y           Axis
	Series         []Series
	Bands          []Band
	// Marks stand on the X axis, and Levels on the Y axis.
	Marks, Levels []Mark
	// Wide takes the page's whole width, not half of it.
	Wide bool
}

// Distribution charts latency against percentile. Each series has quantiles, in (0, 1), as X and milliseconds as Y.
func Distribution(title string, series []Series) Chart {
	c := Chart{Title: title, Y: Axis{Label: "Latency (ms)", Log: true}}
	c.X = Axis{Label: "Percentile", ticks: []plot.Tick{{Value: math.Log10(2), Label: "50"}, {Value: 1, Label: "90"}}}
	c.X.Name = func(nines float64) string { return fmt.Sprintf("p%.6g", 100*(1-math.Pow(10, -nines))) }
	for nines := 2; nines <= 6; nines++ {
		c.X.ticks = append(c.X.ticks, plot.Tick{Value: float64(nines), Label: strings.TrimSuffix("99."+strings.Repeat("9", nines-2), ".")})
	}
	for _, s := range series {
		nines := make([]float64, len(s.X))
		for i, q := range s.X {
			nines[i] = -math.Log10(1 - q)
		}
		s.X = nines
		c.Series = append(c.Series, s)
	}
	return c
}

// TimeAxis is an X axis of seconds.
func TimeAxis(label string) Axis { return Axis{Label: label, Format: unit.Seconds, time: true} }

// shown is the series that have something to draw.
func (c Chart) shown() []Series {
	return slices.DeleteFunc(slices.Clone(c.Series), func(s Series) bool { return len(c.runs(s)) == 0 })
}

var figure = template.Must(template.New("").Parse(`<figure class="chart{{if .Wide}} wide{{end}}">` +
	`<figcaption><b>{{.Title}}</b><span class="legend">{{range .Keys}}<span><i class="{{.Class}}" style="color:{{.Color}}"></i>{{.Name}}</span>{{end}}</span></figcaption>` +
	`<svg role="img" aria-label="{{.Title}}" viewBox="0 0 {{.Width}} {{.Height}}">{{.SVG}}</svg>` +
	`{{with .Caption}}<p>{{.}}</p>{{end}}</figure>`))

type key struct{ Name, Class, Color string }

// HTML is the chart as a figure, or nothing if it has nothing to draw.
func (c Chart) HTML() (template.HTML, error) {
	if c.Series = c.shown(); len(c.Series) == 0 {
		return "", nil
	}
	height := 232
	if c.Wide {
		height = 222
	}
	return c.figure(height, c.keys(), func(p *plot.Plot) { p.Add(grid{}) }, func(data draw.Canvas, p *plot.Plot, height int) (under, over string) {
		return "", c.hover(data, p, height)
	})
}

// figure draws the chart in so much height, and above that its labels. adjust has the last word on the plot, and more gives SVG to go under and over it.
func (c Chart) figure(height int, keys []key, adjust func(*plot.Plot), more func(data draw.Canvas, p *plot.Plot, height int) (under, over string)) (template.HTML, error) {
	width := 540
	if c.Wide {
		width = 1120
	}
	p := plot.New()
	p.BackgroundColor = nil
	c.layOut(p, width)
	adjust(p)
	area := draw.Canvas{Rectangle: vg.Rectangle{Min: vg.Point{X: 2, Y: 2}, Max: vg.Point{X: vg.Length(width - 16), Y: vg.Length(height)}}}
	// One margin for all, so that charts above each other line up.
	const margin = 78
	area.Min.X += max(margin-p.DataCanvas(area).Min.X, 0)
	data := p.DataCanvas(area)
	x, _ := p.Transforms(&data)
	labels, lanes := place(c.Marks, c.Bands, p.X.Min, p.X.Max, x, vg.Length(width))
	height += max(lanes*labelHeight+3, 8)
	canvas := vgsvg.New(vg.Length(width), vg.Length(height))
	area.Canvas = canvas
	p.Add(backdrop{&c, labels}, lines{&c})
	p.Draw(area)
	var svg, out strings.Builder
	if _, err := canvas.WriteTo(&svg); err != nil {
		return "", fmt.Errorf("chart %q: %w", c.Title, err)
	}
	// Keep what lies within the svg element. The library has escaped all text in it.
	body := svg.String()
	body = body[strings.Index(body, "<g "):strings.LastIndex(body, "</svg>")]
	body = strings.ReplaceAll(body, "font-family:Liberation Sans;font-variant:normal;font-weight:normal;font-style:normal;", "")
	under, over := more(data, p, height)
	err := figure.Execute(&out, map[string]any{
		"Title": c.Title, "Caption": c.Caption, "Wide": c.Wide, "Keys": keys, "Width": width, "Height": height, "SVG": template.HTML(under + body + over),
	})
	return template.HTML(out.String()), err
}

func (c Chart) keys() []key {
	var keys []key
	seen := map[string]bool{"": true}
	add := func(name, class string, index int) {
		if rgb := shade(index, 255); !seen[name] {
			seen[name], keys = true, append(keys, key{name, class, fmt.Sprintf("#%02x%02x%02x", rgb.R, rgb.G, rgb.B)})
		}
	}
	for _, s := range c.Series {
		add(s.Name, [...]string{"line", "dashed", "dot", "line", "bar"}[s.Style], s.Color)
	}
	for _, level := range c.Levels {
		add(level.Label, "dashed", level.Color)
	}
	for _, b := range c.Bands {
		add(b.Name, "band", b.Color)
	}
	return keys
}
