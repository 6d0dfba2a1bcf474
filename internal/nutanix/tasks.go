package nutanix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	prism "github.com/nutanix/ntnx-api-golang-clients/prism-go-client/v4/models/prism/v4/config"

	"hcilab/internal/store"
)

// do asks the v4 API for a change, and returns when its task has ended.
func (c *Client) do(ctx context.Context, method, path, ifMatch string, body any) error {
	var answer struct{ Data prism.TaskReference }
	if _, err := c.exchange(ctx, method, path, ifMatch, body, &answer); err != nil {
		return err
	}
	return c.await(ctx, value(answer.Data.ExtId))
}

// await outlasts a Prism Central that is down, as it may be while the task moves it to another host.
func (c *Client) await(ctx context.Context, id string) error {
	for pause := 200 * time.Millisecond; ; pause = min(pause*3/2, time.Second) {
		task, _, err := get[prism.Task](ctx, c, tasksPath+"/"+id)
		if status := statusOf(err); status/100 == 4 && status != http.StatusTooManyRequests {
			return err
		}
		switch value(task.Status) {
		case prism.TASKSTATUS_SUCCEEDED:
			return nil
		case prism.TASKSTATUS_FAILED, prism.TASKSTATUS_CANCELED:
			var messages []string
			for _, m := range task.ErrorMessages {
				messages = append(messages, value(m.Message))
			}
			return fmt.Errorf("the task %s %s: %s", id, strings.ToLower(task.Status.GetName()), cmp.Or(strings.Join(messages, ", "), value(task.LegacyErrorMessage)))
		}
		if stopped := store.Sleep(ctx, pause); stopped != nil {
			return fmt.Errorf("the task %s has not ended: %w", id, errors.Join(stopped, err))
		}
	}
}
