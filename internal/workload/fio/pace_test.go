package fio

import (
	"reflect"
	"testing"

	"hcilab/internal/plan"
	"hcilab/internal/record"
	. "hcilab/internal/workload/workloadtest"
)

func TestSchedulesAreFios(t *testing.T) {
	rate := func(direction string, ops, bytes float64) record.Rate {
		return record.Rate{Direction: direction, Ops: ops, Bytes: bytes}
	}
	for options, want := range map[string]record.Copy{
		"rate_iops=100\niodepth=8":                              {Workers: 1, Depth: 1, Rates: []record.Rate{rate("read", 100, 0)}},
		"rate=1m\nbs=8k\nnumjobs=2\nioengine=libaio\niodepth=8": {Workers: 2, Depth: 8, Rates: []record.Rate{rate("read", 256, 0)}},
		"rw=randrw\nrate_iops=90,10":                            {Workers: 1, Depth: 1, Rates: []record.Rate{rate("read", 90, 0), rate("write", 10, 0)}},
		"rw=randrw\nrate_iops=,10":                              {Workers: 1, Depth: 1, Rates: []record.Rate{rate("write", 10, 0)}},
		"rate_iops=100\nbssplit=8k/90:32k/10":                   {Workers: 1, Depth: 1, Rates: []record.Rate{rate("read", 0, 819200)}},
		"rate=12000k\nbsrange=4k-64k\nrate_process=poisson":     {Workers: 1, Depth: 1, Rates: []record.Rate{rate("read", 1e6/332.5, 0)}},
	} {
		paces := schedules(plan.Entry{}, record.Outcome{
			AsRun: map[string]string{"a.fio": "[my_job.data_0]\n" + options}, Loads: []record.Load{{Job: "my job", Role: "data", Paced: true}},
		})
		if len(paces) != 1 || paces[0].Job != "my job" || !reflect.DeepEqual(paces[0].Copies, []record.Copy{want}) {
			t.Errorf("%q gives %+v, want %+v", options, paces, want)
		}
	}
}

func TestFlushesAreRecordedApart(t *testing.T) {
	Slow(t)
	job, err := New().Prepare(t.Context(), fileSpec(t, "[commit]\nfilename=${data_0}\nioengine=sync\nrw=write\nbs=2k\nsize=200k\nrate_iops=80\nfdatasync=1\n", 0))
	_, rec := finish(t, job, err)
	var writes, flushes uint64
	for _, iv := range rec.intervals {
		writes, flushes = writes+iv.Ops, flushes+iv.Flushes.Count()
	}
	if flushes == 0 || flushes > writes || flushes < writes*9/10-1 {
		t.Errorf("%d flushes for %d writes", flushes, writes)
	}
}
