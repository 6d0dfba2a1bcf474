package vdbench

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"hcilab/internal/record"
)

const (
	flatName      = "flatfile.html"
	histogramName = "histogram.html"
	day           = 24 * time.Hour
)

// row is one line of flatfile.html: an interval, or the average that closes a run.
type row struct {
	run string
	// first and last are the interval's number, or the range that an average covers.
	first, last int
	average     bool
	// clock is the time of day at which the line was written.
	clock  time.Duration
	fields map[string]string
	flows  []flow
	maxMs  float64
}

// flow is one direction of a row, per second.
type flow struct {
	direction          string
	ops, bytes, meanMs float64
}

// preparing says that a run only lays out files or warms up.
func preparing(run string) bool {
	return run == "SD_format" || strings.HasPrefix(run, "format_for_") || strings.HasPrefix(run, warmupPrefix)
}

// flatReader reads rows by column name, since the columns vary with version and mode.
type flatReader struct{ columns []string }

// read gives nil for a line that is not a row.
func (f *flatReader) read(line string) (*row, error) {
	words := strings.Fields(line)
	if len(words) == 0 || strings.HasPrefix(words[0], "*") || strings.HasPrefix(words[0], "<") {
		return nil, nil
	}
	if strings.EqualFold(words[0], "tod") {
		if columns := strings.Fields(strings.ToLower(line)); slices.Contains(columns, "run") && slices.Contains(columns, "interval") {
			f.columns = columns
		}
		return nil, nil
	}
	if f.columns == nil {
		return nil, nil
	}
	if len(words) != len(f.columns) {
		return nil, fmt.Errorf("vdbench's row has %d columns and the header has %d; the file is cut short or damaged", len(words), len(f.columns))
	}
	r := &row{fields: map[string]string{}}
	for i, name := range f.columns {
		r.fields[name] = words[i]
	}
	if r.run = r.fields["run"]; preparing(r.run) {
		return r, nil // its figures are not used, and those of a very short one are NaN
	}
	return r, r.interpret()
}

func (r *row) interpret() (err error) {
	clock, err := time.Parse("15:04:05", r.fields["tod"])
	if err != nil {
		return fmt.Errorf("%q is not a time of day", r.fields["tod"])
	}
	r.clock = clock.Sub(clock.Truncate(day))
	if r.average = strings.HasPrefix(r.fields["interval"], "avg_"); r.average {
		_, err = fmt.Sscanf(r.fields["interval"], "avg_%d-%d", &r.first, &r.last)
	} else {
		r.first, err = strconv.Atoi(r.fields["interval"])
		r.last = r.first
	}
	if err != nil {
		return fmt.Errorf("%q is not an interval", r.fields["interval"])
	}
	// get gives 0 for n/a, and for an optional column that this version lacks.
	get := func(name string, needed bool) float64 {
		word, present := r.fields[name]
		if !needed && (!present || word == "n/a") {
			return 0
		}
		value, bad := number(word)
		if bad != nil {
			err = errors.Join(err, fmt.Errorf("column %s holds %q, not a number", name, word))
		}
		return value
	}
	rate, mean, bytes := get("rate", true), get("resp", false), get("mb/sec", true)*(1<<20)
	r.maxMs = get("resp_max", false)
	if _, files := r.fields["mb_read"]; files {
		read := flow{record.Read, get("read_rate", false), get("mb_read", false) * (1 << 20), get("read_resp", false)}
		write := flow{record.Write, get("write_rate", false), get("mb_write", false) * (1 << 20), get("write_resp", false)}
		r.flows = []flow{read, write}
		// The rest are the metadata operations that the workload asked for.
		if rest := rate - read.ops - write.ops; rest > 0.001 {
			r.flows = append(r.flows, flow{record.Operation, rest, 0, max(rate*mean-read.ops*read.meanMs-write.ops*write.meanMs, 0) / rest})
		} else if rest < -0.001 {
			// Reads and writes that it did not ask for are part of other operations, such as a copy.
			r.flows = []flow{{record.Operation, rate, bytes, mean}}
		}
	} else {
		// vdbench gives one throughput for both directions, so it is shared by their counts.
		share := get("read%", rate > 0) / 100
		r.flows = []flow{
			{record.Read, rate * share, bytes * share, get("read_resp", false)},
			{record.Write, rate * (1 - share), bytes * (1 - share), get("write_resp", false)},
		}
	}
	r.flows = slices.DeleteFunc(r.flows, func(f flow) bool { return f.ops <= 0 })
	return err
}

// pace is the rate that the run asked for, or 0 if it ran as fast as it could.
func (r *row) pace() float64 {
	const fullSpeed = 9999977 // vdbench writes this for a curve's first run, and a little more for max
	if rate, err := number(r.fields["reqrate"]); err == nil && rate < fullSpeed {
		return rate
	}
	return 0
}

// number also reads the decimal comma that Java writes in many locales. vdbench never groups a decimal's digits.
func number(word string) (float64, error) {
	value, err := strconv.ParseFloat(strings.Replace(word, ",", ".", 1), 64)
	if err == nil && (value < 0 || math.IsNaN(value) || math.IsInf(value, 0)) {
		err = strconv.ErrRange
	}
	return value, err
}
