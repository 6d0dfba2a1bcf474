package measure

import (
	"hcilab/internal/analysis/pace"
	"hcilab/internal/analysis/series"
	"hcilab/internal/analysis/span"
	"hcilab/internal/analysis/window"
	"hcilab/internal/record"
)

// gauge takes one VM's part in a load as it is read. What the fleet shares it adds to the load at once.
type gauge struct {
	load   *Load
	member *window.Member
	// periods and sides are the load's that this VM belongs to.
	periods []*meter
	sides   lanes

	routes map[*series.Track]*route
	bounds []*bound
	// perSecond is the operations in each second of the step, by role.
	perSecond map[string][]float64
	// busy is the times in which it worked, if it is on the side of any action.
	busy    []span.Span
	metrics map[string]*Metric
}

// route is where one stream's work goes.
type route struct {
	lanes     lanes
	perSecond []float64
	// meters has first that of the load's frame, and then those of the bounds that cover it.
	meters []*meter
	// metered says that they were given anything.
	metered bool
}

// Metric is some reports of a figure that a script or a tool names.
type Metric struct {
	Unit             string
	N, Sum, Min, Max float64
}

// Mean is that of the reports.
func (m Metric) Mean() float64 { return m.Sum / m.N }

func (m *Metric) add(x float64, unit string) {
	if m.N == 0 {
		m.Unit, m.Min, m.Max = unit, x, x
	}
	m.N, m.Sum, m.Min, m.Max = m.N+1, m.Sum+x, min(m.Min, x), max(m.Max, x)
}

func newGauge(l *Load, m *window.Member) *gauge {
	g := &gauge{load: l, member: m, routes: map[*series.Track]*route{}, perSecond: map[string][]float64{}, metrics: map[string]*Metric{}}
	if !m.Counted {
		return g
	}
	for _, p := range m.Periods() {
		at(l.periods, p).Scope = p.Scope
		g.periods = append(g.periods, l.periods[p])
	}
	for _, x := range m.Impacts() {
		g.sides = append(g.sides, l.Sides[x].Latencies)
	}
	for _, e := range l.Entry.Expect {
		b := window.BoundOf(e)
		g.bounds = append(g.bounds, &bound{b, meter{Scope: b.Scope(m)}})
	}
	return g
}

func (g *gauge) route(t *series.Track) *route {
	r := g.routes[t]
	if r != nil {
		return r
	}
	bins := g.load.Bins
	r = &route{lanes: bins.lanes(t.Stream), perSecond: lane(g.perSecond, t.Role, bins.seconds.N), meters: []*meter{{Scope: g.load.Frame.Scope}}}
	for _, b := range g.bounds {
		if b.Covers(t.Role, t.Direction) {
			r.meters = append(r.meters, &b.meter)
		}
	}
	g.routes[t] = r
	return r
}

func (g *gauge) Work(w *series.Work) {
	r, bins := g.route(w.Track), g.load.Bins
	bins.add(w, r.lanes)
	for _, p := range w.Pieces {
		bins.seconds.Spread(p.Span, func(i int, share float64) {
			ops := float64(w.Ops) * p.Share * share
			bins.PerSecond[i] += ops
			r.perSecond[i] += ops
		})
		if len(g.sides) > 0 && w.Ops > 0 {
			g.busy = append(g.busy, p.Span)
		}
	}
	if len(g.sides) > 0 && !w.Assumed {
		bins.seconds.Spread(w.Completed(), func(i int, share float64) { g.sides.time(i, w.Timed(), share) })
	}
	for _, m := range g.periods {
		if m.touches(w) {
			m.add(w)
		}
	}
	if !w.Redone {
		r.metered = true
		for _, m := range r.meters {
			m.add(w)
		}
	}
}

// Wait gives each figure the part of a delay that belongs to its time.
func (g *gauge) Wait(of *series.Track, d pace.Delay, redone bool) {
	r, bins := g.route(of), g.load.Bins
	bins.wait(d, r.lanes)
	bins.seconds.Spread(d.Span(), func(i int, _ float64) {
		part := d.Within(bins.seconds.Bin(i))
		g.sides.add(i, part.SumNs(), part.Ops)
	})
	for _, m := range g.periods {
		m.wait(d)
	}
	if !redone {
		r.metered = true
		for _, m := range r.meters {
			m.wait(d)
		}
	}
}

func (g *gauge) Metric(m *record.Metric) {
	bins, ms := g.load.Bins, float64(m.AtMs)
	lane(bins.Metrics, m.Name, bins.N)[bins.Index(ms)].add(m.Value, m.Unit)
	if warmup := g.load.Frame.WarmupMs; warmup <= 0 || ms >= warmup {
		at(g.metrics, m.Name).add(m.Value, m.Unit)
	}
}
