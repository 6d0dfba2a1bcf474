// Package plain keeps text that guests wrote from driving a terminal.
package plain

import (
	"strings"
	"unicode"
)

// Line is for a cell or a line of progress: every control character becomes a space.
func Line(text string) string { return withoutControls(text, "", ' ') }

// Message is for an error: it is Line, but keeps line breaks.
func Message(text string) string { return withoutControls(text, "\n", ' ') }

// Lines is for a report: it keeps line breaks and tabs, and marks any other control character.
func Lines(text string) string {
	return withoutControls(strings.ReplaceAll(text, "\r\n", "\n"), "\n\t", unicode.ReplacementChar)
}

func withoutControls(text, keep string, mark rune) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && !strings.ContainsRune(keep, r) {
			return mark
		}
		return r
	}, text)
}
