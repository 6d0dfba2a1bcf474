// Package unit writes figures for people. NaN, a figure that is not known, is written as a dash.
package unit

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// Unknown stands for a figure that is not known.
const Unknown = "–"

// Of writes a figure that may be nil.
func Of(format func(float64) string, x *float64) string {
	if x == nil {
		return Unknown
	}
	return format(*x)
}

// Count writes at least three significant digits: 0.0123, 12.3, 12,345.
func Count(x float64) string {
	switch size := math.Abs(x); {
	case math.IsNaN(x) || math.IsInf(x, 0):
		return Unknown
	case size >= 99.95:
		return humanize.Commaf(math.Round(x))
	case size < 1e-9:
		return "0"
	default:
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64)
		return strconv.FormatFloat(rounded, 'f', -1, 64)
	}
}

// scaled divides x by step until it is small, and names the unit reached.
func scaled(x, step float64, units ...string) string {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return Unknown
	}
	for len(units) > 1 && math.Abs(x) >= step-0.5 {
		x, units = x/step, units[1:]
	}
	return Count(x) + units[0]
}

// Short is Count for an axis: 12.5k, 3M.
func Short(x float64) string { return scaled(x, 1000, "", "k", "M", "G", "T") }

// Bytes writes a size in binary units, as blueprints do.
func Bytes(x float64) string { return scaled(x, 1024, " B", " KiB", " MiB", " GiB", " TiB", " PiB") }

// BytesPerS writes a throughput in decimal units, as links and buses are rated.
func BytesPerS(x float64) string { return scaled(x, 1000, " B/s", " kB/s", " MB/s", " GB/s", " TB/s") }

// Ms writes a latency, always in milliseconds so that a column can be compared by eye.
func Ms(x float64) string { return scaled(x, 1, " ms") }

// Percent writes a share that is already in percent.
func Percent(x float64) string { return scaled(math.Round(x*10)/10, 1, "%") }

// Change is Percent with a sign.
func Change(x float64) string {
	if x >= 0.05 {
		return "+" + Percent(x)
	}
	return Percent(x)
}

// Seconds writes a time as blueprints do: 0.25s, 42s, 1m30s, 2h5m.
func Seconds(x float64) string {
	if !(math.Abs(x) >= 59.95) || math.IsInf(x, 0) {
		return scaled(x, 1, "s")
	}
	var b strings.Builder
	if x < 0 {
		b.WriteString("-")
	}
	left := int64(math.Round(math.Abs(x)))
	for i, size := range []int64{3600, 60, 1} {
		if left >= size {
			fmt.Fprintf(&b, "%d%c", left/size, "hms"[i])
			left %= size
		}
	}
	return b.String()
}

// Plural writes "1 VM" or "1,000 VMs".
func Plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}
