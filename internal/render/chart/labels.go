package chart

import (
	"cmp"
	"slices"

	"gonum.org/v1/plot/vg"
)

const (
	labelHeight = 15
	// mostNamedBands is how many bands may have their labels beside them. Beyond that, one is written only where it fits.
	mostNamedBands = 16
)

// placed is a label above the data. The line at x rises to its lane, which counts from 0.
type placed struct {
	text     string
	color    int
	x        vg.Length
	from, to vg.Length
	lane     int
}

// place gives every mark's and band's label a lane in which it overlaps no other. x turns a value from low to high into a place, and the text must end by limit.
func place(marks []Mark, bands []Band, low, high float64, x func(float64) vg.Length, limit vg.Length) (all []placed, lanes int) {
	add := func(text string, color int, at float64, room vg.Length) {
		width := 8 + 1.12*label(11, color).Width(text) // the reader's font may be wider
		p := placed{text: text, color: color, x: x(at), from: x(at), to: x(at) + width}
		if p.to > limit {
			p.from, p.to = p.x-width, p.x
		}
		if text != "" && width <= room {
			all = append(all, p)
		}
	}
	for _, m := range marks {
		if m.At >= low && m.At <= high {
			add(shorten(m.Label, 48), m.Color, m.At, limit)
		}
	}
	for _, b := range bands {
		if from, to, room := max(b.From, low), min(b.To, high), limit; from <= to {
			if len(bands) > mostNamedBands {
				room = x(to) - x(from)
			}
			add(b.Label, Grey, from, room)
		}
	}
	// From the right, and above whatever it overlaps, so that its line passes through no text.
	slices.SortStableFunc(all, func(a, b placed) int { return cmp.Compare(b.x, a.x) })
	for i := range all {
		p := &all[i]
		for slices.ContainsFunc(all[:i], func(o placed) bool { return o.lane == p.lane && p.from < o.to && p.to > o.from }) {
			p.lane++
		}
		lanes = max(lanes, p.lane+1)
	}
	return all, lanes
}
