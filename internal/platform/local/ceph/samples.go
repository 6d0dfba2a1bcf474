package ceph

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"time"

	"hcilab/internal/platform/local/here"
	"hcilab/internal/record"
)

// Ceph keeps no history, so one is kept beside it, in a file for each span of sampleFile.
const (
	sampleEvery = 2 * time.Second
	sampleFile  = 10 * time.Minute
	// samplesKept is more than the operator asks for after a gap.
	samplesKept = 2 * time.Hour
)

func (c *Cluster) samplePath(at time.Time) string {
	return c.path(fmt.Sprintf("samples-%d.jsonl", at.Truncate(sampleFile).Unix()))
}

// counters are those of one OSD's process, since it started.
type counters struct {
	process    here.Process
	cpuSeconds float64
	// answered is false if the rest is not known.
	answered bool
	OSD      struct {
		Recovered float64 `json:"recovery_bytes"`
		Latency   struct {
			Ops     float64 `json:"avgcount"`
			Seconds float64 `json:"sum"`
		} `json:"op_latency"`
	}
}

// counters gives false if an OSD that may have done work does not say how much.
func (c *Cluster) counters(osd string, before counters) (now counters, known bool) {
	process, cpuSeconds, runs := c.process(osd)
	if !runs {
		return before, true
	}
	now, err := tell[counters](c, osd, map[string]string{"prefix": "perf dump", "logger": "osd"})
	now.process, now.cpuSeconds, now.answered = process, cpuSeconds, err == nil
	return now, now.answered || process != before.process || !before.answered // the last two are still starting
}

// Sample keeps that history until ctx ends. The cluster has one pool, so the OSDs' operations are that pool's.
func (a *Admin) Sample(ctx context.Context, trouble func(error)) {
	last, since := make([]counters, len(a.Nodes)), time.Time{}
	for tick := time.Tick(sampleEvery); ctx.Err() == nil; {
		now, at, whole := make([]counters, len(a.Nodes)), time.Now(), true
		for id, osd := range a.osds() {
			var known bool
			now[id], known = a.counters(osd, last[id])
			whole = whole && known
		}
		if whole { // or else the next sample covers this one's time too
			if !since.IsZero() {
				values, err := a.recovery(ctx)
				if err := errors.Join(err, a.keep(at, at.Sub(since), append(values, a.rates(last, now, at.Sub(since).Seconds())...))); err != nil && ctx.Err() == nil {
					trouble(err)
				}
			}
			last, since = now, at
		}
		select {
		case <-ctx.Done():
		case <-tick:
		}
	}
}

func (c *Cluster) rates(last, now []counters, seconds float64) (values []record.PlatformSample) {
	var ops, waited, recovered float64
	for id, n := range now {
		was := last[id]
		if was.process != n.process {
			was = counters{}
		}
		ops, waited = ops+n.OSD.Latency.Ops-was.OSD.Latency.Ops, waited+n.OSD.Latency.Seconds-was.OSD.Latency.Seconds
		recovered += n.OSD.Recovered - was.OSD.Recovered
		values = append(values, record.PlatformSample{Metric: record.ControllerCPU, Of: c.Nodes[id], Value: 100 * (n.cpuSeconds - was.cpuSeconds) / seconds / float64(runtime.NumCPU())})
	}
	if ops > 0 {
		values = append(values, record.PlatformSample{Metric: record.StorageLatency, Of: pool, Value: 1000 * waited / ops})
	}
	return append(values,
		record.PlatformSample{Metric: record.StorageIOPS, Of: pool, Value: ops / seconds},
		record.PlatformSample{Metric: record.StorageRecovery, Of: pool, Value: recovered / seconds})
}

// recovery gives the share of the objects' copies that are missing.
func (a *Admin) recovery(ctx context.Context) ([]record.PlatformSample, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*sampleEvery)
	defer cancel()
	stat, err := query[struct {
		Summary struct {
			Degraded float64 `json:"degraded_ratio"`
		} `json:"pg_summary"`
	}](ctx, a, "pg stat")
	if err != nil {
		return nil, err
	}
	return []record.PlatformSample{{Metric: record.StorageDegraded, Of: pool, Value: 100 * stat[0].Summary.Degraded}}, nil
}

func (c *Cluster) keep(at time.Time, over time.Duration, values []record.PlatformSample) error {
	for i := range values {
		values[i].At, values[i].Seconds = at, over.Seconds()
	}
	line, err := json.Marshal(values)
	if err != nil {
		return err
	}
	f, err := os.OpenFile(c.samplePath(at), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(append(line, '\n'))
	return errors.Join(err, f.Close(), here.RemoveFiles(c.samplePath(at.Add(-samplesKept))))
}

// Samples is as platform.Observer has it.
func (c *Cluster) Samples(_ context.Context, from, to time.Time) (samples []record.PlatformSample, err error) {
	for at := from.Truncate(sampleFile); !at.After(to); at = at.Add(sampleFile) {
		data, err := os.ReadFile(c.samplePath(at))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return samples, err
		}
		for line := range bytes.Lines(data) {
			var values []record.PlatformSample
			// The last line may be half written.
			if json.Unmarshal(line, &values) == nil && len(values) > 0 && values[0].At.After(from) && !values[0].At.After(to) {
				samples = append(samples, values...)
			}
		}
	}
	return samples, nil
}
