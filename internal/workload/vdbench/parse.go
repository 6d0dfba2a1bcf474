package vdbench

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"hcilab/internal/record"
	"hcilab/internal/workload"
	"hcilab/internal/workload/text"
)

// run is one finished run: its closing average, and how long that covers.
type run struct {
	*row
	seconds float64
}

// Parse reads an output folder, or a flatfile. A histogram.html beside a
// flatfile.html gives the percentiles. Figures are vdbench's own averages.
func (Tool) Parse(path string) ([]record.Total, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		if !exists(filepath.Join(path, flatName)) {
			if exists(filepath.Join(path, histogramName)) || exists(filepath.Join(path, "parmfile.html")) {
				return nil, fmt.Errorf("%s has no %s, which holds vdbench's figures; copy the whole output folder", path, flatName)
			}
			return nil, fmt.Errorf("%s: %w", path, workload.ErrForeign)
		}
		path = filepath.Join(path, flatName)
	}
	runs, err := readRuns(path)
	if err != nil {
		return nil, err
	}
	var histograms []*histogram
	histogramPath := filepath.Join(filepath.Dir(path), histogramName)
	paired := filepath.Base(path) == flatName && exists(histogramPath)
	if paired {
		if histograms, err = readHistograms(histogramPath); err != nil {
			return nil, err
		}
		histograms = slices.DeleteFunc(histograms, func(h *histogram) bool { return preparing(h.run) })
	}
	var all []record.Total
	for i, name := range names(runs) {
		totals := runs[i].totals(name)
		if paired && (i >= len(histograms) || histograms[i].run != runs[i].run || !histograms[i].attach(totals, runs[i].maxMs*1e6)) {
			return nil, fmt.Errorf("%s is cut short, or from another run: it has no whole histogram of %s; remove it to do without percentiles", histogramPath, name)
		}
		if len(totals) == 0 {
			totals = []record.Total{{Name: name, Direction: record.Read, Seconds: runs[i].seconds}}
		}
		all = append(all, totals...)
	}
	return all, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

func readRuns(path string) ([]run, error) {
	var runs []run
	var flat flatReader
	var open []*row
	var ours bool
	err := text.Lines(path, func(line []byte) error {
		ours = ours || strings.Contains(string(line), "contains Vdbench generated information")
		r, err := flat.read(string(line))
		switch {
		case err != nil || r == nil || preparing(r.run):
			return err
		case len(open) > 0 && (open[0].run != r.run || (!r.average && r.first <= open[len(open)-1].first)):
			return fmt.Errorf("vdbench's run %s has no closing average before this line", open[0].run)
		case !r.average:
			open = append(open, r)
		case len(open) < 2 || r.last < r.first:
			return fmt.Errorf("vdbench's run %s has fewer than two intervals, so its length is not known", r.run)
		default:
			first, last := open[0], open[len(open)-1]
			var span time.Duration
			for i := range open[1:] {
				span += (open[i+1].clock - open[i].clock + day) % day
			}
			interval := max(math.Round(span.Seconds()/float64(last.first-first.first)), 1)
			runs, open = append(runs, run{r, interval * float64(r.last-r.first+1)}), nil
		}
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case flat.columns == nil && !ours:
		return nil, fmt.Errorf("%s: %w", path, workload.ErrForeign)
	case len(open) > 0:
		return nil, fmt.Errorf("%s is cut short: vdbench's run %s ends at interval %d, with no closing average", path, open[0].run, open[len(open)-1].first)
	case len(runs) == 0:
		return nil, fmt.Errorf("%s is cut short: it holds no finished vdbench run", path)
	}
	return runs, nil
}

func (r run) totals(name string) []record.Total {
	var totals []record.Total
	for _, f := range r.flows {
		totals = append(totals, record.Total{Name: name, Direction: f.direction, Seconds: r.seconds,
			Ops: uint64(math.Round(f.ops * r.seconds)), OpsPerS: f.ops, BytesPerS: f.bytes, MeanNs: f.meanMs * 1e6})
	}
	if len(totals) == 1 {
		totals[0].MaxNs = r.maxMs * 1e6
	}
	return totals
}

// names tells apart the runs that one definition's loops make, as
// "rd1[threads=8]" or else "rd1#2", since totals of one name get merged.
func names(runs []run) []string {
	list := make([]string, len(runs))
	count := map[string]int{}
	for i, r := range runs {
		var varied []string
		for _, column := range []string{"rdpct", "seekpct", "threads", "xfersize"} {
			_, requested := r.fields["rdpct"] // a file workload's xfersize is measured
			if requested && slices.ContainsFunc(runs, func(o run) bool { return o.run == r.run && o.fields[column] != r.fields[column] }) {
				value, _ := number(r.fields[column])
				varied = append(varied, fmt.Sprintf("%s=%.10g", column, value))
			}
		}
		if list[i] = r.run; len(varied) > 0 {
			list[i] += "[" + strings.Join(varied, ",") + "]"
		}
		count[list[i]]++
	}
	seen := map[string]int{}
	for i, name := range list {
		if seen[name]++; count[name] > 1 {
			list[i] = fmt.Sprintf("%s#%d", name, seen[name])
		}
	}
	return list
}
