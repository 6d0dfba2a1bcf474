package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Event is a line of `terraform apply -json`.
type Event struct {
	Type string
	Hook struct {
		Resource struct {
			Addr string
			Type string `json:"resource_type"`
		}
		// Output is a line that a provisioner printed.
		Output string
	}
}

// Begins reports whether work on a resource begins, in a part of the configuration.
func (e Event) Begins(address string) bool {
	return e.Type == "apply_start" && strings.HasPrefix(e.Hook.Resource.Addr, address)
}

// Apply carries out the plan that was last saved in folder, and tells hear what happens.
//
// A provider that is interrupted may leave what it was making outside the state, where no destroy
// finds it. So when ctx ends, Terraform is interrupted only once it has nothing but provisioners at work.
// For the same reason it writes to a file: a pipe would end it if hcilab were killed.
func (e Engine) Apply(ctx context.Context, folder string, hear func(Event)) (err error) {
	path := filepath.Join(folder, "apply.log")
	log, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	cmd := e.command(context.WithoutCancel(ctx), "apply", "-no-color", "-json", filepath.Join(folder, PlanFile))
	cmd.Stdout, cmd.Stderr = log, log
	tail, err := os.Open(path)
	if err == nil {
		defer tail.Close() //nolint:errcheck // it was only read
		err = cmd.Start()
	}
	if err = errors.Join(err, log.Close()); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()

	var unread, diagnostics, other []byte
	atWork, interrupted := map[string]string{}, false
	for {
		over := len(ended) > 0
		more, _ := io.ReadAll(tail) // what cannot be read shows only as less progress
		unread = append(unread, more...)
		whole := bytes.LastIndexByte(unread, '\n') + 1
		for line := range bytes.Lines(unread[:whole]) {
			var told Event
			if json.Unmarshal(line, &told) != nil {
				other = append(other, line...)
				continue
			}
			switch resource := told.Hook.Resource; told.Type {
			case "apply_start":
				atWork[resource.Addr] = resource.Type
			case "apply_complete", "apply_errored":
				delete(atWork, resource.Addr)
			case "diagnostic":
				diagnostics = append(diagnostics, line...)
			}
			hear(told)
		}
		if unread = unread[whole:]; over {
			return refusal(<-ended, diagnostics, other)
		}
		if kinds := slices.Compact(slices.Collect(maps.Values(atWork))); ctx.Err() != nil && !interrupted && len(more) == 0 && slices.Equal(kinds, []string{"terraform_data"}) {
			interrupted = cmd.Process.Signal(os.Interrupt) == nil
		}
		time.Sleep(300 * time.Millisecond)
	}
}
