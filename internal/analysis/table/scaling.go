package table

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"hcilab/internal/analysis/stats"
)

// ScalingOptions settles what a table leaves open. Each may be empty.
type ScalingOptions struct {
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

var (
	concurrencyName = regexp.MustCompile(`(?i)concurren|user|client|thread|worker|depth|outstanding|session|connection|processor|jobs|(^|[^a-z])(n|qd|oio|load|size|vms?|nodes?|cores?|cpus)($|[^a-z])`)
	throughputName  = regexp.MustCompile(`(?i)throughput|tput|iops|bandwidth|per[ _-]?(s|min|h)|/ ?(s|min|h)|(^|[^a-z])(x|[tqr]ps|tpm|[kmg]i?bps|bw|ops|rate)($|[^a-z])`)
	latencyName     = regexp.MustCompile(`(?i)latenc|resp|(^|[^a-z])(c?lat|ms|us|p\d\d+)($|[^a-z])`)
)

// most keeps the fit's squares and products within what a float holds.
const most = 1e30

// ReadScaling reads a table of concurrency and throughput. Headers decide which
// column is which; of two columns whose headers do not, concurrency is the first.
func ReadScaling(data []byte, o ScalingOptions) (*Scaling, error) {
	t, err := Parse(data)
	if err != nil {
		return nil, err
	}
	n, x, err := t.scalingColumns(o)
	if err != nil {
		return nil, err
	}
	values, lines, err := t.Numbers(o.Decimal, n, x)
	if err != nil {
		return nil, err
	}
	s := &Scaling{Concurrency: t.Name(n), Throughput: t.Name(x)}
	seen, repeats := map[float64]bool{}, 0
	for i, v := range values {
		switch {
		case v[0] == 0 && v[1] == 0:
			t.note("line %d: left out the origin, through which every fit passes", lines[i])
			continue
		case v[0] <= 0 || v[1] < 0:
			return nil, fmt.Errorf("line %d has a concurrency of %g and a throughput of %g; the first must be above zero and the second not negative", lines[i], v[0], v[1])
		case v[0] > most || v[1] > most || v[0] < 1/most || (v[1] > 0 && v[1] < 1/most):
			return nil, fmt.Errorf("line %d has a concurrency of %g and a throughput of %g; the limit for each is %g to %g", lines[i], v[0], v[1], 1/most, most)
		case seen[v[0]]:
			repeats++
		}
		seen[v[0]] = true
		s.Points = append(s.Points, stats.Point{N: v[0], Throughput: v[1]})
	}
	if repeats > 0 {
		t.note("%d of the rows repeat a concurrency, and count as further measurements of the same system", repeats)
	}
	s.Notes = t.Notes
	return s, nil
}

func (t *Table) scalingColumns(o ScalingOptions) (n, x int, err error) {
	const unknown = -1
	numeric := t.Numeric()
	pick := func(given string, fits func(name string) bool) (int, error) {
		if given != "" {
			return t.Find(given)
		}
		if named := slices.DeleteFunc(slices.Clone(numeric), func(c int) bool { return !fits(t.header.cell(c)) }); len(named) == 1 {
			return named[0], nil
		}
		return unknown, nil
	}
	isLatency := func(name string) bool { return latencyName.MatchString(name) && !throughputName.MatchString(name) }
	if x, err = pick(o.Throughput, throughputName.MatchString); err != nil {
		return 0, 0, err
	}
	if n, err = pick(o.Concurrency, func(name string) bool {
		return concurrencyName.MatchString(name) && !throughputName.MatchString(name) && !isLatency(name) && !strings.Contains(strings.ToLower(name), "block")
	}); err != nil {
		return 0, 0, err
	}
	rest := slices.DeleteFunc(slices.Clone(numeric), func(c int) bool { return c == n || c == x || isLatency(t.header.cell(c)) })
	switch {
	case n == unknown && x == unknown && len(rest) == 2:
		n, x = rest[0], rest[1]
	case n == unknown && len(rest) == 1:
		n = rest[0]
	case x == unknown && len(rest) == 1:
		x = rest[0]
	}
	if n == unknown || x == unknown || n == x {
		return 0, 0, fmt.Errorf("cannot tell which columns are concurrency and throughput among %s; name two with --concurrency and --throughput", t.Names(numeric))
	}
	return n, x, nil
}
