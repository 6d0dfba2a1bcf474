package cli

import (
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/render/report"
	"hcilab/internal/run"
	"hcilab/internal/store/locate"
)

var (
	formats = map[string]func(io.Writer, *summary.Summary) error{
		"table": report.Table, "html": report.HTML, "markdown": report.Markdown, "csv": report.CSV, "json": report.JSON, "junit": report.JUnit,
		"series": report.Series,
	}
	formatByExtension = map[string]string{
		".txt": "table", ".html": "html", ".htm": "html", ".md": "markdown", ".csv": "csv", ".json": "json", ".xml": "junit",
	}
)

func reportCommand() *cobra.Command {
	var at location
	var format, output string
	names := slices.Sorted(maps.Keys(formats))
	cmd := &cobra.Command{
		Use:   "report [RUN]",
		Short: "Rebuild a run's report from its stored record",
		Long: `Rebuild a run's figures from its stored record, also for a failed or unfinished
run, and write them in one format. The run itself is not changed.

It writes the report, and then exits 1 if the run failed, missed an expectation
or has a critical finding that its blueprint does not accept.`,
		Example: `  hcilab report
  hcilab report latest -o report.html
  hcilab report s3://bench/runs/latest --format junit -o hcilab.xml
  hcilab report --json | jq '.results[] | {name, iops}'`,
		Args: arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if output == "-" {
				output = ""
			}
			switch {
			case wantsJSON(cmd):
				format = "json"
			case format == "md":
				format = "markdown"
			case format == "" && output != "":
				if format = formatByExtension[strings.ToLower(filepath.Ext(output))]; format == "" {
					return fmt.Errorf("the name %s does not say which format to write; add --format with one of %s", output, strings.Join(names, ", "))
				}
			case format == "":
				format = "table"
			}
			write, ok := formats[format]
			if !ok {
				return fmt.Errorf("--format is one of %s, not %q", strings.Join(names, ", "), format)
			}
			sum, err := run.Analyze(cmd.Context(), at.Options, firstOr(args, locate.Latest))
			if err != nil {
				return err
			}
			if err := writeTo(cmd, output, func(w io.Writer) error { return write(w, sum) }); err != nil {
				return err
			}
			return run.Outcome(sum)
		},
	}
	cmd.Flags().StringVarP(&format, "format", "f", "", strings.Join(names, ", ")+" (default by the output's extension, or table)")
	cmd.Flags().StringVarP(&output, "output", "o", "", "write to this `file` and not to standard output")
	cmd.Flags().Bool(jsonFlag, false, "the same as --format json")
	cmd.MarkFlagsMutuallyExclusive(jsonFlag, "format")
	completeFlag(cmd, "format", names...)
	return at.takesRuns(cmd)
}
