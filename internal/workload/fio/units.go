package fio

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	fioSize       = regexp.MustCompile(`^(\d+)(?:([kmgtp])(ib|i|b)?|b)?$`)
	fioTime       = regexp.MustCompile(`^(\d+)(d|h|m|s|ms|msec|us|usec)?$`)
	blueprintSize = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?([kKMGT])(i?B)?$`)
)

func power(unit string) float64 { return float64(strings.Index("kmgtp", strings.ToLower(unit)) + 1) }

// bytesOf reads a size as fio does by default, for which 1G and 1GB are 2^30
// and 1GiB is 10^9. A percentage is of whole.
func bytesOf(value string, whole int64) (int64, bool) {
	if percent, ok := strings.CutSuffix(value, "%"); ok {
		n, err := strconv.ParseInt(percent, 10, 64)
		return whole/100*n + whole%100*n/100, err == nil
	}
	m := fioSize.FindStringSubmatch(strings.ToLower(value))
	if m == nil {
		n, err := strconv.ParseInt(value, 0, 64) // hexadecimal
		return n, err == nil
	}
	n, err := strconv.ParseInt(m[1], 10, 64)
	if m[2] != "" {
		base := 1024.0
		if m[3] == "ib" {
			base = 1000
		}
		n *= int64(math.Pow(base, power(m[2])))
	}
	return n, err == nil
}

// durationOf reads one of fio's times that count in seconds.
func durationOf(value string) (time.Duration, bool) {
	m := fioTime.FindStringSubmatch(strings.ToLower(value))
	if m == nil {
		return 0, false
	}
	units := map[string]time.Duration{
		"d": 24 * time.Hour, "h": time.Hour, "m": time.Minute, "s": time.Second, "": time.Second,
		"ms": time.Millisecond, "msec": time.Millisecond, "us": time.Microsecond, "usec": time.Microsecond,
	}
	n, err := strconv.ParseInt(m[1], 10, 64)
	return time.Duration(n) * units[m[2]], err == nil
}

// formatDuration writes a time for fio.
func formatDuration(d time.Duration) string {
	if d%time.Second == 0 {
		return strconv.FormatInt(int64(d/time.Second), 10) + "s"
	}
	return strconv.FormatInt(d.Milliseconds(), 10) + "ms"
}

// forFio respells a param that fio would misread: it takes the blueprint's GiB
// for GB and GB for GiB, and knows neither 1.5G nor 1h30m.
func forFio(value string) string {
	if m := blueprintSize.FindStringSubmatch(value); m != nil {
		if m[3] == "" && fioSize.MatchString(strings.ToLower(value)) {
			return value
		}
		n, _ := strconv.ParseFloat(m[1], 64)
		switch {
		case m[3] == "B":
			n *= math.Pow(1000, power(m[2]))
		case n == math.Trunc(n):
			return strconv.FormatFloat(n, 'f', 0, 64) + m[2]
		default:
			n *= math.Pow(1024, power(m[2]))
		}
		return strconv.FormatFloat(n, 'f', 0, 64)
	}
	if d, err := time.ParseDuration(value); err == nil && !fioTime.MatchString(value) {
		return formatDuration(d)
	}
	return value
}
