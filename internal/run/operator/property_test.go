package operator

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"hcilab/internal/action"
	"hcilab/internal/plan"
)

// chain has each action follow the one before. The first is due at 60 s.
func chain(actions ...plan.Action) []plan.Action {
	for i := range actions {
		if actions[i].Name = fmt.Sprint("act-", i); i == 0 {
			actions[i].AtS = 60
		} else {
			actions[i].After = actions[i-1].Name
		}
	}
	return actions
}

func act(do string, delayS float64, nodes ...int) plan.Action {
	return plan.Action{Do: do, DelayS: delayS, Nodes: nodes}
}

func thenReady(a plan.Action) plan.Action {
	a.WaitFor = plan.ClusterReady
	return a
}

const (
	off, on     = action.NodePowerOff, action.NodePowerOn
	enter, exit = action.NodeEnterMaintenance, action.NodeExitMaintenance
)

// chains has careful blueprints and careless ones.
func chains() [][]plan.Action {
	return [][]plan.Action{
		chain(act(off, 0, 0), thenReady(act(on, 10, 0)), act(off, 0, 1), thenReady(act(on, 300, 1))),
		chain(act(off, 0, 0, 1, 2, 3), thenReady(act(on, 10, 0, 1, 2, 3))),
		chain(act(enter, 0, 0), thenReady(act(exit, 60, 0)), act(enter, 0, 1), thenReady(act(exit, 0, 1))),
		chain(act(enter, 0, 1), act(off, 5, 1), thenReady(act(on, 20, 1)), thenReady(act(exit, 0, 1))),
		chain(act(off, 0, 0), act(on, 0, 0), act(off, 0, 1), act(on, 0, 1)),
		chain(act(enter, 0, 0), act(exit, 0, 0), act(off, 100, 2), act(on, 0, 2)),
		chain(act(off, 0, 0), act(enter, 0, 1), act(exit, 0, 1), act(on, 0, 0)),
		{{Name: "cut", Do: off, AtS: 60, Nodes: []int{0}}, {Name: "back", Do: on, AtS: 62, Nodes: []int{0}}},
	}
}

func pick[T any](r *rand.Rand, among ...T) T { return among[r.IntN(len(among))] }

// schedule gives a seed's world, with its chain and its own troubles.
func schedule(t *testing.T, seed uint64) *experiment {
	r := rand.New(rand.NewPCG(seed, 2))
	e := newExperiment(t, chains()[seed%uint64(len(chains()))]...)
	sometimes := func(oneIn int, longest time.Duration) (s span) {
		if r.IntN(oneIn) == 0 {
			s.from = 30*time.Second + time.Duration(r.Int64N(int64(pick(r, 2*time.Minute, 12*time.Minute))))
			s.until = s.from + time.Duration(r.Int64N(int64(longest)))
		}
		return s
	}
	e.late, e.lag, e.slow = pick(r, 0, time.Duration(r.IntN(60))*time.Second, time.Minute), pick(r, 0, time.Minute), pick(r, 0, time.Second)
	e.tolerates, e.lostReplies = pick(r, 1, 1, 2), r.IntN(10) == 0
	e.noManager, e.noDNS = sometimes(3, 20*time.Minute), sometimes(2, 1000*time.Hour)
	e.deadDisk, e.deadNode = sometimes(8, 20*time.Minute), sometimes(8, 20*time.Minute)
	if r.IntN(3) == 0 {
		e.guests, e.config.AllowOutageOf = map[string]string{"manager.test": "a", "dns.test": "a"}, []string{"manager", "dns"}
	}
	return e
}

// point is the count-th time that a process passes a named point.
type point struct {
	name  string
	count int
}

// points lists the points of a process's life from the start of the step, in order, without the repeats of a wait.
func points(t *testing.T, seed uint64) (all []point) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		counts, p := map[string]int{}, schedule(t, seed).newProcess()
		p.at = func(name string) {
			mu.Lock()
			defer mu.Unlock()
			counts[name]++
			recent := all[max(0, len(all)-6):]
			if len(p.told("start")) > 0 && !slices.ContainsFunc(recent, func(p point) bool { return p.name == name }) {
				all = append(all, point{name, counts[name]})
			}
		}
		_ = p.wait(t.Context())
	})
	return all
}

func TestNodeActionsAreSafeInEverySchedule(t *testing.T) {
	var mu sync.Mutex
	struck := map[string]int{}
	t.Run("seed", func(t *testing.T) {
		for seed := range uint64(500) {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel()
				r := rand.New(rand.NewPCG(seed, 3))
				chosen := pick(r, points(t, seed)...)
				how := pick(r, "interrupt", "kill", "kill the guard too", "kill and apply again")
				synctest.Test(t, func(t *testing.T) {
					if owing := disturb(schedule(t, seed), r, chosen, how); owing {
						mu.Lock()
						defer mu.Unlock()
						struck[how]++
						struck[chosen.name]++
					}
				})
			})
		}
	})
	t.Logf("struck while a node was owed: %v", struck)
	for _, want := range []string{
		"interrupt", "kill", "kill the guard too", "kill and apply again",
		"before off", "after off", "before on", "after on", "before enter", "after enter", "before exit", "after exit",
	} {
		if struck[want] == 0 {
			t.Errorf("no schedule had %q while a node was owed", want)
		}
	}
}

// disturb ends hcilab at a point, goes on as its guard and its user would, and reports whether a node was owed then.
func disturb(e *experiment, r *rand.Rand, at point, how string) (owing bool) {
	ctx := e.t.Context()
	first := e.newProcess()
	life, end := context.WithCancel(ctx)
	defer end()
	var mu sync.Mutex
	seen := 0
	first.at = func(name string) {
		mu.Lock()
		defer mu.Unlock()
		if name == at.name {
			seen++
		}
		if seen == at.count && life.Err() == nil {
			j := newJournal(first.folder, e.plan.RunID)
			must(0, j.load())
			if owing = j.state.owesNodes(); how != "interrupt" {
				first.kill()
			}
			end()
		}
	}
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() {
		_ = first.wait(life) // what it leaves is the guard's
		end()
	})
	if <-life.Done(); !first.dead.Load() {
		running.Wait()
	}

	guard := e.newProcess()
	guarding, stop := context.WithCancel(ctx)
	defer stop()
	if how == "kill the guard too" {
		doomed := guard
		running.Go(func() { _ = doomed.restore(guarding, true) })
		time.Sleep(time.Duration(r.Int64N(int64(pick(r, time.Second, 3*time.Minute)))))
		doomed.kill()
		stop()
		time.Sleep(pick(r, 0, time.Hour))
		guard = e.newProcess()
	}
	if err := guard.restore(ctx, true); err != nil {
		e.t.Errorf("the guard: %v", err)
	}
	if how == "kill and apply again" {
		_ = e.newProcess().wait(ctx)
		must(0, e.newProcess().restore(ctx, true))
	}
	e.wantWhole(false)
	mu.Lock()
	defer mu.Unlock()
	return owing
}
