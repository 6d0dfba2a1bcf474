package fleet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"hcilab/internal/platform/local/here"
	"hcilab/internal/platform/local/qemu"
	"hcilab/internal/record"
	"hcilab/internal/store"
)

const (
	monitorRecord = "monitor.pid.json"
	monitorGrace  = 10 * time.Second
)

func startMonitor(program, dir string) error {
	cmd := exec.Command(program, "local", "monitor", dir)
	cmd.Dir, cmd.Env = dir, here.PlainEnv()
	_, err := here.Launch(cmd, filepath.Join(dir, "monitor.log"), filepath.Join(dir, monitorRecord))
	return err
}

// Monitor fails the run as soon as a QEMU of the fleet in a folder ends unasked,
// so that nobody waits for a deadline. It returns when none is left.
func Monitor(ctx context.Context, dir string, log io.Writer) error {
	state, err := here.ReadJSON[State](filepath.Join(dir, StateFile))
	if err != nil {
		return err
	}
	bucket, err := store.NewS3(state.Store)
	if err != nil {
		return err
	}
	run := store.Sub(bucket, record.RunFolder(state.RunID))
	tries := map[string]int{}
	for len(state.VMs) > 0 && store.Sleep(ctx, time.Second) == nil {
		state.VMs = slices.DeleteFunc(state.VMs, func(vm string) bool {
			ended := qemu.UnplannedEnd(filepath.Join(dir, vm))
			if ended == nil {
				return false
			}
			err := reportEnd(ctx, run, vm, strings.ReplaceAll(ended.Error(), state.Store.SecretKey, "(secret)"))
			if err != nil {
				fmt.Fprintf(log, "reporting the end of %s: %v\n", vm, err)
			}
			tries[vm]++
			return err == nil || tries[vm] == 10 // after that, its silence fails the run
		})
	}
	return nil
}

// reportEnd speaks for a VM that no longer can, unless it had done its part.
func reportEnd(ctx context.Context, run store.Store, vm, message string) error {
	finished := record.VMKey(record.FinishedFolder, vm)
	if _, err := run.Get(ctx, finished); !errors.Is(err, store.ErrNotFound) {
		return err
	}
	// In this order, or the run could read as complete. The key leaves room for the VM's own failure.
	failure := record.Failure{VM: vm, At: run.Now(), Message: message}
	if err := store.PutJSON(ctx, run, record.VMKey(record.FailedFolder, vm+".qemu"), failure); err != nil {
		return err
	}
	return store.PutJSON(ctx, run, finished, struct{}{})
}
