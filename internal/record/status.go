package record

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"hcilab/internal/figure/unit"
	"hcilab/internal/plan"
)

// The states of a run. A stopped run is Failed, since it did not do all that its plan says.
const (
	Running  = "running"
	Complete = "complete"
	Failed   = "failed"
)

// Status is a run's state, derived from its markers.
type Status struct {
	State string
	// Failures holds the stored ones or, if there are none, what silence implies.
	Failures []Failure
	Stop     *Stop
	// Started is how many steps have a Start.
	Started int
	// Heard is when each VM that has joined last wrote a heartbeat.
	Heard map[string]time.Time
	// Finished holds the VMs that will upload nothing more.
	Finished map[string]bool
	// Final says that markers give the State. One that rests on silence alone changes if the VMs come back.
	Final bool
	// Settled says that the run has ended and that no live VM is still uploading.
	Settled bool
}

// Status derives the run's state with a few listings, whatever the fleet's size.
// While no VM at all has joined, the deadline counts from when the plan was stored.
func (r *Run) Status(ctx context.Context) (*Status, error) {
	// Now comes first and heartbeats before markers, so that neither a slow
	// listing nor a VM that finishes between two of them reads as silence.
	now := r.Store.Now()
	s := &Status{State: Running, Finished: map[string]bool{}}
	var err error
	if s.Heard, err = r.ByVM(ctx, HeartbeatsFolder); err != nil {
		return nil, err
	}
	finished, err := r.ByVM(ctx, FinishedFolder)
	if err != nil {
		return nil, err
	}
	if s.Failures, err = r.Failures(ctx); err != nil {
		return nil, err
	}
	if s.Stop, err = Optional[Stop](ctx, r, StopKey); err != nil {
		return nil, err
	}
	starts, err := r.Store.List(ctx, StartsFolder)
	if err != nil {
		return nil, err
	}
	s.Started, s.Final = len(starts), len(s.Failures) > 0

	var absent, silent []string
	live := 0
	for _, vm := range r.Plan.VMs() {
		heard, joined := s.Heard[vm.Name]
		switch _, done := finished[vm.Name]; {
		case done:
			s.Finished[vm.Name] = true
		case !joined:
			absent = append(absent, vm.Name)
		case now.Sub(heard) > plan.Seconds(r.Plan.Timeouts.SilenceS):
			silent = append(silent, vm.Name)
		default:
			live++
		}
	}
	if live+len(absent)+len(silent) == 0 && len(s.Failures) == 0 {
		// A VM that a stop cut short leaves a Failure, so a late stop changes nothing.
		s.State, s.Final, s.Settled, s.Stop = Complete, true, true, nil
		return s, nil
	}
	if len(silent) > 0 {
		excused, err := r.excused(ctx, now)
		if err != nil {
			return nil, err
		}
		silent = slices.DeleteFunc(silent, func(vm string) bool { return excused[vm] })
	}
	if len(s.Failures) == 0 {
		if s.Failures, err = r.overdue(ctx, now, absent, silent); err != nil {
			return nil, err
		}
	}
	if len(s.Failures) > 0 || (s.Stop != nil && live == 0) {
		s.State, s.Settled = Failed, live == 0
	}
	return s, nil
}

// overdue is the failures that absent and silent VMs amount to.
func (r *Run) overdue(ctx context.Context, now time.Time, absent, silent []string) ([]Failure, error) {
	if len(silent) > 0 {
		return []Failure{{VM: silent[0], At: now, Message: fmt.Sprintf(
			"%s sent no heartbeat for %s; look at the console for a crash or a lost network",
			unit.Names(silent), plan.Seconds(r.Plan.Timeouts.SilenceS))}}, nil
	}
	if len(absent) == 0 {
		return nil, nil
	}
	progress, err := r.lastJoin(ctx)
	if err != nil || now.Sub(progress) <= plan.Seconds(r.Plan.Timeouts.ArrivalS) {
		return nil, err
	}
	return []Failure{{VM: absent[0], At: now, Message: fmt.Sprintf(
		"%s never arrived (waited %s); look at the console, and check that guests can reach the store with its key",
		unit.Names(absent), plan.Seconds(r.Plan.Timeouts.ArrivalS))}}, nil
}

// lastJoin is when a VM last joined or, before any has, when the plan was stored.
func (r *Run) lastJoin(ctx context.Context) (time.Time, error) {
	objects, err := r.Store.List(ctx, FactsFolder)
	if err == nil && len(objects) == 0 {
		objects, err = r.Store.List(ctx, "")
	}
	var last time.Time
	for _, o := range objects {
		if (o.Key == PlanKey || strings.HasPrefix(o.Key, FactsFolder)) && o.Modified.After(last) {
			last = o.Modified
		}
	}
	return last, err
}

// ByVM lists a folder that holds one object for each VM, and gives when each was written.
func (r *Run) ByVM(ctx context.Context, folder string) (map[string]time.Time, error) {
	objects, err := r.Store.List(ctx, folder)
	times := make(map[string]time.Time, len(objects))
	for _, o := range objects {
		times[strings.TrimSuffix(strings.TrimPrefix(o.Key, folder), ".json")] = o.Modified
	}
	return times, err
}

// Failures reads the stored failure markers.
func (r *Run) Failures(ctx context.Context) ([]Failure, error) {
	return All[Failure](ctx, r, FailedFolder)
}
