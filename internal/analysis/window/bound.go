package window

import (
	"cmp"

	"hcilab/internal/analysis/span"
	"hcilab/internal/figure"
	"hcilab/internal/plan"
)

// Bound is an expectation, with the figure that it is on.
type Bound struct {
	plan.Expect
	Figure figure.Figure
}

// BoundOf gives the zero figure, which is never known, for a name that the plan's reader would have refused.
func BoundOf(e plan.Expect) Bound {
	f, _ := figure.Find(e.Metric)
	return Bound{e, f}
}

// OfEachVM reports whether every VM has the figure for itself. The others are of a load's VMs together.
func (b *Bound) OfEachVM() bool {
	_, own := b.Figure.Metric()
	return own || b.Figure.Of == figure.Work || b.Figure.Direction != ""
}

// Covers reports whether the bound is on some work.
func (b *Bound) Covers(role, direction string) bool {
	only := cmp.Or(b.Direction, b.Figure.Direction)
	return (b.Disks == "" || b.Disks == role) && (only == "" || only == direction)
}

// Scope is the time in which a VM is held to the bound: its own, since with
// a staggered start the common window would excuse the early VMs' first minutes.
func (b *Bound) Scope(m *Member) Scope {
	step, warmup := m.Load.Step, m.Load.Frame.WarmupMs
	s := Scope{Span: span.New(max(b.FromS*span.Second, warmup), m.To), WarmupMs: warmup, Open: true}
	if s.From == 0 {
		s.From = span.Always.From
	}
	if step.DurationS > 0 {
		s.To = min(s.To, (step.WarmupS+step.DurationS)*span.Second)
	}
	if b.ToS > 0 && b.ToS*span.Second < s.To {
		s.To, s.Open = b.ToS*span.Second, false
	}
	return s
}
