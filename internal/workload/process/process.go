// Package process runs the programs that an agent drives.
package process

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Grace is how long a program has to end after it is asked to, before it is killed.
const Grace = 30 * time.Second

// Command is a program in a process group of its own. When ctx ends the group
// gets SIGINT, and after Grace it is killed. It does not outlive the agent.
func Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	cmd.Cancel = func() error { return Signal(cmd, syscall.SIGINT) }
	cmd.WaitDelay = Grace
	return cmd
}

// Signal sends sig to a started Command and its children.
func Signal(cmd *exec.Cmd, sig syscall.Signal) error { return syscall.Kill(-cmd.Process.Pid, sig) }

// Output runs a program to its end and gives its standard output. An error
// holds the last of what the program said.
func Output(ctx context.Context, name string, args ...string) (string, error) {
	return OutputOf(Command(ctx, name, args...))
}

// OutputOf is Output for a Command that has been set up further.
func OutputOf(cmd *exec.Cmd) (string, error) {
	var said Tail
	cmd.Stderr = &said
	out, err := cmd.Output()
	if err != nil {
		if said.String() == "" {
			_, _ = said.Write(out)
		}
		return string(out), said.Explain(filepath.Base(cmd.Args[0]), err)
	}
	return string(out), nil
}

// Tail is a writer that keeps the last 4 KiB. It is safe for concurrent use.
type Tail struct {
	mu   sync.Mutex
	text []byte
}

// Write never fails.
func (t *Tail) Write(p []byte) (int, error) {
	const keep = 4 << 10
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	t.text = t.text[max(len(t.text)-keep, 0):]
	return len(p), nil
}

// String is the text kept, without surrounding space.
func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(strings.ToValidUTF8(string(t.text), "?"))
}

// Explain joins how a program failed with its own words.
func (t *Tail) Explain(program string, err error) error {
	if said := t.String(); said != "" {
		return fmt.Errorf("%s: %w: %s", program, err, said)
	}
	return fmt.Errorf("%s: %w", program, err)
}
