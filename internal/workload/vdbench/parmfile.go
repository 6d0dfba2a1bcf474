package vdbench

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"hcilab/internal/workload"
)

// parameter is one keyword=value.
type parameter struct{ key, value string }

// statement is a definition (hd, sd, wd, rd, fsd, fwd or rg) with its
// parameters, or one general parameter. The first parameter says which.
type statement []parameter

func (s statement) kind() string { return s[0].key }
func (s statement) name() string { return s[0].value }

// is says whether key spells a keyword. vdbench takes any start of one, as "el" for "elapsed".
// The kinds of definition stand only for themselves: fwd is not short for fwdrate.
func is(key, keyword string) bool {
	return key == keyword || (len(key) >= 2 && strings.HasPrefix(keyword, key) && opens[key] == nil)
}

func (s statement) get(keyword string) (string, bool) {
	for _, p := range slices.Backward(s[1:]) {
		if is(p.key, keyword) {
			return p.value, true
		}
	}
	return "", false
}

func (s statement) without(keywords ...string) statement {
	rest := slices.DeleteFunc(slices.Clone(s[1:]), func(p parameter) bool {
		return slices.ContainsFunc(keywords, func(keyword string) bool { return is(p.key, keyword) })
	})
	return append(statement{s[0]}, rest...)
}

func (s statement) with(keyword, value string) statement {
	return append(s.without(keyword), parameter{keyword, value})
}

func render(statements []statement) string {
	var text strings.Builder
	for _, s := range statements {
		var words []string
		for _, p := range s {
			words = append(words, strings.TrimSuffix(p.key+"="+p.value, "="))
		}
		text.WriteString(strings.Join(words, ",") + "\n")
	}
	return text.String()
}

// items splits a value such as (1,2,4).
func items(value string) []string { return strings.Split(strings.Trim(value, "()"), ",") }

// code gives a file's lines without comments, and with its includes in place.
func code(files map[string]string, name string, included bool) ([]string, error) {
	source, err := workload.Text(files, name)
	if err != nil {
		return nil, err
	}
	var lines []string
	for line := range strings.Lines(source) {
		line = strings.TrimSpace(line)
		switch include, isInclude := strings.CutPrefix(line, "include="); {
		case strings.HasPrefix(line, "eof"):
			return lines, nil
		case line == "" || strings.ContainsAny(line[:1], "*#/"):
		case isInclude && included:
			return nil, fmt.Errorf("%s is included and includes another file, which vdbench does not allow", name)
		case isInclude:
			more, err := code(files, path.Join(path.Dir(name), strings.Trim(include, `"`)), true)
			if err != nil {
				return nil, err
			}
			lines = append(lines, more...)
		default:
			lines = append(lines, line)
		}
	}
	return lines, nil
}

// opens lists, for each kind of definition, the keywords that start a new one after it.
// The others of those keywords refer to earlier definitions, as sd= does in a wd.
var opens = map[string][]string{
	"":     {"hd", "host", "rg", "sd", "fsd", "wd", "fwd", "rd"},
	"hd":   {"hd", "host", "rg", "sd", "fsd", "wd", "fwd", "rd"},
	"host": {"hd", "host", "rg", "sd", "fsd", "wd", "fwd", "rd"},
	"rg":   {"rg", "sd", "wd", "rd"},
	"sd":   {"sd", "fsd", "wd", "fwd", "rd"},
	"fsd":  {"sd", "fsd", "wd", "fwd", "rd"},
	"wd":   {"wd", "rd"},
	"fwd":  {"fwd", "rd"},
	"rd":   {"rd"},
}

// token is one parameter: anything up to a comma or a blank, outside quotes and parentheses.
var token = regexp.MustCompile(`^(?:"[^"]*"|\((?:"[^"]*"|\([^()]*\)|[^()"])*\)|[^,\s()"])+`)

// parse reads lines as vdbench does: a definition runs on over lines until the
// next begins, a final comma joins two lines, and a blank starts a comment.
func parse(lines []string) ([]statement, error) {
	var statements []statement
	kind := ""
	for i := 0; i < len(lines); i++ {
		line := lines[i]
		for strings.HasSuffix(line, ",") && i+1 < len(lines) {
			i++
			line += lines[i]
		}
		for rest, more := line, true; more && rest != ""; {
			word := token.FindString(rest)
			if rest = rest[len(word):]; strings.IndexAny(rest, `()"`) == 0 {
				return nil, fmt.Errorf("%q has an unmatched parenthesis or quote", line)
			}
			if rest, more = strings.CutPrefix(rest, ","); word == "" {
				continue
			}
			if lost := strings.Fields(rest); more && len(lost) > 0 && rest[0] <= ' ' && strings.Contains(lost[0], "=") {
				return nil, fmt.Errorf("vdbench would take %q for a comment; remove the blank after the comma in %q", lost[0], line)
			}
			key, value, _ := strings.Cut(word, "=")
			p := parameter{strings.ToLower(key), value}
			if slices.Contains(opens[kind], p.key) {
				kind = p.key
			} else if kind != "" {
				statements[len(statements)-1] = append(statements[len(statements)-1], p)
				continue
			}
			statements = append(statements, statement{p})
		}
	}
	return statements, nil
}
