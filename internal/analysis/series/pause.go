package series

import (
	"hcilab/internal/analysis/span"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/record"
)

// Pause is a time for which a guest's clock stood still.
type Pause struct {
	span.Span
	// Charged says that an action was under way in the time within which it began.
	Charged bool
	// hole is where the series lacks that time, which is where the guest found out.
	hole span.Span
}

// Explains reports whether a time without work is no more than the pause's hole.
func (p Pause) Explains(gap span.Span) bool {
	return gap.Shared(span.New(p.hole.From-span.Second, p.hole.To+span.Second)) > 0 && gap.Ms() <= p.hole.Ms()+2*span.Second
}

// event keeps a pause. One that is charged is put within its action: one done to this VM before
// any other, and else the one with the most of the time within which the pause began.
func (r *reader) event(e *record.Event) {
	if e.Kind != record.ClockJump || e.EndMs <= e.StartMs {
		return
	}
	p, began := Pause{hole: span.Recorded(e.StartMs, e.EndMs)}, span.Recorded(e.StartMs, e.StartMs)
	if w := e.BeganWithin; w != nil {
		began = span.Recorded(w[0], w[1])
	}
	within, own := began, false
	for _, x := range r.Impacts() {
		// An impact's last second counts as the next one's.
		during := span.New(x.Act.BeganMs, max(x.After.To-span.Second-1, x.Act.BeganMs))
		if x.Act.EndedS != nil {
			during = during.Until(max(*x.Act.EndedS*span.Second, during.From))
		}
		if during.From > began.To || during.To < began.From {
			continue
		}
		shared, affected := during.Clip(began), x.Side == summary.Affected
		if !p.Charged || (affected && !own) || (affected == own && shared.Ms() > within.Ms()) {
			within, own, p.Charged = shared, affected, true
		}
	}
	p.Span = span.New(within.Middle(), within.Middle()+p.hole.Ms())
	r.Pauses = append(r.Pauses, p)
}
