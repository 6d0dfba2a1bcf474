package analysis

import (
	"hcilab/internal/analysis/summary"
	"hcilab/internal/record"
)

// pause is a time for which a guest's clock stood still.
type pause struct {
	// hole is where the series lacks that time, which is where the guest found out.
	hole span
	// began is the time within which it began.
	began span
}

func pauses(events []record.Event) (all []pause) {
	for _, e := range events {
		if e.Kind != record.ClockJump || e.EndMs <= e.StartMs {
			continue
		}
		p := pause{hole: spanOf(e.StartMs, e.EndMs), began: spanOf(e.StartMs, e.StartMs)}
		if w := e.BeganWithin; w != nil {
			p.began = spanOf(w[0], w[1])
		}
		all = append(all, p)
	}
	return all
}

// explains reports whether a time without work is no more than the pause's hole.
func (p pause) explains(gap span) bool {
	return gap.clip(span{p.hole.from - second, p.hole.to + second}).ms() > 0 && gap.ms() <= p.hole.ms()+2*second
}

// placePause says when a pause came, and whether an action was under way in the time within which it began.
// It is then put within that action: one done to this VM before any other, and else the one with the most of that time.
func (v *vmLoad) placePause(p pause) (at span, charged bool) {
	within, own := p.began, false
	for _, x := range v.impacts {
		// An impact's last second counts as the next one's.
		during := span{x.act.beganMs, max(x.after.scope.to-second-1, x.act.beganMs)}
		if x.act.EndedS != nil {
			during.to = min(during.to, max(*x.act.EndedS*second, during.from))
		}
		if during.from > p.began.to || during.to < p.began.from {
			continue
		}
		shared, affected := span{max(during.from, p.began.from), min(during.to, p.began.to)}, x.side == summary.Affected
		if !charged || (affected && !own) || (affected == own && shared.ms() > within.ms()) {
			within, own, charged = shared, affected, true
		}
	}
	from := (within.from + within.to) / 2
	return span{from, from + p.hole.ms()}, charged
}
