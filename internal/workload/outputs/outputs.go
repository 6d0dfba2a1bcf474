// Package outputs reads the raw output of tools that ran without hcilab.
package outputs

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"hcilab/internal/record"
	"hcilab/internal/workload"
	"hcilab/internal/workload/tools"
)

// Read gives the totals of each run of a tool that the paths hold.
func Read(paths []string) (runs [][]record.Total, err error) {
	var in inputs
	defer in.close()
	for _, path := range paths {
		if err := in.add(path); err != nil {
			return nil, err
		}
	}
	all := tools.New()
	gathered := map[string][]record.Total{}
	for _, tool := range all {
		if g, ok := tool.(workload.Gatherer); ok {
			some, err := g.Gather(in.files())
			if err != nil {
				return nil, in.rename(err)
			}
			maps.Copy(gathered, some)
		}
	}
	var count float64
	for _, input := range in {
		totals, read := gathered[input.path]
		if !read {
			totals, err = parse(all, input)
		}
		for i := 0; i < len(totals) && err == nil; i++ {
			totals[i].Origin.Path = input.name
			if err = check(&totals[i]); err != nil {
				err = fmt.Errorf("%s is damaged: %w", totals[i].Name, err)
			} else if count += float64(max(totals[i].Ops, totals[i].Errors, totals[i].Latency.Count())); count > record.MaxCount {
				err = fmt.Errorf("with it the outputs are past the limit of %g operations", record.MaxCount)
			}
		}
		if err != nil && !strings.Contains(err.Error(), input.path) {
			err = fmt.Errorf("%s: %w", input.path, err)
		}
		if err != nil {
			return nil, in.rename(err)
		}
		runs = append(runs, totals)
	}
	return runs, nil
}

// check holds a total to the limits of a run's record.
func check(t *record.Total) error {
	if t == nil {
		return nil
	}
	own := struct {
		PercentileNs map[float64]float64 `json:"a percentile in ns"`
	}{t.Origin.Percentiles}
	return errors.Join(record.Check(t), record.Check(own), check(t.Origin.Flushes), check(t.Origin.Together))
}

// parse asks every tool, so that a folder that holds the output of two is not half read.
func parse(all map[string]workload.Tool, in input) ([]record.Total, error) {
	// A file this large is no paste of several outputs, and reading it once is enough.
	const large = 16 << 20
	var found []record.Total
	var owners []string
	var faults []error
	for _, name := range tools.Names() {
		totals, err := all[name].Parse(in.path)
		if errors.Is(err, workload.ErrForeign) {
			continue
		} else if err != nil {
			faults = append(faults, err)
		} else {
			found, owners = totals, append(owners, name)
		}
		if in.info.Size() > large && !in.info.IsDir() {
			break
		}
	}
	switch {
	case len(faults) > 0:
		return nil, errors.Join(faults...)
	case len(owners) == 0:
		return nil, fmt.Errorf("this is not %s; give one of those for each VM", kinds())
	case len(owners) > 1:
		return nil, fmt.Errorf("this holds the output of %s; name each one's files", strings.Join(owners, " and "))
	case len(found) == 0:
		return nil, fmt.Errorf("%s measured nothing in it", owners[0])
	}
	return found, nil
}

// kinds lists the outputs that can be read.
func kinds() string {
	var all []string
	for _, name := range tools.Names() {
		if output := tools.Traits(name).Output; output != "" {
			all = append(all, output)
		}
	}
	all[len(all)-1] = "or " + all[len(all)-1]
	return strings.Join(all, ", ")
}

// IgnoreClocks forgets when the runs took place, so that they count as concurrent.
func IgnoreClocks(runs [][]record.Total) {
	for _, totals := range runs {
		for i := range totals {
			totals[i].Origin.Began = time.Time{}
		}
	}
}
