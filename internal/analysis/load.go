package analysis

import (
	"cmp"
	"maps"
	"slices"

	"hcilab/internal/analysis/findings"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/plan"
	"hcilab/internal/record"
)

// load adds up one entry of one step, or a prefill, over its VMs.
type load struct {
	index   int
	step    plan.Step
	entry   plan.Entry
	members []*member
	byName  map[string]*member
	frame   frame

	recorder *recorder
	streams  streams
	nodes    map[string]*nodeSum
	vms      []vmSum
	periods  []*period
	joins    []join
	ramp     []*period
	metrics  map[string]*fleetMetric
	checks   []check
	impacts  []*impact
	verified *summary.Verified
	written  written
	skipped  int
	// disturbedMs is when the step's first action began.
	disturbedMs float64
	// ran is when any VM was at work, and covered when any counted one was measured.
	ran, covered span
	// calm is from when its last VM began, warm-up included, until the load changes.
	calm span
	// jobs is when each job was at work, and stages each job's turn among stonewalls.
	jobs   map[string]span
	stages map[string]int

	first          *record.Outcome
	completionOnly bool
	notes          []string
}

type nodeSum struct {
	tally
	vms   int
	bytes map[string]float64 // by direction
}

// vmSum is what is kept of a VM.
type vmSum struct {
	summary.VM
	evidence findings.VM
	// ticks says that a second without work would have been a stall.
	ticks bool
}

func newLoads(p *plan.Plan, index int) []*load {
	step := p.Steps[index]
	var loads []*load
	add := func(entry plan.Entry, vms []plan.VM) {
		l := &load{
			index: index, step: step, entry: entry, byName: map[string]*member{}, streams: streams{}, nodes: map[string]*nodeSum{},
			metrics: map[string]*fleetMetric{}, checks: make([]check, len(entry.Expect)), ran: never, covered: never,
			jobs: map[string]span{}, stages: map[string]int{},
		}
		for _, vm := range vms {
			m := &member{vm: vm, entry: &l.entry, span: never, lost: map[int]span{}, plannedMs: entry.Offset(vm).Seconds() * second}
			l.members, l.byName[vm.Name] = append(l.members, m), m
		}
		loads = append(loads, l)
	}
	if step.Prefill != nil {
		add(plan.Entry{Name: record.PrefillEntry}, slices.DeleteFunc(p.VMs(), func(vm plan.VM) bool {
			return !slices.Contains(step.Prefill.Groups, vm.Group)
		}))
	}
	for _, entry := range step.Run {
		add(entry, slices.DeleteFunc(p.GroupVMs(entry.Group), func(vm plan.VM) bool { return !entry.Runs(vm) }))
	}
	return loads
}

// begin fixes the window, once the members are surveyed.
func (l *load) begin(g grid, acts actions) {
	planned := len(l.members)
	l.members = slices.DeleteFunc(l.members, func(m *member) bool { return m.skipped })
	l.skipped, l.disturbedMs = planned-len(l.members), acts.firstMs()
	// A VM that left no result ran the same job as the others.
	if i := slices.IndexFunc(l.members, func(m *member) bool { return m.loads > 0 }); i >= 0 {
		for _, m := range l.members {
			if like := l.members[i]; m.loads == 0 {
				m.paces, m.loads, m.staged = like.paces, like.loads, like.staged
			}
		}
	}
	l.frame, l.recorder = choose(l.step, l.members), newRecorder(g)
}

func (l *load) note(text string) {
	if !slices.Contains(l.notes, text) {
		l.notes = append(l.notes, text)
	}
}

func (l *load) addVM(v *vmLoad, own streams, evidence findings.VM) {
	vm := v.member.vm
	node := at(l.nodes, vm.Node)
	if node.vms++; node.bytes == nil {
		node.bytes = map[string]float64{}
	}
	for _, key := range sortedStreams(own) {
		at(l.streams, key).merge(own[key])
		node.bytes[key.direction] += own[key].bytes
	}
	all := own.sum()
	if k := evidence.Kernel; all.bytes == 0 && k != nil { // a database moves bytes too
		for _, d := range k.Devices {
			node.bytes[record.Read] += d.ReadBytesPerS * evidence.Seconds
			node.bytes[record.Write] += d.WriteBytesPerS * evidence.Seconds
		}
	}
	node.merge(all)
	l.vms = append(l.vms, vmSum{summary.VM{VM: vm.Name, Node: vm.Node, Figures: all.figures(v.measured().seconds())}, evidence, !v.rests()})
	if v.measured().ms() > 0 {
		l.covered = l.covered.union(v.measured())
	}
	l.addTurns(v)
	if l.first == nil && v.result != nil {
		l.first = &record.Outcome{Version: v.outcome.Version, AsRun: v.outcome.AsRun, Notes: v.outcome.Notes, Loads: v.outcome.Loads}
	}
	for _, total := range v.outcome.Totals {
		l.completionOnly = l.completionOnly || total.CompletionOnly
	}
	l.addMetrics(v.metrics)
	for i := range l.checks {
		l.judge(i, v, own)
	}
}

// window is the time that the row's rates cover.
func (l *load) window() span {
	if !l.frame.whole && len(l.vms) > 0 {
		return l.frame.span
	}
	return l.covered
}

func (l *load) row(mostVMs int) summary.Row {
	row := summary.Row{
		Name: rowName(l.step.Name(), l.entry), Point: rowName(l.step.Point(), l.entry), Step: l.step.Name(), StepIndex: l.index,
		Entry: l.entry.Name, Group: l.entry.Group, Tool: l.entry.Workload.Tool, Values: l.step.Values, Repeat: l.step.Repeat,
		VMs: len(l.vms), VMsPlanned: len(l.members), Partial: l.frame.partial, CompletionOnly: l.completionOnly,
		Metrics: l.metricRows(), FinishS: l.finish(), Timeline: l.timeline(), Verified: l.verified,
	}
	if l.first != nil {
		row.Job = *l.first
	}
	window := l.window()
	if window.ms() == 0 {
		row.Notes = append(l.notes, "Nothing was measured: no VM recorded work after the warm-up.")
		return row
	}
	w := window.window()
	row.Window = &w
	l.streams.fill(&row, window.seconds())
	l.fillJobs(&row, window)
	l.fillFleet(&row, window, mostVMs)
	row.DeviceDepth, row.StallS = l.deviceDepth(), l.longestStall()
	l.fillPeriods(&row)
	l.fillImpacts(&row)
	if !l.staged() {
		row.Concurrency = concurrency(row.Job.Loads, l.entry) * row.VMs
		row.SteadyS, row.Unsettled = l.steady()
	}
	switch {
	case row.Partial:
		l.note("The step was cut short, or VMs were late or are missing, so these figures are partial.")
	case l.frame.whole && l.step.DurationS > 0:
		l.note("The work ended before the step did, so these figures cover the time until the last VM finished.")
	}
	row.Notes = l.notes
	return row
}

// concurrency is what one VM keeps outstanding; 0 if that is not known, or a rate holds it back.
func concurrency(loads []record.Load, entry plan.Entry) int {
	sum := 0
	for _, l := range loads {
		if l.Depth == 0 || l.Paced || entry.Rate > 0 {
			return 0
		}
		sum += l.Depth
	}
	return sum
}

// deviceDepth is the mean number of requests that the load's disks had outstanding, over all VMs.
func (l *load) deviceDepth() *float64 {
	var sum float64
	for _, vm := range l.vms {
		e := vm.evidence
		if e.Kernel == nil || len(e.Kernel.Devices) == 0 {
			return nil
		}
		for _, role := range slices.Sorted(maps.Keys(e.Kernel.Devices)) {
			if len(e.Loads) == 0 || slices.ContainsFunc(e.Loads, func(l findings.Load) bool { return l.Role == "" || l.Role == role }) {
				sum += e.Kernel.Devices[role].Depth
			}
		}
	}
	return &sum
}

// longestStall is that of any VM, among those that no action answers for.
func (l *load) longestStall() *float64 {
	var longest float64
	for _, vm := range l.vms {
		if !vm.ticks {
			return nil
		}
		longest = max(longest, vm.evidence.Stall.Seconds)
	}
	return &longest
}

func (l *load) fillFleet(row *summary.Row, window span, mostVMs int) {
	for _, name := range slices.Sorted(maps.Keys(l.nodes)) {
		row.ByNode = append(row.ByNode, summary.Node{Node: name, VMs: l.nodes[name].vms, Figures: l.nodes[name].figures(window.seconds())})
	}
	vms := make([]summary.VM, len(l.vms))
	for i, vm := range l.vms {
		vms[i] = vm.VM
	}
	slices.SortStableFunc(vms, func(a, b summary.VM) int {
		x, _ := a.Rate()
		y, _ := b.Rate()
		return cmp.Compare(value(x), value(y))
	})
	if len(vms) > mostVMs {
		vms = slices.Concat(vms[:mostVMs/2], vms[len(vms)-mostVMs/2:])
	}
	row.ByVM = vms
}

// finish is how long work that ends by itself took.
func (l *load) finish() *float64 {
	unfinished := func(m *member) bool { return m.to >= l.frame.to-tickSlackMs }
	if !l.frame.whole || l.frame.partial || l.ran.ms() == 0 || slices.ContainsFunc(l.members, unfinished) {
		return nil
	}
	return known(l.ran.seconds())
}

func (l *load) timeline() *summary.Timeline {
	ran := l.ran
	// Past the window VMs drop out one by one, or their records do, which is no dip in the rate.
	if l.frame.to > ran.from && len(l.vms) > 0 && l.frame.open {
		ran.to = min(ran.to, l.frame.to)
	}
	return l.recorder.timeline(ran)
}

func (l *load) prefill() *summary.Prefill {
	p := &summary.Prefill{VMs: len(l.vms), VMsSkipped: l.skipped, Bytes: uint64(l.streams.sum().bytes + 0.5), Seconds: l.finish(), Timeline: l.timeline()}
	if p.Seconds != nil && p.Bytes > 0 {
		p.BytesPerS = known(float64(p.Bytes) / *p.Seconds)
	}
	return p
}
