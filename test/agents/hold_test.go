package agents_test

import (
	"errors"
	"strings"
	"testing"

	"hcilab/internal/action"
	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/run/watch"
	"hcilab/internal/store"
	"hcilab/internal/testenv"
)

func absent(t *testing.T, lab *testenv.Lab, key string) bool {
	_, err := lab.Run.Store.Get(t.Context(), key)
	return errors.Is(err, store.ErrNotFound)
}

func awaitHeld(t *testing.T, lab *testenv.Lab, step int) {
	t.Helper()
	watcher := watch.New(lab.Run)
	eventually(t, "progress says that the fleet waits for hcilab", func() bool {
		progress, _, err := watcher.Look(t.Context())
		return err == nil && progress.Step == step+1 && strings.Contains(progress.String(), "waits for hcilab")
	})
	if !absent(t, lab, record.StartKey(step)) {
		t.Error("the step started without hcilab")
	}
}

func TestFleetWaitsForHcilab(t *testing.T) {
	t.Parallel()
	short := testenv.FioStep("short", "mixed.fio", 1, 1)
	hooked := endless(1)
	hooked.Actions = []plan.Action{{Name: "pause", Do: action.Hook, Hook: "pause", TimeoutS: 60}}
	t.Run("before its actions, until it is stopped", func(t *testing.T) {
		t.Parallel()
		lab := testenv.NewLab(t, testenv.Plan(2, files, short, hooked))
		lab.Start()
		awaitHeld(t, lab, 1)
		if err := store.PutJSON(t.Context(), lab.Run.Store, record.StopKey, record.Stop{}); err != nil {
			t.Fatal(err)
		}
		requireFailure(t, lab, "", "stopped")
		if !absent(t, lab, record.CallKey(0)) {
			t.Error("it called before a step with no actions")
		}
	})
	t.Run("in vain", func(t *testing.T) {
		t.Parallel()
		step := endless(1)
		step.Actions = []plan.Action{{Name: "pause", Do: action.Hook, Hook: "pause", TimeoutS: 1}}
		p := testenv.Plan(1, files, step)
		p.Timeouts.ArrivalS = 1
		lab := testenv.NewLab(t, p)
		lab.Start()
		requireFailure(t, lab, "", "waited 4s for hcilab", "wait = true")
	})
	t.Run("before its first run alone, if it is held", func(t *testing.T) {
		t.Parallel()
		p := testenv.Plan(1, files, short, short)
		p.KeepFleet = true
		lab := testenv.NewLab(t, p)
		lab.Hold()
		lab.Start()
		awaitHeld(t, lab, 0)
		lab.Answer(0)
		lab.Await(record.PublishedKey)
		next := *p
		next.RunID = "next-20260101-000000-0a1b2c3d"
		lab.HandOver(&next)
		lab.Await(record.StartKey(0))
	})
}
