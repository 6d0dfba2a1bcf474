package analysis

import (
	"cmp"
	"context"
	"slices"
	"time"

	"hcilab/internal/analysis/findings"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/plan"
	"hcilab/internal/record"
)

// site is what the record says of the fleet and its platform, whatever the step.
type site struct {
	findings.Fleet
	// manifests is by record.Facts.Image.
	manifests map[string]record.Manifest
	platform  *record.PlatformFacts
	places    places
	storage   storageSide
}

func readSite(ctx context.Context, run *record.Run, status *record.Status) (s *site, err error) {
	s = &site{Fleet: findings.Fleet{Plan: run.Plan, Running: status.State == record.Running}}
	if s.Facts, s.manifests, err = readFacts(ctx, run); err != nil {
		return nil, err
	}
	if s.platform, err = record.Optional[record.PlatformFacts](ctx, run, record.PlatformFactsKey); err != nil {
		return nil, err
	}
	if s.places, err = record.All[record.Placement](ctx, run, record.PlacementFolder); err != nil {
		return nil, err
	}
	slices.SortStableFunc(s.places, func(x, y record.Placement) int { return x.At.Compare(y.At) })
	s.storage, err = readStorage(ctx, run)
	return s, err
}

func readFacts(ctx context.Context, run *record.Run) (map[string]record.Facts, map[string]record.Manifest, error) {
	all, manifests := map[string]record.Facts{}, map[string]record.Manifest{}
	for _, vm := range run.Plan.VMs() {
		facts, err := record.Optional[record.Facts](ctx, run, record.VMKey(record.FactsFolder, vm.Name))
		if err != nil {
			return nil, nil, err
		} else if facts == nil {
			continue
		}
		all[vm.Name] = *facts
		if _, have := manifests[facts.Image]; have || facts.Image == "" {
			continue
		}
		manifest, err := record.Optional[record.Manifest](ctx, run, record.ImageKey(facts.Image))
		if err != nil {
			return nil, nil, err
		} else if manifest != nil {
			manifests[facts.Image] = *manifest
		}
	}
	return all, manifests, nil
}

// places is where the VMs were seen, in order.
type places []record.Placement

// node is where a VM was at a time: as last seen, or first seen, or else as planned.
func (p places) node(vm plan.VM, when time.Time) string {
	node := ""
	for _, s := range p {
		if node != "" && s.At.After(when) {
			break
		}
		node = cmp.Or(s.Nodes[vm.Name], node)
	}
	return cmp.Or(node, vm.Node)
}

// moves takes from when an action may have moved each VM.
func (p places) moves(vms []plan.VM, freed map[string]time.Time) (moves []summary.Move) {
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
