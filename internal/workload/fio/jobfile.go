package fio

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"hcilab/internal/text"
)

// option is one line of a job file. A flag has no value.
type option struct{ key, value string }

func (o option) String() string {
	if o.value == "" {
		return o.key
	}
	return o.key + "=" + o.value
}

// options holds each key once, in the order in which they were last set.
type options []option

func (l options) lookup(key string) (string, bool) {
	if i := slices.IndexFunc(l, func(o option) bool { return o.key == key }); i >= 0 {
		return l[i].value, true
	}
	return "", false
}

func (l options) get(key string) string {
	value, _ := l.lookup(key)
	return value
}

func (l options) has(keys ...string) bool {
	return slices.ContainsFunc(l, func(o option) bool { return slices.Contains(keys, o.key) })
}

// on reports whether a flag is set, or an option has a value other than zero.
func (l options) on(key string) bool {
	value, ok := l.lookup(key)
	return ok && value != "0"
}

func (l options) number(key string, otherwise int) int {
	if n, ok := bytesOf(l.get(key), 100); ok {
		return int(n)
	}
	return otherwise
}

// without and with return a new list, since copies of a section share theirs.
func (l options) without(keys ...string) options {
	return slices.DeleteFunc(slices.Clone(l), func(o option) bool { return slices.Contains(keys, o.key) })
}

func (l options) with(key, value string) options { return append(l.without(key), option{key, value}) }

// canonical respells an option, so that the last of two that mean the same wins, as in fio.
func canonical(o option) option {
	if alias, ok := aliases[o.key]; ok {
		o.key = alias
	}
	switch n, err := strconv.Atoi(o.value); {
	case o.key == "buffered" && o.value == "0":
		return option{"direct", "1"}
	case o.key == "buffered" && o.value == "1":
		return option{"direct", "0"}
	case o.key == "rwmixwrite" && err == nil && n >= 0 && n <= 100:
		return option{"rwmixread", strconv.Itoa(100 - n)}
	}
	return o
}

// section is one job of the user's file, with the global options folded in.
type section struct {
	name string
	options
}

// readSections reads a job file as fio does, with its includes.
func readSections(files map[string]string, name string) ([]section, error) {
	lines, err := readLines(files, name, nil)
	if err != nil {
		return nil, err
	}
	var written []section
	for _, line := range lines {
		if title, ok := strings.CutPrefix(line, "["); ok {
			if title, ok = strings.CutSuffix(title, "]"); !ok {
				return nil, fmt.Errorf("%s: the section title %q lacks its ]", name, line)
			}
			written = append(written, section{name: title})
			continue
		}
		if len(written) == 0 {
			return nil, fmt.Errorf("%s: %q comes before the first section; put [global] above it", name, line)
		}
		key, value, _ := strings.Cut(line, "=")
		last := &written[len(written)-1]
		last.options = append(last.options, canonical(option{strings.TrimSpace(key), strings.TrimSpace(value)}))
	}
	var global options
	var sections []section
	for _, s := range written {
		if s.options, err = inherit(global, s.options); err != nil {
			return nil, fmt.Errorf("%s: [%s]: %w", name, s.name, err)
		}
		// fio takes any title that begins with "global" for the global section, and hands these three to no job.
		if strings.HasPrefix(s.name, "global") {
			global = s.without("name", "uid", "gid")
			continue
		}
		if s.get("kb_base") == "1000" {
			s.options = s.without("kb_base") // its sizes are in bytes by now
		}
		sections = append(sections, s)
	}
	if len(sections) == 0 {
		return nil, fmt.Errorf("%s has no job; add a section such as [job] below [global]", name)
	}
	return sections, nil
}

// readLines gives a file's lines without comments, with includes put in place.
func readLines(files map[string]string, name string, including []string) ([]string, error) {
	source, ok := files[name]
	switch {
	case !ok:
		return nil, fmt.Errorf("the blueprint has no file %s", name)
	case slices.Contains(including, name):
		return nil, fmt.Errorf("%s includes itself", name)
	}
	var lines []string
	for line := range strings.Lines(text.Decode(source)) {
		if i := strings.IndexAny(line, ";#"); i >= 0 {
			line = line[:i]
		}
		switch words := strings.Fields(line); {
		case len(words) == 0:
		case words[0] == "include" && len(words) > 1:
			target := strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(line), "include"))
			included, err := readLines(files, path.Join(path.Dir(name), target), append(including, name))
			if err != nil {
				return nil, err
			}
			lines = append(lines, included...)
		default:
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines, nil
}
