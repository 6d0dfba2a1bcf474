package agent_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"hcilab/internal/action"
	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/workload"
)

var errRefused = fmt.Errorf("%w: Access Denied", store.ErrRefused)

// requireWhole asserts that the run is complete, and that every VM worked each step from its first moment to its last.
func (r *rig) requireWhole(within time.Duration) {
	r.Helper()
	if status := r.wait(within); status.State != record.Complete {
		r.Fatalf("%+v; the agents said %v", status, r.errs)
	}
	for i, s := range r.run.Plan.Steps {
		for _, vm := range r.run.Plan.VMs() {
			var next int64
			for _, line := range r.lines(i, vm.Name) {
				if iv := line.Interval; iv != nil && iv.StartMs == next {
					next = iv.EndMs
				}
			}
			if next != s.Length().Milliseconds() || r.errs[vm.Name] != nil {
				r.Errorf("%s worked the first %d ms of step %d (%v)", vm.Name, next, i, r.errs[vm.Name])
			}
		}
	}
}

func (r *rig) requireFailure(within time.Duration, words string) {
	r.Helper()
	if status := r.wait(within); !status.Settled || len(status.Failures) == 0 || !strings.Contains(status.Failures[0].Message, words) {
		r.Errorf("want %q, got %+v", words, status)
	}
}

func TestOneRefusalCostsNothing(t *testing.T) {
	for nth := int64(1); nth < 60; nth += 1 + nth/10 {
		t.Run(fmt.Sprint("call ", nth), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, step(3), step(3))
				var calls atomic.Int64
				r.trouble = func(_ context.Context, vm string, _ bool) error {
					if vm == fmt.Sprint("vm-", nth%2) && calls.Add(1) == nth {
						return errRefused
					}
					return nil
				}
				r.start()
				r.requireWhole(time.Minute)
			})
		})
	}
}

func TestAnOutageCostsNothing(t *testing.T) {
	// Each is given the time that is left of the outage.
	type trouble func(ctx context.Context, vm string, write bool, left time.Duration) error
	refuse := func(context.Context, string, bool, time.Duration) error { return errRefused }
	lose := func(ctx context.Context, _ string, _ bool, _ time.Duration) error {
		return errors.Join(store.Sleep(ctx, store.StallLimit), errors.New("the store sent nothing"))
	}
	// The first VM's calls are answered the moment that the store is back, and the others' are lost.
	hold := func(ctx context.Context, vm string, write bool, left time.Duration) error {
		if vm == "vm-0" {
			return store.Sleep(ctx, left)
		}
		return lose(ctx, vm, write, left)
	}
	full := func(ctx context.Context, vm string, write bool, left time.Duration) error {
		if !write {
			return nil
		}
		return hold(ctx, vm, write, left)
	}
	for name, c := range map[string]struct {
		trouble
		length time.Duration
	}{
		"two minutes of refusals":    {refuse, 2 * time.Minute},
		"a hang of 135 s":            {lose, 135 * time.Second},
		"a hang that ends unevenly":  {hold, 135 * time.Second},
		"a hang beyond the silence":  {hold, 245 * time.Second},
		"a store that takes no data": {full, 245 * time.Second},
	} {
		// It begins at first contact, while the others wait for the first VM, and in each step.
		for _, from := range []time.Duration{0, 10 * time.Second, 40 * time.Second, 70 * time.Second} {
			t.Run(fmt.Sprint(name, " from ", from), func(t *testing.T) {
				t.Parallel()
				synctest.Test(t, func(t *testing.T) {
					r := newRig(t, step(30), step(30))
					r.prepare = func(ctx context.Context, spec workload.Spec) error {
						if spec.VM.Index > 0 {
							return nil
						}
						return store.Sleep(ctx, 20*time.Second-time.Since(r.began))
					}
					r.trouble = func(ctx context.Context, vm string, write bool) error {
						if into := time.Since(r.began) - from; into >= 0 && into < c.length {
							return c.trouble(ctx, vm, write, c.length-into)
						}
						return nil
					}
					r.start()
					r.requireWhole(c.length + 4*time.Minute)
				})
			})
		}
	}
}

func TestAKeyIsGivenUpSoonerIfItNeverWorked(t *testing.T) {
	for from, within := range map[time.Duration]time.Duration{0: 4 * time.Minute, 10 * time.Second: 21 * time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, step(30))
			r.trouble = func(context.Context, string, bool) error {
				if time.Since(r.began) >= from {
					return errRefused
				}
				return nil
			}
			r.start()
			r.wait(within)
			if took := time.Since(r.began); took < within-time.Minute || !errors.Is(r.errs["vm-1"], errRefused) {
				t.Errorf("after %s: %v", took, r.errs)
			}
		})
	}
}

func TestAKeptFleetOutwaitsARefusal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, step(3))
		r.run.Plan.KeepFleet = true
		r.trouble = func(context.Context, string, bool) error {
			if now := time.Since(r.began); now > time.Minute && now < time.Hour {
				return errRefused
			}
			return nil
		}
		r.start()
		time.Sleep(time.Hour + time.Minute)
		r.mu.Lock()
		defer r.mu.Unlock()
		if len(r.errs) > 0 {
			t.Errorf("agents have ended: %v", r.errs)
		}
	})
}

func TestAVMThatAloneIsCutOffIsStillBlamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, step(600))
		r.run.Plan.Timeouts.ArrivalS = 240
		r.trouble = func(_ context.Context, vm string, _ bool) error {
			if vm == "vm-1" && time.Since(r.began) > 10*time.Second {
				return errors.New("no route to host")
			}
			return nil
		}
		r.start()
		r.requireFailure(5*time.Minute, "vm-1 sent no heartbeat")
	})
}

// deadDisk makes one VM's preparing hang as mkfs does on a dead disk, deaf to any signal.
func (r *rig) deadDisk() {
	dead := make(chan struct{})
	r.Cleanup(func() { close(dead); synctest.Wait() })
	r.prepare = func(_ context.Context, spec workload.Spec) error {
		if spec.VM.Index == 1 {
			<-dead
		}
		return nil
	}
}

func TestADiskThatDiesWhilePreparingFailsTheRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, step(3))
		r.deadDisk()
		r.start()
		r.requireFailure(23*time.Minute, "vm-1: its disks completed nothing for 20m0s while it was preparing")
	})
}

func TestStopEndsARunOnADeadDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, step(3))
		r.deadDisk()
		r.start()
		time.Sleep(10 * time.Second)
		r.must(store.PutJSON(t.Context(), r.run.Store, record.StopKey, record.Stop{}))
		r.requireFailure(2*time.Minute, "stopped")
	})
}

func TestPreparingMayTakeLongWhileTheDisksWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, step(3))
		r.prepare = func(ctx context.Context, spec workload.Spec) (err error) {
			for range 3 {
				err = errors.Join(err, store.Sleep(ctx, 15*time.Minute), r.touch(spec.VM.Name))
			}
			return err
		}
		r.start()
		r.requireWhole(time.Hour)
	})
}

func TestAShortPauseIsRecordedEvenAtAStepsEnd(t *testing.T) {
	for _, at := range []time.Duration{5 * time.Second, 19500 * time.Millisecond} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, step(20))
			r.start()
			time.Sleep(5 * time.Second)
			start, err := store.GetJSON[record.Start](t.Context(), r.run.Store, record.StartKey(0))
			r.must(err)
			time.Sleep(time.Until(start.At.Add(at)))
			r.mu.Lock()
			r.paused["vm-1"] = []store.Jump{{By: 80 * time.Millisecond, From: time.Now().Add(-time.Second), To: time.Now()}}
			r.mu.Unlock()
			r.wait(time.Minute)
			var events []record.Event
			for _, line := range r.lines(0, "vm-1") {
				if line.Event != nil {
					events = append(events, *line.Event)
				}
			}
			if len(events) != 1 || events[0].EndMs-events[0].StartMs != 80 || *events[0].BeganWithin != [2]int64{at.Milliseconds() - 1000, at.Milliseconds()} {
				t.Errorf("a pause at %s gave %+v", at, events)
			}
		})
	}
}

func TestTheFleetWaitsForAnOperatorThatWaitsForTheCluster(t *testing.T) {
	hook := plan.Action{Name: "h", Do: action.Hook, TimeoutS: 1800}
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, step(3, hook))
		r.start()
		time.Sleep(49 * time.Minute)
		if status, err := r.run.Status(t.Context()); err != nil || status.Started > 0 || status.State != record.Running {
			t.Fatalf("%+v, %v", status, err)
		}
		r.requireFailure(51*time.Minute, "waited 50m6s for hcilab")
	})
}
