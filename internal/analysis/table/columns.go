package table

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"hcilab/internal/analysis/lists"
)

var (
	concurrencyName = regexp.MustCompile(`(?i)concurren|user|client|thread|worker|depth|outstanding|session|connection|processor|jobs|(^|[^a-z])(n|qd|oio|load|size|vms?|nodes?|cores?|cpus)($|[^a-z])`)
	throughputName  = regexp.MustCompile(`(?i)throughput|tput|iops|bandwidth|per[ _-]?(s|min|h)|/ ?(s|min|h)|(^|[^a-z])(x|[tqr]ps|tpm|[kmg]i?bps|bw|ops|rate)($|[^a-z])`)
	latencyName     = regexp.MustCompile(`(?i)latenc|resp|(^|[^a-z])(c?lat|ms|us|p\d\d+)($|[^a-z])`)
)

func isLatency(name string) bool {
	return latencyName.MatchString(name) && !throughputName.MatchString(name)
}

func isConcurrency(name string) bool {
	return concurrencyName.MatchString(name) && !throughputName.MatchString(name) && !isLatency(name) && !strings.Contains(strings.ToLower(name), "block")
}

// name is a column's header, or its number from 1.
func (t *table) name(column int) string {
	return cmp.Or(t.header.cell(column), "column "+strconv.Itoa(column+1))
}

// columns goes by the options, then by the headers; of two columns that neither settles, concurrency is the first.
func (t *table) columns(o Options) (n, x int, err error) {
	const unknown = -1
	// A column counts if at least half of the rows hold a number there.
	counts, width := map[int]int{}, 0
	for _, r := range t.rows {
		width = max(width, len(r.cells))
		for c, cell := range r.cells {
			if isNumber(cell) {
				counts[c]++
			}
		}
	}
	numeric := lists.Where(slices.Sorted(maps.Keys(counts)), func(c int) bool { return 2*counts[c] >= len(t.rows) })
	if len(numeric) > 2 && t.header.line > 0 && t.header.cell(numeric[0]) == "" {
		numeric = numeric[1:] // it numbers the rows
	}
	names := lists.Map(numeric, func(c int) string { return strconv.Quote(t.name(c)) })
	pick := func(given string, fits func(name string) bool) (int, error) {
		if given == "" {
			if named := lists.Where(numeric, func(c int) bool { return fits(t.header.cell(c)) }); len(named) == 1 {
				return named[0], nil
			}
			return unknown, nil
		}
		if c := slices.IndexFunc(t.header.cells, func(cell string) bool { return strings.EqualFold(cell, given) }); c >= 0 {
			return c, nil
		}
		if c, err := strconv.Atoi(given); err == nil && c >= 1 && c <= width {
			return c - 1, nil
		}
		return 0, fmt.Errorf("there is no column %q; those with numbers are %s", given, strings.Join(names, ", "))
	}
	if x, err = pick(o.Throughput, throughputName.MatchString); err != nil {
		return 0, 0, err
	}
	if n, err = pick(o.Concurrency, isConcurrency); err != nil {
		return 0, 0, err
	}
	switch rest := lists.Where(numeric, func(c int) bool { return c != n && c != x && !isLatency(t.header.cell(c)) }); {
	case n == unknown && x == unknown && len(rest) == 2:
		n, x = rest[0], rest[1]
	case n == unknown && len(rest) == 1:
		n = rest[0]
	case x == unknown && len(rest) == 1:
		x = rest[0]
	}
	if n == unknown || x == unknown || n == x {
		return 0, 0, fmt.Errorf("cannot tell which columns are concurrency and throughput among %s; name two with --concurrency and --throughput", strings.Join(names, ", "))
	}
	return n, x, nil
}
