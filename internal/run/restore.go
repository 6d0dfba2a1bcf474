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

// Restoring says what Restore puts back.
type Restoring struct {
	// Results is the folder that holds the journal of actions.
	Results string
	// Limit is how long to keep trying a platform or BMC that does not answer.
	Limit time.Duration
	// Lifeline makes this a guard, which waits for its end and then puts back the nodes alone.
	Lifeline io.Reader
}

// Restore puts back what runs have left switched off or in maintenance, unless their hcilab is still alive.
func Restore(ctx context.Context, o Restoring, say func(string)) error {
	if o.Lifeline != nil {
		_, _ = io.Copy(io.Discard, o.Lifeline) // any end of it means that the parent has gone
		time.Sleep(200 * time.Millisecond)     // a dying process may close its pipe before its lock
	}
	owing, err := o.restorer(say).Restore(ctx)
	if err == nil && owing == 0 {
		say("There is nothing to put back in " + o.Results + ".")
	} else if err == nil {
		say("Done.")
	}
	return err
}

func (o Restoring) restorer(say func(string)) operator.Restorer {
	return operator.Restorer{Results: o.Results, Limit: o.Limit, NodesOnly: o.Lifeline != nil, NewDriver: drivers.New, Say: say}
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
