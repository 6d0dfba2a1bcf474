package vdbench

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// changeover is about how many seconds vdbench takes between two runs, and shortest the least that it runs for.
	changeover, shortest = 2, 2
	warmupPrefix         = "warmup_for_"
)

// schedule fits the runs to the phase: one-second intervals, the entry's rate,
// and an even share each of the duration.
func (r *rewrite) schedule() error {
	rate := "iorate"
	if r.has("fsd") {
		rate = "fwdrate"
	}
	var defaults statement
	var definitions []int // the place of each run definition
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
			definitions, total = append(definitions, i), total+n
		}
	}
	r.note("interval is 1 second.")
	if r.spec.Entry.Rate > 0 {
		r.note("%s is the entry's rate, %g.", rate, r.spec.Entry.Rate)
	}
	if r.spec.Duration == 0 {
		return nil
	}
	length := int(math.Ceil(r.spec.Duration.Seconds()))
	warmup := int(r.spec.Warmup.Seconds())
	if warmup < shortest+changeover {
		warmup = 0
	}
	elapsed := (length - warmup - changeover*(total-1)) / total
	if r.spec.Attempt > 1 {
		elapsed = max(elapsed, shortest) // however little of the step a reboot has left
	} else if elapsed < shortest {
		return fmt.Errorf("its %d runs need a duration of at least %ds", total, shortest*total+changeover*(total-1))
	}
	for _, i := range definitions {
		r.statements[i] = r.statements[i].with("elapsed", strconv.Itoa(elapsed)).with("warmup", "0").with("pause", "0")
	}
	r.note("elapsed is %d seconds, and warmup and pause are 0, in place of the file's.", elapsed)
	if total > 1 {
		r.note("The file's %d runs share the duration, one after another, so the row's figures are a blend of them.", total)
	}
	if warmup > 0 {
		if n, _ := countRuns(append(statement{{}}, defaults...)); n > 1 {
			return errors.New("rd=default has a loop, which would repeat the phase's warm-up; move the loop to the run definitions")
		}
		r.statements = slices.Insert(r.statements, definitions[0], warmupRun(r.statements[definitions[0]], warmup-changeover))
		r.ramp = time.Duration(warmup) * time.Second
		r.note("The warm-up is a run of its own, because vdbench's warmup= can leave it in the histogram.")
	}
	return nil
}

// warmupRun is the first run of a definition, under another name.
func warmupRun(s statement, seconds int) statement {
	warm := statement{{"rd", warmupPrefix + s.name()}}
	for _, p := range s[1:] {
		if loopOf(p.key) != "" {
			p.value = items(p.value)[0]
		}
		warm = append(warm, p)
	}
	return warm.with("elapsed", strconv.Itoa(seconds))
}

// loops are the keywords of a run definition that repeat it for each of their
// values. Each may also be written with "for" in front.
var loops = []string{"iorate", "fwdrate", "xfersize", "threads", "rdpct", "rhpct", "whpct", "seekpct", "hitarea",
	"compratio", "compression", "depth", "width", "files", "sizes", "totalsize", "wss", "workingsetsize"}

// loopOf gives the loop that a keyword spells, or "".
func loopOf(key string) string {
	key, prefixed := strings.CutPrefix(key, "for")
	if at := slices.IndexFunc(loops, func(loop string) bool { return is(key, loop) }); at >= 0 {
		return loops[at]
	}
	if prefixed && is(key, "operations") {
		return "operations"
	}
	return ""
}

func countRuns(s statement) (int, error) {
	counts := map[string]int{}
	for _, p := range s[1:] {
		key := loopOf(p.key)
		if key == "" {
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
