package agent

import (
	"context"
	"math"
	"time"

	"hcilab/internal/analysis"
	"hcilab/internal/analysis/search"
	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/workload/check"
)

// joinTrial waits for the fleet's choice of a rate for the step in hand, and reports whether its search is over instead.
func (a *agent) joinTrial(ctx context.Context) (over bool, err error) {
	index := a.state.Step
	trial, err := agree(ctx, a, record.ReadyFolder(index), record.TrialKey(index), func() (*record.Trial, error) { return a.chooseTrial(ctx, index) })
	if err != nil || trial.Rate <= 0 {
		return true, err
	}
	step, err := retried(ctx, a, func() (plan.Step, error) { return a.run.Tried(ctx, index, trial) })
	a.trial = &step
	return false, err
}

// chooseTrial goes by the bucket alone, so that it comes to the same after a reboot.
func (a *agent) chooseTrial(ctx context.Context, index int) (*record.Trial, error) {
	step, next := a.Plan.Steps[index], &record.Trial{}
	if step.Trial > 1 {
		last, err := record.Get[record.Trial](ctx, a.run.Store, record.TrialKey(index-1))
		if err != nil {
			return nil, err
		}
		judged, err := analysis.Trial(ctx, a.run, index-1)
		if err != nil {
			return nil, err
		}
		a.Log.Printf("%s, at %g for each VM: %s %s", judged.Result, judged.Rate, judged.Verdict, judged.Why)
		next.Earlier = append(last.Earlier, search.Tried(judged))
	}
	next.Rate = search.Next(step.Search, next.Earlier, func(rate float64) bool { return check.Step(a.Plan, step.At(rate), a.Tools) == nil })
	for skipped := index; next.Rate == 0 && skipped < a.Plan.AfterSearch(index); skipped++ {
		if err := store.PutJSON(ctx, a.run.Store, record.StartKey(skipped), record.Start{At: a.Store.Now().UTC(), Skipped: true}); err != nil {
			return nil, err
		}
	}
	return next, nil
}

// followTrial tells the fleet if this VM finds the trial hopeless, and calls end when the fleet ends it early.
// It gives the trial's length. If the store does not answer, the trial only runs longer.
func (a *agent) followTrial(ctx context.Context, start time.Time, end func()) time.Duration {
	index, step, told := a.state.Step, a.inHand(), false
	left := func() time.Duration { return start.Add(step.Length()).Sub(a.Store.Now()) }
	for store.Sleep(ctx, min(a.pace.actionPoll(), left())) == nil && left() > 0 {
		if !told && a.outlook.Hopeless() {
			told = true
			a.spool.addJSON(record.VMKey(record.HopelessFolder(index), a.VM.Name), struct{}{})
		}
		if cut := a.seekCut(ctx, start); cut != nil {
			step.DurationS = cut.DurationS
			if store.Sleep(ctx, left()+time.Second/2) == nil { // so that the last tick covers the measured time
				end()
			}
		}
	}
	return step.Length()
}

// seekCut is nil while the trial goes on. The first VM makes the cut, far enough ahead for all to learn of it.
func (a *agent) seekCut(ctx context.Context, start time.Time) *record.Cut {
	ctx, cancel := context.WithTimeout(ctx, a.pace.callLimit)
	defer cancel()
	index, step := a.state.Step, a.inHand()
	cut, err := record.Optional[record.Cut](ctx, a.run, record.CutKey(index))
	if cut != nil || err != nil || a.rank > 0 {
		return cut
	}
	hopeless, err := a.run.ByVM(ctx, record.HopelessFolder(index))
	cut = &record.Cut{DurationS: math.Ceil((a.Store.Now().Sub(start) + a.pace.actionPoll()).Seconds() - step.WarmupS)}
	if err != nil || 2*len(hopeless) < step.Searched().Active || cut.DurationS >= step.DurationS || store.PutJSON(ctx, a.run.Store, record.CutKey(index), cut) != nil {
		return nil
	}
	return cut
}
