package lab

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Example is a fenced block of the manual.
type Example struct {
	// Page is a path within the checkout, and Name adds the line.
	Page, Name, Text string
}

// Pages gives the text of every Markdown page, by its path within the checkout.
func Pages(t testing.TB) map[string]string {
	pages := map[string]string{}
	for _, pattern := range []string{"README.md", "docs/*.md", "modules/*/README.md", "blueprints/*/README.md"} {
		paths, err := filepath.Glob(Root(pattern))
		require.NoError(t, err)
		for _, path := range paths {
			text, err := os.ReadFile(path)
			require.NoError(t, err)
			pages[strings.TrimPrefix(path, Root()+"/")] = string(text)
		}
	}
	return pages
}

// Examples gives the manual's blocks in one language. Those of one page are in order.
func Examples(t testing.TB, language string) (all []Example) {
	fence := regexp.MustCompile("(?ms)^```" + language + "\n(.*?)^```")
	for page, text := range Pages(t) {
		for _, at := range fence.FindAllStringSubmatchIndex(text, -1) {
			line := strings.Count(text[:at[0]], "\n") + 1
			all = append(all, Example{page, fmt.Sprintf("%s:%d", page, line), text[at[2]:at[3]]})
		}
	}
	require.NotEmpty(t, all, "the manual has no example in %s", language)
	return all
}
