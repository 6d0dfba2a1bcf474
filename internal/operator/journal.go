package operator

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/gofrs/flock"

	"hcilab/internal/durable"
	"hcilab/internal/platform"
	"hcilab/internal/record"
)

// JournalFolder is where a results folder keeps the journals, one for each run.
const JournalFolder = ".journal"

// state is what hcilab must remember if it is killed. It lies on the operator's
// disk: guests can write the bucket, and the bucket may be down with the cluster.
type state struct {
	RunID    string          `json:"run_id"`
	Platform platform.Config `json:"platform"`
	// Acts holds each action that has begun, by "<step>/<name>".
	Acts map[string]record.Act `json:"acts"`

	// What is owed is noted before it is taken, and struck out after it is given back.
	NodesOff      []string `json:"nodes_off,omitempty"`
	InMaintenance []string `json:"in_maintenance,omitempty"`
	VMsOff        []string `json:"vms_off,omitempty"`
	// Down gives the VMs that were on each node when its power was cut.
	Down map[string][]string `json:"down,omitempty"`
	// Restored says that something was put back outside the plan, which spoils the run.
	Restored bool `json:"restored,omitempty"`
}

func (s state) owesNodes() bool { return len(s.NodesOff)+len(s.InMaintenance) > 0 }

func (s state) owes() bool { return s.owesNodes() || len(s.VMsOff) > 0 }

// journal is a state and its file. Whoever holds the lock owns it.
type journal struct {
	path string
	lock *flock.Flock

	mu    sync.Mutex
	state state
}

func newJournal(results, runID string) *journal {
	base := filepath.Join(results, JournalFolder, runID)
	return &journal{path: base + ".json", lock: flock.New(base + ".lock"), state: state{RunID: runID, Acts: map[string]record.Act{}}}
}

// load reads the file, if there is one.
func (j *journal) load() error {
	data, err := os.ReadFile(j.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if err := json.Unmarshal(data, &j.state); err != nil {
		return fmt.Errorf("%s is damaged (%w); check the nodes' power and maintenance by hand, then delete it", j.path, err)
	}
	return nil
}

// read gives one part of the state.
func read[T any](j *journal, part func(*state) T) T {
	j.mu.Lock()
	defer j.mu.Unlock()
	return part(&j.state)
}

// update changes the state, and returns once the change would survive a crash.
func (j *journal) update(change func(*state)) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	change(&j.state)
	data, err := json.MarshalIndent(j.state, "", "  ")
	if err == nil {
		err = durable.Write(j.path, data)
	}
	if err != nil {
		return fmt.Errorf("the journal cannot be written: %w", err)
	}
	return nil
}

// with and without make new lists, so that a reader's copy of the old one stays good.
func with(list []string, more ...string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(list, more))))
}

func without(list []string, fewer ...string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(name string) bool { return slices.Contains(fewer, name) })
}
