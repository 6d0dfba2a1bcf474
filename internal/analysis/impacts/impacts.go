// Package impacts is the stage that says what each action did to a load: how
// far its work fell, and how long that took to come back.
package impacts

import (
	"slices"

	"gonum.org/v1/gonum/stat"

	"hcilab/internal/analysis/lists"
	"hcilab/internal/analysis/measure"
	"hcilab/internal/analysis/span"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/analysis/window"
)

const (
	leastBeforeMs = 2 * span.Second
	fullRateShare = 0.9
)

// impact is one side's windows and sums.
type impact struct {
	*window.Impact
	*measure.Side
}

// Of gives those on each load, of which the first so many have a close-up.
func Of(loads []*measure.Load, mostCloseUps int) [][]summary.Impact {
	return lists.Map(loads, func(l *measure.Load) []summary.Impact { return on(l, mostCloseUps) })
}

// on gives each side of each action that has VMs.
func on(l *measure.Load, mostCloseUps int) (all []summary.Impact) {
	var sides []impact
	for _, w := range l.Impacts {
		if w.After.VMs == 0 {
			continue
		}
		x := impact{w, l.Sides[w]}
		out := summary.Impact{Action: w.Act.Name, Side: w.Side, VMs: w.After.VMs, After: l.Period(w.After), StallS: x.StallMs / span.Second, StaysDown: x.Down}
		if out.FirstIOS = summary.Known((x.Back.From - w.Act.BeganMs) / span.Second); out.FirstIOS != nil && !x.Down {
			out.AllIOS = summary.Known(max(x.Back.To-w.Act.BeganMs, 0) / span.Second)
		}
		if _, usual := w.Before.WholeSeconds(x.PerSecond); w.Before.Ms() >= leastBeforeMs && len(usual) > 0 {
			out.Before = new(l.Period(w.Before))
			level := stat.Mean(usual, nil)
			out.UsualDipPercent = summary.Known(100 * (1 - slices.Min(usual)/level))
			if _, during := x.charged(x.PerSecond, troubleBelow(usual)); len(during) > 0 && level > 0 {
				out.DipPercent = summary.Known(100 * max(1-slices.Min(during)/level, 0))
				if !x.Down && byChance(during, usual, l.ArrivesAtRandom()) {
					out.FullRateS = new(summary.OrZero(out.AllIOS))
				} else {
					out.FullRateS = x.regained(x.PerSecond, out.FirstIOS)
				}
				if out.Before.Latency.Mean != nil {
					out.UsualLatencyS = x.regained(x.speeds(), out.FirstIOS)
					out.StaysSlow = out.UsualLatencyS == nil
				}
			}
		}
		all, sides = append(all, out), append(sides, x)
	}
	closeUps(l, all, sides, mostCloseUps)
	return all
}

// charged cuts a series of the time after the action where the action stops answering for it:
// once it is over, and no second has been below least for a while.
func (x impact) charged(perSecond []float64, least float64) (first int, values []float64) {
	first, values = x.After.WholeSeconds(perSecond)
	reach := x.Act.ReachMs()
	for i, value := range values {
		if ms := float64(first+i) * span.Second; ms > reach && i > 0 {
			return first, values[:i]
		} else if value < least {
			reach = max(reach, ms+x.Act.QuietMs())
		}
	}
	return first, values
}

// troubleBelow is the level below which a second is worse than is usual for a series.
func troubleBelow(usual []float64) float64 {
	return min(fullRateShare*stat.Mean(usual, nil), slices.Min(usual))
}

// speeds is the inverse of each second's mean latency, which falls and recovers as a rate does.
func (x impact) speeds() []float64 {
	speeds := make([]float64, len(x.Latencies))
	for i, c := range x.Latencies {
		if c.SumNs > 0 {
			speeds[i] = c.SumOps / c.SumNs
		}
	}
	return speeds
}

// regained is how long after the action began a series was back at its level, and not before the first I/O.
func (x impact) regained(perSecond []float64, firstIOS *float64) *float64 {
	_, usual := x.Before.WholeSeconds(perSecond)
	from, during := x.charged(perSecond, troubleBelow(usual))
	_, until := span.New(x.After.From, x.LimitMs).WholeSeconds(perSecond)
	if _, all := x.After.WholeSeconds(perSecond); len(during) < len(all) {
		until = during
	}
	// A paced load catches up in a burst, which must not make up for the next stall.
	best := slices.Max(usual)
	until = lists.Map(until, func(value float64) float64 { return min(value, best) })
	i, ok := recovers(until, len(during), stat.Mean(usual, nil), slices.Min(usual))
	switch {
	case !ok:
		return nil
	case i == 0 && firstIOS == nil:
		return summary.Known(0)
	}
	return summary.Known(max(float64(from+i)-x.Act.BeganMs/span.Second, summary.OrZero(firstIOS), 0))
}
