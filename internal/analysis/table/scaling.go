// Package table reads throughput against concurrency from a table as people
// type it and spreadsheets save it.
package table

import (
	"cmp"
	"fmt"

	"hcilab/internal/analysis/stats"
	"hcilab/internal/text"
)

// Options settles what a table leaves open. Each may be empty.
type Options struct {
	// Concurrency and Throughput are columns, by name or by number from 1.
	Concurrency, Throughput string
	Decimal                 Decimal
}

// Scaling is throughput against concurrency, and the columns that they came from.
type Scaling struct {
	Concurrency, Throughput string
	Points                  []stats.Point
	Notes                   []string
}

// MaxBytes is the size of the largest table, which is some hundred thousand rows.
const MaxBytes = 4 << 20

// most keeps the fit's squares and products within what a float holds.
const most = 1e30

// ReadScaling reads a file's bytes.
func ReadScaling(data []byte, o Options) (*Scaling, error) {
	t, err := parse(text.Decode(data))
	if err != nil {
		return nil, err
	}
	n, x, err := t.columns(o)
	if err == nil && o.Decimal == "" {
		o.Decimal, err = t.decimal(n, x)
	}
	if err != nil {
		return nil, err
	}
	var points []stats.Point
	seen := map[float64]bool{}
	for _, r := range t.rows {
		load, badLoad := t.number(r, n, o.Decimal)
		rate, badRate := t.number(r, x, o.Decimal)
		switch err := cmp.Or(badLoad, badRate); {
		case err != nil:
			return nil, err
		case load == 0 && rate == 0:
			t.note("line %d: left out the origin, through which every fit passes", r.line)
		case load <= 0 || rate < 0:
			return nil, fmt.Errorf("line %d has a concurrency of %g and a throughput of %g; the first must be above zero and the second not negative", r.line, load, rate)
		case load > most || rate > most || load < 1/most || (rate > 0 && rate < 1/most):
			return nil, fmt.Errorf("line %d has a concurrency of %g and a throughput of %g; the limit for each is %g to %g", r.line, load, rate, 1/most, most)
		default:
			seen[load], points = true, append(points, stats.Point{N: load, Throughput: rate})
		}
	}
	if repeats := len(points) - len(seen); repeats > 0 {
		t.note("%d of the rows repeat a concurrency, and count as further measurements of the same system", repeats)
	}
	return &Scaling{t.name(n), t.name(x), points, t.notes}, nil
}
