package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hcilab/internal/analysis/compare"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/record"
	"hcilab/internal/run/watch"
	"hcilab/internal/testenv"
	"hcilab/test/lab"
)

// twoRuns applies one blueprint at 200 and at 10 IOPS a VM. It expects 50.
func twoRuns(t *testing.T) {
	blueprint := lab.Root("test", "cli", "testdata", "paced")
	plans := resolve(t, map[string]object{
		"fast": {"blueprint": blueprint, "params": object{"rate": "200"}, "labels": object{"firmware": "7.0", "rack": "a"}},
		"slow": {"blueprint": blueprint, "params": object{"rate": "10"}, "labels": object{"firmware": "7.1"}},
	})
	fast, slow := plans["fast"], plans["slow"]
	fastLab, slowLab := testenv.NewLab(t, fast), testenv.NewLab(t, slow)
	slowLab.Config = fastLab.Config
	config, sh := fastLab.Config, newShell(t)
	waitFast := sh.applying(fast, config).start("wait")
	waitSlow := sh.applying(slow, config).start("wait", "--results", "other results")
	fastLab.Start()
	slowLab.Start()

	said := waitFast(0).out
	require.Contains(t, said, "step 1/4 fill")
	require.NotContains(t, said, "published no report")
	require.Contains(t, said, "Report: "+filepath.Join("results", fast.RunID, "report.html"))
	require.Contains(t, said, sh.run(0, "report").out, "wait prints the table that report rebuilds")
	sum := decode[summary.Summary](t, sh.read("results/latest/summary.json"))
	require.Equal(t, []any{fast.RunID, record.Complete, 3}, []any{sum.RunID, sum.Status, len(sum.Results)})
	require.JSONEq(t, sh.read("results/latest/summary.json"), sh.run(0, "report", "--json").out)

	require.Contains(t, waitSlow(1).err, "did not meet 3 of its 3 expectations")
	require.Contains(t, sh.read("other results/latest/report.html"), slow.RunID)

	bucket := sh.aws(config)
	ids := func(args ...string) (ids []string) {
		for _, run := range decode[[]object](t, bucket.run(0, append([]string{"runs", "--json"}, args...)...).out) {
			ids = append(ids, run["run_id"].(string))
		}
		return ids
	}
	require.ElementsMatch(t, []string{fast.RunID, slow.RunID}, ids("--label", "firmware", "--status", "complete"))
	require.Equal(t, []string{slow.RunID}, ids("--label", "firmware=7.1"))
	require.Empty(t, ids("--label", "firmware=7.1", "--label", "rack"))
	require.Len(t, ids("--limit", "1"), 1)
	require.Contains(t, bucket.run(0, "runs").out, "firmware=7.0 rack=a")
	require.Contains(t, bucket.run(0, "__complete", "report", "paced").out, slow.RunID)
	require.Contains(t, bucket.run(0, "stop", fast.FleetID).out, "already ended")
	require.Contains(t, bucket.run(1, "watch", slow.FleetID).out, "missed")

	for file, want := range map[string]string{"r.html": "<svg", "r.md": "| ", "r.csv": "steady[block=4k]#3/read", "r.xml": "<failure", "r.json": `"missed"`} {
		bucket.run(1, "report", address(config)+"/runs/"+slow.RunID, "-o", file)
		require.Contains(t, sh.read(file), want)
	}

	gate := bucket.run(1, "compare", "results/latest", "label:firmware=7.1", "--metric", "iops", "--fail-on-regression", "50", "--json", "--html", "c.html")
	c := decode[compare.Comparison](t, gate.out)
	require.Equal(t, compare.Worse, c.Changes[0].Verdict)
	require.InDelta(t, -95, *c.Changes[0].Percent, 10)
	require.Contains(t, c.Setup, compare.Difference{Name: "param rate", Values: []string{"200", "10"}})
	require.Contains(t, gate.err, "a regression of more than 50%")
	require.GreaterOrEqual(t, strings.Count(sh.read("c.html"), "<svg"), 3)
	require.Regexp(t, `(?s)What differed.*param rate.*IOPS.*better`, bucket.run(0, "compare", slow.RunID, fast.RunID, "--metric", "iops", "--fail-on-regression", "5%").out)

	// The raw output of the first repeat, summarized, counts what its series do.
	raw, err := filepath.Glob(filepath.Join(sh.dir, "results/latest/steps/001/*/1/raw/read"))
	require.NoError(t, err)
	rows := decode[summary.Summary](t, sh.run(0, append([]string{"summarize", "--json"}, raw...)...).out).Results
	require.Equal(t, 2, rows[0].VMs)
	require.InEpsilon(t, *sum.Results[0].IOPS, *rows[0].IOPS, 0.25)
	require.NotNil(t, rows[0].Service.P99)
}

func stoppedRun(t *testing.T) {
	l := testenv.NewLab(t, testenv.Plan(2, pacedRead, testenv.FioStep("long", "read.fio", 2, 3600)))
	sh := newShell(t).aws(l.Config)
	look := func(until func(watch.Progress) bool) watch.Progress {
		for deadline := time.Now().Add(8 * time.Minute); ; time.Sleep(time.Second) {
			if g := decode[watch.Progress](t, sh.run(0, "watch", "--once", "--json").out); until(g) {
				return g
			}
			require.True(t, time.Now().Before(deadline))
		}
	}
	l.Start("vm-0")
	l.Await(record.HeartbeatsFolder)
	require.Equal(t, []watch.Late{{VM: "vm-1", Reason: watch.Absent}}, look(func(g watch.Progress) bool { return g.Joined == 1 }).Late)
	l.Start("vm-1")
	live := look(func(g watch.Progress) bool { return g.Working == 2 && g.IOPS > 0 && g.LeftS < 3595 })
	require.Equal(t, watch.Measuring, live.Stage)
	require.Greater(t, live.LeftS, 3000.0)

	require.Contains(t, sh.run(0, "fetch").out, "(running)")
	require.Equal(t, record.Running, decode[summary.Summary](t, sh.read("results/latest/summary.json")).Status)
	require.Contains(t, sh.run(2, "stop", "results/latest").err, "hcilab stop "+address(l.Config))

	watching := sh.start("watch")
	sh.run(0, "stop", "latest", "--reason", "wrong container")
	require.Contains(t, watching(1).err, "was stopped before its end: wrong container")
	require.Contains(t, sh.run(0, "runs").out, "failed (stopped)")
	sh.run(0, "fetch")
	sum := decode[summary.Summary](t, sh.read("results/latest/summary.json"))
	require.Equal(t, record.Failed, sum.Status)
	require.Positive(t, sum.Results[0].Ops, "what was measured is kept")
	require.Contains(t, sh.run(2, "compare", "latest", "latest", "--fail-on-regression", "5").err, "cannot judge")

	// A copy needs no store.
	require.NoError(t, os.Rename(filepath.Join(sh.dir, "results"), filepath.Join(sh.dir, "moved")))
	require.Contains(t, shell{t: t, dir: sh.dir}.run(1, "report", "moved/latest").out, "wrong container")
}
