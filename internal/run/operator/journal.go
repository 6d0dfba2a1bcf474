package operator

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/netip"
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
	// Home gives the node of each VM that a maintenance has driven away.
	Home map[string]string `json:"home,omitempty"`

	// Addresses are those that the manager's and the BMCs' names had, since a fault may take DNS with it.
	Addresses map[string][]netip.Addr `json:"addresses,omitempty"`
	// Recovering lists the nodes that have come back since the cluster last had all its redundancy.
	Recovering []string `json:"recovering,omitempty"`
	// Down gives the VMs that were on each node when its power was cut.
	Down map[string][]string `json:"down,omitempty"`
	// Restored says that something was put back outside the plan, which spoils the run.
	Restored bool `json:"restored,omitempty"`
}

func (s state) owesNodes() bool { return len(s.NodesOff)+len(s.InMaintenance) > 0 }

func (s state) owes() bool { return s.owesNodes() || len(s.VMsOff)+len(s.Home) > 0 }

// away lists the nodes that this run has taken.
func (s state) away() []string { return with(s.NodesOff, s.InMaintenance...) }

// unsure reports whether a node that is owed was asked to go away by an action that did not see it go.
func (s state) unsure(do, node string) bool {
	for _, act := range s.Acts {
		if act.Do == do && (act.Ended.IsZero() || act.Error != "") && slices.Contains(act.Nodes, node) {
			return slices.Contains(s.away(), node)
		}
	}
	return false
}

// A debt is one of the lists of what is owed.
type debt func(*state) *[]string

func nodesOff(s *state) *[]string      { return &s.NodesOff }
func inMaintenance(s *state) *[]string { return &s.InMaintenance }
func vmsOff(s *state) *[]string        { return &s.VMsOff }

// journal is a state and its file. Whoever holds the lock owns it.
type journal struct {
	path string
	lock *flock.Flock

	mu    sync.Mutex
	state state
}

func newJournal(results, runID string) *journal {
	base := filepath.Join(results, JournalFolder, runID)
	return &journal{path: base + ".json", lock: flock.New(base + ".lock"), state: state{
		RunID: runID, Acts: map[string]record.Act{}, Home: map[string]string{}, Down: map[string][]string{},
	}}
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

// snapshot gives a state that later changes leave alone.
func (j *journal) snapshot() state {
	j.mu.Lock()
	defer j.mu.Unlock()
	s := j.state
	s.Acts, s.Home, s.Down = maps.Clone(s.Acts), maps.Clone(s.Home), maps.Clone(s.Down)
	return s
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
