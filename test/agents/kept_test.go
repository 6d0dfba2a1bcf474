package agents_test

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/testenv"
)

func TestKeptFleetSkipsAPrefillOnlyWhileItIsValid(t *testing.T) {
	t.Parallel()
	write := "[w]\nfilename=${data}\nrw=write\nbs=64k\nnumber_ios=10\n"
	jobs := map[string]string{"random.fio": write, "nulls.fio": write + "zero_buffers\n"}
	fill, zeros := testenv.PrefillStep(), testenv.PrefillStep()
	zeros.Phase, zeros.Prefill = "zero", &plan.Prefill{Groups: []string{"vm"}, Data: "zeros"}
	again := fill
	again.Phase = "again"
	runs := []struct {
		why     string
		steps   []plan.Step
		skipped string // for each prefill
	}{
		{"a fresh fleet", []plan.Step{fill, testenv.FioStep("load", "random.fio", 1, 0)}, "no"},
		{"random writes keep random data, but a later fill is part of the experiment", []plan.Step{fill, again}, "yes no"},
		{"a reboot changes nothing", []plan.Step{fill, testenv.FioStep("load", "nulls.fio", 1, 0)}, "yes"},
		{"a load wrote zeros", []plan.Step{fill, zeros}, "no no"},
		{"the disks were zeroed", []plan.Step{fill}, "no"},
	}
	var lab *testenv.Lab
	var first *record.Run
	var firstObjects []store.Object
	for i, run := range runs {
		p := testenv.Plan(1, jobs, run.steps...)
		p.KeepFleet, p.RunID = true, fmt.Sprintf("run-%d", i)
		if i == 0 {
			lab = testenv.NewLab(t, p)
			lab.Start()
		} else {
			lab.HandOver(p)
		}
		lab.Await(record.PublishedKey)
		if status, err := lab.Run.Status(t.Context()); err != nil || status.State != record.Complete {
			t.Fatalf("%s: %+v (%v)", run.why, status, err)
		}
		var skipped []string
		for k, step := range run.steps {
			result, _ := lab.Step(k, "vm-0")
			if step.Prefill != nil {
				skipped = append(skipped, map[bool]string{true: "yes", false: "no"}[result.Entries[0].Skipped])
			} else if result.Contents["data"] != record.Random {
				t.Errorf("%s: the disks hold %v", run.why, result.Contents)
			}
		}
		facts, err := store.GetJSON[record.Facts](t.Context(), lab.Run.Store, record.VMKey(record.FactsFolder, "vm-0"))
		if got := strings.Join(skipped, " "); got != run.skipped || err != nil || len(facts.Earlier) != i {
			t.Errorf("%s: skipped %q, want %q; earlier runs %+v (%v)", run.why, got, run.skipped, facts.Earlier, err)
		}
		if i == 1 {
			first = lab.Run
			lab.Kill("vm-0")
			if firstObjects, err = first.Store.List(t.Context(), ""); err != nil {
				t.Fatal(err)
			}
			lab.Start()
		}
	}
	if now, err := first.Store.List(t.Context(), ""); err != nil || !reflect.DeepEqual(now, firstObjects) {
		t.Errorf("an earlier run was touched (%v)", err)
	}
}

func TestInterruptedFillIsRedone(t *testing.T) {
	t.Parallel()
	// This fio is a slow one, so that the stop comes in the middle of the fill.
	slow := t.TempDir()
	if err := os.WriteFile(slow+"/fio", []byte("#!/bin/sh\n[ $1 = --parse-only ] || [ -e ../../slowed ] || { touch ../../slowed; sed -i 's/^rw=write$/&\\nrate=16k/' job.fio; }\nPATH=${PATH#*:} exec fio \"$@\"\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	p := testenv.Plan(1, nil, testenv.PrefillStep())
	p.KeepFleet = true
	lab := testenv.NewLab(t, p)
	lab.Env = []string{"PATH=" + slow + ":" + os.Getenv("PATH")}
	lab.Start()
	lab.Await(record.StepFolder(0, "vm-0"))
	if err := store.PutJSON(t.Context(), lab.Run.Store, record.StopKey, record.Stop{}); err != nil {
		t.Fatal(err)
	}
	lab.Await(record.PublishedKey)
	if result, _ := lab.Step(0, "vm-0"); !result.Entries[0].Interrupted {
		t.Fatalf("the fill was not interrupted: %+v", result)
	}
	next := *p
	next.RunID = "second"
	lab.HandOver(&next)
	lab.Await(record.PublishedKey)
	if result, _ := lab.Step(0, "vm-0"); result.Entries[0].Skipped || result.Contents["data"] != record.Unwritten || recordedOps(lab, 0, "vm-0") != 2*testenv.DiskBytes>>20 {
		t.Errorf("%+v", result)
	}
}
