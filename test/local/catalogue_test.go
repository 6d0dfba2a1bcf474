package local

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hcilab/internal/analysis"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/testenv"
	"hcilab/test/lab"
)

const devicesFile = "devices.json"

func TestEveryBlueprintIsDescribed(t *testing.T) {
	paths, err := filepath.Glob(lab.Root("blueprints", "*", "blueprint.yaml"))
	require.NoError(t, err)
	var names []string
	for _, path := range paths {
		names = append(names, filepath.Base(filepath.Dir(path)))
	}
	assert.ElementsMatch(t, names, slices.Collect(maps.Keys(catalogue)))
}

// TestCatalogueOnVMs runs each blueprint at small size, one at a time, and holds what the disks saw
// against its description. Each run is kept in results/catalogue, for its report to be read.
func TestCatalogueOnVMs(t *testing.T) {
	testenv.OnlyInFull(t)
	manifest := readJSON[record.Manifest](t, filepath.Join(filepath.Dir(lab.Image(t)), "manifest.json"))
	for _, name := range slices.Sorted(maps.Keys(catalogue)) {
		t.Run(name, func(t *testing.T) {
			want, folder := catalogue[name], lab.Root("blueprints", name)
			if want.feature != "" && !slices.Contains(manifest.Features, want.feature) {
				testenv.Skip(t, "the blueprint "+name+": the image has no "+want.feature)
			}
			s := environment(t, map[string]any{
				"blueprint": folder, "params_file": filepath.Join(folder, "small.yaml"), "allow_node_actions": true,
				"nodes": []string{"node-a", "node-b", "node-c"}[:cmp.Or(want.nodes, 2)],
				"hooks": map[string][]string{"pause": {"sleep", "5"}},
			})
			if want.cluster != "" {
				s.set("cluster", want.cluster)
			}
			stop := watchDevices(t.Context(), filepath.Join(s.dir, ".hcilab"), want.slow)
			_, applied := s.tryApply()
			seen := stop()

			assert.NoError(t, applied)
			kept := s.keepRun(name)
			counted, err := json.Marshal(seen)
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(filepath.Join(kept, devicesFile), counted, 0o644))
			checkKept(t, kept, want)
		})
	}
}

// keepRun copies the site's last run to results/catalogue.
func (s *site) keepRun(name string) string {
	kept := lab.Root("results", "catalogue", name)
	require.NoError(s.t, os.RemoveAll(kept))
	fetched, err := filepath.EvalSymlinks(filepath.Join(s.dir, "results", "latest"))
	require.NoError(s.t, err)
	lab.Copy(s.t, fetched, kept)
	return kept
}

func checkKept(t *testing.T, dir string, want description) {
	run, err := record.Open(t.Context(), store.Dir(dir))
	require.NoError(t, err)
	status, err := run.Status(t.Context())
	require.NoError(t, err)
	sum, err := analysis.Analyze(t.Context(), run, status)
	require.NoError(t, err)
	require.Equal(t, record.Complete, sum.Status)
	for _, row := range sum.Results {
		assert.False(t, row.Partial, row.Name)
		assert.True(t, row.Ops > 0 || len(row.Metrics) > 0, "%s measured nothing", row.Name)
	}
	for _, search := range sum.Searches {
		require.Equal(t, summary.Found, search.Outcome, "%+v", search)
		assert.True(t, search.Confirmed)
		if want.answer > 0 {
			assert.InEpsilon(t, want.answer, *search.Rate, 0.05)
		}
	}
	for _, h := range sum.Headlines {
		for _, figure := range h.Figures {
			has := slices.ContainsFunc(h.Lines, func(l summary.HeadlineLine) bool { _, ok := l.Figures[figure]; return ok })
			offered := figure != "controller_cpu" || want.cluster != ""
			assert.True(t, has || !offered || slices.Contains(charts, figure), "no line of the headline has %s", figure)
		}
	}
	for _, text := range want.differences(t, run, sum, readJSON[devices](t, filepath.Join(dir, devicesFile))) {
		t.Error(text)
	}
}

// charts lists the names in a headline that have no value.
var charts = []string{"scalability", "disk_io"}
