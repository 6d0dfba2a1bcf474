package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"hcilab/internal/platform/drivers"
	"hcilab/internal/run/operator"
)

// RestoreLimit is how long a platform or BMC that does not answer is tried, by default.
const RestoreLimit = 30 * time.Minute

// Restore puts back what the runs in a results folder have left switched off or in maintenance, unless
// their hcilab is still alive. It keeps trying a platform or BMC that does not answer for up to limit.
// A lifeline makes this a guard, which waits for its end and then puts back the nodes alone.
func Restore(ctx context.Context, results string, limit time.Duration, lifeline io.Reader, say func(string)) error {
	if lifeline != nil {
		_, _ = io.Copy(io.Discard, lifeline) // any end of it means that the parent has gone
		time.Sleep(200 * time.Millisecond)   // a dying process may close its pipe before its lock
	}
	restorer := operator.Restorer{Results: results, Limit: limit, NodesOnly: lifeline != nil, NewDriver: drivers.New, Say: say}
	owing, err := restorer.Restore(ctx)
	if err == nil && owing == 0 {
		say("There is nothing to put back in " + results + ".")
	} else if err == nil {
		say("Done.")
	}
	return err
}

// RestoreAfter returns once the nodes that a run had taken are back, after its apply was cut short.
func RestoreAfter(ctx context.Context, results, runID string, say func(string)) error {
	return operator.Restorer{Results: results, Limit: RestoreLimit, NodesOnly: true, NewDriver: drivers.New, Say: say}.After(ctx, runID)
}

// startGuard starts a process that puts the nodes back once this one has ended,
// however it ends: Terraform answers Ctrl-C by killing its provisioners at once.
// release ends it if idle says that nothing is owed, and otherwise sets it to work.
func (f *Follower) startGuard(idle func() bool) (release func(), err error) {
	release = func() {}
	self, err := os.Executable()
	if err != nil {
		return release, err
	}
	log, err := os.OpenFile(filepath.Join(f.Results, operator.JournalFolder, "restore.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return release, err
	}
	cmd := exec.Command(self, f.Guard...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, &syscall.SysProcAttr{Setsid: true}
	lifeline, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err = errors.Join(err, log.Close()); err != nil {
		return release, fmt.Errorf("cannot start the process that guards the nodes: %w", err)
	}
	return func() {
		if idle() {
			_ = cmd.Process.Kill() // it is only waiting on its input
			_ = cmd.Wait()
		}
		_ = lifeline.Close() // or else it carries on where this process gave up
	}, nil
}
