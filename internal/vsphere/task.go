package vsphere

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/vmware/govmomi/fault"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/task"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
)

// await polls a task until it ends, also through an outage of vCenter. If ctx
// ends first it cancels the task, which must not take effect behind our back.
// govmomi's own wait would report a cancelled context as success.
func (s *session) await(ctx context.Context, t *object.Task) error {
	var unreachable error
	for pause := 20 * time.Millisecond; ; pause = min(pause*3/2, time.Second) {
		tasks, err := read[mo.Task](ctx, s, map[string]ref{"the task": t.Reference()}, []string{"info"})
		switch info := tasks["the task"].Info; {
		case fault.Is(err, &types.NotAuthenticated{}) || fault.Is(err, &types.ManagedObjectNotFound{}):
			return fmt.Errorf("vCenter lost the task: %w", err)
		case info.State == types.TaskInfoStateSuccess:
			return nil
		case info.State == types.TaskInfoStateError:
			return task.Error{LocalizedMethodFault: info.Error, Description: info.Description}
		case ctx.Err() == nil:
			unreachable = err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
			_ = t.Cancel(grace) // not every task can be
			cancel()
			return errors.Join(fmt.Errorf("vCenter's task %s has not ended: %w", t.Reference().Value, context.Cause(ctx)), unreachable)
		}
	}
}

// finish takes what a govmomi method returned, and waits for its task.
func (s *session) finish(ctx context.Context) func(*object.Task, error) error {
	return func(t *object.Task, err error) error {
		if err != nil {
			return err
		}
		return s.await(ctx, t)
	}
}
