package window

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"hcilab/internal/action"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/plan"
	"hcilab/internal/record"
)

// Places is where the VMs were seen, in order.
type Places []record.Placement

// ReadPlaces leaves out where VMs stood before hcilab had put them on their nodes, since nothing ran there.
func ReadPlaces(ctx context.Context, run *record.Run) (Places, error) {
	p, err := record.All[record.Placement](ctx, run, record.PlacementFolder)
	if err != nil || len(p) == 0 {
		return nil, err
	}
	slices.SortStableFunc(p, func(x, y record.Placement) int { return x.At.Compare(y.At) })
	released, err := record.Optional[record.Call](ctx, run, record.AnswerKey(0))
	if err != nil || released == nil || p[0].At.After(released.At) {
		return p, err
	}
	first := record.Placement{At: released.At, Nodes: map[string]string{}}
	for len(p) > 0 && !p[0].At.After(released.At) {
		maps.Copy(first.Nodes, p[0].Nodes)
		p = p[1:]
	}
	// hcilab answers as soon as it has moved them, and may note where they are only after that.
	for _, vm := range run.Plan.VMs() {
		if len(p) > 0 && p[0].Nodes[vm.Name] == vm.Node {
			first.Nodes[vm.Name] = vm.Node
		}
	}
	return append(Places{first}, p...), nil
}

// node is where a VM was at a time: as last seen, or first seen, or else as planned.
func (p Places) node(vm plan.VM, when time.Time) string {
	node := ""
	for _, s := range p {
		if node != "" && s.At.After(when) {
			break
		}
		node = cmp.Or(s.Nodes[vm.Name], node)
	}
	return cmp.Or(node, vm.Node)
}

// route is the nodes on which a VM was between two times, in order.
func (p Places) route(vm plan.VM, from, to time.Time) []string {
	nodes := []string{p.node(vm, from)}
	for _, s := range p {
		if s.At.After(from) && !s.At.After(to) && s.Nodes[vm.Name] != "" {
			nodes = append(nodes, s.Nodes[vm.Name])
		}
	}
	return slices.Compact(nodes)
}

// Moves takes from when an action may have moved each VM.
func (p Places) Moves(vms []plan.VM, freed map[string]time.Time) (moves []summary.Move) {
	for _, vm := range vms {
		for _, s := range p {
			if to := s.Nodes[vm.Name]; to != "" && to != vm.Node {
				from, ok := freed[vm.Name]
				moves, vm.Node = append(moves, summary.Move{VM: vm.Name, From: vm.Node, To: to, At: s.At, Planned: ok && !s.At.Before(from)}), to
			}
		}
	}
	slices.SortStableFunc(moves, func(a, b summary.Move) int { return a.At.Compare(b.At) })
	return moves
}

// seenWithin is how late a move that no action made can be seen: hcilab looks once a minute, and waits 15 s for an answer.
const seenWithin = 75 * time.Second

// Restart is an unpinned VM that came back on another node after an action cut its own.
type Restart struct{ VM, Action, From, To string }

// follow gives the nodes that an unpinned VM may have run on in the step, and books its work under all
// of them together: nothing says just when it moved, so that work is no single node's.
func (s *Step) follow(p *plan.Plan, places Places, vm plan.VM, v *surveyor) []string {
	if !p.Groups[vm.Group].Unpinned {
		return nil
	}
	endMs := v.acts.lastMs()
	for _, m := range v.members {
		endMs = max(endMs, m.To)
	}
	end := s.at(endMs)
	moves := func(a plan.Action) bool { return a.Kind().Has(action.Moves) }
	if next := s.Index + 1; next == len(p.Steps) || !slices.ContainsFunc(p.Steps[next].Actions, moves) {
		end = end.Add(seenWithin)
	}
	route := places.route(vm, s.StartedAt, end)
	for _, m := range v.members {
		m.VM.Node = strings.Join(route, " → ")
	}
	return route
}

func (s *Step) at(ms float64) time.Time {
	return s.StartedAt.Add(time.Duration(min(ms, float64(record.MaxSpan.Milliseconds()))) * time.Millisecond)
}

// restart finds whether a boot of an unpinned VM was on another node than the one that an action cut under it.
func (s *Step) restart(places Places, vm plan.VM, acts actions, readyMs float64) (cut *Act, r Restart) {
	untilMs := readyMs + float64(seenWithin.Milliseconds())
	for _, a := range acts {
		if a.does(action.CutsPower, vm.Name) && a.BeganMs <= readyMs {
			cut = a
		} else if a.does(action.Moves, vm.Name) && a.BeganMs > readyMs {
			untilMs = min(untilMs, a.BeganMs)
		}
	}
	if cut == nil || !cut.kind.CutsNodes() {
		return nil, r
	}
	route := places.route(vm, s.at(cut.BeganMs), s.at(untilMs))
	if len(route) < 2 {
		return nil, r
	}
	return cut, Restart{vm.Name, cut.Name, route[0], route[1]}
}
