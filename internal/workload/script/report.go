package script

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"time"

	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/workload"
)

// workName is the raw file that holds the script's work, summed by job and direction.
const workName = "work.jsonl"

// work is a line that reports operations.
type work struct {
	Ops       *uint64 `json:"ops"`
	Seconds   float64 `json:"seconds,omitempty"`
	Job       string  `json:"job,omitempty"`
	Direction string  `json:"direction,omitempty"`
	Bytes     uint64  `json:"bytes,omitempty"`
	Errors    uint64  `json:"errors,omitempty"`
	LatencyMs float64 `json:"latency_ms,omitempty"` // the mean
}

// metric is a line that reports a figure.
type metric struct {
	Metric string   `json:"metric"`
	Value  *float64 `json:"value"`
	Unit   string   `json:"unit"`
}

// meant matches a line that is meant as a report, whether or not it is a valid one. Other JSON is only output.
var meant = regexp.MustCompile(`^\s*\{(?:.*[,\s])?["'](ops|metric)["']\s*:`)

func decode(line []byte, v any) error {
	dec := json.NewDecoder(bytes.NewReader(line))
	dec.DisallowUnknownFields()
	if err := dec.Decode(v); err != nil {
		return err
	}
	if dec.More() {
		return errors.New("print one object to a line")
	}
	return nil
}

func parseWork(line []byte) (w work, err error) {
	if err := decode(line, &w); err != nil {
		return w, fmt.Errorf("%w; ops, bytes and errors are whole numbers, and the other keys are seconds, latency_ms, job and direction", err)
	}
	w.Direction = cmp.Or(w.Direction, record.Operation)
	if !slices.Contains([]string{record.Operation, record.Transaction, record.Read, record.Write}, w.Direction) {
		return w, errors.New("direction is op, txn, read or write")
	}
	if w.Ops == nil || w.Seconds < 0 || w.LatencyMs < 0 {
		return w, errors.New("it needs ops, and no number may be negative")
	}
	if w.Seconds > 0 && w.Seconds < time.Nanosecond.Seconds() {
		return w, errors.New("seconds is under a nanosecond")
	}
	return w, w.check()
}

// check holds a report, or a sum of them, to the limits of a run's record.
func (w work) check() error {
	return record.Check(struct {
		Ops     uint64  `json:"ops"`
		Bytes   uint64  `json:"bytes"`
		Errors  uint64  `json:"errors"`
		Seconds float64 `json:"seconds"`
		MeanNs  float64 `json:"the latency in ns"`
	}{*w.Ops, w.Bytes, w.Errors, w.Seconds, w.LatencyMs * 1e6})
}

// sums adds up work by job and direction, in order of first appearance.
type sums []*sum

type sum struct {
	work
	// timedOps are the operations that came with a latency.
	timedOps float64
	end      time.Time
}

func (s *sums) find(w work) *sum {
	at := slices.IndexFunc(*s, func(x *sum) bool { return x.Job == w.Job && x.Direction == w.Direction })
	if at < 0 {
		at, *s = len(*s), append(*s, &sum{work: work{Ops: new(uint64), Job: w.Job, Direction: w.Direction}})
	}
	return (*s)[at]
}

// add leaves the sum as it was if the report would take it past a limit.
func (s *sum) add(w work) error {
	if err := (work{Ops: new(*s.Ops + *w.Ops), Bytes: s.Bytes + w.Bytes, Errors: s.Errors + w.Errors, Seconds: s.Seconds + w.Seconds}).check(); err != nil {
		return fmt.Errorf("with the reports before it, %w", err)
	}
	if ops := float64(*w.Ops); w.LatencyMs > 0 && ops > 0 {
		s.LatencyMs = (s.LatencyMs*s.timedOps + w.LatencyMs*ops) / (s.timedOps + ops)
		s.timedOps += ops
	}
	*s.Ops += *w.Ops
	s.Seconds, s.Bytes, s.Errors = s.Seconds+w.Seconds, s.Bytes+w.Bytes, s.Errors+w.Errors
	return nil
}

func (s sums) list() []record.Total {
	var totals []record.Total
	for _, x := range s {
		totals = append(totals, record.Total{Name: cmp.Or(x.Job, "script"), Direction: x.Direction, Seconds: x.Seconds, Ops: *x.Ops,
			OpsPerS: float64(*x.Ops) / x.Seconds, BytesPerS: float64(x.Bytes) / x.Seconds, Errors: x.Errors, MeanNs: x.LatencyMs * 1e6})
	}
	return totals
}

// reader turns a running script's reports into the series.
type reader struct {
	rec    workload.Recorder
	start  time.Time
	totals sums
	err    error // about the first bad report
}

func newReader(rec workload.Recorder) *reader { return &reader{rec: rec, start: time.Now()} }

// take says whether a line was a report.
func (r *reader) take(line []byte) bool {
	kind := meant.FindSubmatch(line)
	if kind == nil {
		return false
	}
	take := r.takeWork
	if string(kind[1]) == "metric" {
		take = r.takeMetric
	}
	if err := take(line, time.Now()); err != nil && r.err == nil {
		r.err = fmt.Errorf("cannot read the report %s: %w", bytes.TrimSpace(line), err)
	}
	return true
}

func (r *reader) takeMetric(line []byte, now time.Time) error {
	var m metric
	if err := decode(line, &m); err != nil {
		return fmt.Errorf("%w; the keys are metric, value and unit", err)
	}
	if m.Metric == "" || m.Value == nil {
		return errors.New("it needs a name in metric and a number in value")
	}
	if err := record.Check(m); err != nil {
		return fmt.Errorf("%w; report it in a larger unit", err)
	}
	r.rec.Record(record.Line{Metric: &record.Metric{AtMs: r.rec.Ms(now), Name: m.Metric, Value: *m.Value, Unit: m.Unit}})
	return nil
}

func (r *reader) takeWork(line []byte, now time.Time) error {
	w, err := parseWork(line)
	if err != nil {
		return err
	}
	total := r.totals.find(w)
	if w.Seconds == 0 {
		w.Seconds = max(now.Sub(cmp.Or(total.end, r.start)).Seconds(), 1e-9)
	}
	if err := total.add(w); err != nil {
		return err
	}
	total.end = now
	to := r.rec.Ms(now)
	r.rec.Record(record.Line{Interval: &record.Interval{Job: w.Job, Direction: w.Direction,
		StartMs: min(r.rec.Ms(now.Add(-plan.Seconds(w.Seconds))), to-1), EndMs: to,
		Ops: *w.Ops, Bytes: w.Bytes, Errors: w.Errors, LatencySumNs: w.LatencyMs * 1e6 * float64(*w.Ops)}})
	return nil
}

func (r *reader) save(path string) error {
	if len(r.totals) == 0 {
		return nil
	}
	var lines bytes.Buffer
	for _, total := range r.totals {
		if err := json.NewEncoder(&lines).Encode(total.work); err != nil {
			return err
		}
	}
	return os.WriteFile(path, lines.Bytes(), 0o644)
}

// Parse reads a script's raw folder, or a file of reports that each give their seconds.
func (Tool) Parse(path string) ([]record.Total, error) {
	path, err := workload.OutputFile(path, workName)
	if err != nil {
		return nil, err
	}
	var totals sums
	err = workload.Lines(path, func(line []byte) error {
		if kind := meant.FindSubmatch(line); kind == nil || string(kind[1]) != "ops" {
			return nil
		}
		w, err := parseWork(line)
		if err == nil && w.Seconds == 0 {
			err = fmt.Errorf("a report without seconds gives no rate; name the raw folder, whose %s has them", workName)
		}
		if err == nil {
			err = totals.find(w).add(w)
		}
		return err
	})
	if err == nil && len(totals) == 0 {
		err = workload.Foreign(path)
	}
	return totals.list(), err
}
