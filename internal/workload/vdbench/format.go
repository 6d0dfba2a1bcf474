package vdbench

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// formatting is the value of format=, such as (restart,only).
type formatting []string

func (f formatting) says(words ...string) bool {
	return slices.ContainsFunc(f, func(item string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return is(item, word) || (item == "n" && word == "no") })
	})
}

// replacesRun reports whether vdbench makes or deletes the files, and leaves the run itself out.
func (f formatting) replacesRun() bool { return f.says("only", "clean", "directories") }

// takeFormats moves the making of files out of the load, to before the step.
// A run definition that does nothing else is then no run of the load.
func (r *rewrite) takeFormats() error {
	if !r.has("rd") {
		return errors.New("it has no run definition (rd=)")
	}
	if !r.has("fsd") {
		return nil
	}
	var format, load []statement
	inherited, waiting, measured, formats := "no", "", false, false
	for _, s := range r.statements {
		if s.kind() != "rd" {
			format, load = append(format, s), append(load, s)
			continue
		}
		written, own := s.get("format")
		if !own {
			written = inherited
		}
		s = s.without("format")
		how := formatting(items(strings.ToLower(written)))
		switch {
		case s.name() == "default":
			inherited, format, load = written, append(format, s), append(load, s)
			continue
		case how.replacesRun() && measured:
			waiting = s.name()
			continue
		case how.replacesRun():
		case waiting != "":
			return fmt.Errorf("rd=%s makes or deletes files between two measured runs; give the runs after it a file and a phase of their own", waiting)
		default:
			load, measured = append(load, s), true
		}
		if value := r.formatOnly(how, written); value != "" {
			format, formats = append(format, s.with("interval", "1").with("format", value)), true
		}
	}
	if !measured {
		return errors.New("it only makes or deletes files, so there is nothing to measure; add a run definition without format=only")
	}
	if waiting != "" {
		r.note("rd=%s is left out: it comes after the last measured run, and only makes or deletes files.", waiting)
	}
	if r.statements = load; formats {
		r.format = format
	}
	return nil
}

// formatOnly is the format= that does a definition's formatting without its run, or "" if there is none to do.
func (r *rewrite) formatOnly(how formatting, written string) string {
	switch again := r.spec.Attempt > 1; {
	case how.says("no"), again && how.says("clean", "directories"):
		return ""
	case again, how.says("restart"):
		return "(restart,only)" // keeps the files that are there
	case how.replacesRun():
		return written
	}
	return "only"
}
