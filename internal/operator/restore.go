package operator

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"hcilab/internal/plan"
	"hcilab/internal/record"
)

// Restorer puts back what runs have left switched off or in maintenance.
type Restorer struct {
	Results   string
	NewDriver NewDriver
	Say       func(string)
	// Limit is how long each of node power, maintenance and VM power is tried for.
	Limit time.Duration
	// NodesOnly leaves VMs as they are. They harm nobody else, and their run may yet go on.
	NodesOnly bool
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

func (r Restorer) restoreIfFree(ctx context.Context, j *journal) (owed bool, err error) {
	if free, err := j.lock.TryLock(); !free {
		return false, err
	}
	defer j.lock.Unlock() //nolint:errcheck // the lock ends with the process anyway
	if err := j.load(); err != nil || !j.state.owes() {
		return false, err
	}
	s := newSite(j.state.Platform, r.NewDriver)
	defer s.close()
	return true, r.restore(ctx, j, s)
}

// restore needs no store. What it cannot put back stays in the journal.
func (r Restorer) restore(ctx context.Context, j *journal, s *site) error {
	owed := read(j, func(s *state) state { return *s })
	if !owed.owesNodes() && (r.NodesOnly || !owed.owes()) {
		return nil
	}
	// A journal that cannot be written must not keep the power off.
	failures := j.update(func(s *state) { s.Restored = true })
	giveBack := func(what string, names []string, limit time.Duration, do func(context.Context, string) error, list func(*state) *[]string) error {
		if len(names) == 0 {
			return nil
		}
		r.Say(fmt.Sprintf("Putting back what run %s left: %s %s.", owed.RunID, what, record.Names(names)))
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		done, err := each(ctx, names, do)
		if err != nil {
			err = fmt.Errorf("%s %w", what, err)
		}
		return errors.Join(err, j.update(func(s *state) { *list(s) = without(*list(s), done...) }))
	}
	failures = errors.Join(failures,
		giveBack("powering on", owed.NodesOff, r.Limit, s.nodeOn, func(s *state) *[]string { return &s.NodesOff }),
		giveBack("ending the maintenance of", owed.InMaintenance, r.Limit, s.exitMaintenance, func(s *state) *[]string { return &s.InMaintenance }))
	for _, act := range owed.Acts {
		unsure := act.Do == plan.NodeEnterMaintenance && (act.Ended.IsZero() || act.Error != "")
		if unsure && slices.ContainsFunc(act.Nodes, func(node string) bool { return slices.Contains(owed.InMaintenance, node) }) {
			r.Say("The platform may still be taking " + record.Names(act.Nodes) + " into maintenance; look at its tasks.")
		}
	}
	if !r.NodesOnly {
		// The VMs may have been destroyed since, so they get one short chance.
		if err := giveBack("powering on", owed.VMsOff, min(r.Limit, lookLimit), s.vmOn, func(s *state) *[]string { return &s.VMsOff }); err != nil {
			r.Say(fmt.Sprintf("Gave up %v", err))
		}
		failures = errors.Join(failures, j.update(func(s *state) { s.VMsOff = nil }))
	}
	if failures != nil {
		return fmt.Errorf("not all that run %s changed could be put back: %w\nWith the platform's and the BMCs' logins set, run: hcilab restore --results %s", owed.RunID, failures, r.Results)
	}
	return nil
}
