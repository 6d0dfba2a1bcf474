// Package report_test checks figures, findings and reports on real runs, and the page in a browser.
package report_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// TestRealRuns holds one store for all the runs, since a store is slow to start.
func TestRealRuns(t *testing.T) {
	testenv.Store(t)
	for _, c := range []struct {
		name string
		test func(*testing.T)
	}{
		{"findings-of-jobs", findingsOfJobsAreProvoked},
		{"findings-of-times", findingsOfTimesAreProvoked},
		{"percentiles", mergedPercentilesMatchEverySingleIO},
		{"stalls", responseTimesMatchFiosLogThroughShortStalls},
		{"long-stalls", responseTimesMatchFiosLogThroughLongStalls},
		{"shapes", shortAndStonewalledWorkAgreesWithFio},
		{"failure", aFailedRunIsReportedWithTheToolsMessage},
		{"verify", aChangedBlockIsNamed},
		{"power", aPowerCutIsMeasured},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			c.test(t)
		})
	}
}

// startWith starts a VM whose fio is the real one, after some shell commands in the folder of its job file.
func startWith(t *testing.T, lab *testenv.Lab, vm, commands string) {
	t.Helper()
	fio, err := exec.LookPath("fio")
	must(t, err)
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "fio"), fmt.Appendf(nil, "#!/bin/sh\nif [ $1 != --parse-only ]; then\n%s\nfi\nexec %q \"$@\"\n", commands, fio), 0o755))
	lab.Env = []string{"PATH=" + dir + ":" + os.Getenv("PATH")}
	lab.Start(vm)
	lab.Env = nil
}

// published is the summary that the fleet itself stored.
func published(t *testing.T, lab *testenv.Lab, state string) *summary.Summary {
	t.Helper()
	if status := lab.Wait(); status.State != state {
		t.Fatalf("the run is %s: %+v", status.State, status.Failures)
	}
	s, err := store.GetJSON[summary.Summary](t.Context(), lab.Run.Store, record.SummaryKey)
	must(t, err)
	return &s
}

func rowNamed(t *testing.T, s *summary.Summary, name string) summary.Row {
	t.Helper()
	i := slices.IndexFunc(s.Results, func(r summary.Row) bool { return r.Name == name })
	if i < 0 {
		t.Fatalf("no row is named %s", name)
	}
	return s.Results[i]
}

// job is a job file of one section, on the first data disk.
func job(options string) string {
	return "[global]\nioengine=psync\ndirect=1\nbs=4k\nfilename=${data_0}\n[job]\n" + strings.ReplaceAll(options, " ", "\n") + "\n"
}
