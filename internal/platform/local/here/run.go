package here

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"strings"
)

// Run gives a program's standard output. Its error has what the program complained of, and wraps any exec.ExitError.
func Run(ctx context.Context, dir, program string, args ...string) ([]byte, error) {
	var complaint strings.Builder
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, PlainEnv(), &complaint
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w: %s", program, cmp.Or(context.Cause(ctx), err), strings.TrimSpace(complaint.String()))
	}
	return out, nil
}
