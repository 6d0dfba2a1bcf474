package run

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"regexp"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/store/locate"
)

// Ended is what Wait leaves.
type Ended struct {
	Summary *summary.Summary
	// Report is the path of the run's report.html.
	Report string
	// Unrestored says what the run's actions changed and could not be put back. It may come with an error.
	Unrestored error
}

var announcement = regexp.MustCompile(`^Run (\S+): \d+ VMs, \d+ steps, stored at `)

// Announced gives the run's id from the first line that Wait says, and nothing for any other line.
func Announced(line string) string {
	if m := announcement.FindStringSubmatch(line); m != nil {
		return m[1]
	}
	return ""
}

// Wait stores the plan, carries out the run's actions and follows it to its end. It then
// fetches it and builds its report. A run that failed is no error here: see Outcome.
func (f *Follower) Wait(ctx context.Context, p *Planned) (ended Ended, err error) {
	// A folder that cannot be written should show now, and not after hours.
	if err := checkWritable(f.Results); err != nil {
		return ended, err
	}
	id, run := p.Plan.RunID, p.in(f.patient(p.bucket))
	f.Display.Say(fmt.Sprintf("Run %s: %d VMs, %d steps, stored at %s", id, len(p.Plan.VMs()), len(p.Plan.Steps), p.Address))
	status, err := f.operate(ctx, p, run, &ended.Unrestored)
	if err != nil {
		return ended, err
	}
	dir := filepath.Join(f.Results, id)
	if err := copyRecord(ctx, &locate.Run{Run: run, Address: p.Address}, p.text, dir, f.Display); err != nil {
		return ended, err
	}
	pointLatest(f.Results, id, f.Display)
	local := &record.Run{Store: store.Dir(dir), Plan: p.Plan}
	if ended.Summary, err = rebuild(ctx, local, status); err != nil {
		if ended.Summary, err = reportDamage(ctx, local, status, err); err != nil {
			return ended, err
		}
	}
	if err := f.publish(ctx, local.Store, run); err != nil {
		f.Display.Say("The report that was built here could not be stored in the bucket: " + err.Error())
	}
	ended.Report = filepath.Join(dir, record.ReportKey)
	return ended, nil
}

// publish gives those who read the bucket the plan and the report that the folder has.
func (f *Follower) publish(ctx context.Context, folder store.Store, run *record.Run) error {
	reported, err := holds(ctx, run.Store, record.ReportKey)
	if err != nil {
		return err
	}
	stored, err := run.Store.Get(ctx, record.PlanKey)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	keys := []string{record.SummaryKey, record.ReportKey}
	if p, err := plan.Parse(stored); err != nil || !reflect.DeepEqual(p, run.Plan) {
		f.Display.Say("The plan in the bucket had been rewritten. The run is judged by Terraform's, which replaces it.")
		keys = append(keys, record.PlanKey)
	}
	for _, key := range keys {
		data, err := folder.Get(ctx, key)
		if err != nil {
			return err
		}
		if err := run.Store.Put(ctx, key, data); err != nil {
			return err
		}
	}
	if !reported {
		f.Display.Say("The fleet published no report, so it was built here and stored in the bucket.")
	}
	return nil
}
