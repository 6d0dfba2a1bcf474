package cli

import (
	"net/http"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/testenv"
)

// TestTroubleWithTheStoreCostsARunNothing plays each trouble at its real length, with the default
// timeouts, to agents and to hcilab alike. It begins in the first step, and outlasts that.
func TestTroubleWithTheStoreCostsARunNothing(t *testing.T) {
	t.Parallel()
	testenv.OnlyInFull(t)
	testenv.Store(t)
	var once atomic.Bool
	var all sync.WaitGroup
	for name, c := range map[string]struct {
		length  time.Duration
		trouble testenv.Trouble
	}{
		"one 403": {10 * time.Second, func(r *http.Request) int {
			if r.Method == http.MethodPut && !once.Swap(true) {
				return http.StatusForbidden
			}
			return 0
		}},
		"two minutes of 403": {2 * time.Minute, func(*http.Request) int { return http.StatusForbidden }},
		// What was asked during the hang is never answered.
		"a hang of 135 s": {135 * time.Second, func(*http.Request) int { time.Sleep(150 * time.Second); return testenv.Drop }},
	} {
		all.Go(func() { t.Run(name, func(t *testing.T) { troubledRun(t, c.trouble, c.length) }) })
	}
	all.Wait()
}

func troubledRun(t *testing.T, trouble testenv.Trouble, length time.Duration) {
	const seconds, rate = 20, 50
	job := map[string]string{"j.fio": "[r]\nfilename=${data_0}\nrw=randwrite\nrate_iops=50\n"}
	p := testenv.Plan(2, job, testenv.FioStep("one", "j.fio", 2, seconds), testenv.FioStep("two", "j.fio", 2, seconds))
	p.Timeouts = plan.Timeouts{ArrivalS: 1200, SilenceS: 180}
	fleet := testenv.NewLab(t, p)
	front := fleet.Front()
	sh := newShell(t).applying(p, fleet.Config)
	wait := sh.start("wait")
	fleet.Await(record.PlanKey)
	fleet.Start()
	for _, vm := range p.VMs() {
		fleet.Await(record.StepFolder(0, vm.Name))
	}
	front.Set(trouble)
	time.Sleep(length)
	front.Set(nil)

	t.Log(wait(0).out)
	summary := decode[struct {
		Status  string
		Results []struct {
			Partial bool
			Ops     float64
		}
	}](t, sh.read(filepath.Join("results", p.RunID, record.SummaryKey)))
	require.Equal(t, record.Complete, summary.Status)
	require.Len(t, summary.Results, 2)
	for _, row := range summary.Results {
		require.False(t, row.Partial)
		require.InEpsilon(t, 2*seconds*rate, row.Ops, 0.15)
	}
	for _, vm := range p.VMs() {
		require.Zero(t, fleet.ExitCode(vm.Name))
	}
}
