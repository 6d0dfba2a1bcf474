package analysis

import (
	"maps"
	"math"
	"slices"

	"hcilab/internal/findings"
	"hcilab/internal/record"
)

// evidence is what the findings need to know of one VM.
func (v *vmLoad) evidence(own streams, samples []record.Sample, events []record.Event, facts record.Facts) findings.VM {
	m, measured := v.member, v.measured()
	f := own.sum().figures(measured.seconds())
	rate, _ := f.Rate()
	e := findings.VM{
		Name: m.vm.Name, Node: m.vm.Node, Seconds: measured.seconds(), RateCap: v.load.entry.Rate,
		Rate: orZero(rate), BytesPerS: orZero(f.BytesPerS), MeanMs: orZero(f.Latency.Mean),
		MemoryBytes: facts.MemoryBytes, Kernel: kernel(samples, measured), Stall: v.stall(events), LateMs: v.lateMs,
	}
	e.Errors = v.errors + v.untimedErrors()
	if v.result != nil {
		e.Contents, e.ClockUncertaintyMs = v.result.Contents, v.result.Clock.UncertaintyMs
	}
	for _, asked := range v.outcome.Loads {
		e.Loads = append(e.Loads, v.got(asked, own))
	}
	v.load.written.note(v, e.Loads)
	return e
}

func orZero(x *float64) float64 {
	if x == nil {
		return 0
	}
	return *x
}

// got is what a job achieved on this VM, during its own turn.
func (v *vmLoad) got(asked record.Load, own streams) findings.Load {
	turn := v.measured()
	ownTurn := v.load.frame.whole || v.staged()
	worked := never
	var read float64
	for _, key := range sortedStreams(v.tracks) {
		if asks(asked, key) {
			worked = worked.union(v.tracks[key].span)
			if key.direction == record.Read {
				read += v.tracks[key].bytes
			}
		}
	}
	if ownTurn {
		turn = turn.clip(worked)
	} else if worked.ms() > 0 && worked.from > turn.from+second {
		turn.from = worked.from + second // a job with a delay of its own, which began within that tick
	}
	l := findings.Load{Load: asked}
	if asked.WorkingSetBytes > 0 {
		l.Passes = read / float64(asked.WorkingSetBytes)
	}
	if turn.ms() == 0 { // it ran in warm-up, so it has no rate to hold
		l.RateOps, l.RateBytes = 0, 0
		return l
	}
	for _, key := range sortedStreams(own) {
		if t := own[key]; asks(asked, key) {
			l.OpsPerS += t.allOps() / turn.seconds()
			l.Outstanding += t.allOps() / turn.ms() * orZero(t.latencies().Mean)
			switch key.direction {
			case record.Read:
				l.ReadBytesPerS += t.bytes / turn.seconds()
			case record.Write:
				l.WriteBytesPerS += t.bytes / turn.seconds()
			}
		}
	}
	return l
}

func (v *vmLoad) staged() bool {
	return slices.ContainsFunc(v.outcome.Loads, func(l record.Load) bool { return l.Stage > 0 })
}

// rests reports whether the load is idle at times by design: think time with no target rate is, a script
// reports when it likes, verify stops to check, and vdbench rests between its run definitions.
func (v *vmLoad) rests() bool {
	tool := v.load.entry.Workload.Tool
	thinks := func(l record.Load) bool { return l.Paced && l.RateOps == 0 && l.RateBytes == 0 }
	return tool == "script" || tool == "verify" || (tool == "vdbench" && v.staged()) || slices.ContainsFunc(v.outcome.Loads, thinks)
}

// stall finds the longest time in which the VM, or one role of its disks, completed nothing.
func (v *vmLoad) stall(events []record.Event) (worst findings.Stall) {
	l := v.load
	s := v.active().clip(span{l.frame.warmupMs, min(l.frame.to, l.disturbedMs-second)}) // later ones are an action's impact
	for _, p := range pauses(events) {
		if jump, charged := v.placePause(p); !charged && jump.clip(s).ms() > 0 && jump.seconds() > worst.Seconds {
			worst = findings.Stall{AtS: jump.from / second, Seconds: jump.seconds(), Paused: true}
		}
	}
	from := int(max(math.Ceil((s.from-tickSlackMs)/second), 0))
	to := int(min(math.Floor((s.to+tickSlackMs)/second), float64(l.recorder.seconds.n)))
	if from >= to || v.rests() {
		return worst
	}
	all := make([]float64, to-from)
	roles := slices.Sorted(maps.Keys(v.perSecond))
	for _, role := range roles {
		for i, ops := range v.perSecond[role][from:to] {
			all[i] += ops
		}
	}
	look := func(role string, ops []float64) {
		if at, length := longestGap(ops); float64(length) > worst.Seconds {
			worst = findings.Stall{AtS: float64(from + at), Seconds: float64(length), Role: role}
		}
	}
	look("", all)
	if len(roles) < 2 || v.staged() {
		return worst
	}
	for _, role := range roles {
		// One role's job may be meant to begin late, or to finish early.
		ops := v.perSecond[role][from:to]
		first := slices.IndexFunc(ops, func(x float64) bool { return x > 0 })
		if first < 0 {
			continue
		}
		for l.frame.whole && ops[len(ops)-1] == 0 {
			ops = ops[:len(ops)-1]
		}
		look(role, slices.Concat(slices.Repeat(ops[first:first+1], first), ops[first:]))
	}
	return worst
}

// leastOpsMissed is the work that a stall must have cost, at the usual rate.
const leastOpsMissed = 15

// longestGap is the longest run of seconds without work. It must be long enough
// that the usual rate would have filled it, so that a light load has none.
func longestGap(ops []float64) (at, length int) {
	var sum float64
	idle, run := 0, 0
	for i, x := range ops {
		if sum += x; x > 0 {
			run = 0
			continue
		}
		if idle, run = idle+1, run+1; run > length {
			at, length = i-run+1, run
		}
	}
	if idle == len(ops) && idle > 1 {
		return at, length
	}
	if length == 0 || idle == len(ops) || sum/float64(len(ops)-length)*float64(length) < leastOpsMissed {
		return 0, 0
	}
	return at, length
}

// evidence is what the findings need to know of a row.
func (l *load) evidence(row *Row, running bool) findings.Result {
	_, unit := row.Rate()
	r := findings.Result{Name: row.Name, Tool: row.Tool, Unit: unit, NodeBytesPerS: map[string]map[string]float64{}}
	r.Disturbed = l.disturbedMs < l.window().to
	if v := l.verified; v != nil && v.Mismatched > 0 {
		r.Mismatched = v.Mismatched
		for _, m := range v.Mismatches {
			r.Mismatches = append(r.Mismatches, m.String())
		}
	}
	for _, vm := range l.vms {
		r.VMs = append(r.VMs, vm.evidence)
	}
	for _, m := range l.members {
		switch {
		case running: // the rest is still to come
		case !m.counted:
			r.Missing = append(r.Missing, m.vm.Name)
		case m.cut:
			r.Cut = append(r.Cut, m.vm.Name)
		case m.lateMs > 0:
			r.Late, r.LostS = append(r.Late, m.vm.Name), max(r.LostS, m.lateMs/second)
		}
	}
	r.Empty = !running && row.empty()
	if row.Window == nil {
		return r
	}
	r.FromS, r.ToS = row.Window.FromS, row.Window.ToS
	if !l.staged() {
		r.Rates = l.recorder.rates(l.calm.clip(l.frame.span))
	}
	for name, node := range l.nodes {
		r.NodeBytesPerS[name] = map[string]float64{}
		for direction, bytes := range node.bytes {
			r.NodeBytesPerS[name][direction] = bytes / row.Window.Seconds()
		}
	}
	return r
}
