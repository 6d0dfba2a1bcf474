package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"hcilab/test/lab"
)

func TestANewcomerReadsAtMost4000Words(t *testing.T) {
	pages := lab.Pages(t)
	assert.Contains(t, pages["README.md"], "(docs/start.md)")
	assert.LessOrEqual(t, len(strings.Fields(pages["README.md"]+pages["docs/start.md"])), 4000)
	for name := range pages {
		if strings.HasPrefix(name, "docs/") {
			assert.Contains(t, pages["README.md"], "("+name+")", "the README lists each page")
		}
	}
}
