// Package rows is the stage that turns a step's sums into its rows, or into the timing of its prefill.
package rows

import (
	"cmp"
	"maps"
	"slices"

	"hcilab/internal/analysis/measure"
	"hcilab/internal/analysis/setup"
	"hcilab/internal/analysis/span"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/analysis/window"
)

// Room is how much a row may keep of what grows with the fleet.
type Room struct{ VMs, HeatLines int }

// Of gives a row for each load, with its impacts.
// It counts on from the passes that the step before left, and gives those that this one leaves.
func Of(loads []*measure.Load, impacts [][]summary.Impact, earlier Passes, room Room) (all []summary.Row, left Passes) {
	left = Passes{}
	for i, l := range loads {
		row := rowOf(l, impacts[i], room)
		set := readSetOf(l)
		if countPasses(&row, l.Bins, set.bytes, earlier[set]); row.Passes != nil {
			left[set] = *row.Passes
		}
		all = append(all, row)
	}
	return all, left
}

// Prefill gives the timing of one.
func Prefill(l *measure.Load) *summary.Prefill {
	p := &summary.Prefill{VMs: len(l.VMs), VMsSkipped: l.Skipped, Bytes: uint64(l.Streams.Sum().Bytes + 0.5), Seconds: finish(l), Timeline: timeline(l)}
	if p.Seconds != nil && p.Bytes > 0 {
		p.BytesPerS = summary.Known(float64(p.Bytes) / *p.Seconds)
	}
	return p
}

func rowOf(l *measure.Load, impacts []summary.Impact, room Room) summary.Row {
	row := summary.Row{
		Name: l.Name(), Point: window.RowName(l.Step.Point(), l.Entry), Step: l.Step.Name(), StepIndex: l.StepIndex,
		Entry: l.Entry.Name, Group: l.Entry.Group, Tool: l.Entry.Workload.Tool, Values: l.Step.Values, Repeat: l.Step.Repeat, Trial: l.Step.Trial,
		VMs: len(l.VMs), VMsPlanned: len(l.Members), Partial: l.Frame.Partial, CompletionOnly: l.CompletionOnly,
		Metrics: metrics(l), FinishS: finish(l), Timeline: timeline(l), Heat: heat(l, room.HeatLines), Verified: l.Verified, Notes: notes(l),
		RateFigure: l.Tool.Rate, FreeForm: l.Tool.FreeForm,
	}
	if l.Job != nil {
		row.Job = setup.Job(*l.Job, row.Repeat)
	}
	w := l.Window()
	if w.Ms() == 0 {
		return row
	}
	all := part(l.Streams, w.Seconds())
	row.Window, row.Figures, row.ByDirection = new(w.Window()), all.Figures, all.ByDirection
	row.ByRole, row.ByJob, row.ByNode, row.ByVM = byRole(l), byJob(l), byNode(l), byVM(l, room.VMs)
	row.Distributions, row.DeviceDepth, row.StallS, row.Impacts = distributions(l.Streams), deviceDepth(l), longestStall(l), impacts
	for _, j := range l.Joins {
		row.Joins = append(row.Joins, summary.Join{Entries: j.Entries, Before: l.Period(j.Before), After: l.Period(j.After)})
	}
	for _, p := range l.Ramp {
		row.Ramp = append(row.Ramp, l.Period(p))
	}
	if !l.Staged() {
		row.Concurrency = concurrency(l) * row.VMs
		row.SteadyS, row.Unsettled = steady(l.Bins.Rates(l.Calm))
	}
	return row
}

// notes says what a reader must know about how the figures were got.
func notes(l *measure.Load) []string {
	notes := slices.Clone(l.Notes)
	if l.Window().Ms() == 0 {
		return append(notes, "Nothing was measured: no VM recorded work after the warm-up.")
	}
	if l.Staged() {
		notes = append(notes, "Its jobs ran one after another. The row is their mean over the whole time, and each job's figures cover its own turn.")
	}
	switch {
	case l.Frame.Partial:
		return append(notes, "The step was cut short, or VMs were late or are missing, so these figures are partial.")
	case l.Frame.Whole && l.Step.DurationS > 0:
		return append(notes, "The work ended before the step did, so these figures cover the time until the last VM finished.")
	}
	return notes
}

// concurrency is what one VM keeps outstanding; 0 if that is not known, or a rate holds it back.
func concurrency(l *measure.Load) (sum int) {
	if l.Job == nil || l.Entry.Rate > 0 {
		return 0
	}
	for _, job := range l.Job.Loads {
		if job.Depth == 0 || job.Paced {
			return 0
		}
		sum += job.Depth
	}
	return sum
}

// deviceDepth is the mean number of requests that the load's disks had outstanding, over all VMs.
func deviceDepth(l *measure.Load) *float64 {
	var sum float64
	for _, vm := range l.VMs {
		if vm.Kernel == nil || len(vm.Kernel.Devices) == 0 {
			return nil
		}
		for _, role := range slices.Sorted(maps.Keys(vm.Kernel.Devices)) {
			if len(vm.Jobs) == 0 || slices.ContainsFunc(vm.Jobs, func(j *measure.Job) bool { return j.Role == "" || j.Role == role }) {
				sum += vm.Kernel.Devices[role].Depth
			}
		}
	}
	return &sum
}

// longestStall is that of any VM, among those that no action answers for.
func longestStall(l *measure.Load) *float64 {
	var longest float64
	for _, vm := range l.VMs {
		if vm.Rests {
			return nil
		}
		longest = max(longest, vm.Stall.Seconds)
	}
	return &longest
}

// finish is how long work that ends by itself took.
func finish(l *measure.Load) *float64 {
	unfinished := func(m *window.Member) bool { return m.To >= l.Frame.To-span.TickSlackMs }
	if !l.Frame.Whole || l.Frame.Partial || l.Ran.Ms() == 0 || slices.ContainsFunc(l.Members, unfinished) {
		return nil
	}
	return summary.Known(l.Ran.Seconds())
}

// metrics gives those that any counted VM reported after warm-up.
func metrics(l *measure.Load) (all []summary.Metric) {
	fleet := map[string]*summary.Metric{}
	for _, vm := range l.VMs {
		for name, own := range vm.Metrics {
			m := cmp.Or(fleet[name], &summary.Metric{Name: name, Min: own.Min, Max: own.Max})
			m.Unit, m.VMs, m.Sum, m.Min, m.Max = own.Unit, m.VMs+1, m.Sum+own.Mean(), min(m.Min, own.Min), max(m.Max, own.Max)
			fleet[name] = m
		}
	}
	for _, name := range slices.Sorted(maps.Keys(fleet)) {
		m := fleet[name]
		m.Mean = m.Sum / float64(m.VMs)
		for i, bin := range l.Bins.Metrics[name] {
			if bin.N > 0 {
				m.Seconds, m.Series = append(m.Seconds, l.Bins.Bin(i).Middle()/span.Second), append(m.Series, bin.Mean())
			}
		}
		all = append(all, *m)
	}
	return all
}
