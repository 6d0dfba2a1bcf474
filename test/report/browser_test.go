package report_test

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"hcilab/internal/analysis"
	"hcilab/internal/analysis/simulate"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/record"
	"hcilab/internal/render/report"
)

//go:embed inspect.html
var inspector []byte

// seen is what inspect.html finds in a laid-out report.
type seen struct {
	FirstScreen, Text, Hover       string
	Charts, Active, Loaded         int
	Sideways                       bool
	EmptyCharts, Clipped, Dangling []string
	Labels, Overlapping            []string
}

func browse(t *testing.T, s *summary.Summary) seen {
	t.Helper()
	return layOut(t, 1280, func(w io.Writer) error { return report.HTML(w, s) })
}

// layOut has headless Chromium show a page, in a window that is 800 high.
func layOut(t *testing.T, width int, write func(io.Writer) error) seen {
	t.Helper()
	chromium, err := exec.LookPath(cmp.Or(os.Getenv("HCILAB_CHROMIUM"), "chromium"))
	if err != nil {
		t.Fatalf("%v; install Chromium, or name it in HCILAB_CHROMIUM", err)
	}
	var out bytes.Buffer
	must(t, write(&out))
	if dir := os.Getenv("HCILAB_KEEP_REPORTS"); dir != "" {
		must(t, os.WriteFile(filepath.Join(dir, t.Name()+".html"), out.Bytes(), 0o644))
	}
	// The page must be harmless by itself, so its own policy is taken out.
	page := regexp.MustCompile(`<meta http-equiv="Content-Security-Policy"[^>]*>`).ReplaceAll(out.Bytes(), nil)
	if external := regexp.MustCompile(`<[^>]*(src|href)="(?:[^#d]|d[^a])|@import|url\(`).Find(page); external != nil {
		t.Fatalf("the page refers outside itself: %s", external)
	}
	var mu sync.Mutex
	var asked []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		asked = append(asked, r.URL.Path)
		_, _ = w.Write(map[string][]byte{"/": bytes.Replace(inspector, []byte("1280"), []byte(strconv.Itoa(width)), 1), "/report": page}[r.URL.Path])
	}))
	defer server.Close()

	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--user-data-dir=" + t.TempDir(), "--dump-dom",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	dom, err := exec.CommandContext(ctx, chromium, append(args, server.URL)...).Output()
	must(t, err)
	_, answer, _ := strings.Cut(string(dom), "<output>")
	answer, _, _ = strings.Cut(answer, "</output>")
	var got seen
	must(t, json.Unmarshal([]byte(html.UnescapeString(answer)), &got))

	mu.Lock()
	defer mu.Unlock()
	if len(asked) != 2 || got.Loaded > 0 || got.Active > 0 {
		t.Errorf("the browser asked for %v; the page loaded %d resources and has %d active elements", asked, got.Loaded, got.Active)
	}
	if got.Sideways || len(got.EmptyCharts)+len(got.Clipped)+len(got.Dangling) > 0 {
		t.Errorf("scrolls sideways: %v; empty charts: %q; clipped labels: %q; dangling links: %q", got.Sideways, got.EmptyCharts, got.Clipped, got.Dangling)
	}
	if len(got.Overlapping) > 0 {
		t.Errorf("labels overlap: %q", got.Overlapping)
	}
	return got
}

func showcase(t *testing.T, suffix string) *summary.Summary {
	t.Helper()
	run, status := simulate.Showcase(t, suffix)
	s, err := analysis.Analyze(t.Context(), run, status)
	must(t, err)
	return s
}

func contains(t *testing.T, what, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%s lacks %q", what, want)
		}
	}
}

func TestThePageInABrowser(t *testing.T) {
	t.Parallel()
	s := showcase(t, "")
	got := browse(t, s)
	contains(t, "the first screen", got.FirstScreen, "showcase", "complete", "4 VMs on 2 nodes", "Can it be trusted?", "Still warming up", "The log disks took",
		"colocate/oltp", "IOPS", "TPS", "Expectations: 1 of 2 met", "missed", "IOPS on data disks at least 900")
	contains(t, "the page", got.Text, "dss starts", "warm-up", "colocate/oltp before dss", "Latency distribution", "Each node against the fleet",
		"Each VM against the fleet", "IOPS by disk role", "checkpoint", "log written", "data written", "steal", "Universal Scalability Law",
		"Scaling as a share of linear", "Time to steady state", "Gain in rate", "1 - e^-passes", "IOPS as VMs join", "blueprint.yaml", "as run", "Simulated CPU")
	if got.Charts < 100 {
		t.Errorf("it has %d charts", got.Charts)
	}
}

func TestNamesAndToolOutputStayText(t *testing.T) {
	t.Parallel()
	const markup = `"></text></svg></pre><img id=x src=/x><script>x</script>`
	s := showcase(t, markup)
	s.Status, s.EmulatedCPU = record.Failed, true
	s.Failures = []record.Failure{{VM: "vm-1", Step: "colocate", Message: "fio: io_u error on file /dev/sdb: Input/output error\n" + markup}}
	got := browse(t, s)
	contains(t, "the first screen", got.FirstScreen, "The run failed", "vm-1", "Input/output error\n"+markup, "Emulated CPUs", "showcase"+markup)
}

func TestAFaultExperimentInABrowser(t *testing.T) {
	t.Parallel()
	run, status := simulate.NodeFailure(t)
	s, err := analysis.Analyze(t.Context(), run, status)
	must(t, err)
	got := browse(t, s)
	contains(t, "the first screen", got.FirstScreen, "lost power, the other 2 VMs stalled for up to 5s", "worked again 1m15s after the cut",
		"No data was lost in the 2,000 blocks", "The last 0.8s of writes before a cut could not be checked")
	contains(t, "what shows on hover", got.Hover, "vm-3 on node-1, 52s: 1,000", "2 not affected: 600")
	for _, label := range []string{"cut", "restore"} {
		if !slices.Contains(got.Labels, label) {
			t.Errorf("no chart is marked %q", label)
		}
	}
	contains(t, "the page", got.Text, "warm fleet", "Download the series as CSV", "restore (node_power_on)", "2 affected", "2 others", "Node CPU", "IOPS, as the platform saw it",
		"AOS 7.5", "RF2", "unavailable: the API does not offer it", "sim-20260101-090000-11111111")
}
