package operator

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// runHook runs the operator's command with no shell. Its output may hold
// secrets, so it goes to the operator and never into the record.
func (o *Operator) runHook(ctx context.Context, t *task) error {
	argv := o.site.config.Hooks[t.Hook]
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return name == "HCILAB_STORE" || name == "HCILAB_PLAN" || name == "HCILAB_PLATFORM"
	})
	cmd.Env = append(cmd.Env, "HCILAB_RUN_ID="+o.Run.Plan.RunID, "HCILAB_STEP="+o.Run.Plan.Steps[t.step].Name(), "HCILAB_ACTION="+t.Name)
	output := &lineWriter{say: func(line string) { o.Say(t.Hook + ": " + line) }}
	defer output.flush()
	cmd.Stdout, cmd.Stderr = output, output
	// A timeout ends the command's children too, and one that it leaves behind holds nothing up.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
	if err := cmd.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return fmt.Errorf("the hook %q: %w; its output is in that of hcilab", t.Hook, err)
	}
	return nil
}

// lineWriter says each line that is written to it.
type lineWriter struct {
	say  func(string)
	rest string
}

func (w *lineWriter) Write(data []byte) (int, error) {
	lines := strings.Split(w.rest+string(data), "\n")
	for _, line := range lines[:len(lines)-1] {
		w.say(line)
	}
	if w.rest = lines[len(lines)-1]; len(w.rest) > 4096 {
		w.flush()
	}
	return len(data), nil
}

func (w *lineWriter) flush() {
	if w.rest != "" {
		w.say(w.rest)
	}
	w.rest = ""
}
