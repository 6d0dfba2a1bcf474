package cli

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/testenv"
)

// A run misses its expectation, and all that says so in the bucket is then rewritten with the guests' key.
func plantedVerdict(t *testing.T) {
	const planted = "planted-by-a-guest"
	lenient := testenv.Plan(1, pacedRead, testenv.FioStep("short", "read.fio", 1, 2))
	strict := testenv.Plan(1, pacedRead, testenv.FioStep("short", "read.fio", 1, 2))
	strict.Steps[0].Run[0].Expect = []plan.Expect{{Metric: "iops", Min: new(1e6)}}
	l, _ := testenv.Run(t, strict)
	put := func(key string, data []byte) { require.NoError(t, l.Run.Store.Put(t.Context(), key, data)) }
	putPlan := func(p *plan.Plan) { require.NoError(t, store.PutJSON(t.Context(), l.Run.Store, record.PlanKey, p)) }
	plant := func() {
		passed, err := json.Marshal(summary.Summary{RunID: strict.RunID, Name: planted, Status: record.Complete})
		require.NoError(t, err)
		put(record.SummaryKey, passed)
		for _, key := range []string{record.ReportKey, "index.html", "Report.html", "Summary.json", "PLAN.json", "fetched.json", "steps/report.html", "facts/chart.svg"} {
			put(key, []byte(planted))
		}
	}
	requireHonest := func(sh shell) {
		t.Helper()
		require.Len(t, new(decode[summary.Summary](t, sh.read("results/latest/summary.json"))).Unmet(), 1)
		require.Contains(t, sh.read("results/latest/report.html"), strict.RunID)
		require.NoError(t, fs.WalkDir(os.DirFS(sh.dir), filepath.Join("results", strict.RunID), func(path string, e fs.DirEntry, err error) error {
			if err == nil && !e.IsDir() {
				require.NotContains(t, sh.read(path), planted, path)
			}
			return err
		}))
		sh.run(1, "report", "results/latest")
	}

	plant()
	reader := newShell(t).aws(l.Config)
	for _, args := range [][]string{{"watch"}, {"watch", "--once"}, {"report"}} {
		require.Contains(t, reader.run(1, args...).err, "did not meet 1 of its 1", args)
	}
	require.Contains(t, reader.run(0, "fetch").err, `no part of a run's record: "PLAN.json"`)
	requireHonest(reader)
	raw, err := filepath.Glob(filepath.Join(reader.dir, "results/latest/steps/000/vm-0/1/raw/load/*"))
	require.NoError(t, err)
	require.NotEmpty(t, raw)

	putPlan(lenient)
	require.Contains(t, reader.run(0, "fetch").err, "has been rewritten")
	requireHonest(reader)

	operator := newShell(t)
	operator.aws(l.Config).run(0, "fetch") // the rewritten plan reaches the folder first
	require.Contains(t, operator.applying(strict, l.Config).run(1, "wait").out, "judged by Terraform's")
	requireHonest(operator)
	reader.run(1, "report")
	page, err := l.Run.Store.Get(t.Context(), record.ReportKey)
	require.NoError(t, err)
	require.Equal(t, operator.read("results/latest/report.html"), string(page))

	lenient.RunID = "another-20260101-000000-0a1b2c3d"
	putPlan(lenient)
	require.Contains(t, reader.run(2, "fetch").err, "rewritten or moved")
	require.NoDirExists(t, filepath.Join(reader.dir, "results", lenient.RunID))
}
