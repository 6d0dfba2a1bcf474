package process

import (
	"context"
	"os/exec"
	"syscall"
	"time"
)

// Child is a Command that runs in the background.
type Child struct {
	*exec.Cmd
	// Done is closed, with Exit set, when it has ended.
	Done chan struct{}
	Exit error
}

// Start starts a Command.
func Start(cmd *exec.Cmd) (*Child, error) {
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	c := &Child{Cmd: cmd, Done: make(chan struct{})}
	go func() { c.Exit = cmd.Wait(); close(c.Done) }()
	return c, nil
}

// Running is false for a nil Child.
func (c *Child) Running() bool {
	if c == nil {
		return false
	}
	select {
	case <-c.Done:
		return false
	default:
		return true
	}
}

// Kill ends it and its children, if it runs, and waits for that.
func (c *Child) Kill() {
	if c.Running() {
		_ = Signal(c.Cmd, syscall.SIGKILL)
		<-c.Done
	}
}

// Await waits for its end. If ctx ends first it is asked to end, and after Grace it is killed.
func (c *Child) Await(ctx context.Context, ask func()) error {
	select {
	case <-c.Done:
	case <-ctx.Done():
		ask()
		defer time.AfterFunc(Grace, c.Kill).Stop()
		<-c.Done
	}
	return c.Exit
}
