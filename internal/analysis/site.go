package analysis

import (
	"context"

	"hcilab/internal/analysis/findings"
	"hcilab/internal/analysis/window"
	"hcilab/internal/record"
)

// site is what the record says of the fleet and its platform, whatever the step.
type site struct {
	findings.Fleet
	// manifests is by record.Facts.Image.
	manifests map[string]record.Manifest
	platform  *record.PlatformFacts
	places    window.Places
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
	if s.places, err = window.ReadPlaces(ctx, run); err != nil {
		return nil, err
	}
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
