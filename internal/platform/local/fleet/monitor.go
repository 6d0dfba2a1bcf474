package fleet

import (
	"context"
	"errors"
	"io"
	stdlog "log"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"hcilab/internal/platform/local/ceph"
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

// Monitor stands in for a cluster's manager over the fleet in a folder: it restarts unpinned VMs, keeps the storage's
// history, and fails the run as soon as a process ends unasked, so that nobody waits for a deadline. It returns when no QEMU is left.
func Monitor(ctx context.Context, dir string, output io.Writer) error {
	state, err := here.ReadJSON[State](filepath.Join(dir, StateFile))
	if err != nil {
		return err
	}
	bucket, err := store.NewS3(state.Store)
	if err != nil {
		return err
	}
	run, log := store.Sub(bucket, record.RunFolder(state.RunID)), stdlog.New(output, "", stdlog.LstdFlags)
	var beside sync.WaitGroup
	defer beside.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// every does a chore each second, until it is done.
	every := func(what string, chore func() (done bool, err error)) {
		for done := false; !done && store.Sleep(ctx, time.Second) == nil; {
			var err error
			if done, err = chore(); err != nil {
				log.Printf("%s: %v", what, err)
			}
		}
	}
	var cluster *ceph.Admin
	if state.Cluster != nil {
		cluster = state.Cluster.Admin()
		defer cluster.Close()
		beside.Go(func() { cluster.Sample(ctx, func(err error) { log.Printf("sampling Ceph: %v", err) }) })
		beside.Go(func() { every("watching Ceph", func() (bool, error) { return reportCluster(ctx, run, state) }) })
	}
	beside.Go(func() {
		every("restarting VMs", func() (bool, error) { return false, failOver(ctx, dir, state, cluster) })
	})
	tries, left := map[string]int{}, slices.Clone(state.VMs)
	every("reporting the end of a VM", func() (done bool, errs error) {
		left = slices.DeleteFunc(left, func(vm string) bool {
			ended := qemu.UnplannedEnd(filepath.Join(dir, vm))
			if ended == nil {
				return false
			}
			err := reportEnd(ctx, run, vm, strings.ReplaceAll(ended.Error(), state.Store.SecretKey, "(secret)"))
			errs = errors.Join(errs, err)
			tries[vm]++
			return err == nil || tries[vm] == 10 // after that, its silence fails the run
		})
		return len(left) == 0, errs
	})
	cancel() // before the cluster's process is closed
	return nil
}

// reportCluster fails a run whose cluster has lost a daemon, since it would go on to measure a fault that nobody planned.
func reportCluster(ctx context.Context, run store.Store, state State) (done bool, err error) {
	ended := state.Cluster.UnplannedEnd()
	if ended == nil {
		return false, nil
	}
	finished, err := run.List(ctx, record.FinishedFolder)
	if err == nil && len(finished) < len(state.VMs) {
		err = store.PutJSON(ctx, run, record.VMKey(record.FailedFolder, "ceph"), record.Failure{At: run.Now(), Message: ended.Error()})
	}
	return err == nil, err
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
