package measure

import (
	"maps"
	"slices"

	"hcilab/internal/analysis/lists"
	"hcilab/internal/analysis/span"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/analysis/tally"
	"hcilab/internal/analysis/window"
	"hcilab/internal/record"
)

// Load is one entry of one step, or a prefill, added up over its VMs.
type Load struct {
	*window.Load
	// VMs has those that are counted. Streams and Nodes are their work within the frame.
	VMs     []*VM
	Streams tally.Streams
	Nodes   map[string]*Node
	Bins    *Bins
	// Coarse divides the step for each VM's own series.
	Coarse span.Grid
	Sides  map[*window.Impact]*Side
	// Ran is when any VM was at work, and Turns when each job was.
	Ran   span.Span
	Turns span.Named
	// Stages has each job's place among stonewalls.
	Stages map[string]int
	// Job is the first account of what a VM ran, and nil if none left one.
	Job            *record.Outcome
	Verified       *summary.Verified
	CompletionOnly bool
	Notes          []string

	periods map[*window.Period]*meter
	// covered is when any counted VM was measured.
	covered span.Span
}

// Node is the work of a load's VMs on one node.
type Node struct {
	tally.Tally
	VMs int
	// Moved is the bytes in each direction.
	Moved map[string]float64
}

const coarseBins = 60

func newLoad(w *window.Load, g span.Grid) *Load {
	l := &Load{
		Load: w, Streams: tally.Streams{}, Nodes: map[string]*Node{}, Bins: newBins(g), Coarse: span.NewGrid(g.WidthMs*float64(g.N), coarseBins), Sides: map[*window.Impact]*Side{},
		Ran: span.Never, Turns: span.Named{}, Stages: map[string]int{}, periods: map[*window.Period]*meter{}, covered: span.Never,
	}
	for _, x := range w.Impacts {
		n := l.Bins.seconds.N
		l.Sides[x] = &Side{PerSecond: make([]float64, n), Latencies: make([]Cell, n), Back: span.Never}
	}
	return l
}

// Window is the time that the row's rates cover.
func (l *Load) Window() span.Span {
	if !l.Frame.Whole && len(l.VMs) > 0 {
		return l.Frame.Span
	}
	return l.covered
}

// Staged reports whether the load's jobs take turns.
func (l *Load) Staged() bool {
	return len(l.Stages) > 0 && slices.Max(slices.Collect(maps.Values(l.Stages))) > 0
}

// ArrivesAtRandom reports whether its job says that a pacer drew the times between operations.
func (l *Load) ArrivesAtRandom() bool { return l.Job != nil && l.Tool.ArrivesAtRandom(*l.Job) }

// Period gives the figures of a period that has VMs. One without work has a rate of zero.
func (l *Load) Period(p *window.Period) summary.Period {
	t := l.periods[p].result()
	t.Expect(l.Streams)
	return summary.Period{Window: p.Window(), VMs: p.VMs, Figures: t.Figures(p.Seconds())}
}

// add takes a VM whose series is read.
func (l *Load) add(p part, samples []record.Sample) {
	l.Ran = l.Ran.Union(p.Active)
	l.Notes = lists.Distinct(append(l.Notes, p.Notes...))
	if !p.Counted {
		return
	}
	own := p.streams()
	all := own.Sum()
	vm := p.vm(own, all, samples, l.addSides(p))
	l.VMs = append(l.VMs, vm)
	for key, t := range own {
		at(l.Streams, key).Merge(t)
	}
	at(l.Nodes, vm.Node).add(vm, own, all)
	if p.measured().Ms() > 0 {
		l.covered = l.covered.Union(p.measured())
	}
	l.addJobs(p)
}

func (n *Node) add(vm *VM, own tally.Streams, all *tally.Tally) {
	if n.VMs++; n.Moved == nil {
		n.Moved = map[string]float64{}
	}
	for _, key := range own.Sorted() {
		n.Moved[key.Direction] += own[key].Bytes
	}
	if k := vm.Kernel; all.Bytes == 0 && k != nil { // a database moves bytes too
		for _, role := range slices.Sorted(maps.Keys(k.Devices)) {
			n.Moved[record.Read] += k.Devices[role].ReadBytesPerS * vm.Seconds
			n.Moved[record.Write] += k.Devices[role].WriteBytesPerS * vm.Seconds
		}
	}
	n.Merge(all)
}

// addJobs notes what a VM's jobs were, when they ran, and which ran together.
func (l *Load) addJobs(p part) {
	o := p.Outcome
	if l.Job == nil && p.Result != nil {
		l.Job = &record.Outcome{Version: o.Version, AsRun: o.AsRun, Notes: o.Notes, Loads: o.Loads}
	}
	for _, t := range p.Tracks {
		l.Turns.Add(t.Job, t.Span)
		if turn, ok := p.Turns[t.Job]; ok {
			l.Turns.Add(t.Job, turn)
		}
	}
	for _, asked := range o.Loads {
		l.Stages[asked.Job] = asked.Stage
	}
	for _, total := range o.Totals {
		l.CompletionOnly = l.CompletionOnly || total.CompletionOnly
	}
}

// addVerified adds one VM's checks. They count even if its rates do not.
func (l *Load) addVerified(vm string, attempts []record.Attempt) {
	const mostMismatches = 20
	checked, afterReboot := 0, 0
	for _, a := range attempts {
		e := window.EntryResult(a, l.Entry.Name)
		if e == nil || e.Verified == nil {
			continue
		}
		if l.Verified == nil {
			l.Verified = &summary.Verified{}
		}
		sum, v := l.Verified, e.Verified
		sum.Blocks += v.Blocks
		sum.Bytes += v.Blocks * uint64(v.BlockBytes)
		sum.Mismatched += v.Mismatched
		sum.UncheckedWrites += v.UncheckedWrites
		sum.UncheckedS = max(sum.UncheckedS, float64(v.UncheckedMs)/span.Second)
		for _, m := range v.Mismatches[:min(len(v.Mismatches), mostMismatches-len(sum.Mismatches))] {
			sum.Mismatches = append(sum.Mismatches, summary.Mismatch{VM: vm, Mismatch: m})
		}
		if checked = 1; v.AfterReboot {
			afterReboot = 1
		}
	}
	if checked > 0 {
		l.Verified.VMs += checked
		l.Verified.VMsAfterReboot += afterReboot
	}
}
