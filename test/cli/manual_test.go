package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	sim "hcilab/internal/analysis/simulate"
	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/testenv"
	"hcilab/test/lab"
)

// needOnlyResults lists the pages whose commands need no more than stored runs.
var needOnlyResults = []string{"docs/cli.md", "docs/comparing.md", "docs/findings.md", "docs/monitoring.md", "docs/results.md"}

// recorded is a real run of the smoke blueprint.
var recorded = store.Dir(lab.Root("internal", "render", "report", "testdata", "format-1"))

// storeRun makes up a run with three repeats.
func storeRun(t *testing.T, id, role string, to ...store.Store) {
	smoke, err := record.Open(t.Context(), recorded)
	require.NoError(t, err)
	p := sim.Plan(2, 2, slices.Repeat([]plan.Step{sim.Step("read", 2, 0, 5)}, 3)...)
	for i := range p.Steps {
		p.Steps[i].Repeat = i + 1
	}
	p.RunID, p.Labels, p.Exporters = id, map[string]string{"role": role, "firmware": "7.1"}, true
	p.Blueprint, p.Files, p.Params = smoke.Plan.Blueprint, smoke.Plan.Files, smoke.Plan.Params
	run, _ := sim.Run(t, p, func(g *sim.Guest) {
		g.Facts.Addresses, g.Stream().Rate = []string{"192.0.2.1"}, sim.Flat(float64(1000+g.Step.Repeat))
	})
	sim.Finish(t, run)
	objects, err := run.Store.List(t.Context(), "")
	require.NoError(t, err)
	for _, o := range objects {
		data, err := run.Store.Get(t.Context(), o.Key)
		require.NoError(t, err)
		for _, s := range to {
			require.NoError(t, s.Put(t.Context(), o.Key, data))
		}
	}
}

// manualsCommands runs them as written, but for the store's address and paths in /etc.
func manualsCommands(t *testing.T) {
	config := testenv.Store(t)
	bucket, err := store.NewS3(config)
	require.NoError(t, err)
	sh := newShell(t).aws(config)
	fetched := func(name string) store.Store { return store.Dir(filepath.Join(sh.dir, "results", name)) }
	const before, after = "sim-20260101-100000-0a1b2c3d", "sim-20260102-100000-1a2b3c4d"
	storeRun(t, before, "baseline", store.Sub(bucket, record.RunFolder(before)), fetched("before"))
	storeRun(t, after, "candidate", store.Sub(bucket, record.RunFolder(after)), fetched("after"))
	sh.run(0, "fetch", "latest")
	raw, err := recorded.Get(t.Context(), "steps/001/vms-0/1/raw/mixed/fio.json")
	require.NoError(t, err)
	for _, name := range []string{"vm1.json", "vm2.json", "vm3.json"} {
		sh.write(name, string(raw))
	}
	sh.write("sweep.csv", "clients,tps\n1,100\n2,190\n4,340\n8,540\n16,700\n32,690\n")

	local := strings.NewReplacer("s3://bench", strings.TrimSuffix(address(config), "/"), "s3://bucket/lab", address(config), "/etc/prometheus/", "")
	for _, e := range lab.Examples(t, "sh") {
		if !slices.Contains(needOnlyResults, e.Page) || strings.HasPrefix(e.Text, "go test") {
			continue
		}
		cmd := exec.CommandContext(t.Context(), "bash", "-e", "-o", "pipefail", "-c", local.Replace(e.Text))
		cmd.Dir, cmd.Env = sh.dir, append([]string{"HOME=" + sh.dir, "PATH=" + filepath.Dir(lab.Hcilab(t)) + ":" + os.Getenv("PATH")}, sh.env...)
		out, err := cmd.CombinedOutput()
		assert.NoError(t, err, "%s:\n%s%s", e.Name, e.Text, out)
	}
	for _, made := range []string{"report.html", "hcilab.xml", "results.csv", "comparison.html", "hcilab.json", "oltp-for-review/params.yaml", "billing-db/blueprint.yaml"} {
		assert.NotEmpty(t, sh.read(made), made)
	}
}

// TestTheManualsOtherCommandsExist covers the manual's commands that need a cluster, or take minutes.
func TestTheManualsOtherCommandsExist(t *testing.T) {
	t.Parallel()
	sh, flags := newShell(t), regexp.MustCompile(` (--[a-z-]+)`)
	for _, e := range lab.Examples(t, "sh") {
		for _, m := range regexp.MustCompile(`(?m)^(hcilab|make|scripts/[a-z-]+)((?: [a-z][a-z-]*\b)*)([^#\n]*)`).FindAllStringSubmatch(e.Text, -1) {
			var known string
			switch words := strings.Fields(m[2]); m[1] {
			case "hcilab":
				known = sh.run(0, append(words, "--help")...).out
				assert.Contains(t, known, "hcilab "+words[0], e.Name)
			case "make":
				out, err := exec.CommandContext(t.Context(), "make", append([]string{"--dry-run", "-C", lab.Root()}, words...)...).CombinedOutput()
				assert.NoError(t, err, "%s: %s", e.Name, out)
			default:
				text, err := os.ReadFile(lab.Root(m[1]))
				require.NoError(t, err, e.Name)
				known = string(text)
			}
			for _, flag := range flags.FindAllStringSubmatch(m[3], -1) {
				assert.True(t, strings.Contains(known, flag[1]), "%s: %s has no %s", e.Name, m[1], flag[1])
			}
		}
	}
}
