package fio

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// inherit gives the options that are in force after a section's own lines.
// Most replace an earlier value, and this knows those that do not.
func inherit(global, own options) (options, error) {
	all := global
	decimal := cmp.Or(own.get("kb_base"), global.get("kb_base")) == "1000"
	for _, o := range own {
		if decimal {
			o.value = inBytes(o)
		}
		switch earlier, again := all.lookup(o.key); {
		case !again:
		case o.key == "filename":
			o.value = earlier + ":" + o.value
		case o.key == "opendir":
			return nil, errors.New("fio adds up the files of each opendir; keep one, or write a section for each")
		case slices.Contains(directional, o.key):
			o.value = overlay(earlier, o.value)
		case outlives(o, earlier):
			return nil, fmt.Errorf("fio would still apply the earlier %s=%s after %s; give each job its own %[1]s, and none in [global]", o.key, earlier, o)
		}
		all = all.with(o.key, o.value)
	}
	if !global.has("filename") {
		return all, nil
	}
	if all.get("directory") != global.get("directory") {
		return nil, errors.New("fio does not apply its directory to the filename in [global]; move filename into the jobs")
	}
	// nrfiles cuts short only a list of files that began in an earlier section.
	if n := own.number("nrfiles", 0); n > 0 {
		files, inherited := strings.Split(all.get("filename"), ":"), strings.Split(global.get("filename"), ":")
		all = all.with("filename", strings.Join(files[:min(n+len(files)-len(inherited), len(files))], ":"))
	}
	return all, nil
}

// directional are the options that take "read,write,trim", where an empty part keeps its earlier value.
var directional = []string{"bs", "ba", "bsrange", "rate", "rate_min", "rate_iops", "rate_iops_min", "percentage_random", "max_latency"}

func overlay(earlier, value string) string {
	if value == "" || !slices.Contains(strings.Split(value, ","), "") {
		return value
	}
	var parts []string
	for d := range directions {
		parts = append(parts, cmp.Or(partFor(value, d), partFor(earlier, d)))
	}
	return strings.Join(parts, ",")
}

// outlives reports whether an earlier percentage stays in force beside a number of bytes, since fio keeps the two apart.
func outlives(o option, earlier string) bool {
	neutral, ok := map[string]string{"size": "100%", "io_size": "100%", "offset": "0%", "offset_increment": "0%"}[o.key]
	_, plain := bytesOf(o.value, 0)
	return ok && plain && strings.HasSuffix(earlier, "%") && earlier != neutral && !strings.HasSuffix(o.value, "%")
}

var sizeInText = regexp.MustCompile(`(?i)\b(\d+)([kmgtp])(ib|i|b)?\b`)

// inBytes spells out the sizes of a section with kb_base=1000, which swaps the meanings of k and KiB.
func inBytes(o option) string {
	if kind := syntaxes[""][o.key].kind; kind != "number" && kind != "range" && o.key != "bssplit" && o.key != "rw" {
		return o.value
	}
	return sizeInText.ReplaceAllStringFunc(o.value, func(size string) string {
		m := sizeInText.FindStringSubmatch(size)
		swapped := m[1] + m[2]
		if !strings.EqualFold(m[3], "ib") {
			swapped += "ib"
		}
		n, _ := bytesOf(swapped, 0)
		return strconv.FormatInt(n, 10)
	})
}
