package rows

import (
	"cmp"
	"maps"
	"slices"

	"hcilab/internal/analysis/lists"
	"hcilab/internal/analysis/measure"
	"hcilab/internal/analysis/span"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/analysis/tally"
	"hcilab/internal/record"
)

func directionOf(s tally.Stream) string { return s.Direction }

func part(streams tally.Streams, seconds float64) summary.Part {
	p := summary.Part{Figures: streams.Sum().Figures(seconds), ByDirection: map[string]summary.Figures{}}
	for direction, some := range streams.By(directionOf) {
		p.ByDirection[direction] = some.Sum().Figures(seconds)
	}
	return p
}

func byRole(l *measure.Load) map[string]summary.Part {
	parts := map[string]summary.Part{}
	for role, some := range l.Streams.By(func(s tally.Stream) string { return s.Role }) {
		parts[role] = part(some, l.Window().Seconds())
	}
	return parts
}

// byJob gives a job that took a turn its figures over that turn.
func byJob(l *measure.Load) map[string]summary.Part {
	parts, staged := map[string]summary.Part{}, l.Staged()
	for job, some := range l.Streams.By(func(s tally.Stream) string { return s.Job }) {
		w := l.Window()
		if staged {
			w = turn(l, job).Clip(w)
		}
		p := part(some, w.Seconds())
		if staged && w.Ms() > 0 {
			p.Window = new(w.Window())
		}
		parts[job] = p
	}
	return parts
}

// turn is when a job ran or, if its tool did not time it, when those of its stage did.
func turn(l *measure.Load, job string) span.Span {
	turn := span.Never
	timed := l.Job != nil && slices.ContainsFunc(l.Job.Loads, func(asked record.Load) bool { return asked.Job == job && asked.ToMs > 0 })
	for other, s := range l.Turns {
		if other == job || (!timed && l.Stages[other] == l.Stages[job]) {
			turn = turn.Union(s)
		}
	}
	return turn
}

func byNode(l *measure.Load) (nodes []summary.Node) {
	for _, name := range slices.Sorted(maps.Keys(l.Nodes)) {
		nodes = append(nodes, summary.Node{Node: name, VMs: l.Nodes[name].VMs, Figures: l.Nodes[name].Figures(l.Window().Seconds())})
	}
	return nodes
}

// byVM is slowest first, and keeps the two ends alone of more than most.
func byVM(l *measure.Load, most int) []summary.VM {
	vms := lists.Map(l.VMs, func(vm *measure.VM) summary.VM { return vm.VM })
	slices.SortStableFunc(vms, func(a, b summary.VM) int {
		x, _ := a.Rate()
		y, _ := b.Rate()
		return cmp.Compare(summary.Value(x), summary.Value(y))
	})
	if len(vms) > most {
		return slices.Concat(vms[:most/2], vms[len(vms)-most/2:])
	}
	return vms
}

func distributions(streams tally.Streams) summary.Distributions {
	all := summary.Distributions{All: streams.Sum().Distribution(), ByDirection: map[string]summary.Distribution{}}
	for direction, some := range streams.By(directionOf) {
		if d := some.Sum().Distribution(); d.Ms != nil {
			all.ByDirection[direction] = d
		}
	}
	return all
}
