package workload

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var reference = regexp.MustCompile(`\$\{([^}]*)\}`)

// References lists the names that text uses as ${name}.
func References(text string) []string {
	var names []string
	for _, m := range reference.FindAllStringSubmatch(text, -1) {
		names = append(names, m[1])
	}
	return names
}

// Substitute replaces each ${name} with its value, once: values are not searched again.
func Substitute(text string, vars map[string]string) (string, error) {
	for _, name := range References(text) {
		if _, ok := vars[name]; !ok {
			return "", fmt.Errorf("${%s} is not a param, sweep value or disk; the names here are: %s", name, strings.Join(slices.Sorted(maps.Keys(vars)), ", "))
		}
	}
	return reference.ReplaceAllStringFunc(text, func(m string) string { return vars[m[2:len(m)-1]] }), nil
}
