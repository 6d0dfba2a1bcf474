package findings_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"hcilab/internal/analysis/findings"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/testenv/generated"
)

func TestKindsAreWholeAndWorstFirst(t *testing.T) {
	severities, seen := []string{summary.Critical, summary.Warning, summary.Note}, map[string]bool{}
	for _, k := range findings.Kinds() {
		i := slices.Index(severities, k.Severity)
		if i < 0 || seen[k.ID] || slices.Contains([]string{k.ID, k.Title, k.When, k.Why, k.Fix}, "") {
			t.Fatalf("%s lacks something, is there twice, or is in the wrong table for its severity", k.ID)
		}
		severities, seen[k.ID] = severities[i:], true
	}
}

func TestGeneratedSchemaHasTheFindingsThatCanBeAccepted(t *testing.T) {
	var ids []string
	for _, k := range findings.Kinds() {
		if k.Acceptable() {
			ids = append(ids, strconv.Quote(k.ID))
		}
	}
	generated.Part(t, "blueprints/schema.json", `\n    "finding": \{.*?"enum": \[`, `\]`, strings.Join(ids, ", "))
}

func TestGeneratedDocsHaveEveryFinding(t *testing.T) {
	lines := []string{"| Id | Severity | Fires when | What to change |", "|---|---|---|---|"}
	for _, k := range findings.Kinds() {
		lines = append(lines, fmt.Sprintf("| `%s` | %s | %s | %s |", k.ID, k.Severity, k.When, k.Fix))
	}
	generated.Block(t, "docs/findings.md", "findings", strings.Join(lines, "\n"))
}
