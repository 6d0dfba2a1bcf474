package guest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"hcilab/internal/workload/host"
	"hcilab/internal/workload/process"
)

// MissingKernelArgs lists those of args that the kernel was not booted with.
func (m Machine) MissingKernelArgs(args []string) []string {
	booted := strings.Fields(host.Line(m.path("proc/cmdline")))
	return slices.DeleteFunc(strings.Fields(strings.Join(args, " ")), func(a string) bool { return slices.Contains(booted, a) })
}

// RebootWith adds args to the kernel's command line and starts a reboot.
func (m Machine) RebootWith(ctx context.Context, args []string) error {
	if m.DiskDir != "" {
		return errors.New("kernel_args need a real guest, and this agent runs as a plain process")
	}
	line := strings.Join(args, " ")
	if strings.ContainsAny(line, "\"'`$\\;\n") {
		return fmt.Errorf("kernel_args %q must not hold quotes, $, ; or a backslash", line)
	}
	setting := fmt.Sprintf("GRUB_CMDLINE_LINUX=\"$GRUB_CMDLINE_LINUX %s\"\n", line)
	if err := os.WriteFile(m.path("etc/default/grub.d/99-hcilab-kernel-args.cfg"), []byte(setting), 0o644); err != nil {
		return err
	}
	if _, err := process.Output(ctx, "update-grub"); err != nil {
		return err
	}
	// The reboot's own SIGTERM may end the call, and that is no failure.
	if _, err := process.Output(ctx, "systemctl", "--no-block", "reboot"); ctx.Err() == nil {
		return err
	}
	return nil
}
