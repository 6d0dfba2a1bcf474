package doctor

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// event is a line of `terraform apply -json`.
type event struct {
	Type string
	Hook struct {
		Resource struct {
			Addr string
			Type string `json:"resource_type"`
		}
	}
}

// apply carries out the plan that was last saved in folder, and tells began of each resource.
//
// A provider that is interrupted may leave what it was making outside the state, where no destroy
// finds it. So when ctx ends, Terraform is interrupted only once it has nothing but provisioners at work.
func (e engine) apply(ctx context.Context, folder string, began func(address string)) error {
	cmd := e.command(context.WithoutCancel(ctx), "apply", "-no-color", "-json", filepath.Join(folder, "plan"))
	var stdout, stderr bytes.Buffer
	cmd.Stderr = &stderr
	pipe, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	events := make(chan event)
	go func() {
		defer close(events)
		for lines := bufio.NewReader(pipe); ; {
			line, err := lines.ReadBytes('\n')
			if err != nil {
				return
			}
			var told event
			if stdout.Write(line); json.Unmarshal(line, &told) == nil && slices.Contains([]string{"apply_start", "apply_complete", "apply_errored"}, told.Type) {
				events <- told
			}
		}
	}()
	atWork, interrupted := map[string]string{}, false
	for {
		select {
		case told, more := <-events:
			if resource := told.Hook.Resource; !more {
				return refusal(cmd.Wait(), stdout.Bytes(), stderr.Bytes())
			} else if told.Type == "apply_start" {
				atWork[resource.Addr] = resource.Type
				began(resource.Addr)
			} else {
				delete(atWork, resource.Addr)
			}
		case <-time.After(300 * time.Millisecond):
			if kinds := slices.Compact(slices.Collect(maps.Values(atWork))); ctx.Err() != nil && !interrupted && slices.Equal(kinds, []string{"terraform_data"}) {
				interrupted = cmd.Process.Signal(os.Interrupt) == nil
			}
		}
	}
}

// lastWords leaves out Terraform's account of a provisioner that hcilab ended.
func lastWords(err error) string {
	text := err.Error()
	if _, words, found := strings.Cut(text, "Output: hcilab: "); found {
		return strings.TrimSpace(words)
	}
	return text
}
