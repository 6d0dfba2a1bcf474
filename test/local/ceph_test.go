package local

import (
	"context"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/checkup"
	"hcilab/internal/platform/local/ceph"
	"hcilab/internal/platform/local/fleet"
	"hcilab/internal/platform/local/here"
	"hcilab/internal/record"
	"hcilab/internal/testenv"
	"hcilab/internal/testenv/must"
	"hcilab/test/lab"
)

func (s *site) summary() *summary.Summary {
	return new(readJSON[summary.Summary](s.t, filepath.Join(s.dir, "results", "latest", "summary.json")))
}

func (s *site) fleetFolder() string {
	found, _ := filepath.Glob(filepath.Join(s.dir, ".hcilab", "fleet-*"))
	require.Len(s.t, found, 1)
	return found[0]
}

// The OSD's disk is copied early in the step, and put back while the node is off: a cache that lied, on the only copy.
const rolledBack = `version: 1
name: rolled-back
groups:
  vms: {count: 1, cpus: 1, memory: 768MiB, disks: {data: {size: 16MiB}}}
workloads:
  checked: {tool: verify}
phases:
  - name: outage
    duration: 30s
    run: [{group: vms, workload: checked, rate: 20}]
    actions:
      - {name: save, do: hook, hook: save, at: 2s}
      - {name: cut, do: node_power_off, after: save, delay: 15s}
      - {name: lose, do: hook, hook: lose, after: cut}
      - {do: node_power_on, after: lose, wait_for: cluster_ready}
`

func TestVerifyFindsAnOSDThatWasRolledBack(t *testing.T) {
	t.Parallel()
	inCluster := func(script string) []string { return []string{"sh", "-ec", "cd .hcilab/fleet-*/ceph; " + script} }
	s := environment(t, map[string]any{
		"blueprint": writeFiles(t, t.TempDir(), map[string]string{"blueprint.yaml": rolledBack}),
		"cluster":   "ceph", "nodes": []string{"only"}, "allow_node_actions": true,
		"hooks": map[string][]string{
			"save": inCluster(`osd=$(jq .pid osd.0.pid.json); kill -STOP $osd; sleep 1; cp --sparse=always osd.0/block saved; kill -CONT $osd`),
			"lose": inCluster("mv saved osd.0/block"),
		},
	})
	s.refused(s.tryPlan())("2 copies", "ceph.copies")
	s.set("ceph", map[string]any{"copies": 1})
	s.refused(s.tryApply())("lost")
	sum := s.summary()
	require.Equal(t, record.Failed, sum.Status)
	checked := result(t, openRun(t, s.store(), sum.RunID), 0, 2).Verified
	require.NotNil(t, checked)
	assert.True(t, checked.AfterReboot)
	assert.NotZero(t, checked.Mismatched)

	folder := s.fleetFolder()
	key := run(t, folder, "ceph-authtool", "ceph/keyring", "--print-key", "--name", "client.hcilab")
	assert.Greater(t, s.checkExposure(key), 4, "the monitor's, the manager's, the OSD's and the store's")
	s.destroy()
	require.NoError(t, filepath.WalkDir(folder, func(path string, entry os.DirEntry, err error) error {
		assert.True(t, entry.IsDir() || filepath.Ext(path) == ".log", "%s outlived the fleet", path)
		return err
	}))
	assert.NoDirExists(t, filepath.Join(folder, "ceph"))
}

// logged gives the times of the monitor's lines that match.
func logged(t *testing.T, log, pattern string) (times []time.Time) {
	for _, m := range regexp.MustCompile(`(?m)^(\S+) m(?:on|gr)\.a .*`+pattern).FindAllStringSubmatch(log, -1) {
		at, err := time.Parse("2006-01-02T15:04:05.999999-0700", m[1])
		require.NoError(t, err)
		times = append(times, at)
	}
	require.NotEmpty(t, times, "the monitor's log has no %q:\n%s", pattern, log)
	return times
}

// poolCount is the pool's own count of operations at a moment.
type poolCount struct {
	at  time.Time
	ops float64
}

// countPool reads those counts until stop is called.
func countPool(t *testing.T, work string) (stop func() []poolCount) {
	ctx, cancel := context.WithCancel(t.Context())
	counts := make(chan []poolCount)
	go func() {
		var all []poolCount
		for ; ctx.Err() == nil; time.Sleep(2 * time.Second) {
			folders, _ := filepath.Glob(filepath.Join(work, "fleet-*", "ceph"))
			for _, folder := range folders {
				var df struct {
					Pools []struct {
						Reads  float64 `json:"read_ops"`
						Writes float64 `json:"write_ops"`
					}
				}
				out, _ := here.Run(ctx, folder, "rados", "--conf", ceph.ConfFile, "--client_mount_timeout=5", "df", "--format", "json") // the cluster may be starting
				if json.Unmarshal(out, &df) == nil && len(df.Pools) == 1 {
					all = append(all, poolCount{time.Now(), df.Pools[0].Reads + df.Pools[0].Writes})
				}
			}
		}
		counts <- all
	}()
	return func() []poolCount {
		cancel()
		return <-counts
	}
}

func poolIOPS(t *testing.T, step summary.Step) summary.PlatformMetric {
	at := slices.IndexFunc(step.Platform, func(m summary.PlatformMetric) bool { return m.Metric == summary.StorageIOPS })
	require.GreaterOrEqual(t, at, 0, "%s has no storage side", step.Name)
	return step.Platform[at]
}

// TestNodeFailureAgreesWithCeph holds the report of the catalogue's node-failure against the monitor's log and the pool's counters.
func TestNodeFailureAgreesWithCeph(t *testing.T) {
	testenv.OnlyInFull(t)
	folder := lab.Root("blueprints", "node-failure")
	s := environment(t, map[string]any{
		"blueprint": folder, "params_file": filepath.Join(folder, "small.yaml"), "allow_node_actions": true,
		"cluster": "ceph", "nodes": []string{"node-a", "node-b", "node-c"},
	})
	stop := countPool(t, filepath.Join(s.dir, ".hcilab"))
	_, applied := s.tryApply()
	counts := stop()
	require.NoError(t, applied)
	sum, kept := s.summary(), filepath.Join(s.fleetFolder(), fleet.CephLog)
	s.destroy()
	s.keepRun("node-failure-on-ceph")
	log, step := readFile(t, kept), sum.Steps[1]
	at := func(seconds float64) time.Time {
		return step.StartedAt.Add(time.Duration(seconds * float64(time.Second)))
	}
	fail, back := step.Actions[0], step.Actions[1]

	silence := logged(t, log, `osd\.0 failed .*>= grace`)[0].Sub(at(*fail.BeganS)).Seconds()
	// The pool also counts a guest's boot and verify's reading back, so the span ends with the rebuild, before either.
	counts = slices.DeleteFunc(counts, func(c poolCount) bool { return c.at.Before(at(5)) || c.at.After(at(*back.BeganS)) })
	first, last := counts[0], counts[len(counts)-1]
	within := func(seconds, rates summary.Values) (sum float64) {
		var rate float64
		for i := range rates {
			if !math.IsNaN(rates[i]) { // the seconds whose record a cut VM took with it count as the report counts them
				rate = rates[i]
			}
			if when := at(seconds[i]); when.After(first.at) && when.Before(last.at) {
				sum += rate * (seconds[1] - seconds[0])
			}
		}
		return sum
	}
	var ops float64
	for _, row := range sum.Results {
		if row.Step != step.Name {
			continue
		}
		ops += within(row.Timeline.Seconds, row.Timeline.Rate)
		if row.Verified != nil {
			assert.Zero(t, row.Verified.Mismatched)
			assert.Equal(t, 1, row.Verified.VMsAfterReboot)
		}
		if !strings.HasSuffix(row.Name, "oltp") {
			continue
		}
		survivors := row.Impacts[slices.IndexFunc(row.Impacts, func(i summary.Impact) bool { return i.Action == "fail" && i.Side == summary.Others })]
		t.Logf("the survivors stalled for %.1f s, and the monitor missed the OSD after %.1f s; their p99 was %.0f ms", survivors.StallS, silence, *survivors.After.Latency.P99)
		assert.InDelta(t, silence, survivors.StallS, 2)
		assert.Greater(t, *row.Latency.P99, 1000*silence/2, "a paced load's p99 shows the stall")
	}

	rebuilt := logged(t, log, `Health check cleared: PG_DEGRADED`)
	assert.True(t, slices.ContainsFunc(rebuilt, func(when time.Time) bool {
		return when.After(at(*fail.BeganS+silence)) && when.Before(at(*back.BeganS))
	}), "the rebuild ended before the return")
	// The manager notes the groups' states each second, and hcilab looks every two.
	lastUnclean := slices.MaxFunc(logged(t, log, `pgmap [^;]*(degraded|remapped|recover|backfill|peering|activating)`), time.Time.Compare)
	clean := logged(t, log, `pgmap v\d+: 32 pgs: 32 active\+clean;`)
	whole := clean[slices.IndexFunc(clean, lastUnclean.Before)].Sub(at(*back.BeganS)).Seconds()
	t.Logf("the cluster was ready after %.1f s, and by its log after %.1f s", *back.ReadyS, whole)
	assert.InDelta(t, whole+1, *back.ReadyS, 2)

	counted := last.ops - first.ops
	series := poolIOPS(t, step)
	drawn := within(series.Seconds, series.Series["hcilab"])
	t.Logf("in %s the guests did %.0f operations, the pool counted %.0f, and the storage side shows %.0f", last.at.Sub(first.at), ops, counted, drawn)
	assert.InEpsilon(t, counted, ops, 0.05)
	assert.InEpsilon(t, counted, drawn, 0.05)
}

// TestAnExistingPoolKeepsAllButTheFleetsImages boots nothing: its guests have an empty image.
func TestAnExistingPoolKeepsAllButTheFleetsImages(t *testing.T) {
	t.Parallel()
	theirs := ceph.New(ceph.Settings{Copies: 1}, filepath.Join(t.TempDir(), "their ceph"), []string{"one"}, 0)
	t.Cleanup(func() { assert.NoError(t, theirs.Remove(context.Background(), filepath.Join(t.TempDir(), "log"))) })
	require.NoError(t, theirs.Create(t.Context()))
	pool, daemons := theirs.Pool(), readFile(t, filepath.Join(theirs.Dir, "osd.0.pid.json"))
	admin := func(program string, args ...string) string {
		return run(t, theirs.Dir, program, append(args, "--conf", ceph.ConfFile)...)
	}
	admin("rbd", "create", "hcilab/precious", "--size", "8M")
	admin("rbd", "config", "pool", "set", "hcilab", "rbd_cache", "true")

	blank := filepath.Join(t.TempDir(), "blank.qcow2")
	run(t, ".", "qemu-img", "create", "-f", "qcow2", blank, "1M")
	entry := map[string]string{"pool": "missing", "conf": pool.Conf, "keyring": pool.Keyring, "user": pool.User}
	s := environment(t, map[string]any{"wait": false, "rbd_pools": map[string]any{"default": entry}, "blueprint": writeFiles(t, t.TempDir(), map[string]string{"blueprint.yaml": `version: 1
name: pooled
params: {size: 4GiB}
groups:
  vms: {count: 1, cpus: 1, memory: 768MiB, disks: {data: {count: 2, size: "${size}"}}}
phases:
  - {name: fill, prefill: [vms]}
`})})
	s.set("image", map[string]string{"source": blank})
	s.refused(s.tryApply())("a pool in `rbd_pools` cannot be used", "missing")
	entry["pool"] = pool.Name
	s.set("rbd_pools", map[string]any{"default": entry})
	lab.Doctor(t, s.options, 0).Require(t, checkup.Warning, "room")
	s.refused(s.tryApply())("need 8.0 GiB of the pool hcilab")
	s.set("params", map[string]string{"size": "16MiB"})
	s.apply()

	images := strings.Fields(admin("rbd", "ls", "hcilab"))
	require.Len(t, images, 3)
	assert.Regexp(t, `rbd_cache +false +image`, admin("rbd", "config", "image", "list", "hcilab/"+images[0]))
	admin("rbd", "snap", "create", "hcilab/"+images[0]+"@kept")
	s.checkExposure(string(must.Get(pool.Key(t.Context()))(t)))
	s.destroy()
	assert.Equal(t, "precious", admin("rbd", "ls", "hcilab"))
	assert.Equal(t, daemons, readFile(t, filepath.Join(theirs.Dir, "osd.0.pid.json")))
	assert.NoError(t, theirs.UnplannedEnd())
}
