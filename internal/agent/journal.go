package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"hcilab/internal/durable"
	"hcilab/internal/plan"
	"hcilab/internal/record"
)

// journal is what a VM must remember across a reboot. Whatever would be harmful
// to do twice, or to take for done, is written down before it is begun.
type journal struct {
	path string
	// saving keeps work that was abandoned, should it wake, from writing at the same time.
	saving sync.Mutex
	// noting is for a step's actions. The loads leave the journal alone while they run, so only those share it.
	noting sync.Mutex

	FleetID string `json:"fleet_id"`
	// Rebooted says that the reboot for kernel_args has been made.
	Rebooted bool                  `json:"rebooted"`
	Roles    map[string]*roleState `json:"roles"`
	Earlier  []record.EarlierRun   `json:"earlier"`
	Run      runState              `json:"run"`
}

// roleState is the history of one role's disks.
type roleState struct {
	// Layout has been begun on them, and Built says that it was completed.
	Layout plan.Layout `json:"layout"`
	Built  bool        `json:"built"`
	// Content is one of the values of record.Result.Contents.
	Content string `json:"content"`
	// Fill is the prefill whose data they are known still to hold.
	Fill *plan.Prefill `json:"fill"`
}

// runState is how far the VM has come in its present run.
type runState struct {
	ID     string `json:"id"`
	Joined bool   `json:"joined"`
	// Used says that a step of this run has been at the disks.
	Used bool `json:"used"`
	// Step is the one in hand, and Attempt counts the boots within it.
	Step    int `json:"step"`
	Attempt int `json:"attempt"`
	// Acts are the step's actions in this guest that have been begun.
	Acts map[string]record.Act `json:"acts"`
	// Previous is when the step before this one was planned to end.
	Previous time.Time `json:"previous"`
	Finished bool      `json:"finished"`
}

func openJournal(dir string, first *plan.Plan) (*journal, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	j := &journal{path: filepath.Join(dir, "journal.json"), FleetID: first.FleetID, Roles: map[string]*roleState{}, Run: runState{ID: first.RunID}}
	data, err := os.ReadFile(j.path)
	if errors.Is(err, os.ErrNotExist) {
		return j, nil
	}
	if err == nil {
		err = json.Unmarshal(data, j)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", j.path, err)
	}
	if j.FleetID != first.FleetID {
		return nil, fmt.Errorf("%s is of fleet %s, not %s; each fleet needs fresh VMs", j.path, j.FleetID, first.FleetID)
	}
	return j, nil
}

// note saves the account of an action in this guest.
func (j *journal) note(act record.Act) error {
	j.noting.Lock()
	defer j.noting.Unlock()
	if j.Run.Acts == nil {
		j.Run.Acts = map[string]record.Act{}
	}
	j.Run.Acts[act.Name] = act
	return j.save()
}

func (j *journal) save() error {
	j.saving.Lock()
	defer j.saving.Unlock()
	data, err := json.Marshal(j)
	if err == nil {
		err = durable.Write(j.path, data)
	}
	if err != nil {
		return fmt.Errorf("the journal cannot be written, and without it a reboot could overwrite data: %w", err)
	}
	return nil
}
