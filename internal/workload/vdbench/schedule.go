package vdbench

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// changeover is about how many seconds vdbench takes between two runs.
const changeover = 2

// schedule fits the runs to the phase: one-second intervals, the entry's rate,
// and an even share each of the duration.
func (r *rewrite) schedule() error {
	if !r.has("rd") {
		return errNoRun
	}
	rate := "iorate"
	if r.has("fsd") {
		rate = "fwdrate"
	}
	var defaults statement
	var definitions, runs []int // each run definition's place, and how many runs it makes
	total := 0
	for i, s := range r.statements {
		if s.kind() != "rd" {
			continue
		}
		s = s.with("interval", "1")
		if r.spec.Entry.Rate > 0 {
			s = s.with(rate, strconv.FormatFloat(r.spec.Entry.Rate, 'f', -1, 64))
		}
		if r.statements[i] = s; s.name() == "default" {
			defaults = append(defaults, s[1:]...)
		} else if r.spec.Duration > 0 {
			n, err := countRuns(slices.Concat(s[:1], defaults, s[1:]))
			if err != nil {
				return err
			}
			definitions, runs, total = append(definitions, i), append(runs, n), total+n
		}
	}
	r.note("interval is 1 second.")
	if r.spec.Entry.Rate > 0 {
		r.note("%s is the entry's rate, %g.", rate, r.spec.Entry.Rate)
	}
	if r.spec.Duration == 0 {
		return nil
	}
	warmup := int(math.Ceil(r.spec.Warmup.Seconds()))
	measured := int(math.Ceil(r.spec.Duration.Seconds())) - warmup
	elapsed := (measured - changeover*(total-1)) / total
	if elapsed < 2 {
		return fmt.Errorf("its %d runs need a duration of at least %ds", total, 2*total+changeover*(total-1))
	}
	if warmup > 0 && runs[0] > 1 {
		return fmt.Errorf("vdbench would repeat the phase's warmup in each of the %d runs of rd=%s; sweep those values in the blueprint, or leave warmup out", runs[0], r.statements[definitions[0]].name())
	}
	for _, i := range definitions {
		r.statements[i] = r.statements[i].with("elapsed", strconv.Itoa(elapsed)).with("warmup", strconv.Itoa(warmup)).with("pause", "0")
		warmup = 0
	}
	r.note("elapsed is %d seconds and warmup is the phase's, in place of the file's.", elapsed)
	if total > 1 {
		r.note("The file's %d runs share the duration, one after another, so the row's figures are a blend of them.", total)
	}
	return nil
}

// loops are the keywords of a run definition that repeat it for each of their
// values. Each may also be written with "for" in front.
var loops = []string{"iorate", "fwdrate", "xfersize", "threads", "rdpct", "rhpct", "whpct", "seekpct", "hitarea",
	"compratio", "compression", "depth", "width", "files", "sizes", "totalsize", "wss", "workingsetsize"}

func countRuns(s statement) (int, error) {
	counts := map[string]int{}
	for _, p := range s[1:] {
		key, prefixed := strings.CutPrefix(p.key, "for")
		at := slices.IndexFunc(loops, func(loop string) bool { return is(key, loop) })
		if at >= 0 {
			key = loops[at]
		} else if !prefixed || !is(key, "operations") {
			continue
		}
		if strings.Contains(p.value, "-") || p.value == "curve" {
			return 0, fmt.Errorf("rd=%s has %s=%s, so its number of runs is not known and they cannot share a duration; list the values, or leave the phase's duration out", s.name(), p.key, p.value)
		}
		counts[key] = len(items(p.value))
	}
	runs := 1
	for _, n := range counts {
		runs *= n
	}
	return runs, nil
}

// formatting splits a file workload in two: statements that only lay out its
// files, to run before the step, or nil if it asks for none; and the load itself.
func (r *rewrite) formatting() (format, load []statement) {
	for _, s := range r.statements {
		how, asked := s.get("format")
		if s.kind() != "rd" || !r.has("fsd") {
			format, load = append(format, s), append(load, s)
			continue
		}
		if load = append(load, s.without("format")); s.name() == "default" {
			format = append(format, s.without("format"))
		} else if asked && how != "no" {
			format = append(format, s.with("format", "only"))
		}
	}
	if !r.has("fsd") || !slices.ContainsFunc(format, func(s statement) bool { return s.kind() == "rd" && s.name() != "default" }) {
		return nil, load
	}
	return format, load
}
