package run

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"hcilab/internal/analysis/compare"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure/unit"
	"hcilab/internal/record"
	"hcilab/internal/store/locate"
)

// Sides analyses the runs that the arguments of compare name, and says which of a label's it left out.
// A label stands for the runs of one blueprint: the one that is given, or else the only one that every side has.
func Sides(ctx context.Context, at locate.Options, args []string, blueprint string) (sides [][]*summary.Summary, notes []string, err error) {
	sides = make([][]*summary.Summary, len(args))
	labelled, names := make([][]Listed, len(args)), make([][]string, len(args))
	for i, arg := range args {
		label, isLabel := strings.CutPrefix(arg, "label:")
		if _, statErr := os.Stat(arg); statErr == nil { // a folder's name may hold a comma
			sides[i], err = analyzeAll(ctx, at, []string{arg})
		} else if isLabel {
			labelled[i], err = withLabel(ctx, at, label, blueprint)
		} else {
			sides[i], err = analyzeAll(ctx, at, strings.Split(arg, ","))
		}
		if err != nil {
			return nil, nil, err
		}
		for _, run := range sides[i] {
			names[i] = append(names[i], run.Name)
		}
		for _, run := range labelled[i] {
			names[i] = append(names[i], run.Name)
		}
		names[i] = slices.Compact(slices.Sorted(slices.Values(names[i])))
	}
	shared := slices.DeleteFunc(slices.Clone(names[0]), func(name string) bool {
		return slices.ContainsFunc(names, func(side []string) bool { return !slices.Contains(side, name) })
	})
	for i, runs := range labelled {
		if runs == nil {
			continue
		}
		if len(names[i]) > 1 {
			if len(shared) != 1 {
				return nil, nil, fmt.Errorf("%s has runs of different blueprints (%s), which are never pooled; choose one with --blueprint", args[i], unit.Names(names[i]))
			}
			runs = slices.DeleteFunc(runs, func(run Listed) bool { return run.Name != shared[0] })
			notes = append(notes, fmt.Sprintf("%s has runs of other blueprints too; only those of %s count.", args[i], shared[0]))
		}
		var addresses []string
		for _, run := range runs {
			addresses = append(addresses, run.Address)
		}
		if sides[i], err = analyzeAll(ctx, at, addresses); err != nil {
			return nil, nil, err
		}
	}
	if labelled[0] != nil {
		usable, leftOut := compare.Usable(sides[0], sides[1:])
		sides[0], notes = usable, append(notes, leftOut...)
	}
	return sides, notes, nil
}

func analyzeAll(ctx context.Context, at locate.Options, names []string) (all []*summary.Summary, err error) {
	for _, name := range names {
		sum, err := Analyze(ctx, at, name)
		if err != nil {
			return nil, err
		}
		all = append(all, sum)
	}
	return all, nil
}

// withLabel lists the complete runs with a label, of any blueprint if that is empty.
func withLabel(ctx context.Context, at locate.Options, label, blueprint string) ([]Listed, error) {
	shelf, err := at.Open()
	if err != nil {
		return nil, err
	}
	runs, err := List(ctx, shelf, Filter{Labels: []string{label}, Name: blueprint, Status: record.Complete})
	if err == nil && len(runs) == 0 {
		if blueprint != "" {
			blueprint = " of " + blueprint
		}
		err = fmt.Errorf("%s has no complete run%s with the label %s; `hcilab runs` shows the labels", shelf.Address, blueprint, label)
	}
	return runs, err
}
