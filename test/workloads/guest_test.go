// Package workloads runs the tools, layouts and exporters in a real guest.
package workloads

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gruntwork-io/terratest/modules/logger"
	"github.com/gruntwork-io/terratest/modules/terraform"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat"

	"hcilab/internal/analysis"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/testenv"
	"hcilab/test/lab"
)

const vm = "db-0"

var full = testenv.Full()

// finished is a run that has ended well, with the figures that its report has.
type finished struct {
	*record.Run
	summary *summary.Summary
}

// runBlueprint runs a blueprint on one local VM. during, if set, gets the
// arguments with which hcilab finds the run, while the VM is booting.
func runBlueprint(t *testing.T, name, image string, during func(run ...string)) finished {
	blueprint := t.TempDir()
	lab.Copy(t, lab.Root("test", "workloads", "testdata", name), blueprint)
	if file := filepath.Join(blueprint, "blueprint.yaml"); !full {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		quick, _, _ := strings.Cut(string(text), "# The rest runs with HCILAB_FULL alone.")
		require.NoError(t, os.WriteFile(file, []byte(quick), 0o644))
	}
	dir := lab.CopyRoot(t, "environments/local")
	options := lab.Options(t, dir, map[string]any{
		"blueprint": blueprint, "exporters": during != nil, "wait": false, "timeouts": lab.SlowBoot,
		"hcilab": lab.Hcilab(t), "image": map[string]string{"source": image}, "accelerator": lab.Accelerator(t),
	})
	options.Logger = logger.Discard
	t.Cleanup(func() {
		if consoles, _ := filepath.Glob(filepath.Join(dir, ".hcilab", "*", vm, "console.log")); t.Failed() && len(consoles) > 0 {
			console, _ := os.ReadFile(consoles[0])
			t.Logf("the console ends:\n%s", console[max(len(console)-8000, 0):])
		}
		terraform.Destroy(t, options)
	})
	terraform.InitAndApply(t, options)
	where := []string{terraform.Output(t, options, "run_id"), "--store", terraform.Output(t, options, "store_file")}
	if during != nil {
		during(where...)
	}
	t.Log(hcilab(t, append([]string{"watch"}, where...)...))
	fetched := t.TempDir()
	hcilab(t, append([]string{"fetch", "--results", fetched}, where...)...)

	run, err := record.Open(t.Context(), store.Dir(filepath.Join(fetched, where[0])))
	require.NoError(t, err)
	status, err := run.Status(t.Context())
	require.NoError(t, err)
	sum, err := analysis.Analyze(t.Context(), run, status)
	require.NoError(t, err)
	require.Equal(t, record.Complete, sum.Status)
	return finished{run, sum}
}

func hcilab(t *testing.T, args ...string) string {
	out, err := exec.CommandContext(t.Context(), lab.Hcilab(t), args...).CombinedOutput()
	require.NoError(t, err, "%s", out)
	return string(out)
}

func (f finished) raw(t *testing.T, row summary.Row, name string) string {
	data, err := f.Store.Get(t.Context(), record.AttemptFolder(row.StepIndex, vm, 1)+record.RawFolder+row.Entry+"/"+name)
	require.NoError(t, err)
	return string(data)
}

func TestEverythingInOneGuest(t *testing.T) {
	var p *prometheus
	run := runBlueprint(t, "everything", lab.Image(t), func(where ...string) { p = startPrometheus(t, where) })
	require.Len(t, run.summary.Results, map[bool]int{false: 5, true: 10}[full])
	tpcb := run.summary.Results[0]
	require.Equal(t, "database/tpcb", tpcb.Name)

	t.Run("kernel_args", func(t *testing.T) {
		require.Len(t, run.summary.Setup.Guests, 1)
		assert.Contains(t, run.summary.Setup.Guests[0].KernelArgs, "transparent_hugepage=never")
	})
	t.Run("PostgreSQL", func(t *testing.T) {
		own := regexp.MustCompile(`(?m)^tps = (\S+)`).FindStringSubmatch(run.raw(t, tpcb, "pgbench.txt"))
		require.NotNil(t, own)
		tps, err := strconv.ParseFloat(own[1], 64)
		require.NoError(t, err)
		// pgbench's span also covers the transactions that are under way at the step's end.
		// Its figure includes the warm-up, and so does the timeline, whose first and last seconds are parts of one.
		overhang := *tpcb.Latency.Max / 1000 / tpcb.Window.Seconds()
		rates := tpcb.Timeline.Rate[1:]
		assert.InEpsilon(t, tps, stat.Mean(rates, nil), 0.03+overhang, "the reported TPS against pgbench's own")
		assert.InEpsilon(t, *tpcb.TPS, stat.Mean(rates[len(rates)-int(tpcb.Window.Seconds()):], nil), 0.03, "the row against its timeline")
		assert.IsNonDecreasing(t, []float64{0.01, *tpcb.Latency.P50, *tpcb.Latency.P99, *tpcb.Latency.Max})
		assert.Contains(t, tpcb.Job.Version, " 17.")
		assert.Greater(t, metric(t, tpcb, "huge_pages_used"), 32.0, "64 MB of buffers and the rest of shared memory")
		assert.EqualValues(t, 2<<20, metric(t, tpcb, "huge_page_bytes"))
		assert.NotEmpty(t, run.summary.Steps[0].Events, "checkpoints")

		writes := map[string]uint64{}
		attempts, err := run.Attempts(t.Context(), 0, vm)
		require.NoError(t, err)
		require.NoError(t, run.Lines(t.Context(), attempts[0], func(line record.Line) {
			if line.Sample != nil {
				for _, d := range line.Sample.Disks {
					writes[d.Role] += d.Writes
				}
			}
		}))
		assert.GreaterOrEqual(t, writes["wal"], tpcb.Ops/2, "two clients can share a write of the WAL, and no more")
		assert.NotZero(t, writes["data"])
		assert.Zero(t, writes["array"])
	})
	t.Run("layouts and a script", func(t *testing.T) {
		for _, row := range run.summary.Results[2:min(len(run.summary.Results), 8)] {
			run.checkLayout(t, row)
		}
	})
	t.Run("a member fails and is replaced", func(t *testing.T) {
		if !full {
			t.Skip("set HCILAB_FULL=1")
		}
		assert.Regexp(t, `array_1 was failed.*array_1 was rebuilt in full.* 1000 to 200000 .*found 0 mismatched`, run.notes(t, run.summary.Results[8]))
		assert.Regexp(t, `array_1 is offline.*array_1 is back.*uncorrectable_errors: 0.*uncorrectable_errors: 0, corrected_errors: 0`, run.notes(t, run.summary.Results[9]))
	})
	t.Run("the dashboard", func(t *testing.T) { p.checkDashboard(t, run.Plan.RunID, tpcb) })
}

func metric(t *testing.T, row summary.Row, name string) float64 {
	at := slices.IndexFunc(row.Metrics, func(m summary.Metric) bool { return m.Name == name })
	require.GreaterOrEqual(t, at, 0, "%s has no metric %s", row.Name, name)
	return row.Metrics[at].Max
}

// notes joins what the actions of a row's step said.
func (f finished) notes(t *testing.T, row summary.Row) string {
	var notes []string
	for _, action := range f.Plan.Steps[row.StepIndex].Actions {
		acts, err := f.Acts(t.Context(), row.StepIndex, action)
		require.NoError(t, err)
		require.Len(t, acts, 1)
		notes = append(notes, acts[0].Note)
	}
	t.Log(notes)
	return strings.Join(notes, " ")
}

// checkLayout reads what inspect.sh saw as its step began.
func (f finished) checkLayout(t *testing.T, row summary.Row) {
	saw, filesystem, raid := f.raw(t, row, "stdout.txt"), row.Values["filesystem"], row.Values["raid"]
	assert.Equal(t, filesystem != "none", strings.Contains(saw, "filesystem: "+filesystem+"\n"), saw)
	if filesystem != "btrfs" {
		assert.Equal(t, 1, strings.Count(saw, " : active "), saw)
		assert.Contains(t, saw, "active "+raid+" ")
		assert.NotRegexp(t, `resync|recovery|bitmap|U_|_U`, saw)
	} else {
		assert.NotContains(t, saw, " : active ")
		assert.Contains(t, saw, "Data, RAID1:")
	}
	assert.EqualValues(t, 16, row.Ops, row.Name)
	if assert.Len(t, row.Metrics, 1) {
		assert.Zero(t, row.Metrics[0].Max, "PostgreSQL's huge pages were given back")
	}
}

func TestZFS(t *testing.T) {
	testenv.OnlyInFull(t)
	build := exec.CommandContext(t.Context(), lab.Root("scripts", "build-image"), "--zfs")
	build.Stderr = t.Output()
	image, err := build.Output()
	require.NoError(t, err)
	run := runBlueprint(t, "zfs", strings.TrimSpace(string(image)), nil)
	require.Len(t, run.summary.Results, 5)
	for i, want := range []string{`(?s)mirror-0.*mirror-1.*recordsize\s+8K`, "raidz1-0", "raidz2-0", "no pools available"} {
		assert.Regexp(t, want, run.raw(t, run.summary.Results[i], "stdout.txt"))
	}
	assert.Regexp(t, `array_1 is faulted.*array_1 was replaced: resilvered.*scrub repaired 0B`, run.notes(t, run.summary.Results[4]))
}
