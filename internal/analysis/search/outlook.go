package search

import (
	"math"
	"sync"

	"hcilab/internal/figure"
	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/record/hist"
)

// A VM is judged on at least so much of the measured time, and is hopeless if it delivers less than leastShare.
const (
	leastSeconds, leastPart = 3, 0.15
	leastShare              = 0.8
)

// tails has the share of operations that may be slower than each statistic.
var tails = map[string]float64{"p50": 0.5, "p95": 0.05, "p99": 0.01, "p99_9": 0.001, "max": 0}

// Outlook is one VM's view of a trial while it runs. The trial is lost if half of the VMs find it hopeless.
type Outlook struct {
	step plan.Step
	// fromMs is when the warm-up is over and every load has begun.
	fromMs int64

	mu              sync.Mutex
	firstMs, lastMs int64
	ops             uint64
	latency         hist.Histogram
}

// NewOutlook takes a trial with its rate.
func NewOutlook(step plan.Step) *Outlook {
	from := step.WarmupS
	for _, e := range step.Run {
		from = max(from, e.AtS+float64(e.Active-1)*e.StaggerS)
	}
	return &Outlook{step: step, fromMs: plan.Seconds(from).Milliseconds(), firstMs: math.MaxInt64}
}

// See takes the work of any of the step's loads.
func (o *Outlook) See(iv *record.Interval) {
	if iv.Entry != o.step.Search.Load || iv.StartMs < o.fromMs {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.firstMs, o.lastMs, o.ops = min(o.firstMs, iv.StartMs), max(o.lastMs, iv.EndMs), o.ops+iv.Ops
	o.latency.Merge(iv.Latency)
}

// Hopeless reports whether the VM is far behind its rate, or has already had twice the slow operations that a bound allows it in all.
func (o *Outlook) Hopeless() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	rate, seconds := o.step.Searched().Rate, (float64(o.lastMs)-float64(o.firstMs))/1000
	if seconds < max(leastSeconds, leastPart*o.step.DurationS) {
		return false
	}
	if due := rate * seconds; float64(o.ops) < leastShare*due-4*math.Sqrt(due) {
		return true
	}
	for _, bound := range o.step.Search.Hold {
		f := figure.Named(bound.Metric)
		tail, ok := tails[f.Stat]
		// A tool's own times are never longer than the response times.
		if !ok || f.Clock == figure.Flush || bound.Max == nil || f.Direction+bound.Direction+bound.Disks != "" {
			continue
		}
		var slow float64
		for ns, n := range o.latency.All() {
			if float64(ns) > *bound.Max*1e6 {
				slow += float64(n)
			}
		}
		if slow > 2*tail*rate*o.step.DurationS {
			return true
		}
	}
	return false
}
