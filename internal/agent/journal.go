package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// journal is what a VM must remember across a reboot.
type journal struct {
	path  string
	RunID string `json:"run_id"`
	// Rebooted says that the reboot for kernel_args has been made.
	Rebooted bool `json:"rebooted"`
	Joined   bool `json:"joined"`
	Step     int  `json:"step"`
	Finished bool `json:"finished"`
}

func openJournal(dir, runID string) (*journal, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	j := &journal{path: filepath.Join(dir, "journal.json"), RunID: runID}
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
	if j.RunID != runID {
		return nil, fmt.Errorf("%s is of run %s, not %s; each run needs a fresh VM", j.path, j.RunID, runID)
	}
	return j, nil
}

func (j *journal) save() error {
	data, err := json.Marshal(j)
	if err != nil {
		return err
	}
	return writeDurably(j.path, data)
}

const unfinished = ".tmp"

// writeDurably leaves the old file or the whole new one, whenever the power fails.
func writeDurably(path string, data []byte) error {
	f, err := os.Create(path + unfinished)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Sync(), f.Close()); err != nil {
		return errors.Join(err, os.Remove(f.Name()))
	}
	if err := os.Rename(f.Name(), path); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
