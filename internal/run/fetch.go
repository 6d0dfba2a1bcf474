package run

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"hcilab/internal/record"
	"hcilab/internal/run/watch"
	"hcilab/internal/store/locate"
)

// Fetched is a run's copy.
type Fetched struct {
	Folder string `json:"folder"`
	Report string `json:"report"`
	RunID  string `json:"run_id"`
	Status string `json:"status"`
}

// Fetch copies a run, in any state, to a folder of its own under results, and builds its report there.
func Fetch(ctx context.Context, run *locate.Run, results string, d *watch.Display) (*Fetched, error) {
	if run.Local {
		return nil, onlyACopy(run, "fetch")
	}
	// The id names the folder, so another run's id would overwrite that run's copy.
	id := run.Plan.RunID
	if id != path.Base(run.Address) || strings.EqualFold(id, locate.Latest) {
		return nil, fmt.Errorf("the plan at %s gives the run's id as %s, so it has been rewritten or moved; put the run's own plan.json back, or move the run to the folder of its id", run.Address, id)
	}
	if err := checkWritable(results); err != nil {
		return nil, err
	}
	run.Store = watch.Patient(run.Store, 5*time.Minute, d.Say)
	dir := filepath.Join(results, id)
	if err := copyRecord(ctx, run, nil, dir, d); err != nil {
		return nil, err
	}
	if last, err := os.Readlink(filepath.Join(results, locate.Latest)); err != nil || locate.Stamp(last) <= locate.Stamp(id) {
		pointLatest(results, id, d)
	}
	local, err := locate.Folder(ctx, dir)
	if err != nil {
		return nil, err
	}
	status, err := local.Status(ctx)
	if err != nil {
		return nil, err
	}
	_, err = rebuild(ctx, local.Run, status)
	return &Fetched{Folder: dir, Report: filepath.Join(dir, record.ReportKey), RunID: id, Status: status.State}, err
}

func checkWritable(dir string) error {
	var f *os.File
	err := os.MkdirAll(dir, 0o755)
	if err == nil {
		f, err = os.CreateTemp(dir, ".probe-")
	}
	if err != nil {
		return fmt.Errorf("the results folder cannot be written: %w; choose another", err)
	}
	return errors.Join(f.Close(), os.Remove(f.Name()))
}

// pointLatest points the link `latest` in a results folder at a run, in one step, or says why it cannot.
func pointLatest(results, id string, d *watch.Display) {
	link := filepath.Join(results, locate.Latest)
	if info, err := os.Lstat(link); err == nil && info.Mode()&fs.ModeSymlink == 0 {
		d.Say(link + " is not a link, so it was left as it is; move it away to have it follow the newest run")
	} else if err := renameio.Symlink(id, link); err != nil {
		d.Say(err.Error())
	}
}
