package script

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/workload"
	. "hcilab/internal/workload/workloadtest"
)

func TestMain(m *testing.M) { Main(m) }

func specFor(t *testing.T, source string) workload.Spec {
	return workload.Spec{
		VM: plan.VM{Name: "app-2", Index: 2}, RawDir: t.TempDir(), Vars: map[string]string{"words": "a $(b) c"},
		Entry:   plan.Entry{Workload: plan.Workload{Tool: "script", File: "bin/load.sh"}},
		Files:   map[string]string{"bin/load.sh": source, "table.txt": "beside it\n"},
		Volumes: []workload.Volume{{Role: "data", Path: "/mnt/a"}, {Role: "data", Index: 1, Path: "/mnt/b"}},
	}
}

func TestAScriptGetsItsDisksAndParams(t *testing.T) {
	spec := specFor(t, "\ufeff#!/usr/bin/env sh\r\necho \"${words}|${data}|${data_1}|$HCILAB_VM|$HCILAB_DURATION\"\r\ncat table.txt\r\n")
	spec.Duration = 90500 * time.Millisecond
	_, err := new(Recorder).Run(t.Context(), t, New(), spec)
	Must(t, err)
	if got, want := Read(t, spec.RawDir, "stdout.txt"), "a $(b) c|/mnt/a /mnt/b|/mnt/b|app-2|91\nbeside it\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestReportsBecomeTheSeries(t *testing.T) {
	spec, rec := specFor(t, `
echo '{"level": "info", "message": "other JSON is only output"}'
echo '{"ops": 100, "seconds": 2, "latency_ms": 1, "direction": "txn", "errors": 3}'
echo '{"direction":"txn","ops":300,"seconds":2,"latency_ms":5}'
echo '{"job": "scan", "ops": 1, "bytes": 4096}'
head -c 200000 /dev/zero; echo
printf '{"metric": "nopm", "value": 12.5, "unit": "1/min"}'`), &Recorder{}
	outcome, err := rec.Run(t.Context(), t, New(), spec)
	Must(t, err)
	want := record.Total{Name: "script", Direction: "txn", Seconds: 4, Ops: 400, OpsPerS: 100, Errors: 3, MeanNs: 4e6}
	if len(outcome.Totals) != 2 || !reflect.DeepEqual(outcome.Totals[0], want) {
		t.Errorf("got %+v, want first %+v", outcome.Totals, want)
	}
	if i := rec.Intervals; len(i) != 3 || i[1].LatencySumNs != 1500e6 || i[2].Job != "scan" || i[2].Direction != "op" || i[2].StartMs < 0 || i[2].EndMs <= i[2].StartMs {
		t.Errorf("the intervals are %+v", i)
	}
	if m := rec.Metrics; len(m) != 1 || fmt.Sprint(m[0].Name, m[0].Value, m[0].Unit) != "nopm12.51/min" {
		t.Errorf("the metrics are %+v", m)
	}
	if again, err := New().Parse(spec.RawDir); err != nil || !reflect.DeepEqual(again, outcome.Totals) {
		t.Errorf("Parse gives %+v and %v", again, err)
	}
	_, err = New().Parse(filepath.Join(spec.RawDir, "stderr.txt"))
	if !errors.Is(err, workload.ErrForeign) {
		t.Errorf("got %v for an empty file", err)
	}
	_, err = New().Parse(filepath.Join(spec.RawDir, "stdout.txt"))
	Fails(t, err, "stdout.txt, line 4", "without seconds")
}

func TestFailuresSayWhy(t *testing.T) {
	for source, says := range map[string]string{
		"echo no licence >&2; exit 3":               "exit status 3: no licence",
		"#!/usr/bin/nothing\n":                      `the image has no "/usr/bin/nothing"`,
		`echo '{"ops": 5, "latency": 2}'`:           `unknown field "latency"`,
		`echo '{"ops": }'`:                          "cannot read the report",
		`echo "{'ops': 5}"`:                         "cannot read the report",
		`echo '{"ops": 1.5}'`:                       "whole numbers",
		`echo '{"ops": 1, "direction": "up"}'`:      "op, txn, read or write",
		`echo '{"metric": "nopm"}'`:                 "a number in value",
		`echo '{"metric": "nopm", "value": "1,5"}'`: "cannot read the report",
	} {
		_, err := new(Recorder).Run(t.Context(), t, New(), specFor(t, source))
		Fails(t, err, "bin/load.sh", says)
	}
}

func TestAScriptIsToldWhenToEnd(t *testing.T) {
	const source = `trap 'echo "{\"ops\": 7}"; exit 1' TERM; echo '{"metric": "up", "value": 1}'; while :; do sleep 0.1; done`
	for _, how := range []string{"stopped", "timed", "preparing"} {
		t.Run(how, func(t *testing.T) {
			if how != "stopped" {
				Slow(t)
			}
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			spec, rec := specFor(t, source), &Recorder{}
			if spec.Entry.Workload.Prepare = how == "preparing"; how == "stopped" {
				rec.OnLine = func(record.Line) { stop() }
			} else {
				spec.Duration = time.Second
			}
			if _, err := rec.Run(ctx, t, New(), spec); how == "preparing" {
				Fails(t, err, "had not finished after 1s")
			} else if err != nil || rec.Ops() != 7 {
				t.Errorf("got %v and %d operations", err, rec.Ops())
			}
		})
	}
}

func TestAServiceOutlivesItsScript(t *testing.T) {
	spec := specFor(t, `setsid sh -c 'echo $$ >service; exec sleep 600' & until [ -s service ]; do sleep 0.05; done; cat service`)
	_, err := new(Recorder).Run(t.Context(), t, New(), spec)
	Must(t, err)
	pid, err := strconv.Atoi(strings.TrimSpace(Read(t, spec.RawDir, "stdout.txt")))
	Must(t, err)
	if stat := Read(t, "/proc", strconv.Itoa(pid), "stat"); strings.Contains(stat, ") Z ") {
		t.Errorf("the service was ended: %s", stat)
	}
	Must(t, syscall.Kill(pid, syscall.SIGKILL))
}
