package run

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"hcilab/internal/analysis/compare"
	"hcilab/internal/analysis/lists"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure/unit"
	"hcilab/internal/record"
	"hcilab/internal/store/locate"
)

// side is an argument of compare: runs that it names, or those of the store that it chooses.
type side struct {
	arg string
	// runs is newest first if they were chosen. last is then how many of them count, or 0 for all.
	runs   []Listed
	chosen bool
	last   int
}

// term begins each part of a choice. A label's value may hold a comma.
var term = regexp.MustCompile(`(?:^|,)(label|blueprint|last):`)

// Chosen is some sides' runs, by side.
type Chosen struct {
	Name string
	Runs [][]*summary.Summary
	// Addresses is by run, and Notes says which runs were left out.
	Addresses map[string]string
	Notes     []string
}

// Sides analyses the runs that the arguments of compare name.
// A choice stands for the runs of one blueprint: the one that is given, or else the only one that every side has.
func Sides(ctx context.Context, at locate.Options, args []string, blueprint string) (*Chosen, error) {
	sides, err := findSides(ctx, at, args, blueprint)
	if err != nil {
		return nil, err
	}
	shared := lists.Where(sides[0].blueprints(), func(name string) bool {
		return !slices.ContainsFunc(sides, func(s side) bool { return !slices.Contains(s.blueprints(), name) })
	})
	var notes []string
	for i, s := range sides {
		if !s.chosen || len(s.blueprints()) == 1 {
			continue
		} else if len(shared) != 1 {
			return nil, fmt.Errorf("%s has runs of different blueprints (%s), which are never pooled; choose one with --blueprint, or take them all with --decision", s.arg, unit.Names(s.blueprints()))
		}
		sides[i], notes = s.of(shared[0]), append(notes, fmt.Sprintf("%s has runs of other blueprints too; only those of %s count.", s.arg, shared[0]))
	}
	if base := &sides[0]; base.last > 0 { // the run that is being judged is not one of its baseline's last
		base.runs = lists.Where(base.runs, func(run Listed) bool {
			return len(base.runs) == 1 || !slices.ContainsFunc(sides[1:], func(s side) bool { return !s.chosen && s.has(run.RunID) })
		})
	}
	c, err := analyzeSides(ctx, at, sides)
	if err != nil {
		return nil, err
	}
	if sides[0].chosen {
		c.Runs[0], c.Notes = compare.Usable(c.Runs[0], c.Runs[1:])
	}
	c.Notes = append(notes, c.Notes...)
	return c, nil
}

// SidesByBlueprint is Sides for each blueprint that any side has.
func SidesByBlueprint(ctx context.Context, at locate.Options, args []string, blueprint string) (all []*Chosen, err error) {
	sides, err := findSides(ctx, at, args, blueprint)
	if err != nil {
		return nil, err
	}
	names := slices.Concat(lists.Map(sides, side.blueprints)...)
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		c, err := analyzeSides(ctx, at, lists.Map(sides, func(s side) side { return s.of(name) }))
		if err != nil {
			return nil, err
		}
		c.Name, all = name, append(all, c)
	}
	return all, nil
}

func (s side) blueprints() []string {
	return slices.Compact(slices.Sorted(slices.Values(lists.Map(s.runs, func(run Listed) string { return run.Name }))))
}

func (s side) of(blueprint string) side {
	s.runs = lists.Where(s.runs, func(run Listed) bool { return run.Name == blueprint })
	return s
}

func (s side) has(runID string) bool {
	return slices.ContainsFunc(s.runs, func(run Listed) bool { return run.RunID == runID })
}

func findSides(ctx context.Context, at locate.Options, args []string, blueprint string) (sides []side, err error) {
	for _, arg := range args {
		s, names := side{arg: arg}, strings.Split(arg, ",")
		if _, missing := os.Stat(arg); missing == nil { // a folder's name may hold a comma
			names = []string{arg}
		} else if first := term.FindStringIndex(arg); first != nil && first[0] == 0 {
			names, s.chosen = nil, true
			s.runs, s.last, err = choose(ctx, at, arg, blueprint)
		}
		for _, name := range names {
			run, err := at.Run(ctx, name)
			if err != nil {
				return nil, err
			}
			s.runs = append(s.runs, Listed{RunID: run.Plan.RunID, Name: run.Plan.Name, Address: name})
		}
		if sides = append(sides, s); err != nil {
			return nil, err
		}
	}
	return sides, nil
}

// choose lists the complete runs that fit all the terms of an argument.
func choose(ctx context.Context, at locate.Options, arg, blueprint string) (runs []Listed, last int, err error) {
	filter, values := Filter{Name: blueprint}, term.Split(arg, -1)[1:]
	for i, m := range term.FindAllStringSubmatch(arg, -1) {
		switch m[1] {
		case "label":
			filter.Labels = append(filter.Labels, values[i])
		case "blueprint":
			filter.Name = values[i]
		default:
			if last, err = strconv.Atoi(values[i]); err != nil || last < 1 {
				return nil, 0, fmt.Errorf("last: takes a number of runs, as in last:20, and not %q", values[i])
			}
		}
	}
	runs, err = complete(ctx, at, filter)
	return runs, last, err
}

// complete lists the complete runs that fit, and refuses to find none.
func complete(ctx context.Context, at locate.Options, filter Filter) ([]Listed, error) {
	shelf, err := at.Open()
	if err != nil {
		return nil, err
	}
	filter.Status = record.Complete
	runs, err := List(ctx, shelf, filter)
	if err == nil && len(runs) == 0 {
		var which string
		if filter.Name != "" {
			which = " of " + filter.Name
		}
		if len(filter.Labels) > 0 {
			which += " with the label " + strings.Join(filter.Labels, " and ")
		}
		err = fmt.Errorf("%s has no complete run%s; `hcilab runs` shows the labels", shelf.Address, which)
	}
	return runs, err
}

func analyzeSides(ctx context.Context, at locate.Options, sides []side) (*Chosen, error) {
	c := &Chosen{Runs: make([][]*summary.Summary, len(sides)), Addresses: map[string]string{}}
	for i, s := range sides {
		if s.last > 0 {
			s.runs = s.runs[:min(s.last, len(s.runs))]
		}
		for _, listed := range s.runs {
			run, err := at.Run(ctx, listed.Address)
			if err != nil {
				return nil, err
			}
			sum, err := analyze(ctx, run)
			if err != nil {
				return nil, err
			}
			c.Runs[i], c.Addresses[sum.RunID] = append(c.Runs[i], sum), run.Address
		}
	}
	return c, nil
}
