package nutanix

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"hcilab/internal/platform/retry"
)

// The v3 API serves for what the v4 API cannot do: it puts a category on a host, and takes an image's bytes.

// taskLimit allows for the conversion of an image.
const taskLimit = 30 * time.Minute

// entityV3 is what any answer says of an entity's id and its tasks.
type entityV3 struct {
	Metadata struct{ UUID string }
	Status   struct {
		Context struct {
			Tasks any `json:"task_uuid"` // one after a change, and a list on a read
		} `json:"execution_context"`
	}
}

// doV3 makes a request of the v3 API, and gives the id of the entity in the answer when its tasks have ended.
func (c *Client) doV3(ctx context.Context, method, path string, body any) (string, error) {
	var e entityV3
	if err := c.call(ctx, method, path, body, &e); err != nil {
		return "", err
	}
	tasks, ok := e.Status.Context.Tasks.([]any)
	if !ok {
		tasks = []any{e.Status.Context.Tasks}
	}
	for _, task := range tasks {
		if id, ok := task.(string); ok {
			if err := c.awaitV3(ctx, id); err != nil {
				return "", err
			}
		}
	}
	return e.Metadata.UUID, nil
}

func (c *Client) awaitV3(ctx context.Context, id string) error {
	err := retry.Slowing(20*time.Millisecond, 2*time.Second).For(taskLimit).Until(ctx, func() (bool, error) {
		var task struct {
			Status string
			Detail string `json:"error_detail"`
		}
		err := c.call(ctx, http.MethodGet, "nutanix/v3/tasks/"+id, nil, &task)
		if err == nil && (task.Status == "FAILED" || task.Status == "ABORTED") {
			err = &taskError{id, strings.ToLower(task.Status), task.Detail}
		}
		return task.Status == "SUCCEEDED", err
	})
	if errors.Is(err, retry.ErrNotYet) {
		return fmt.Errorf("the task %s has not ended after %s; see it in Prism's console", id, taskLimit)
	}
	return err
}
