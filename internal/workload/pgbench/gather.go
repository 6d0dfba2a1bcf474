package pgbench

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"

	"hcilab/internal/record"
	"hcilab/internal/workload"
)

// threadSuffix is what pgbench adds to the name of its first thread's log, for each further thread's.
var threadSuffix = regexp.MustCompile(`\.\d+$`)

// Gather joins the logs of a run's threads, and gives them the summary that counts as many transactions.
func (*Tool) Gather(files []string) (map[string][]record.Total, error) {
	runs, sets := map[string][]record.Total{}, map[string]*logs{}
	var unpaired []*logs
	var others []string
	for _, file := range slices.Sorted(slices.Values(files)) {
		set, joined := sets[threadSuffix.ReplaceAllString(file, "")]
		if !joined {
			set = newLogs(file)
		}
		switch err := set.read(file); {
		case errors.Is(err, workload.ErrForeign), errors.Is(err, errAggregated):
			others = append(others, file)
		case err != nil:
			return nil, err
		case joined:
			runs[file] = nil
		default:
			sets[file], unpaired = set, append(unpaired, set)
		}
	}
	if len(unpaired) == 0 {
		return runs, nil
	}
	summaries := map[string]record.Total{}
	others = slices.DeleteFunc(others, func(file string) bool {
		total, err := readSummary(file)
		summaries[file] = total
		return err != nil // Parse will say what is wrong with it
	})
	// VMs that run a set number of transactions all count alike, so a summary in the same folder comes first.
	for _, near := range []bool{true, false} {
		unpaired = slices.DeleteFunc(unpaired, func(set *logs) bool {
			i := slices.IndexFunc(others, func(file string) bool {
				return summaries[file].Ops == set.Ops && (!near || filepath.Dir(file) == filepath.Dir(set.first))
			})
			if i >= 0 {
				runs[others[i]], runs[set.first] = []record.Total{set.complete(summaries[others[i]])}, nil
				others = slices.Delete(others, i, i+1)
			}
			return i >= 0
		})
	}
	for _, set := range unpaired {
		if i := slices.IndexFunc(others, func(file string) bool { return filepath.Dir(file) == filepath.Dir(set.first) }); i >= 0 {
			return nil, errUnmatched(others[i], summaries[others[i]].Ops, set.Ops)
		}
		if set.Ops == 0 {
			return nil, fmt.Errorf("%s: pgbench completed no transaction", set.first)
		}
		runs[set.first] = []record.Total{set.alone()}
	}
	return runs, nil
}
