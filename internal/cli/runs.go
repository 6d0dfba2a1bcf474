package cli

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

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"hcilab/internal/record"
	"hcilab/internal/render/plain"
	"hcilab/internal/store"
	"hcilab/internal/store/locate"
)

func init() { register(runsCommand) }

// unreadable is the status of a run that this build cannot open.
const unreadable = "unreadable"

// listedRun is one element of `runs --json`.
type listedRun struct {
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

type runFilter struct {
	labels                 []string
	name, runLabel, status string
	limit                  int
}

func runsCommand() *cobra.Command {
	var at location
	var filter runFilter
	var asJSON bool
	states := []string{record.Running, record.Complete, record.Failed}
	cmd := &cobra.Command{
		Use:   "runs",
		Short: "List runs, newest first",
		Example: `  hcilab runs
  hcilab runs --store s3://bench --label firmware=7.1 --status complete
  hcilab runs --name oltp --limit 3 --json | jq -r '.[].run_id'`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if filter.status != "" && !slices.Contains(states, filter.status) {
				return fmt.Errorf("--status is one of %s, not %q", strings.Join(states, ", "), filter.status)
			}
			if filter.limit < 0 {
				return errors.New("--limit must not be negative")
			}
			shelf, err := at.Open()
			if err != nil {
				return err
			}
			runs, err := listRuns(cmd.Context(), shelf, filter)
			switch {
			case err != nil:
				return err
			case asJSON:
				return printJSON(cmd.OutOrStdout(), runs)
			case len(runs) == 0:
				fmt.Fprintf(cmd.ErrOrStderr(), "No run in %s fits.\n", shelf.Address)
				return nil
			}
			return printRuns(cmd.OutOrStdout(), runs)
		},
	}
	cmd.Flags().StringArrayVar(&filter.labels, "label", nil, "only runs with this `key[=value]` in their labels; may be repeated")
	cmd.Flags().StringVar(&filter.name, "name", "", "only runs of this `blueprint`")
	cmd.Flags().StringVar(&filter.runLabel, "run-label", "", "only runs with this run_label")
	cmd.Flags().StringVar(&filter.status, "status", "", "only runs that are running, complete or failed")
	cmd.Flags().IntVar(&filter.limit, "limit", 0, "at most this many; 0 for all")
	completeFlag(cmd, "status", states...)
	addJSONFlag(cmd, &asJSON)
	at.addFlags(cmd)
	return cmd
}

func listRuns(ctx context.Context, shelf *locate.Shelf, filter runFilter) ([]listedRun, error) {
	ids, err := shelf.IDs(ctx)
	if err != nil {
		return nil, err
	}
	runs := []listedRun{}
	for batch := range slices.Chunk(ids, 16) {
		described := make([]*listedRun, len(batch))
		var group errgroup.Group
		for i, id := range batch {
			group.Go(func() error {
				run, err := describeRun(ctx, shelf, id, filter)
				switch {
				case errors.Is(err, store.ErrRefused) || ctx.Err() != nil:
					return err
				case err == nil:
					described[i] = run
				case !errors.Is(err, store.ErrNotFound): // one bad run must not hide the rest
					described[i] = &listedRun{RunID: id, Address: shelf.Address + "/" + id, Labels: map[string]string{}, Status: unreadable, Error: err.Error()}
				}
				return nil
			})
		}
		if err := group.Wait(); err != nil {
			return nil, err
		}
		for _, run := range described {
			if run != nil && filter.fits(run) && (filter.status == "" || filter.status == run.Status) {
				if runs = append(runs, *run); len(runs) == filter.limit {
					return runs, nil
				}
			}
		}
	}
	return runs, nil
}

// describeRun spares itself the status of a run that the filter will drop.
func describeRun(ctx context.Context, shelf *locate.Shelf, id string, filter runFilter) (*listedRun, error) {
	run, err := shelf.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	p := run.Plan
	r := &listedRun{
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

func (f runFilter) fits(r *listedRun) bool {
	for _, label := range f.labels {
		key, want, hasValue := strings.Cut(label, "=")
		if value, ok := r.Labels[key]; !ok || (hasValue && value != want) {
			return false
		}
	}
	return (f.name == "" || f.name == r.Name) && (f.runLabel == "" || f.runLabel == r.RunLabel)
}

func printRuns(out io.Writer, runs []listedRun) error {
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
