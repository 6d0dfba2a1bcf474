package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hcilab/internal/agent/publish"
	"hcilab/internal/analysis/compare"
	sim "hcilab/internal/analysis/simulate"
	"hcilab/internal/plan"
	"hcilab/internal/record"
)

// exits runs hcilab, checks its exit code, and gives what it wrote to each stream.
func exits(t *testing.T, code int, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, errs strings.Builder
	if got := Main(t.Context(), args, &out, &errs); got != code {
		t.Errorf("hcilab %s exited %d, want %d\n%s%s", strings.Join(args, " "), got, code, &out, &errs)
	}
	return out.String(), errs.String()
}

func says(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}

func succeeds(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// shelve simulates a complete run, and gives the folder that it gets in a store.
func shelve(t *testing.T, shelf string, p *plan.Plan, change func(*sim.Guest)) string {
	t.Helper()
	return shelveRun(t, shelf, p, func() (*record.Run, *record.Status) { return sim.Run(t, p, change) })
}

func shelveRun(t *testing.T, shelf string, p *plan.Plan, simulate func() (*record.Run, *record.Status)) string {
	t.Helper()
	others, err := os.ReadDir(shelf)
	succeeds(t, err)
	p.RunID = fmt.Sprintf("%s-20260101-12%04d-%08d", p.Name, len(others), len(others))
	run, status := simulate()
	sim.Finish(t, run)
	succeeds(t, publish.Report(t.Context(), run, status))
	sim.Put(t, run, record.PublishedKey, struct{}{})
	objects, err := run.Store.List(t.Context(), "")
	succeeds(t, err)
	dir := filepath.Join(shelf, p.RunID)
	for _, o := range objects {
		data, err := run.Store.Get(t.Context(), o.Key)
		succeeds(t, err)
		file := filepath.Join(dir, o.Key) // and not Put, which would sync each one
		succeeds(t, errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, data, 0o644)))
	}
	return dir
}

func oneStep(seconds float64) *plan.Plan { return sim.Plan(2, 2, sim.Step("s", 2, 0, seconds)) }

// verdicts checks that every way to judge a run gives one exit code, and gives report's message and its JUnit.
func verdicts(t *testing.T, code int, baseline, run string) (message, junit string) {
	t.Helper()
	_, message = exits(t, code, "report", run)
	exits(t, code, "watch", run)
	exits(t, code, "compare", baseline, run, "--fail-on-regression", "5")
	junit, _ = exits(t, code, "report", run, "--format", "junit")
	if failing := strings.Contains(junit, "<failure"); failing != (code == ExitFailed) {
		t.Errorf("exit %d, with this JUnit:\n%s", code, junit)
	}
	return message, junit
}

func TestAWorseRepeatStillFailsTheGate(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	succeeds(t, exec.Command("tar", "-xzf", "testdata/gate-runs.tar.gz", "-C", dir).Run())
	for run, want := range map[string]string{"gate-half": "(-50.0%)", "gate-half-and-worse": "(-58.3%)"} {
		out, message := exits(t, ExitFailed, "compare", dir+"/gate-base", dir+"/"+run, "--fail-on-regression", "5")
		says(t, message, "a regression of more than 5%: IOPS of m/load on B "+want)
		says(t, out, "a drift of 5% is assumed")
	}
	_, message := exits(t, ExitUsage, "compare", dir+"/gate-base", dir+"/gate-half", "--fail-on-regression", "5", "--drift", "40%")
	says(t, message, "cannot be told from noise")
	_, message = exits(t, ExitUsage, "compare", dir+"/gate-base", dir+"/gate-half", "--drift", "-1")
	says(t, message, "--drift takes a percentage")
}

func TestACriticalFindingFailsEveryCommandUnlessItIsAccepted(t *testing.T) {
	t.Parallel()
	shelf := t.TempDir()
	good := shelve(t, shelf, oneStep(10), nil)
	verdicts(t, ExitOK, good, good)
	nineInTenFail := func(g *sim.Guest) {
		g.Work().Totals = []record.Total{{Name: "job", Direction: record.Read, Ops: 10_000, Errors: 9000}}
	}
	bad := shelve(t, shelf, oneStep(10), nineInTenFail)
	message, junit := verdicts(t, ExitFailed, good, bad)
	says(t, message, "critical finding, io-errors", "9,000 failed operations")
	says(t, junit, "no critical finding: io-errors")
	exits(t, ExitFailed, "compare", bad, bad, "--fail-on-regression", "5")
	exits(t, ExitUsage, "compare", bad, good, "--fail-on-regression", "5")

	p := oneStep(10)
	p.Accept = []string{"unwritten-blocks"}
	verdicts(t, ExitFailed, good, shelve(t, shelf, p, nineInTenFail))
	p.Accept = []string{"io-errors"}
	accepting := shelve(t, shelf, p, nineInTenFail)
	_, junit = verdicts(t, ExitOK, bad, accepting)
	says(t, junit, "accepted Operations failed")
	// The errors are still a figure, which may not get worse.
	_, message = exits(t, ExitFailed, "compare", good, accepting, "--fail-on-regression", "5")
	says(t, message, "errors of s/load on B (from 0 to 18,000)")
}

func TestALoadThatLostItsTimeNeverPasses(t *testing.T) {
	t.Parallel()
	shelf := t.TempDir()
	good := shelve(t, shelf, oneStep(20), nil)
	// An agent that learns late of a step's start still ends with the step, or after a second.
	late := func(ms int64) func(*sim.Guest) {
		return func(g *sim.Guest) { g.Work().StartMs, g.Work().EndMs = ms, max(20_000, ms+1000) }
	}
	for name, change := range map[string]func(*sim.Guest){
		"the start came after the step's end": late(25_000),
		"it came half way through":            late(10_000),
		"one VM alone was late": func(g *sim.Guest) {
			if g.VM.Index == 1 {
				late(25_000)(g)
			}
		},
	} {
		p := oneStep(20)
		p.Accept = []string{"missing-time", "no-figures", "missing-vm"}
		run := shelve(t, shelf, p, change)
		message, junit := verdicts(t, ExitFailed, good, run)
		says(t, name+": "+message, "missing-time")
		says(t, junit, "s/load (partial)")
	}
	verdicts(t, ExitOK, good, shelve(t, shelf, oneStep(20), late(1200)))
	message, _ := verdicts(t, ExitFailed, good, shelve(t, shelf, oneStep(20), func(g *sim.Guest) { g.Stream().Rate = sim.Flat(0) }))
	says(t, message, "no-figures")
}

func TestAMissingEndOfARecordIsRefusedByName(t *testing.T) {
	t.Parallel()
	refused := func(run, key string) {
		t.Helper()
		data, err := os.ReadFile(filepath.Join(run, key))
		succeeds(t, err)
		succeeds(t, os.Remove(filepath.Join(run, key)))
		_, message := exits(t, ExitUsage, "report", run)
		says(t, message, key+" is missing from the run's record")
		succeeds(t, os.WriteFile(filepath.Join(run, key), data, 0o644))
	}
	// Real guests made this one, before results counted their chunks.
	old := t.TempDir()
	succeeds(t, os.CopyFS(old, os.DirFS("../render/report/testdata/format-1")))
	exits(t, ExitOK, "report", old)
	for _, key := range []string{"steps/001/vms-0/1/series/000001.jsonl.gz", "steps/004/vms-1/1/series/000000.jsonl.gz", record.StartKey(4)} {
		refused(old, key)
	}

	// This last chunk has only the last sample, and nothing but the count can tell.
	counted := shelve(t, t.TempDir(), oneStep(50), func(g *sim.Guest) {
		g.Result.Chunks, g.Lines = 2, []record.Line{{Sample: &record.Sample{StartMs: 50_000, EndMs: 50_010}}}
	})
	exits(t, ExitOK, "report", counted)
	refused(counted, "steps/000/vm-0/1/series/000001.jsonl.gz")
}

func TestAMetricThatNoScriptReportedIsUnknown(t *testing.T) {
	t.Parallel()
	p := oneStep(5)
	p.Steps[0].Run[0].Headline = []string{"metric:absent"}
	out, _ := exits(t, ExitOK, "watch", shelve(t, t.TempDir(), p, nil))
	says(t, out, "No metric was reported as “absent”")
}

func TestALabelStandsForTheUsableRunsOfOneBlueprint(t *testing.T) {
	t.Parallel()
	shelf := t.TempDir()
	night := func(name string, change func(*sim.Guest)) string {
		p := oneStep(5)
		p.Name, p.Labels = name, map[string]string{"role": "nightly"}
		return filepath.Base(shelve(t, shelf, p, change))
	}
	first, second := night("oltp", nil), night("oltp", nil)
	other := night("vdi", func(g *sim.Guest) { g.Stream().Rate = sim.Flat(10) })
	broken := night("oltp", func(g *sim.Guest) { g.Work().Totals = []record.Total{{Errors: 1}} })
	tonight := night("oltp", func(g *sim.Guest) { g.Stream().Rate = sim.Flat(500) })

	out, _ := exits(t, ExitFailed, "compare", "--store", shelf, "label:role=nightly", tonight, "--fail-on-regression", "5", "--json")
	var c compare.Comparison
	succeeds(t, json.Unmarshal([]byte(out), &c))
	if !slices.Equal(c.Sides[0].RunIDs, []string{second, first}) || *c.Changes[0].Baseline != 2000 {
		t.Errorf("the baseline is %v, at %g", c.Sides[0].RunIDs, *c.Changes[0].Baseline)
	}
	says(t, strings.Join(c.Warnings, "\n"), "only those of oltp count", "critical finding: "+broken, "judged against it: "+tonight)

	_, message := exits(t, ExitUsage, "compare", "--store", shelf, first+","+other, tonight)
	says(t, message, "would pool different blueprints")
	_, message = exits(t, ExitUsage, "compare", "--store", shelf, "label:role=nightly", "label:role")
	says(t, message, "(oltp, vdi)", "--blueprint")
	out, _ = exits(t, ExitOK, "compare", "--store", shelf, "label:role=nightly", "label:role", "--blueprint", "vdi")
	says(t, out, other)
}
