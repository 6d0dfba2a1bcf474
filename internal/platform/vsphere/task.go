package vsphere

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/task"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"hcilab/internal/platform/retry"
)

// await waits for a task. If ctx ends first it cancels the task, which must not take effect behind our back.
func (s *session) await(ctx context.Context, t *object.Task) error {
	err := s.poll(ctx, t.Reference())
	if err != nil && ctx.Err() != nil {
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		_ = t.Cancel(grace) // not every task can be
	}
	return err
}

// poll reads a task until it ends, also through an outage of vCenter. govmomi's own wait would report a cancelled context as success.
func (s *session) poll(ctx context.Context, t ref) error {
	var unreachable error
	err := retry.Slowing(20*time.Millisecond, time.Second).Until(ctx, func() (bool, error) {
		now, err := readOne[mo.Task](ctx, s, "the task", t, "info")
		switch {
		case loggedOut(err) || isGone(err):
			return false, fmt.Errorf("vCenter lost the task: %w", err)
		case now.Info.State == types.TaskInfoStateError:
			return false, task.Error{LocalizedMethodFault: now.Info.Error, Description: now.Info.Description}
		case ctx.Err() == nil:
			unreachable = err
		}
		return now.Info.State == types.TaskInfoStateSuccess, nil
	})
	if err != nil && errors.Is(err, context.Cause(ctx)) {
		return errors.Join(fmt.Errorf("vCenter's task %s has not ended: %w", t.Value, err), unreachable)
	}
	return err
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

// unfinished gives those of an object's recent tasks that have not ended, and have one of these description ids.
func (s *session) unfinished(ctx context.Context, recent []ref, kinds ...string) (tasks []types.TaskInfo, err error) {
	for _, r := range recent {
		found, err := readOne[mo.Task](ctx, s, "a task", r, "info")
		switch info := found.Info; {
		case isGone(err): // no longer recent
		case err != nil:
			return nil, err
		case slices.Contains(kinds, info.DescriptionId) && (info.State == types.TaskInfoStateQueued || info.State == types.TaskInfoStateRunning):
			tasks = append(tasks, info)
		}
	}
	return tasks, nil
}

// outlast waits for tasks that this process did not begin. How they end shows in their object's state.
func (s *session) outlast(ctx context.Context, tasks []types.TaskInfo) error {
	for _, info := range tasks {
		if err := s.poll(ctx, info.Task); err != nil && !errors.As(err, new(task.Error)) && !isGone(err) {
			return err
		}
	}
	return nil
}
