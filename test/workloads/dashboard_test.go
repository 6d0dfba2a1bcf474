package workloads

import (
	"encoding/json"
	"fmt"
	"math"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/workload/process"
	"hcilab/test/lab"
)

// prometheus is a real one, on loopback.
type prometheus struct {
	address string
	started time.Time
}

// startPrometheus scrapes what `hcilab targets` lists.
func startPrometheus(t *testing.T, run []string) *prometheus {
	dir := t.TempDir()
	hcilab(t, append([]string{"targets", "--output", filepath.Join(dir, "hcilab.json")}, run...)...)
	const config = `scrape_configs: [{job_name: hcilab, scrape_interval: 10s, file_sd_configs: [{files: [hcilab.json]}]}]`
	require.NoError(t, os.WriteFile(filepath.Join(dir, "prometheus.yml"), []byte(config), 0o644))
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, free.Close())
	p := &prometheus{address: free.Addr().String(), started: time.Now()}
	cmd := process.Command(t.Context(), "prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data", "--web.listen-address="+p.address, "--log.level=error")
	cmd.Dir, cmd.Stderr = dir, t.Output()
	require.NoError(t, cmd.Start(), "install Prometheus with scripts/install-system test")
	t.Cleanup(func() { _ = cmd.Wait() })
	return p
}

// series is one line of a panel.
type series struct {
	Metric map[string]string
	Values [][2]any
}

// peak is the greatest value that is a number, or NaN.
func (s series) peak() float64 {
	peak := math.NaN()
	for _, pair := range s.Values {
		if v, _ := strconv.ParseFloat(pair[1].(string), 64); v > peak || math.IsNaN(peak) {
			peak = v
		}
	}
	return peak
}

// query evaluates an expression over the whole run.
func (p *prometheus) query(t *testing.T, expr string) []series {
	response, err := http.PostForm("http://"+p.address+"/api/v1/query_range", url.Values{
		"query": {expr}, "start": {fmt.Sprint(p.started.Unix())}, "end": {fmt.Sprint(time.Now().Unix())}, "step": {"1"},
	})
	require.NoError(t, err)
	defer response.Body.Close()
	var answer struct {
		Error string
		Data  struct{ Result []series }
	}
	require.NoError(t, json.NewDecoder(response.Body).Decode(&answer))
	require.Empty(t, answer.Error, expr)
	return answer.Data.Result
}

var (
	labelValues = regexp.MustCompile(`^label_values\((.*), (\w+)\)$`)
	legendLabel = regexp.MustCompile(`\{\{(\w+)\}\}`)
)

// checkDashboard runs every query of the dashboard, with its variables filled in as Grafana does.
func (p *prometheus) checkDashboard(t *testing.T, runID string, tpcb summary.Row) {
	data, err := os.ReadFile(lab.Root("dashboards", "hcilab.json"))
	require.NoError(t, err)
	var dashboard struct {
		Templating struct {
			List []struct{ Name, Type, Query string }
		}
		Panels []struct {
			Title   string
			Targets []struct{ Expr, LegendFormat string }
		}
	}
	require.NoError(t, json.Unmarshal(data, &dashboard))
	fill := strings.NewReplacer("$run", runID, "$vm", ".+", "$__rate_interval", "1m").Replace

	offered := map[string]string{}
	for _, v := range dashboard.Templating.List {
		if m := labelValues.FindStringSubmatch(v.Query); v.Type == "query" && assert.NotNil(t, m, v.Query) {
			for _, s := range p.query(t, fill(m[1])) {
				offered[v.Name] += s.Metric[m[2]]
			}
		}
	}
	assert.Equal(t, map[string]string{"run": runID, "vm": vm}, offered)

	peaks := map[string]float64{}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			lines := p.query(t, fill(target.Expr))
			assert.True(t, slices.ContainsFunc(lines, func(s series) bool { return !math.IsNaN(s.peak()) }), "%s has no data for %s", panel.Title, target.Expr)
			for _, s := range lines {
				peaks[panel.Title+": "+legendLabel.ReplaceAllStringFunc(target.LegendFormat, func(label string) string {
					value := s.Metric[strings.Trim(label, "{}")]
					assert.NotEmpty(t, value, "%s has no label %s", panel.Title, label)
					return value
				})] = s.peak()
			}
		}
	}
	for _, line := range []string{"Step: database: working", "Transactions: db", "Disk IOPS by role: wal write", "Disk throughput by role: array write",
		"Disk latency by role: wal write", "Queue depth by role: wal", "Guest CPU: node-a busy", "PostgreSQL commits: " + vm} {
		assert.Positive(t, peaks[line], "%s, among %v", line, peaks)
	}
	assert.InEpsilon(t, metric(t, tpcb, "database_bytes"), peaks["PostgreSQL database size: "+vm], 0.1)
}
