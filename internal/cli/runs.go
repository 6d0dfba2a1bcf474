package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"hcilab/internal/record"
	"hcilab/internal/run"
)

func runsCommand() *cobra.Command {
	var at location
	var filter run.Filter
	states := []string{record.Running, record.Complete, record.Failed}
	cmd := &cobra.Command{
		Use:   "runs",
		Short: "List runs, newest first",
		Example: `  hcilab runs
  hcilab runs --store s3://bench --label firmware=7.1 --status complete
  hcilab runs --name oltp --limit 3 --json | jq -r '.[].run_id'`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if filter.Status != "" && !slices.Contains(states, filter.Status) {
				return fmt.Errorf("--status is one of %s, not %q", strings.Join(states, ", "), filter.Status)
			}
			if filter.Limit < 0 {
				return errors.New("--limit must not be negative")
			}
			shelf, err := at.Open()
			if err != nil {
				return err
			}
			runs, err := run.List(cmd.Context(), shelf, filter)
			switch {
			case err != nil || wantsJSON(cmd):
				return answer(cmd, runs, err)
			case len(runs) == 0:
				fmt.Fprintf(cmd.ErrOrStderr(), "No run in %s fits.\n", shelf.Address)
				return nil
			}
			return run.PrintList(cmd.OutOrStdout(), runs)
		},
	}
	cmd.Flags().StringArrayVar(&filter.Labels, "label", nil, "only runs with this `key[=value]` in their labels; may be repeated")
	cmd.Flags().StringVar(&filter.Name, "name", "", "only runs of this `blueprint`")
	cmd.Flags().StringVar(&filter.RunLabel, "run-label", "", "only runs with this run_label")
	cmd.Flags().StringVar(&filter.Status, "status", "", "only runs that are running, complete or failed")
	cmd.Flags().IntVar(&filter.Limit, "limit", 0, "at most this many; 0 for all")
	completeFlag(cmd, "status", states...)
	addJSONFlag(cmd)
	at.addFlags(cmd)
	return cmd
}
