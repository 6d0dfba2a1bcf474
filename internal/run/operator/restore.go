package operator

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"hcilab/internal/action"
	"hcilab/internal/figure/unit"
)

// moveLimit bounds the migrations that bring VMs back, which may be many, and slow under load.
const moveLimit = time.Hour

// nodeDebts gives, for each action that takes nodes, where the journal lists them, and how one is given back.
var nodeDebts = map[string]struct {
	owed debt
	undo func(s *site, ctx context.Context, node string, unsure bool) error
}{
	action.NodePowerOff:         {nodesOff, (*site).nodeOn},
	action.NodeEnterMaintenance: {inMaintenance, (*site).exitMaintenance},
}

// Restorer puts back what runs have left switched off or in maintenance.
type Restorer struct {
	Results   string
	NewDriver NewDriver
	Say       func(string)
	// Limit is how long each of node power, maintenance and the VMs is tried for.
	Limit time.Duration
	// NodesOnly leaves VMs as they are. They harm nobody else, and their run may yet go on.
	NodesOnly bool

	net network // nil is this machine's
}

// Restore goes through the journals that no living hcilab holds, and gives how many owed anything.
func (r Restorer) Restore(ctx context.Context) (owing int, err error) {
	entries, err := os.ReadDir(filepath.Join(r.Results, JournalFolder))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	for _, entry := range entries {
		if id, ok := strings.CutSuffix(entry.Name(), ".json"); ok {
			owed, failure := r.restoreIfFree(ctx, newJournal(r.Results, id))
			if err = errors.Join(err, failure); owed {
				owing++
			}
		}
	}
	return owing, err
}

// After is Restore for one run whose hcilab has just been ended. It waits for the guard, which may be at work.
func (r Restorer) After(ctx context.Context, runID string) error {
	j := newJournal(r.Results, runID)
	if _, err := os.Stat(j.path); err != nil {
		return nil //nolint:nilerr // a run without actions has no journal
	}
	waiting, cancel := context.WithTimeout(ctx, r.Limit)
	defer cancel()
	if _, err := j.lock.TryLockContext(waiting, time.Second); err != nil {
		return fmt.Errorf("another hcilab is still putting back what run %s changed: %w", runID, err)
	}
	_, err := r.restoreIfFree(ctx, j)
	return err
}

func (r Restorer) restoreIfFree(ctx context.Context, j *journal) (owed bool, err error) {
	if free, err := j.lock.TryLock(); !free {
		return false, err
	}
	defer j.lock.Unlock() //nolint:errcheck // the lock ends with the process anyway
	if err := j.load(); err != nil || !j.state.owes() {
		return false, err
	}
	s := newSite(j.state.Platform, j.state.Addresses, r.NewDriver, r.net)
	defer s.close()
	return true, r.restore(ctx, j, s)
}

// restore needs no store. What it cannot put back stays in the journal.
func (r Restorer) restore(ctx context.Context, j *journal, s *site) error {
	owed := j.snapshot()
	if !owed.owesNodes() && (r.NodesOnly || !owed.owes()) {
		return nil
	}
	// A journal that cannot be written must not keep the power off.
	failures := j.update(func(s *state) { s.Restored = true })
	failures = errors.Join(failures, r.nodes(ctx, j, s, action.NodePowerOff), r.nodes(ctx, j, s, action.NodeEnterMaintenance))
	// VMs need their nodes, so they stay owed for as long as those are.
	if !r.NodesOnly && !j.snapshot().owesNodes() {
		failures = errors.Join(failures, r.vms(ctx, j, s))
	}
	if failures != nil {
		return fmt.Errorf("not all that run %s changed could be put back: %w\nWith the platform's and the BMCs' logins set, run: hcilab restore --results %s", owed.RunID, failures, r.Results)
	}
	return nil
}

// nodes gives back those that one kind of action took.
func (r Restorer) nodes(ctx context.Context, j *journal, s *site, took string) error {
	list, undo, what := nodeDebts[took].owed, nodeDebts[took].undo, action.Of(action.Of(took).UndoneBy).Doing
	owed, limit := j.snapshot(), r.Limit
	names := *list(&owed)
	if len(names) == 0 {
		return nil
	}
	r.announce(owed, what, names)
	if slices.ContainsFunc(names, func(node string) bool { return owed.unsure(took, node) }) {
		r.Say(fmt.Sprintf("The request of %s may still take effect, so this watches for up to %s.", took, lateLimit))
		limit += lateLimit
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if err := giveBack(ctx, j, names, list, func(ctx context.Context, node string) error { return undo(s, ctx, node, owed.unsure(took, node)) }); err != nil {
		return fmt.Errorf("%s %w", what, err)
	}
	return nil
}

// vms gives them one chance, since they may have been destroyed.
func (r Restorer) vms(ctx context.Context, j *journal, s *site) error {
	owed := j.snapshot()
	try := func(what string, names []string, limit time.Duration, do func(context.Context) error) {
		if len(names) == 0 {
			return
		}
		r.announce(owed, what, names)
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		if err := do(ctx); err != nil {
			r.Say(fmt.Sprintf("Gave up %s %v", what, err))
		}
	}
	try("moving back", slices.Sorted(maps.Keys(owed.Home)), moveLimit, func(ctx context.Context) error {
		return bringHome(ctx, j, s, owed.Home, min(r.Limit, movePatience))
	})
	try(action.Of(action.VMPowerOn).Doing, owed.VMsOff, min(r.Limit, lookLimit), func(ctx context.Context) error {
		return all(ctx, owed.VMsOff, s.vmOn)
	})
	return j.update(func(s *state) {
		s.VMsOff = nil
		clear(s.Home)
	})
}

func (r Restorer) announce(owed state, what string, names []string) {
	r.Say(fmt.Sprintf("Putting back what run %s left: %s %s.", owed.RunID, what, unit.Names(names)))
}
