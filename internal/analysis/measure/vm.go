package measure

import (
	"cmp"
	"slices"
	"strings"

	"hcilab/internal/analysis/lists"
	"hcilab/internal/analysis/series"
	"hcilab/internal/analysis/span"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/analysis/tally"
	"hcilab/internal/analysis/window"
	"hcilab/internal/record"
)

// VM is what is kept of a VM's part in a load, over the Seconds in which it ran and was measured.
type VM struct {
	summary.VM
	Seconds float64
	// AllErrors counts those in warm-up too.
	AllErrors uint64
	// SkewMs is how long after its due time it began.
	SkewMs, ClockUncertaintyMs float64
	// Contents is record.Result.Contents.
	Contents map[string]string
	Jobs     []*Job
	// Kernel is nil if the guest's samples cover too little of the time.
	Kernel *Kernel
	Stall  Stall
	// Rests says that the load is idle at times by design.
	Rests   bool
	Metrics map[string]*Metric
	// Coarse is its operations in each of the load's coarse bins.
	Coarse []float64
	// Bounds has one element for each of the entry's expectations.
	Bounds []Bound
}

// Job is what a job asked for, and what it got during its own turn.
type Job struct {
	record.Load
	// Measured is false for one that ran in warm-up alone, and so has no rates.
	Measured                               bool
	OpsPerS, ReadBytesPerS, WriteBytesPerS float64
	// Outstanding is the mean number of operations under way, by Little's law; 0 if not known.
	Outstanding float64
	// Worked is when it was at work, warm-up included. It then moved Bytes, of which it read ReadBytes.
	Worked           span.Span
	Bytes, ReadBytes float64
	// InOrder says that its bytes tell which blocks of Disks it touched.
	InOrder bool
	Disks   []string
}

// part is one VM's part in a load, once its series is read.
type part struct {
	*series.Part
	gauge *gauge
}

// measured is the part of the load's window in which the VM was at work.
func (p part) measured() span.Span { return p.Active.Clip(p.Load.Frame.Span) }

func (p part) staged() bool { return window.Staged(p.Outcome.Loads) }

// streams gives the VM's work within the load's frame.
func (p part) streams() tally.Streams {
	own := tally.Streams{}
	for t, r := range p.gauge.routes {
		if r.metered {
			own[t.Stream] = r.meters[0].result()
		}
	}
	if tool := p.Load.Tool; len(own) == 0 && tool.IdleIsZero { // stalled throughout
		own[tally.Stream{Direction: tool.Direction()}] = new(tally.Tally)
	}
	for i, key := range own.Sorted() {
		t := own[key]
		if t.Expect(tally.Streams{key: t}); i == 0 {
			t.Errors += p.untimedErrors()
		}
		for _, total := range p.Outcome.Totals {
			if p.Boots <= 1 && total.Name == key.Job && total.Direction == key.Direction { // a killed tool leaves no final figures
				t.AddBuckets(total)
			}
		}
	}
	return own
}

// untimedErrors are those that only the tool's final figures count. No window can rule them out.
func (p part) untimedErrors() uint64 {
	var final uint64
	for _, total := range p.Outcome.Totals {
		final += total.Errors
	}
	return final - min(p.Errors, final)
}

// vm takes the VM's work, apart and in sum, and its stalls that came too long after an action to be its doing.
func (p part) vm(own tally.Streams, all *tally.Tally, samples []record.Sample, strays []span.Span) *VM {
	measured := p.measured()
	vm := &VM{
		VM:      summary.VM{VM: p.VM.Name, Node: p.VM.Node, Figures: all.Figures(measured.Seconds())},
		Seconds: measured.Seconds(), AllErrors: p.Errors + p.untimedErrors(), SkewMs: p.SkewMs,
		Kernel: kernel(samples, measured), Stall: p.stall(strays), Rests: p.rests(), Metrics: p.gauge.metrics,
	}
	grid := p.gauge.load.Coarse
	vm.Coarse = make([]float64, grid.N)
	for second, ops := range p.allSeconds() {
		vm.Coarse[grid.Index(float64(second)*span.Second)] += ops
	}
	if p.Result != nil {
		vm.Contents, vm.ClockUncertaintyMs = p.Result.Contents, p.Result.Clock.UncertaintyMs
	}
	inOrder := p.Load.Tool.CoversInOrder(p.Outcome)
	vm.Jobs = lists.Map(p.Outcome.Loads, func(asked record.Load) *Job { return p.job(asked, own, inOrder) })
	for name, x := range p.Outcome.Values {
		vm.Metrics[name] = &Metric{N: 1, Sum: x, Min: x, Max: x}
	}
	vm.Bounds = lists.Map(p.gauge.bounds, func(b *bound) Bound { return p.bound(b, own, vm.Metrics) })
	return vm
}

func (p part) job(asked record.Load, own tally.Streams, inOrder bool) *Job {
	j := &Job{Load: asked, Worked: span.Never, InOrder: inOrder}
	for _, total := range p.Outcome.Totals { // a section's copies are named "<section>.<disk>"
		if disk, ok := strings.CutPrefix(total.Name, asked.Job+"."); ok {
			j.Disks = append(j.Disks, disk)
		}
	}
	j.Disks = slices.Compact(slices.Sorted(slices.Values(j.Disks)))
	for _, t := range p.Tracks {
		if t.Of(asked) {
			if j.Worked, j.Bytes = j.Worked.Union(t.Span), j.Bytes+t.Bytes; t.Direction == record.Read {
				j.ReadBytes += t.Bytes
			}
		}
	}
	turn := p.measured()
	if p.Load.Frame.Whole || p.staged() {
		turn = turn.Clip(j.Worked)
	} else if j.Worked.Ms() > 0 && j.Worked.From > turn.From+span.Second {
		turn.From = j.Worked.From + span.Second // a job with a delay of its own, which began within that tick
	}
	j.Measured = turn.Ms() > 0
	for _, key := range own.Sorted() {
		if t := own[key]; j.Measured && key.Of(asked) {
			j.OpsPerS += t.AllOps() / turn.Seconds()
			j.Outstanding += t.AllOps() / turn.Ms() * summary.OrZero(t.MeanMs())
			switch key.Direction {
			case record.Read:
				j.ReadBytesPerS += t.Bytes / turn.Seconds()
			case record.Write:
				j.WriteBytesPerS += t.Bytes / turn.Seconds()
			}
		}
	}
	return j
}

// turns is when any of the jobs that pass a test had its turn, in order and
// apart. It is nil if the jobs take no turns, or a reboot began them again.
func (p part) turns(counts func(role, direction string) bool) []span.Span {
	if p.Boots > 1 || (len(p.Turns) == 0 && !p.staged()) {
		return nil
	}
	var all []span.Span
	for _, t := range p.Tracks {
		if counts(t.Role, t.Direction) {
			all = append(all, cmp.Or(p.Turns[t.Job], t.Span))
		}
	}
	return span.Joined(all)
}
