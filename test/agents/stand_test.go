package agents_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/testenv"
)

func TestAFormatThatHangsEndsTheRun(t *testing.T) {
	t.Parallel()
	// start runs a VM whose mkfs never ends, and leaves a child that holds its output open.
	start := func(t *testing.T, patienceS float64) (lab *testenv.Lab, began string) {
		step := endless(1)
		step.Layouts = map[string]map[string]plan.Layout{"vm": {"data": {Filesystem: "ext4"}}}
		p := testenv.Plan(1, files, step)
		p.Timeouts = plan.Timeouts{ArrivalS: patienceS, SilenceS: patienceS}
		bin := t.TempDir()
		began = filepath.Join(bin, "began")
		script := "#!/bin/sh\ntouch \"$BEGAN\"\n(while test -e \"$BEGAN\"; do sleep 1; done) &\nwait\n"
		if err := os.WriteFile(filepath.Join(bin, "mkfs.ext4"), []byte(script), 0o755); err != nil {
			t.Fatal(err)
		}
		lab = testenv.NewLab(t, p)
		lab.Env = []string{"PATH=" + bin + ":" + os.Getenv("PATH") + ":/usr/sbin", "BEGAN=" + began}
		lab.Start()
		return lab, began
	}
	t.Run("by its deadline", func(t *testing.T) {
		t.Parallel()
		lab, _ := start(t, 10)
		requireFailure(t, lab, "vm-0", "its disks completed nothing", "preparing")
	})
	t.Run("when it is stopped", func(t *testing.T) {
		t.Parallel()
		lab, began := start(t, 3600)
		eventually(t, "mkfs has begun", func() bool { _, err := os.Stat(began); return err == nil })
		if err := store.PutJSON(t.Context(), lab.Run.Store, record.StopKey, record.Stop{}); err != nil {
			t.Fatal(err)
		}
		requireFailure(t, lab, "", "stopped")
	})
}

func TestAPauseUnderHalfASecondIsInTheFigures(t *testing.T) {
	t.Parallel()
	lab := testenv.NewLab(t, testenv.Plan(1, files, testenv.FioStep("one", "mixed.fio", 1, 18)))
	front := lab.Front()
	lab.Start()
	lab.Await(record.StepFolder(0, "vm-0"))
	front.Skip(400 * time.Millisecond)
	requireComplete(t, lab)
	var pausedMs int64
	_, lines := lab.Step(0, "vm-0")
	for _, line := range lines {
		if e := line.Event; e != nil && e.Kind == record.ClockJump {
			t.Log(e.Text, *e.BeganWithin)
			pausedMs += e.EndMs - e.StartMs
		}
	}
	summary, err := store.GetJSON[struct {
		Results []struct {
			StallS float64 `json:"longest_stall_s"`
		}
	}](t.Context(), lab.Run.Store, record.SummaryKey)
	if err != nil || pausedMs < 300 || pausedMs > 500 || summary.Results[0].StallS < 0.3 {
		t.Errorf("the record has a pause of %d ms, and the summary %+v (%v)", pausedMs, summary, err)
	}
}
