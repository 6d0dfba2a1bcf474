package fio

import (
	"encoding/json"
	"maps"
	"slices"

	"hcilab/internal/record"
	"hcilab/internal/record/hist"
)

// dump is one JSON document from fio. Its figures are cumulative.
type dump struct {
	Version     string          `json:"fio version"`
	Timestamp   int64           `json:"timestamp"`
	TimestampMs int64           `json:"timestamp_ms"`
	Global      json.RawMessage `json:"global options"`
	Jobs        []jobStats      `json:"jobs"`
	ClientStats []jobStats      `json:"client_stats"`
}

type jobStats struct {
	Name    string `json:"jobname"`
	Group   int    `json:"groupid"`
	Error   int    `json:"error"`
	Errors  uint64 `json:"total_err"`
	Elapsed int64  `json:"elapsed"`
	// StartMs is in the output of fio 3.36 and later.
	StartMs int64 `json:"job_start"`
	// RuntimeMs is summed over a group's workers.
	RuntimeMs int64             `json:"job_runtime"`
	Options   map[string]string `json:"job options"`
	Host      string            `json:"hostname"`
	Port      int               `json:"port"`
	// Depth is where latency_target has got to.
	Depth float64 `json:"latency_depth"`

	Read  *directionStats `json:"read"`
	Write *directionStats `json:"write"`
	Trim  *directionStats `json:"trim"`
	Mixed *directionStats `json:"mixed"`
	Sync  *directionStats `json:"sync"`
}

func (j jobStats) byDirection() [3]*directionStats {
	return [3]*directionStats{j.Read, j.Write, j.Trim}
}

// of gives the figures of a direction, by its name in a total.
func (j jobStats) of(direction string) *directionStats {
	return map[string]*directionStats{record.Read: j.Read, record.Write: j.Write, record.Trim: j.Trim, record.Operation: j.Mixed}[direction]
}

// longestMs is the time for which the job's longest worker did I/O.
func (j jobStats) longestMs() (ms int64) {
	for _, d := range []*directionStats{j.Read, j.Write, j.Trim, j.Mixed} {
		if d != nil {
			ms = max(ms, d.RuntimeMs)
		}
	}
	return ms
}

type directionStats struct {
	Bytes     uint64  `json:"io_bytes"`
	BytesPerS float64 `json:"bw_bytes"`
	KiBPerS   float64 `json:"bw"`
	IOPS      float64 `json:"iops"`
	RuntimeMs int64   `json:"runtime"`
	// Issued includes operations that are still in flight.
	Issued     uint64       `json:"total_ios"`
	Latency    latencyStats `json:"lat_ns"`
	Completion latencyStats `json:"clat_ns"`
	// LatencyUs is what fio before 2.99 gives instead.
	LatencyUs    struct{ Mean, Max float64 } `json:"lat"`
	CompletionUs struct {
		Percentiles map[string]float64 `json:"percentile"`
	} `json:"clat"`
	// These are of fio's samples of the rate.
	LeastIOPS float64 `json:"iops_min"`
	MostIOPS  float64 `json:"iops_max"`
}

type latencyStats struct {
	Max  float64 `json:"max"`
	Mean float64 `json:"mean"`
	N    uint64  `json:"N"`
	Bins bins    `json:"bins"`

	Percentiles map[string]float64 `json:"percentile"`
}

// bins are the occupied ones of a histogram, in rising order.
type bins []bin

type bin struct{ ns, n uint64 }

// UnmarshalJSON reads an object of counts by nanoseconds.
func (b *bins) UnmarshalJSON(data []byte) error {
	var counts map[uint64]uint64
	err := json.Unmarshal(data, &counts)
	*b = make(bins, 0, len(counts))
	for _, ns := range slices.Sorted(maps.Keys(counts)) {
		*b = append(*b, bin{ns, counts[ns]})
	}
	return err
}

func (l latencyStats) histogram() *hist.Histogram {
	if len(l.Bins) == 0 {
		return nil
	}
	h := &hist.Histogram{}
	for _, b := range l.Bins {
		h.Add(b.ns, b.n)
	}
	return h
}

// totals gives a job's final figures, for each direction in which it did anything.
func (j jobStats) totals(role string) []record.Total {
	var totals []record.Total
	for _, direction := range append(directions[:], record.Operation) {
		d := j.of(direction)
		if d == nil || (d.Issued == 0 && d.IOPS == 0) || (direction == record.Operation && j.Read != nil) {
			continue
		}
		t := record.Total{
			Name: j.Name, Role: role, Direction: direction, Seconds: float64(d.RuntimeMs) / 1000,
			Ops: d.Issued, OpsPerS: d.IOPS, BytesPerS: d.BytesPerS,
		}
		if t.BytesPerS == 0 {
			t.BytesPerS = d.KiBPerS * 1024
		}
		// All of a row's latencies are of one kind, and the histogram decides which.
		latency := d.Latency
		if len(latency.Bins) == 0 && (len(d.Completion.Bins) > 0 || (latency.Mean == 0 && d.Completion.Mean > 0)) {
			latency, t.CompletionOnly = d.Completion, true
		}
		t.MeanNs, t.MaxNs, t.Latency = latency.Mean, latency.Max, latency.histogram()
		if t.MeanNs == 0 {
			t.MeanNs, t.MaxNs = d.LatencyUs.Mean*1000, d.LatencyUs.Max*1000
		}
		if len(totals) == 0 {
			t.Errors = j.Errors
		}
		totals = append(totals, t)
	}
	return totals
}
