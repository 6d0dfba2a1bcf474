package cli

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"hcilab/internal/analysis/compare"
	"hcilab/internal/analysis/trend"
	"hcilab/internal/render/trends"
	"hcilab/internal/run"
)

func trendCommand() *cobra.Command {
	var at location
	var filter run.Filter
	var options compare.Options
	var page string
	cmd := &cobra.Command{
		Use:   "trend",
		Short: "Follow a blueprint's figures over its runs, and find where they changed",
		Long: `Take the complete runs in the store, by blueprint and in order of time. For each
headline figure, find the runs at which it moved to a new level, and say what
differed in the set-up then. A new level shows once two runs have had it.

It exits 0 whatever it finds. For a gate, use compare.`,
		Example: `  hcilab trend --store s3://bench --html trend.html
  hcilab trend --blueprint oltp --label suite=nightly --label side=prod --last 60
  hcilab trend --metric write_p99_ms --json | jq '.changes'`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if filter.Limit < 0 {
				return errors.New("--last must not be negative")
			}
			history, err := run.History(cmd.Context(), at.Options, filter)
			if err != nil {
				return err
			}
			t, err := trend.Of(history.Runs[0], options)
			if err != nil {
				return err
			}
			if t.Warnings = append(t.Warnings, history.Notes...); wantsJSON(cmd) {
				err = printJSON(cmd.OutOrStdout(), t)
			} else {
				err = trends.Text(cmd.OutOrStdout(), t)
			}
			if err != nil || page == "" {
				return err
			}
			return writeTo(cmd, page, func(w io.Writer) error { return trends.HTML(w, t, reportLinks(page, history.Addresses)) })
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&filter.Name, "blueprint", "", "only runs of the blueprint with this `name`")
	flags.StringArrayVar(&filter.Labels, "label", nil, "only runs with this `key[=value]` in their labels; may be repeated")
	flags.IntVar(&filter.Limit, "last", 0, "only this `number` of the newest runs of each blueprint; 0 for all")
	flags.StringVar(&page, "html", "", "also write a page with charts to this `file`")
	addFigureFlags(cmd, &options)
	addJSONFlag(cmd)
	at.addFlags(cmd)
	return cmd
}
