package fio

import (
	_ "embed"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

//go:embed options.txt
var optionTable string

// syntax is what fio takes as one option's value.
type syntax struct {
	kind string
	// limits are the words allowed, or the least and the greatest number.
	limits []string
}

// syntaxes holds the options by engine, with "" for those of every job. aliases gives each its first name.
var syntaxes, aliases = readOptionTable()

func readOptionTable() (map[string]map[string]syntax, map[string]string) {
	all, aliases, engine := map[string]map[string]syntax{"": {}}, map[string]string{}, ""
	for line := range strings.Lines(optionTable) {
		switch words := strings.Fields(line); line[0] {
		case '#':
		case '[':
			engine = strings.Trim(words[0], "[]")
			all[engine] = map[string]syntax{}
		default:
			name, alias, ok := strings.Cut(words[0], ",")
			if all[engine][name] = (syntax{words[1], words[2:]}); ok {
				aliases[alias] = name
			}
		}
	}
	return all, aliases
}

// checkOptions refuses what fio's parser would, and what it would misread in silence.
func (j *job) checkOptions() error {
	for _, o := range j.options {
		s, ok := syntaxes[""][o.key]
		if !ok {
			s, ok = syntaxes[j.engine()][o.key]
		}
		if !ok {
			return unknownOption(o.key, j.engine())
		}
		if err := s.check(o.value); err != nil {
			return fmt.Errorf("%s: %w", o, err)
		}
	}
	return nil
}

func unknownOption(key, engine string) error {
	for _, other := range slices.Sorted(maps.Keys(syntaxes)) {
		if _, ok := syntaxes[other][key]; ok {
			return fmt.Errorf("%s is an option of ioengine=%s, and this job's engine is %s; change the engine, or remove the option", key, other, engine)
		}
	}
	// The same letters in another order or case, or the same but for one, are most likely a slip.
	letters := func(s string) string { return string(slices.Sorted(slices.Values([]byte(strings.ToLower(s))))) }
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(syntaxes[""])), slices.Sorted(maps.Keys(aliases))) {
		if letters(name) == letters(key) || lacksOne(name, key) || lacksOne(key, name) {
			return fmt.Errorf("fio has no option %q; did you mean %s?", key, name)
		}
	}
	return fmt.Errorf("fio has no option %q; correct it, or remove it", key)
}

func lacksOne(long, short string) bool {
	for i := range long {
		if long[:i]+long[i+1:] == short {
			return true
		}
	}
	return false
}

var (
	// keyword is a value that fio fills in from the machine.
	keyword = regexp.MustCompile(`^\$(ncpus|pagesize|mb_memory)\w*$`)
	// separator parts the values for reads, writes and trims, and the ends of a range.
	separator = regexp.MustCompile(`[,:]|\b-`)
	number    = regexp.MustCompile(`(?i)^(-?\d+|0x[0-9a-f]+)([kmgtp]i?b?|b|%|z)?$`)
)

func (s syntax) check(value string) error {
	switch {
	case value == "" && (s.kind == "flag" || s.kind == "optional"):
		return nil
	case value == "":
		return fmt.Errorf("it needs a value%s", map[string]string{"bool": ", 0 or 1"}[s.kind])
	}
	switch s.kind {
	case "flag", "bool":
		if value != "0" && value != "1" {
			return fmt.Errorf("write 0 or 1, not %q", value)
		}
	case "word":
		if word, _, _ := strings.Cut(value, ":"); !slices.Contains(s.limits, word) {
			return fmt.Errorf("fio knows only %s", strings.Join(s.limits, ", "))
		}
	case "range":
		if ends := separator.Split(strings.Trim(value, ","), -1); len(ends)%2 != 0 && !strings.Contains(value, ",,") {
			return fmt.Errorf("write a range such as 4k-16k, not %q", value)
		}
		fallthrough
	case "number", "time", "floats":
		for _, one := range separator.Split(value, -1) {
			if err := s.checkNumber(strings.TrimSpace(one)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s syntax) checkNumber(text string) error {
	n, err := strconv.ParseFloat(text, 64)
	switch {
	case text == "" || keyword.MatchString(text):
		return nil
	case strings.ContainsAny(text, "(*/+"):
		return fmt.Errorf("the image's fio does no arithmetic; write the result of %q, or pass it as a param", text)
	case s.kind == "floats" && err != nil:
		return fmt.Errorf("%q is not a number", text)
	case s.kind == "time" && !fioTime.MatchString(strings.ToLower(text)):
		return fmt.Errorf("fio would not read %q as it is meant; write a whole number, with us, ms, s, m, h or d", text)
	case s.kind != "time" && s.kind != "floats" && !number.MatchString(text):
		return fmt.Errorf("fio would not read %q as it is meant; write a whole number, with k, m, g or t if need be", text)
	case err != nil:
		size, ok := bytesOf(text, 100)
		if !ok {
			return nil
		}
		n = float64(size)
	}
	for i, limit := range s.limits {
		if bound, _ := strconv.ParseFloat(limit, 64); (i == 0 && n < bound) || (i == 1 && n > bound) {
			return fmt.Errorf("it must be at %s %s", [2]string{"least", "most"}[i], limit)
		}
	}
	return nil
}
