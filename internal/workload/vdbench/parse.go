package vdbench

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"hcilab/internal/record"
	"hcilab/internal/workload"
)

// run is one finished run: its closing average, and how long that covers.
type run struct {
	*row
	seconds float64
	// ended is how long after the midnight before the first row it closed.
	ended time.Duration
	// failed counts its errors by direction.
	failed map[string]uint64
}

// Parse reads an output folder, or a flatfile. A histogram.html beside a
// flatfile.html gives the percentiles. Figures are vdbench's own averages.
func (Tool) Parse(path string) ([]record.Total, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		if !exists(filepath.Join(path, flatName)) {
			if exists(filepath.Join(path, histogramName)) || exists(filepath.Join(path, "parmfile.html")) {
				return nil, fmt.Errorf("%s has no %s, which holds vdbench's figures; copy the whole output folder", path, flatName)
			}
			return nil, workload.Foreign(path)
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
	if errorPath := filepath.Join(filepath.Dir(path), errorName); filepath.Base(path) == flatName && exists(errorPath) {
		if err := countErrors(errorPath, runs); err != nil {
			return nil, err
		}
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
		runs[i].describe(totals)
		all = append(all, totals...)
	}
	return all, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

var titleLine = regexp.MustCompile(`^<title>Vdbench .*flatfile\.html<`)

func readRuns(path string) ([]run, error) {
	var runs []run
	var flat flatReader
	// first and last are the intervals of the run that is open, and now is last's time.
	var first, last *row
	var began, now time.Duration
	var ours, prepared bool
	err := workload.Lines(path, func(line []byte) error {
		ours = ours || bytes.Contains(line, []byte("contains Vdbench generated information")) || titleLine.Match(line)
		r, err := flat.read(string(line))
		if err != nil || r == nil || preparing(r.run) {
			prepared = prepared || r != nil
			return err
		}
		previous := now
		now += (r.clock - now%day + day) % day
		switch {
		case first != nil && (first.run != r.run || (!r.average && r.first <= last.first)):
			return fmt.Errorf("vdbench's run %s has no closing average before this line", first.run)
		case !r.average:
			if last = r; first == nil {
				first, began = r, now
			}
		case first == nil || first == last || r.last < r.first:
			return fmt.Errorf("vdbench's run %s has fewer than two intervals, so its length is not known", r.run)
		case len(runs) == workload.MaxJobs:
			return workload.ErrTooManyJobs
		default:
			interval := max(math.Round((previous-began).Seconds()/float64(last.first-first.first)), 1)
			runs, first = append(runs, run{r, interval * float64(r.last-r.first+1), now, map[string]uint64{}}), nil
		}
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case flat.columns == nil && !ours:
		return nil, workload.Foreign(path)
	case first != nil:
		return nil, fmt.Errorf("%s is cut short: vdbench's run %s ends at interval %d, with no closing average", path, first.run, last.first)
	case len(runs) == 0 && prepared:
		return nil, fmt.Errorf("%s holds no measured run: vdbench only laid out its files (format=), or was cut short while it did", path)
	case len(runs) == 0:
		return nil, fmt.Errorf("%s is cut short: it holds no finished vdbench run", path)
	}
	return runs, nil
}

func (r run) totals(name string) []record.Total {
	var totals []record.Total
	for _, f := range r.flows {
		// Older versions have no maximum for each direction.
		maxMs, _ := number(cmp.Or(r.fields[f.direction+"_max"], r.fields[f.direction+"_resp_max"]))
		totals = append(totals, record.Total{Name: name, Direction: f.direction, Seconds: r.seconds,
			Ops: uint64(math.Round(min(f.ops*r.seconds, 2*record.MaxCount))), OpsPerS: f.ops, BytesPerS: f.bytes, MeanNs: f.meanMs * 1e6, MaxNs: maxMs * 1e6})
	}
	if len(totals) == 1 && r.maxMs > 0 {
		totals[0].MaxNs = r.maxMs * 1e6
	}
	return totals
}

// describe gives a run's totals their errors, their time, and what a reader must know of them.
func (r run) describe(totals []record.Total) {
	ended, clock := time.Unix(0, 0).Add(r.clock), record.TimeOfDay
	// As "04/12/2019-10:02:01-ICT". Such a zone's name does not settle its offset.
	const layout = "01/02/2006-15:04:05"
	if stamp := r.fields["timestamp"]; len(stamp) > len(layout) {
		if at, err := time.Parse(layout, stamp[:len(layout)]); err == nil {
			ended, clock = at, stamp[len(layout)+1:]
		}
	}
	var notes []string
	if asked := r.pace(); asked > 0 {
		notes = []string{fmt.Sprintf("vdbench was paced at %g a second. Its response times leave out any wait past an operation's due time, which a blueprint measures.", asked)}
	}
	for i := range totals {
		o := &totals[i].Origin
		o.Began, o.Clock, o.Notes = ended.Add(-time.Duration(r.seconds*float64(time.Second))), clock, notes
	}
	for direction, n := range r.failed {
		totals[max(slices.IndexFunc(totals, func(t record.Total) bool { return t.Direction == direction }), 0)].Errors += n
	}
}

// names tells apart the runs that one definition's loops make, as
// "rd1[threads=8]" or else "rd1#2", since totals of one name get merged.
func names(runs []run) []string {
	list := make([]string, len(runs))
	count := map[string]int{}
	columns := []string{"rdpct", "seekpct", "threads", "xfersize"}
	firsts, varies := map[string]*row{}, map[[2]string]bool{}
	for _, r := range runs {
		firsts[r.run] = cmp.Or(firsts[r.run], r.row)
		for _, column := range columns {
			if firsts[r.run].fields[column] != r.fields[column] {
				varies[[2]string{r.run, column}] = true
			}
		}
	}
	for i, r := range runs {
		var varied []string
		for _, column := range columns {
			_, requested := r.fields["rdpct"] // a file workload's xfersize is measured
			if requested && varies[[2]string{r.run, column}] {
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
