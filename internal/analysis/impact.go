package analysis

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/plan"
	"hcilab/internal/record"
)

const (
	beforeMs      = 60 * second
	leastBeforeMs = 2 * second
	fullRateShare = 0.9
)

// impact gathers an Impact.
type impact struct {
	act           *act
	side          string
	before, after *period
	// limitMs is when the next disturbance begins.
	limitMs   float64
	seconds   grid
	perSecond []float64
	// latencies sums each second's.
	latencies []cell
	stallMs   float64
	// back is from when the first stopped VM worked again to when the last did.
	back span
	down bool // some VM never did
}

// planImpacts sets up the two sides of each action that began while the load ran.
func (l *load) planImpacts(all actions) {
	if math.IsInf(l.starts().from, 0) {
		return
	}
	ran := l.together()
	l.calm.to = min(l.calm.to, all.firstMs())
	// What is done during warm-up sets the scene, and is part of the time before the rest.
	all = slices.DeleteFunc(slices.Clone(all), func(a *act) bool { return a.beganMs < l.frame.warmupMs })
	before := ran.clip(span{all.firstMs() - beforeMs, all.firstMs()})
	for i, a := range all {
		after, limit := ran.clip(span{a.beganMs, always.to}), ran.to
		for _, next := range all[i+1:] {
			if next.beganMs < a.beganMs+second { // they are one event
				continue
			}
			if after.to = min(after.to, next.beganMs); !next.restores() {
				limit = min(limit, next.beganMs)
			}
		}
		if after.ms() < second/2 {
			continue
		}
		for _, side := range []string{summary.Affected, summary.Others} {
			l.impacts = append(l.impacts, &impact{
				act: a, side: side, limitMs: limit, back: never,
				seconds: l.recorder.seconds, perSecond: make([]float64, l.recorder.seconds.n), latencies: make([]cell, l.recorder.seconds.n),
				before: &period{scope: scope{span: before, warmupMs: l.frame.warmupMs}},
				after:  &period{scope: scope{span: after, warmupMs: l.frame.warmupMs, open: after.to == ran.to && l.frame.open}},
			})
		}
	}
}

func (x *impact) covers(vm string) bool { return x.act.affected[vm] == (x.side == summary.Affected) }

func (x *impact) add(w *work) {
	for _, p := range []*period{x.before, x.after} {
		if w.touches(p.scope) {
			p.add(p.scope, w)
		}
	}
	if timed := w.timed(); timed.LatencySumNs > 0 && !w.assumed {
		x.seconds.spread(w.completed(), func(i int, share float64) {
			x.latencies[i].sumNs += share * timed.LatencySumNs
			x.latencies[i].sumOps += share * float64(timed.Ops)
		})
	}
}

func (x *impact) addDelay(d delay) {
	x.before.wait(d.within(x.before.scope.span))
	x.after.wait(d.within(x.after.scope.span))
	x.seconds.spread(d.span(), func(i int, _ float64) {
		part := d.within(x.seconds.bin(i))
		x.latencies[i].sumNs += part.sumNs()
		x.latencies[i].sumOps += part.Ops
	})
}

// reachMs is until when trouble that begins is the action's doing, if there has been none before.
func (x *impact) reachMs() float64 {
	a := x.act
	if a.EndedS == nil {
		return always.to
	}
	return max(*a.EndedS*second, a.beganMs+max(orZero(a.ReadyS), orZero(a.BootS))*second) + x.quietMs()
}

// quietMs is how long all must have been well for later trouble to be another matter.
// A cluster may take minutes to act on the loss or the return of a node.
func (x *impact) quietMs() float64 {
	if x.act.is(plan.NodePowerOff, plan.NodePowerOn) {
		return 300 * second
	}
	return 30 * second
}

// charged cuts a series of the time after the action where the action stops answering for it:
// once it is over, and no second has been below least for a while.
func (x *impact) charged(perSecond []float64, least float64) (first int, values []float64) {
	first, values = wholeSeconds(perSecond, x.after.scope.span)
	reach := x.reachMs()
	for i, value := range values {
		if ms := float64(first+i) * second; ms > reach && i > 0 {
			return first, values[:i]
		} else if value < least {
			reach = max(reach, ms+x.quietMs())
		}
	}
	return first, values
}

// troubleBelow is the level below which a second is worse than is usual for a series.
func troubleBelow(usual []float64) float64 {
	return min(fullRateShare*stat.Mean(usual, nil), slices.Min(usual))
}

// idle gives the times in which the VM completed nothing, or was paused. As for
// the finding, the usual rate must have filled them. One that lasted to the end has no end.
func (v *vmLoad) idle(events []record.Event) (gaps []span) {
	slices.SortFunc(v.busy, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	var busyMs, ops float64
	reached := v.member.from
	for _, s := range v.busy {
		if s.from > reached {
			gaps = append(gaps, span{reached, s.from})
		}
		busyMs += max(s.to-max(s.from, reached), 0)
		reached = max(reached, s.to)
	}
	end := min(v.active().to, v.load.frame.to)
	if end-reached >= longMs {
		gaps = append(gaps, span{reached, always.to})
	}
	for _, seconds := range v.perSecond {
		for _, n := range seconds {
			ops += n
		}
	}
	gaps = slices.DeleteFunc(gaps, func(s span) bool {
		ms := min(s.to, end) - s.from
		return ms < second/2 || (ops > 0 && ms*ops/busyMs < leastOpsMissed)
	})
	for i, gap := range gaps {
		gaps[i] = v.exact(gap, "")
	}
	for _, h := range v.halts {
		if h.whole && !slices.ContainsFunc(gaps, func(gap span) bool { return gap.clip(h.span).ms() > 0 && gap.ms() >= h.ms() }) {
			gaps = append(gaps, h.span)
		}
	}
	paused := pauses(events)
	for _, p := range paused {
		gaps = slices.DeleteFunc(gaps, p.explains)
	}
	for _, p := range paused {
		at, _ := v.placePause(p)
		gaps = append(gaps, at)
	}
	slices.SortStableFunc(gaps, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	return gaps
}

// addImpacts adds the VM to its side of each action, once its series is read.
func (v *vmLoad) addImpacts(events []record.Event) {
	if len(v.impacts) == 0 {
		return
	}
	gaps, end := v.idle(events), min(v.active().to, v.load.frame.to)
	for _, x := range v.impacts {
		x.before.vms++
		x.after.vms++
		for _, role := range slices.Sorted(maps.Keys(v.perSecond)) {
			for i, ops := range v.perSecond[role] {
				x.perSecond[i] += ops
			}
		}
		// A tick is the resolution, so a stall can seem to begin just before its cause.
		began := span{x.after.scope.from - second, x.after.scope.to - second}
		longest, reach := span{}, x.reachMs()
		for _, gap := range gaps {
			if gap.to <= x.after.scope.from || (gap.from >= began.to && x.after.scope.to < end) {
				continue
			}
			if gap.from > reach {
				v.strays = append(v.strays, gap.clip(span{always.from, end}))
				continue
			}
			if reach = max(reach, gap.to+x.quietMs()); gap.from >= began.from {
				x.stallMs = max(x.stallMs, min(gap.to, end)-gap.from)
			}
			if gap.ms() > longest.ms() {
				longest = gap
			}
		}
		if math.IsInf(longest.to, 1) {
			x.down = true
		} else if longest.ms() > 0 {
			x.back = x.back.union(span{longest.to, longest.to})
		}
	}
}

func (l *load) fillImpacts(row *summary.Row) {
	for _, x := range l.impacts {
		if x.after.vms == 0 {
			continue
		}
		out := summary.Impact{Action: x.act.Name, Side: x.side, VMs: x.after.vms, After: l.period(x.after), StallS: x.stallMs / second, StaysDown: x.down}
		if out.FirstIOS = known((x.back.from - x.act.beganMs) / second); out.FirstIOS != nil && !x.down {
			out.AllIOS = known(max(x.back.to-x.act.beganMs, 0) / second)
		}
		if _, usual := wholeSeconds(x.perSecond, x.before.scope.span); x.before.scope.ms() >= leastBeforeMs && len(usual) > 0 {
			out.Before = new(l.period(x.before))
			level := stat.Mean(usual, nil)
			out.UsualDipPercent = known(100 * (1 - slices.Min(usual)/level))
			if _, during := x.charged(x.perSecond, troubleBelow(usual)); len(during) > 0 && level > 0 {
				out.DipPercent = known(100 * max(1-slices.Min(during)/level, 0))
				out.FullRateS = x.regained(x.perSecond, out.FirstIOS)
				if out.Before.Latency.Mean != nil {
					out.UsualLatencyS = x.regained(x.speeds(), out.FirstIOS)
					out.StaysSlow = out.UsualLatencyS == nil
				}
			}
		}
		row.Impacts = append(row.Impacts, out)
	}
}

// speeds is the inverse of each second's mean latency, which falls and recovers as a rate does.
func (x *impact) speeds() []float64 {
	speeds := make([]float64, len(x.latencies))
	for i, c := range x.latencies {
		if c.sumNs > 0 {
			speeds[i] = c.sumOps / c.sumNs
		}
	}
	return speeds
}

// regained is how long after the action began a series was back at its level, and not before the first I/O.
func (x *impact) regained(perSecond []float64, firstIOS *float64) *float64 {
	_, usual := wholeSeconds(perSecond, x.before.scope.span)
	from, during := x.charged(perSecond, troubleBelow(usual))
	_, until := wholeSeconds(perSecond, span{x.after.scope.from, x.limitMs})
	if _, all := wholeSeconds(perSecond, x.after.scope.span); len(during) < len(all) {
		until = during
	}
	i, ok := recovers(until, len(during), stat.Mean(usual, nil), slices.Min(usual))
	switch {
	case !ok:
		return nil
	case i == 0 && firstIOS == nil:
		return known(0)
	}
	return known(max(float64(from+i)-x.act.beganMs/second, orZero(firstIOS), 0))
}

// recovers finds the first second, after the worst of the first so many, from
// which the rate holds its share of the old level: at once, and over the next
// half minute. A worst second is no dip if it is no worse than usual, or if with its
// neighbours it holds that share: a long time has such seconds by chance.
func recovers(rates []float64, during int, level, usualWorst float64) (int, bool) {
	const briefly, lasting = 3, 30
	full := fullRateShare * level
	from := slices.Index(rates, slices.Min(rates[:during]))
	if rates[from] >= min(full, usualWorst) || stat.Mean(rates[max(from-1, 0):min(from+2, len(rates))], nil) >= full {
		from = 0
	}
	for i := from; i+min(briefly, len(rates)) <= len(rates); i++ {
		holds := func(n int) bool { return stat.Mean(rates[i:min(i+n, len(rates))], nil) >= full }
		if rates[i] >= min(full, usualWorst) && (i == 0 || holds(briefly)) && holds(lasting) {
			return i, true
		}
	}
	return 0, false
}
