package local

import (
	"bytes"
	"encoding/json"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/record"
	"hcilab/internal/store"
)

// fioTotals is what fio itself says of one VM's load. It is read here, and not
// by the parser that the product uses.
type fioTotals struct {
	ops, bytes          uint64
	iops, seconds       float64
	sumNs, minNs, maxNs float64
}

func readFio(t *testing.T, run *record.Run, step int, vm, entry string) fioTotals {
	raw, err := run.Store.Get(t.Context(), record.AttemptFolder(step, vm, 1)+record.RawFolder+entry+"/fio.json")
	require.NoError(t, err)
	type side struct {
		Ops     uint64                           `json:"total_ios"`
		Bytes   uint64                           `json:"io_bytes"`
		IOPS    float64                          `json:"iops"`
		Ms      float64                          `json:"runtime"`
		Latency struct{ Min, Max, Mean float64 } `json:"lat_ns"`
	}
	var output struct{ Jobs []struct{ Read, Write side } }
	require.NoError(t, json.NewDecoder(bytes.NewReader(raw[max(0, bytes.IndexByte(raw, '{')):])).Decode(&output))
	var sum fioTotals
	for _, job := range output.Jobs {
		for _, s := range []side{job.Read, job.Write} {
			if s.Ops > 0 {
				sum.add(fioTotals{s.Ops, s.Bytes, s.IOPS, s.Ms / 1000, s.Latency.Mean * float64(s.Ops), s.Latency.Min, s.Latency.Max})
			}
		}
	}
	require.NotZero(t, sum.ops, "%s did no I/O in step %d", vm, step)
	return sum
}

func (f *fioTotals) add(g fioTotals) {
	if f.ops == 0 || g.minNs < f.minNs {
		f.minNs = g.minNs
	}
	f.ops, f.bytes, f.iops = f.ops+g.ops, f.bytes+g.bytes, f.iops+g.iops
	f.sumNs, f.maxNs, f.seconds = f.sumNs+g.sumNs, max(f.maxNs, g.maxNs), max(f.seconds, g.seconds)
}

// checkFigures holds the summary that the fleet published against fio's own output.
func checkFigures(t *testing.T, run *record.Run) summary.Summary {
	sum, err := store.GetJSON[summary.Summary](t.Context(), run.Store, record.SummaryKey)
	require.NoError(t, err)
	require.Equal(t, record.Complete, sum.Status)
	require.Equal(t, run.Plan.RunID, sum.RunID)
	rows := 0
	for i, step := range run.Plan.Steps {
		if step.Prefill != nil && !result(t, run, i, 1).Skipped {
			for _, vm := range run.Plan.VMs() {
				var size int64
				for _, disk := range run.Plan.Groups[vm.Group].Disks {
					size += disk.SizeBytes
				}
				assert.EqualValues(t, size, readFio(t, run, i, vm.Name, record.PrefillEntry).bytes, "the prefill of %s", vm.Name)
			}
		}
		for _, entry := range step.Run {
			at := slices.IndexFunc(sum.Results, func(r summary.Row) bool { return r.Name == step.Name()+"/"+entry.Name })
			require.GreaterOrEqual(t, at, 0, "no row for %s in %s", entry.Name, step.Name())
			require.Positive(t, sum.Results[at].Ops, "%s measured nothing: %+v", sum.Results[at].Name, sum.Findings)
			checkRow(t, run, i, sum.Results[at])
			rows++
		}
	}
	require.Len(t, sum.Results, rows)
	return sum
}

// checkRow allows for fio's totals covering the warm-up and each VM's whole span,
// where a row covers the fleet's common window. The series must add up to fio's
// totals exactly, and then bounds what can lie in that window.
func checkRow(t *testing.T, run *record.Run, step int, row summary.Row) {
	require.NotNil(t, row.Window, row.Name)
	from, to := int64(row.Window.FromS*1000), int64(row.Window.ToS*1000)
	var fleet fioTotals
	var inside, touching uint64
	vms := run.Plan.GroupVMs(row.Group)
	for _, vm := range vms {
		fio := readFio(t, run, step, vm.Name, row.Entry)
		fleet.add(fio)
		attempts, err := run.Attempts(t.Context(), step, vm.Name)
		require.NoError(t, err)
		require.Len(t, attempts, 1)
		var series fioTotals
		require.NoError(t, run.Lines(t.Context(), attempts[0], func(line record.Line) {
			if iv := line.Interval; iv != nil && iv.Entry == row.Entry {
				series.add(fioTotals{ops: iv.Ops, bytes: iv.Bytes, sumNs: iv.LatencySumNs})
				if iv.StartMs >= from && iv.EndMs <= to {
					inside += iv.Ops
				}
				if iv.EndMs >= from && iv.StartMs <= to {
					touching += iv.Ops
				}
			}
		}))
		assert.Equal(t, fio.ops, series.ops, "operations of %s in %s", vm.Name, row.Name)
		assert.Equal(t, fio.bytes, series.bytes, "bytes of %s in %s", vm.Name, row.Name)
		assert.InEpsilon(t, fio.sumNs, series.sumNs, 0.01, "summed latency of %s in %s", vm.Name, row.Name)
	}
	t.Logf("%s: %.0f IOPS at %.2f ms; by fio, with the warm-up, %.0f at %.2f", row.Name, *row.IOPS, *row.Latency.Mean, fleet.iops, fleet.sumNs/float64(fleet.ops)/1e6)

	assert.Equal(t, len(vms), row.VMs, row.Name)
	assert.GreaterOrEqual(t, row.Window.FromS, run.Plan.Steps[step].WarmupS, row.Name)
	ops := *row.IOPS * row.Window.Seconds()
	assert.True(t, 0.99*float64(inside) <= ops && ops <= 1.01*float64(touching), "%s counts %.0f operations; want %d to %d", row.Name, ops, inside, touching)
	assert.InEpsilon(t, float64(fleet.bytes)/float64(fleet.ops), *row.BytesPerS / *row.IOPS, 0.01, "the block size of %s", row.Name)
	l := row.Service
	const bucketError = 1.05
	assert.IsNonDecreasing(t, []float64{fleet.minNs / 1e6 / bucketError, *l.P50, *l.P95, *l.P99, *l.P999, *l.Max, fleet.maxNs / 1e6 * bucketError}, "latencies of %s", row.Name)
	assert.LessOrEqual(t, *l.Mean*1e6*ops, 1.02*fleet.sumNs, "summed latency of %s", row.Name)
	// Without a warm-up the two cover the same span, unless a starved guest began or ended late.
	if run.Plan.Steps[step].WarmupS == 0 && math.Abs(fleet.seconds/row.Window.Seconds()-1) < 0.02 {
		assert.InEpsilon(t, fleet.iops, *row.IOPS, 0.1, "IOPS of %s", row.Name)
		assert.InEpsilon(t, fleet.sumNs/float64(fleet.ops)/1e6, *l.Mean, 0.1, "mean latency of %s", row.Name)
	}
}
