package suite

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"hcilab/blueprints"
	"hcilab/internal/durable"
	"hcilab/internal/run/engine"
)

// Folder is where a results folder keeps its suites: a folder for each sitting, and a link with the suite's name to its newest.
const Folder = "suites"

const progressFile = "progress.json"

// sitting is one pass through a suite, however often it is interrupted.
type sitting struct {
	dir string

	Finished bool `json:"finished"`
	// Done is by the jobs' keys.
	Done map[string]outcome `json:"done"`
	// Standing has, by workspace, each state that may hold a fleet. It is noted before the apply.
	Standing map[string]engine.Engine `json:"standing"`
}

// outcome is a job's run, or why it has none.
type outcome struct {
	RunID string `json:"run_id,omitempty"`
	Error string `json:"error,omitempty"`
}

// lastSitting gives a finished one for a suite that has had none.
func lastSitting(results, name string) (*sitting, error) {
	s := &sitting{Finished: true, Done: map[string]outcome{}, Standing: map[string]engine.Engine{}}
	var data []byte
	dir, err := filepath.EvalSymlinks(filepath.Join(results, Folder, name))
	if s.dir = dir; err == nil {
		data, err = os.ReadFile(filepath.Join(dir, progressFile))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	} else if err == nil {
		err = json.Unmarshal(data, s)
	}
	if err != nil {
		return nil, fmt.Errorf("the progress of the last sitting cannot be read (%w); see with `terraform workspace list` that it left no fleet, and delete %s", err, filepath.Join(results, Folder, name))
	}
	return s, nil
}

// newSitting makes its folder, and the link to that.
func newSitting(results, name string) (s *sitting, err error) {
	s = &sitting{Done: map[string]outcome{}, Standing: map[string]engine.Engine{}}
	for at := time.Now().UTC(); s.dir == "" || errors.Is(err, fs.ErrExist); at = at.Add(time.Second) {
		s.dir = filepath.Join(results, Folder, name+at.Format("-20060102-150405"))
		err = os.Mkdir(s.dir, 0o755)
	}
	if err == nil {
		err = s.save()
	}
	if err != nil {
		return nil, err
	}
	return s, renameio.Symlink(filepath.Base(s.dir), filepath.Join(results, Folder, name))
}

func (s *sitting) save() error {
	data, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		return err
	}
	return durable.Write(filepath.Join(s.dir, progressFile), data)
}

// writeCatalogue gives the blueprints that are built in a folder in which Terraform can read them.
func writeCatalogue(dir string) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	return os.CopyFS(dir, blueprints.FS)
}
