// Package plain makes text that guests wrote safe to print on a terminal.
package plain

import (
	"strings"
	"unicode"
)

// Line replaces every control character with a space.
func Line(text string) string { return strings.ReplaceAll(Lines(text), "\n", " ") }

// Lines is Line, but keeps line breaks.
func Lines(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' {
			return ' '
		}
		return r
	}, text)
}
