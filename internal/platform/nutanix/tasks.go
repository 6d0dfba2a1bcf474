package nutanix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	prism "github.com/nutanix/ntnx-api-golang-clients/prism-go-client/v4/models/prism/v4/config"

	"hcilab/internal/platform/retry"
	"hcilab/internal/store"
)

// settleLimit bounds the wait for Prism Central to show what a task has done.
const settleLimit = 5 * time.Minute

// taskError is a task that ended without success.
type taskError struct{ id, status, reason string }

func (e *taskError) Error() string {
	return fmt.Sprintf("the task %s %s: %s", e.id, e.status, e.reason)
}

func failureOf(id string, task prism.Task) error {
	var reasons []string
	for _, m := range task.ErrorMessages {
		reason := value(m.Message)
		if tag := strings.TrimSpace(value(m.Code) + " " + value(m.ErrorGroup)); tag != "" {
			reason += " (" + tag + ")"
		}
		reasons = append(reasons, reason)
	}
	// Beside a message that says only that the operation failed, this one may have the cause.
	if legacy := value(task.LegacyErrorMessage); !strings.Contains(strings.Join(reasons, ", "), legacy) {
		reasons = append(reasons, legacy)
	}
	return &taskError{id, strings.ToLower(task.Status.GetName()), cmp.Or(strings.Join(reasons, ", "), "Prism gives no reason; see the task in its console")}
}

// do asks the v4 API for a change, and returns when its task has ended.
func (c *Client) do(ctx context.Context, method, path, ifMatch string, body any) error {
	var answer struct{ Data prism.TaskReference }
	if _, err := c.exchange(ctx, method, path, ifMatch, body, &answer); err != nil {
		return err
	}
	if value(answer.Data.ExtId) == "" {
		return fmt.Errorf("%s %s: the answer names no task", method, path)
	}
	return c.await(ctx, *answer.Data.ExtId)
}

// await outlasts a Prism Central that is down, as it may be while the task moves it to another host.
func (c *Client) await(ctx context.Context, id string) error {
	const firstLook = 200 * time.Millisecond
	var unread error
	_ = store.Sleep(ctx, firstLook) // no task ends sooner, and reads are rationed
	err := retry.Slowing(firstLook*3/2, time.Second).Until(ctx, func() (bool, error) {
		var task prism.Task
		if task, _, unread = get[prism.Task](ctx, c, tasksPath+"/"+id); statusOf(unread)/100 == 4 && !isOutage(unread) {
			return false, unread
		}
		status := value(task.Status)
		if status == prism.TASKSTATUS_FAILED || status == prism.TASKSTATUS_CANCELED {
			return false, failureOf(id, task)
		}
		return status == prism.TASKSTATUS_SUCCEEDED, nil
	})
	if err != nil && errors.Is(err, context.Cause(ctx)) {
		return fmt.Errorf("the task %s has not ended: %w", id, errors.Join(err, unread))
	}
	return err
}

// unfinished lists everybody's tasks that have yet to end.
func (c *Client) unfinished(ctx context.Context) ([]prism.Task, error) {
	var terms []string
	for _, status := range []prism.TaskStatus{prism.TASKSTATUS_QUEUED, prism.TASKSTATUS_RUNNING, prism.TASKSTATUS_CANCELING} {
		terms = append(terms, "status eq Prism.Config.TaskStatus'"+status.GetName()+"'")
	}
	return List[prism.Task](ctx, c, tasksPath, url.Values{"$filter": {strings.Join(terms, " or ")}})
}

// settle asks until pending gives "", and outlasts an outage. Any other text says what is not yet so.
func settle(ctx context.Context, pending func() (string, error)) error {
	var why error
	err := retry.Slowing(200*time.Millisecond, 2*time.Second).For(settleLimit).Until(ctx, func() (bool, error) {
		what, err := pending()
		if why = cmp.Or(err, errors.New(what)); isOutage(err) {
			return false, nil
		}
		return what == "", err
	})
	switch {
	case errors.Is(err, retry.ErrNotYet):
		return fmt.Errorf("after %s, %w", settleLimit, why)
	case err != nil && !errors.Is(err, why):
		return errors.Join(why, err)
	}
	return err
}
