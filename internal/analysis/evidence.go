package analysis

import (
	"slices"

	"hcilab/internal/analysis/findings"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/record"
)

// evidence is what the findings need to know of one VM.
func (v *vmLoad) evidence(own streams, samples []record.Sample, events []record.Event, facts record.Facts) findings.VM {
	m, measured := v.member, v.measured()
	f := own.sum().figures(measured.seconds())
	rate, _ := f.Rate()
	e := findings.VM{
		Name: m.vm.Name, Node: m.vm.Node, Seconds: measured.seconds(), RateCap: v.load.entry.Rate,
		Rate: orZero(rate), BytesPerS: orZero(f.BytesPerS), MeanMs: orZero(f.Service.Mean),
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

// evidence is what the findings need to know of a row.
func (l *load) evidence(row *summary.Row, running bool) findings.Result {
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
	r.Empty = !running && empty(row)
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

// empty reports whether the row has no figure of any work. The time that a silent script took is one.
func empty(r *summary.Row) bool {
	rate, _ := r.Rate()
	worked := r.Ops > 0 || orZero(rate) > 0 || (r.Verified != nil && r.Verified.Blocks > 0)
	return r.Window == nil || (!worked && (r.Tool != "script" || (len(r.Metrics) == 0 && r.FinishS == nil)))
}
