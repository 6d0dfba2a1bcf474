package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"hcilab/internal/render/plain"
	"hcilab/internal/store"
	"hcilab/internal/store/locate"
)

// unreadable is the status of a run that this build cannot open.
const unreadable = "unreadable"

// Listed is one element of `runs --json`.
type Listed struct {
	RunID        string            `json:"run_id"`
	Address      string            `json:"address"`
	Name         string            `json:"name"`
	RunLabel     string            `json:"run_label"`
	Labels       map[string]string `json:"labels"`
	CreatedAt    *time.Time        `json:"created_at"`
	Status       string            `json:"status"`
	Stopped      bool              `json:"stopped"`
	Platform     string            `json:"platform"`
	VMs          int               `json:"vms"`
	Steps        int               `json:"steps"`
	StepsStarted int               `json:"steps_started"`
	Error        string            `json:"error,omitempty"`
}

// Filter chooses runs. What is empty fits any.
type Filter struct {
	// Labels are each a key, or key=value.
	Labels                 []string
	Name, RunLabel, Status string
	Limit                  int
}

// List gives the runs of a shelf that fit, newest first.
func List(ctx context.Context, shelf *locate.Shelf, filter Filter) ([]Listed, error) {
	ids, err := shelf.IDs(ctx)
	if err != nil {
		return nil, err
	}
	runs := []Listed{}
	for batch := range slices.Chunk(ids, store.Parallel) {
		described := make([]*Listed, len(batch))
		err := store.Each(ctx, batch, func(ctx context.Context, i int, id string) error {
			run, err := describe(ctx, shelf, id, filter)
			switch {
			case errors.Is(err, store.ErrRefused) || ctx.Err() != nil:
				return err
			case err == nil:
				described[i] = run
			case !errors.Is(err, store.ErrNotFound): // one bad run must not hide the rest
				described[i] = &Listed{RunID: id, Address: shelf.Address + "/" + id, Labels: map[string]string{}, Status: unreadable, Error: err.Error()}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		for _, run := range described {
			if run != nil && filter.fits(run) && (filter.Status == "" || filter.Status == run.Status) {
				if runs = append(runs, *run); len(runs) == filter.Limit {
					return runs, nil
				}
			}
		}
	}
	return runs, nil
}

// describe spares itself the status of a run that the filter will drop.
func describe(ctx context.Context, shelf *locate.Shelf, id string, filter Filter) (*Listed, error) {
	run, err := shelf.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	p := run.Plan
	r := &Listed{
		RunID: p.RunID, Address: run.Address, Name: p.Name, RunLabel: p.RunLabel, Labels: map[string]string{},
		Platform: p.Platform.Name, VMs: len(p.VMs()), Steps: len(p.Steps),
	}
	maps.Copy(r.Labels, p.Labels)
	if created, err := time.Parse("20060102-150405", locate.Stamp(p.RunID)); err == nil {
		r.CreatedAt = &created
	}
	if !filter.fits(r) {
		return r, nil
	}
	status, err := run.Status(ctx)
	if err != nil {
		return nil, err
	}
	r.Status, r.Stopped, r.StepsStarted = status.State, status.Stop != nil, status.Started
	return r, nil
}

func (f Filter) fits(r *Listed) bool {
	for _, label := range f.Labels {
		key, want, hasValue := strings.Cut(label, "=")
		if value, ok := r.Labels[key]; !ok || (hasValue && value != want) {
			return false
		}
	}
	return (f.Name == "" || f.Name == r.Name) && (f.RunLabel == "" || f.RunLabel == r.RunLabel)
}

// PrintList writes runs as a table.
func PrintList(out io.Writer, runs []Listed) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "RUN\tSTATUS\tSTEPS\tVMS\tPLATFORM\tRUN LABEL\tLABELS")
	for _, r := range runs {
		if r.Status == unreadable {
			fmt.Fprintf(w, "%s\t%s\t\t\t\t\t%s\n", plain.Line(r.RunID), r.Status, plain.Line(r.Error))
			continue
		}
		var labels []string
		for _, key := range slices.Sorted(maps.Keys(r.Labels)) {
			labels = append(labels, key+"="+r.Labels[key])
		}
		if r.Stopped {
			r.Status += " (stopped)"
		}
		fmt.Fprintf(w, "%s\t%s\t%d/%d\t%d\t%s\t%s\t%s\n", r.RunID, r.Status, r.StepsStarted, r.Steps, r.VMs,
			plain.Line(r.Platform), plain.Line(r.RunLabel), plain.Line(strings.Join(labels, " ")))
	}
	return w.Flush()
}
