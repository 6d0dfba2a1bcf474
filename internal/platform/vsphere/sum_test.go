package vsphere

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/vmware/govmomi/vim25/types"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// busy is one disk's reading for the interval that ends so many seconds after noon.
func busy(second int, reads, readUs, writes, writeUs int64) reading {
	metric := &types.PerfEntityMetricCSV{SampleInfoCSV: "20," + noon.Add(time.Duration(second)*time.Second).Format(time.RFC3339)}
	for id, value := range []int64{reads, readUs, writes, writeUs} {
		metric.Value = append(metric.Value, types.PerfMetricSeriesCSV{
			PerfMetricSeries: types.PerfMetricSeries{Id: types.PerfMetricId{CounterId: int32(id), Instance: "scsi1:0"}}, Value: fmt.Sprint(value),
		})
	}
	readings, err := decode(metric, map[int32]string{0: diskReads, 1: readLatency, 2: diskWrites, 3: writeLatency})
	if err != nil {
		panic(err)
	}
	return readings[0]
}

func TestSumByDatastore(t *testing.T) {
	on := func(datastore string, readings ...reading) vmReadings {
		return vmReadings{readings: readings, datastores: map[string]string{"scsi1:0": datastore}}
	}
	steady := on("a", busy(20, 100, 1000, 0, 0))
	// down is a VM without readings, seen to be off at one second and, unless that is 0, booted at another.
	down := func(off, booted int) vmReadings {
		var seen downtime
		vm := on("a")
		vm.down = seen.note("vm", noon.Add(time.Duration(off)*time.Second), false, nil)
		if booted != 0 {
			vm.down = seen.note("vm", noon.Add(time.Hour), true, new(noon.Add(time.Duration(booted)*time.Second)))
		}
		return vm
	}
	alone := []string{"a 20s storage_iops 100", "a 20s storage_latency_ms 1"}

	for name, c := range map[string]struct {
		fleet []vmReadings
		want  []string
	}{
		"latency is weighted by operations": {
			[]vmReadings{on("a", busy(20, 300, 200, 100, 1000)), on("a", busy(21, 0, 0, 100, 5000))},
			[]string{"a 20s storage_iops 500", "a 20s storage_latency_ms 1.32"},
		},
		"idle disks have no latency":          {[]vmReadings{on("a", busy(20, 0, 0, 0, 0))}, []string{"a 20s storage_iops 0"}},
		"a VM that is off does no I/O":        {[]vmReadings{steady, down(-5, 0)}, alone},
		"nor does one that was off then":      {[]vmReadings{steady, down(-5, 25)}, alone},
		"one that lost power only later":      {[]vmReadings{steady, down(30, 0)}, nil},
		"one that came back in the interval":  {[]vmReadings{steady, down(-5, 10)}, nil},
		"a running VM without a reading":      {[]vmReadings{steady, on("a")}, nil},
		"a value that vCenter marks missing":  {[]vmReadings{steady, on("a", busy(20, -1, -1, 5, 5))}, nil},
		"a gap spoils only its own datastore": {[]vmReadings{steady, on("b")}, alone},
	} {
		var got []string
		for _, s := range sumByDatastore(c.fleet) {
			got = append(got, fmt.Sprintf("%s %s %s %.6g", s.Of, s.At.Sub(noon), s.Metric, s.Value))
		}
		if slices.Sort(got); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
