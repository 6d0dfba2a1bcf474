package vdbench

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"hcilab/internal/record"
	"hcilab/internal/workload"
)

// histogram is what histogram.html holds of one run.
type histogram struct {
	run string
	// buckets is by direction, or by one of the two tables that cover several.
	buckets map[string][]record.Bucket
	// percent is the last cumulative percentage of each table.
	percent map[string]float64
}

const both, allOperations = "both", "all"

var (
	startLine  = regexp.MustCompile(`Starting RD=([^;<\s]+)`)
	bucketLine = regexp.MustCompile(`^(\S+) < (\S+) (\d.*?) (\d+[.,]\d{4}) (\d+[.,]\d{4})(?: [+-]*)?$`)
	notDigit   = regexp.MustCompile(`\D`)

	tableTitles = map[string]string{
		"Reads and writes:": both, "Total of all requested operations:": allOperations,
		"Total of all requested operations since warmup:": allOperations,
		"Reads:": record.Read, "Only reads done for this workload:": record.Read,
		"Writes:": record.Write, "Only writes done for this workload:": record.Write,
	}
)

func readHistograms(path string) ([]*histogram, error) {
	var runs []*histogram
	var table string
	var inTable bool
	err := workload.Lines(path, func(raw []byte) error {
		line := strings.Join(strings.Fields(string(raw)), " ")
		if m := startLine.FindStringSubmatch(line); m != nil {
			if len(runs) >= 2*workload.MaxJobs {
				return workload.ErrTooManyJobs
			}
			runs, inTable = append(runs, &histogram{run: m[1], buckets: map[string][]record.Bucket{}, percent: map[string]float64{}}), false
		} else if strings.HasSuffix(line, ":") && len(runs) > 0 {
			table, inTable = tableTitles[line]
		} else if m := bucketLine.FindStringSubmatch(line); m != nil && inTable {
			return runs[len(runs)-1].add(table, m)
		}
		return nil
	})
	return runs, err
}

func (h *histogram) add(table string, m []string) error {
	low, lowErr := number(m[1])
	high, highErr := number(strings.Replace(m[2], "max", "0", 1))
	// The count is grouped by the locale: 1,339 or 1.339 or 1 339.
	count, countErr := strconv.ParseUint(notDigit.ReplaceAllString(m[3], ""), 10, 64)
	percent, _ := number(m[5])
	if errors.Join(lowErr, highErr, countErr) != nil {
		return fmt.Errorf("%q is not a bucket of vdbench's histogram", m[0])
	}
	if before := h.buckets[table]; len(before) > 0 && before[len(before)-1].HighNs != low*1e6 {
		return fmt.Errorf("the bucket before %s ms is missing", m[1])
	}
	h.buckets[table], h.percent[table] = append(h.buckets[table], record.Bucket{LowNs: low * 1e6, HighNs: high * 1e6, Count: count}), percent
	return nil
}

// together is the latency of all a run's directions.
func together(totals []record.Total, buckets []record.Bucket, maxNs float64) *record.Total {
	all := record.Total{Direction: record.Operation, Buckets: buckets, MaxNs: maxNs}
	var rate float64
	for _, t := range totals {
		all.Ops, all.MeanNs, rate = all.Ops+t.Ops, all.MeanNs+t.MeanNs*t.OpsPerS, rate+t.OpsPerS
		all.MaxNs = max(all.MaxNs, t.MaxNs)
	}
	all.MeanNs /= rate
	if maxNs == 0 && slices.ContainsFunc(totals, func(t record.Total) bool { return t.MaxNs == 0 }) {
		all.MaxNs = 0
	}
	return &all
}

// attach gives a run's totals their buckets, and says whether the histogram was whole.
func (h *histogram) attach(totals []record.Total, maxNs float64) bool {
	for i := range totals {
		t, table := &totals[i], totals[i].Direction
		if _, files := h.buckets[allOperations]; files {
			// A file workload has one table for all its operations, which no direction of several can claim.
			if table = allOperations; len(totals) > 1 {
				t.Origin.Together = together(totals, h.buckets[table], maxNs)
				return h.percent[table] == 100
			}
		}
		if h.percent[table] != 100 {
			return false
		}
		t.Buckets = h.buckets[table]
		for _, b := range t.Buckets {
			// vdbench has one maximum for both directions. It belongs to the one that reaches its bucket.
			if t.MaxNs == 0 && b.Count > 0 && b.LowNs <= maxNs && (maxNs < b.HighNs || b.HighNs == 0) {
				t.MaxNs = maxNs
			}
		}
	}
	return true
}
