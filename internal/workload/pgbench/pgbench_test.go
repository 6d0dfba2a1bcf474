package pgbench

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/testenv"
	"hcilab/internal/workload"
	. "hcilab/internal/workload/workloadtest"
)

func specFor(t *testing.T) workload.Spec {
	return workload.Spec{
		VM: plan.VM{Name: "db-0", Group: "db"}, Duration: time.Second, Seed: 1<<64 - 1,
		Entry: plan.Entry{Name: "db", Workload: plan.Workload{Tool: "pgbench", Clients: 3, Threads: 2, DataDisks: "data", WALDisks: "wal"}},
		Volumes: []workload.Volume{
			{Role: "data", Path: Folder(t, nil), Mounted: true},
			{Role: "wal", Path: Folder(t, nil), Mounted: true},
		},
	}
}

// The steps share one real server, and run in order as a sweep would.
func TestRealPostgreSQL(t *testing.T) {
	Slow(t)
	tool, base := New().(*Tool), specFor(t)
	if err := tool.Check(); err != nil {
		testenv.Skip(t, t.Name()+": PostgreSQL's server is not installed")
	}
	defer func() { Must(t, tool.Close()) }()
	step := func(t *testing.T, change func(*workload.Spec, *plan.Workload)) (*Recorder, record.Outcome, error) {
		spec, rec := base, &Recorder{}
		change(&spec, &spec.Entry.Workload)
		outcome, err := rec.Run(t.Context(), t, tool, spec)
		return rec, outcome, err
	}
	// prepare stops short of the load, for what is decided before it.
	prepare := func(t *testing.T, change func(*workload.Spec, *plan.Workload)) (record.Outcome, error) {
		spec := base
		spec.RawDir = t.TempDir()
		change(&spec, &spec.Entry.Workload)
		prepared, err := tool.Prepare(t.Context(), spec)
		if err != nil {
			return record.Outcome{}, err
		}
		return prepared.(*job).outcome, prepared.Close()
	}
	with := func(settings map[string]string) func(*workload.Spec, *plan.Workload) {
		return func(_ *workload.Spec, w *plan.Workload) { w.Settings = settings }
	}
	show := func(t *testing.T, query string) string {
		out, err := tool.server.sql(t.Context(), "scale_1", query)
		Must(t, err)
		return out
	}
	loaded := func(o record.Outcome) bool {
		return slices.Contains(o.Notes, "The database was loaded before this step.")
	}

	t.Run("the series agrees with pgbench and with the database", func(t *testing.T) {
		raw := t.TempDir()
		rec, outcome, err := step(t, func(s *workload.Spec, _ *plan.Workload) { s.Duration, s.RawDir = 5*time.Second, raw })
		Must(t, err)
		own := outcome.Totals[0]
		if rows := show(t, "SELECT count(*) FROM pgbench_history"); rec.Ops() != own.Ops || !strings.Contains(Read(t, raw, summaryName), "processed: "+rows+"\n") {
			t.Errorf("the series has %d transactions, pgbench %d and the database %s", rec.Ops(), own.Ops, rows)
		}
		Near(t, "the series' TPS", float64(rec.Ops())/outcome.Ended.Sub(outcome.Began).Seconds(), own.OpsPerS, 0.03)
		for n, i := range rec.Intervals {
			if i.Latency.Count() != i.Ops || i.EndMs-i.StartMs > 1000 || (n > 0 && i.StartMs < rec.Intervals[n-1].EndMs) {
				t.Errorf("interval %d is %+v", n, i)
			}
		}
		if size := outcome.Values["database_bytes"]; size < bytesPerScale || !loaded(outcome) {
			t.Errorf("the database has %v bytes; the notes are %q", size, outcome.Notes)
		}
		if segments, _ := filepath.Glob(filepath.Join(base.Volumes[1].Path, "*", "0000*")); len(segments) == 0 {
			t.Error("the WAL is not on its own volume")
		}
		if files, _ := os.ReadDir(raw); len(files) != 2 {
			t.Errorf("the raw folder should have the summary and the server's log alone: %v", files)
		}
		if got := parse(t, raw); !reflect.DeepEqual(got, own) {
			t.Errorf("Parse gives %+v, and the run %+v", got, own)
		}
	})

	t.Run("a paced load begins before its first transaction is due", func(t *testing.T) {
		_, outcome, err := step(t, func(s *workload.Spec, w *plan.Workload) {
			s.Duration, s.Entry.Rate, w.Clients, w.Threads = 4*time.Second, 1.5, 1, 1
		})
		Must(t, err)
		if span, own := outcome.Ended.Sub(outcome.Began).Seconds(), outcome.Totals[0].Seconds; span < own-0.01 {
			t.Errorf("the load spans %.3f s, and pgbench's own rate %.3f s", span, own)
		}
	})

	t.Run("the server restarts only when a setting needs it", func(t *testing.T) {
		for _, c := range []struct {
			settings map[string]string
			restarts bool
			shows    string
		}{
			{nil, false, "4MB 128MB"},
			{map[string]string{"Work_Mem": "'8MB'"}, false, "8MB 128MB"},
			{map[string]string{"work_mem": "8MB", "shared_buffers": "32MB"}, true, "8MB 32MB"},
			{map[string]string{"shared_buffers": "32MB"}, false, "4MB 32MB"},
			{nil, true, "4MB 128MB"},
		} {
			before := tool.server.postmaster
			outcome, err := prepare(t, with(c.settings))
			Must(t, err)
			got := show(t, "SELECT current_setting('work_mem') || ' ' || current_setting('shared_buffers')")
			if got != c.shows || (tool.server.postmaster != before) != c.restarts || loaded(outcome) {
				t.Errorf("%v: the server has %s; the notes are %q", c.settings, got, outcome.Notes)
			}
		}
	})

	t.Run("a bad setting fails and is not ignored", func(t *testing.T) {
		_, _, err := step(t, with(map[string]string{"work_mem": "lots"}))
		Fails(t, err, "work_mem", "lots")
		_, _, err = step(t, with(map[string]string{"shared_bufers": "1GB"}))
		Fails(t, err, "unrecognized", "shared_bufers")
	})

	t.Run("own scripts, a rate, checkpoints and failed transactions", func(t *testing.T) {
		rec, outcome, err := step(t, func(s *workload.Spec, w *plan.Workload) {
			s.Duration, s.Entry.Rate, s.Vars = 2*time.Second, 100, map[string]string{"code": "40001"}
			s.Files = map[string]string{"sql/flush.sql": "CHECKPOINT;\r\n", "fail.sql": "DO $$BEGIN RAISE SQLSTATE '${code}'; END$$;\n"}
			w.Scripts = []string{"sql/flush.sql@1", "fail.sql@3"}
		})
		Must(t, err)
		if failed := outcome.Totals[0].Errors; failed == 0 || outcome.Values["failed_transactions"] != float64(failed) || outcome.Values["schedule_lag_ms"] <= 0 {
			t.Errorf("pgbench counts %d failures; the values are %v", failed, outcome.Values)
		}
		if len(rec.Events) == 0 || rec.Events[0].Kind != record.Checkpoint || !strings.Contains(rec.Events[0].Text, "wrote") {
			t.Errorf("the events are %+v", rec.Events)
		}
	})

	t.Run("a broken script gives pgbench's message", func(t *testing.T) {
		_, _, err := step(t, func(s *workload.Spec, w *plan.Workload) {
			s.Files, w.Scripts = map[string]string{"a.sql": "SELECT * FROM nowhere;"}, []string{"a.sql"}
		})
		Fails(t, err, `relation "nowhere" does not exist`)
	})

	t.Run("a stop keeps what was measured", func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		spec, rec := base, &Recorder{OnLine: func(record.Line) { stop() }}
		spec.Duration, spec.Entry.Workload.Builtin = time.Hour, "select-only"
		outcome, err := rec.Run(ctx, t, tool, spec)
		if err != nil || rec.Ops() == 0 || outcome.Totals[0].Ops != rec.Ops() {
			t.Errorf("got %v and %+v after %d transactions", err, outcome.Totals, rec.Ops())
		}
	})

	t.Run("entries of one step share the server", func(t *testing.T) {
		spec := base
		spec.RawDir, spec.Entry.Workload.Clients = t.TempDir(), 95
		first, err := tool.Prepare(t.Context(), spec)
		Must(t, err)
		defer func() { Must(t, first.Close()) }()
		_, _, err = step(t, with(map[string]string{"work_mem": "1MB"}))
		Fails(t, err, "the same disks, settings and huge_pages")
		_, _, err = step(t, with(nil))
		if got := show(t, "SHOW max_connections"); err != nil || got != "108" {
			t.Errorf("got %v, and max_connections = %s", err, got)
		}
	})

	t.Run("a crash is recovered from, and a spoilt database is loaded again", func(t *testing.T) {
		before := show(t, "SELECT count(*) FROM pgbench_history")
		Must(t, tool.server.postmaster.Process.Signal(syscall.SIGQUIT)) // no checkpoint, as in a power cut
		<-tool.server.postmaster.Done
		_, outcome, err := step(t, func(s *workload.Spec, w *plan.Workload) { s.Attempt, w.Builtin = 2, "select-only" })
		if after := show(t, "SELECT count(*) FROM pgbench_history"); err != nil || before == "0" || after != before || !strings.Contains(fmt.Sprint(outcome.Notes), "recovered") {
			t.Errorf("got %v and %q; %s of %s transactions are left", err, outcome.Notes, after, before)
		}
		show(t, "DELETE FROM pgbench_accounts WHERE aid > 99000")
		outcome, err = prepare(t, with(nil))
		if rows := show(t, "SELECT count(*) FROM pgbench_accounts"); err != nil || rows != "100000" || !strings.Contains(fmt.Sprint(outcome.Notes), "loaded again") {
			t.Errorf("got %v and %q, and %s accounts", err, outcome.Notes, rows)
		}
	})

	t.Run("each scale is loaded once for each layout", func(t *testing.T) {
		for n, c := range []struct {
			scale         int
			format, loads bool
		}{{2, false, true}, {1, false, false}, {1, true, true}} {
			Must(t, tool.Close())
			if c.format {
				Must(t, os.RemoveAll(filepath.Join(base.Volumes[1].Path, "postgres-wal-data")))
			}
			outcome, err := prepare(t, func(_ *workload.Spec, w *plan.Workload) { w.Scale = c.scale })
			if err != nil || loaded(outcome) != c.loads {
				t.Errorf("step %d: got %v and %q", n, err, outcome.Notes)
			}
		}
		_, _, err := step(t, func(_ *workload.Spec, w *plan.Workload) { w.Scale = 900_000_000 })
		Fails(t, err, "lower the scale")
	})
}

func TestMistakesAreRefusedBeforeAnythingStarts(t *testing.T) {
	for says, change := range map[string]func(*workload.Spec){
		"the wal disks are raw":        func(s *workload.Spec) { s.Volumes[1].Mounted = false },
		"only one of the 2 data disks": func(s *workload.Spec) { s.Volumes = append(s.Volumes, s.Volumes[0]) },
		`no disk role "log"`:           func(s *workload.Spec) { s.Entry.Workload.WALDisks = "log" },
		"give its phase a duration":    func(s *workload.Spec) { s.Duration = 0 },
		"own huge_pages key":           func(s *workload.Spec) { s.Entry.Workload.Settings = map[string]string{"huge_pages": "try"} },
		"use none, 2MiB or 1GiB":       func(s *workload.Spec) { s.Entry.Workload.HugePages = "4MiB" },
		`no file "gone.sql"`:           func(s *workload.Spec) { s.Entry.Workload.Scripts = []string{"gone.sql@2"} },
	} {
		spec := specFor(t)
		change(&spec)
		_, err := New().Prepare(t.Context(), spec)
		Fails(t, err, says)
	}
}
