package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cenkalti/backoff/v5"

	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/store"
)

// published is the marker at record.PublishedKey.
type published struct {
	By    string `json:"by"`
	Error string `json:"error,omitempty"`
}

// seeToReport waits until the report is stored. The first live VM in rank order
// writes it, so if that one dies the next takes over.
func (a *agent) seeToReport(ctx context.Context) error {
	pauses := &backoff.ExponentialBackOff{InitialInterval: a.pace.quickest, Multiplier: 1.5, MaxInterval: a.pace.beat}
	var marker *published
	var status *record.Status
	err := a.poll(ctx, pauses.NextBackOff, func() (done bool, err error) {
		if marker, err = record.Optional[published](ctx, a.run, record.PublishedKey); err != nil || marker != nil {
			return true, err
		}
		status, err = a.statusIfMyTurn(ctx)
		return status != nil && status.Settled, err
	})
	if err != nil || marker != nil {
		return err
	}
	return a.publish(ctx, status)
}

// statusIfMyTurn is nil while a VM of lower rank lives.
func (a *agent) statusIfMyTurn(ctx context.Context) (*record.Status, error) {
	if a.rank > 0 {
		if alive, err := a.neighbourAlive(ctx); alive || err != nil {
			return nil, err
		}
	}
	status, err := a.run.Status(ctx)
	if err != nil {
		return nil, err
	}
	now := a.Store.Now()
	if slices.ContainsFunc(a.fleet[:a.rank], func(vm plan.VM) bool { return now.Sub(status.Heard[vm.Name]) <= a.pace.silence }) {
		return nil, nil
	}
	if status.Settled && len(status.Finished) < len(a.fleet) && !a.mayJudge() {
		return nil, nil
	}
	if status.Settled && len(status.Failures) > 0 {
		err = a.storeVerdict(ctx, status.Failures[0])
	}
	return status, err
}

func (a *agent) publish(ctx context.Context, status *record.Status) error {
	a.Log.Printf("the run is %s; writing the report", status.State)
	pauses := &backoff.ExponentialBackOff{InitialInterval: a.pace.beat, Multiplier: 2, MaxInterval: 2 * a.pace.beat}
	_, failure := backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, a.Publish(ctx, a.run, status) },
		backoff.WithBackOff(pauses), backoff.WithMaxTries(3), backoff.WithMaxElapsedTime(0))
	if failure != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	// A report that one VM cannot build, the others cannot either; hcilab can say why.
	marker := published{By: a.VM.Name}
	if failure != nil {
		failure = fmt.Errorf("the report could not be written: %w", failure)
		marker.Error = failure.Error()
	}
	return errors.Join(failure, a.retry(ctx, func() error { return store.PutJSON(ctx, a.run.Store, record.PublishedKey, marker) }))
}
