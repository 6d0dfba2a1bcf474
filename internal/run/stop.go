package run

import (
	"context"

	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/store/locate"
)

// Stopped is what Stop found and did.
type Stopped struct {
	RunID  string `json:"run_id"`
	Status string `json:"status"`
	// Requested says that this call asked the fleet to stop, and Earlier that another had.
	Requested bool `json:"stop_requested"`
	Earlier   bool `json:"-"`
}

// Stop asks the fleet to end a run, unless that has ended or has been asked to.
func Stop(ctx context.Context, run *locate.Run, reason string) (*Stopped, error) {
	if run.Local {
		return nil, onlyACopy(run, "stop")
	}
	status, err := run.Status(ctx)
	if err != nil {
		return nil, err
	}
	s := &Stopped{RunID: run.Plan.RunID, Status: status.State, Earlier: status.Stop != nil}
	// VMs that only seem dead may come back, so silence alone is no reason to hold the stop.
	if s.Requested = !status.Final && !s.Earlier; s.Requested {
		err = askToStop(ctx, run.Run, reason)
	}
	return s, err
}

func askToStop(ctx context.Context, run *record.Run, reason string) error {
	return store.PutJSON(ctx, run.Store, record.StopKey, record.Stop{At: run.Store.Now().UTC(), Reason: reason})
}
