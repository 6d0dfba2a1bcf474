package cli

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"hcilab/internal/analysis"
	"hcilab/internal/record"
	"hcilab/internal/report"
	"hcilab/internal/workload"
	"hcilab/internal/workload/tools"
)

func init() { register(summarizeCommand) }

func summarizeCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "summarize PATH...",
		Short: "Merge the raw output of fio, pgbench or vdbench",
		Long: `Give a fleet's figures from output that you already have: fio JSON, pgbench's
output and logs, or a vdbench folder.

Each PATH, a file or a folder, is one VM of one concurrent run, and rows of the
same name are merged. Percentiles come from merged histograms (fio's json+,
pgbench's --log); without those, a fleet's percentiles are unavailable.`,
		Example: `  hcilab summarize vm1.json vm2.json vm3.json
  hcilab summarize --json vdbench/host-*/`,
		Args: arguments(1, anyNumber),
		RunE: func(cmd *cobra.Command, args []string) error {
			vms, err := readOutputs(args)
			if err != nil {
				return err
			}
			rows, err := analysis.FromTotals(vms)
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), map[string]any{"format": record.Format, "results": rows})
			}
			return report.Rows(cmd.OutOrStdout(), rows)
		},
	}
	addJSONFlag(cmd, &asJSON)
	return cmd
}

func readOutputs(paths []string) (vms [][]record.Total, err error) {
	var seen []os.FileInfo
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(seen, func(other os.FileInfo) bool { return os.SameFile(info, other) }); i >= 0 {
			return nil, fmt.Errorf("%s and %s are the same, which would count one VM twice", paths[i], path)
		}
		seen = append(seen, info)
		if info.Mode().IsRegular() && info.Size() == 0 {
			return nil, fmt.Errorf("%s is empty", path)
		}
		totals, err := readOutput(path)
		if err != nil && !strings.Contains(err.Error(), path) {
			err = fmt.Errorf("%s: %w", path, err)
		}
		if err != nil {
			return nil, err
		}
		vms = append(vms, totals)
	}
	return vms, nil
}

// readOutput asks every tool, so that a folder that holds the output of two is not half read.
func readOutput(path string) ([]record.Total, error) {
	all := tools.New()
	var found []record.Total
	var owners []string
	var faults []error
	for _, name := range slices.Sorted(maps.Keys(all)) {
		totals, err := all[name].Parse(path)
		if err == nil {
			found, owners = totals, append(owners, name)
		} else if !errors.Is(err, workload.ErrForeign) {
			faults = append(faults, err)
		}
	}
	switch {
	case len(faults) > 0:
		return nil, errors.Join(faults...)
	case len(owners) == 0:
		return nil, errors.New("this is not fio's JSON (--output-format=json+), pgbench's output or log, or vdbench's output folder; give one of those for each VM")
	case len(owners) > 1:
		return nil, fmt.Errorf("this holds the output of %s; name each one's files", strings.Join(owners, " and "))
	case len(found) == 0:
		return nil, fmt.Errorf("%s measured nothing in it", owners[0])
	}
	return found, nil
}
