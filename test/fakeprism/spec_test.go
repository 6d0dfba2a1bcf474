package fakeprism

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"hcilab/internal/testenv"
	"hcilab/test/prismspec"
)

// This lists, among the tests that were skipped, what every other test of the fake went without.
func TestOpenAPIFilesAreAtHand(t *testing.T) {
	var lacking []string
	for _, namespace := range prismspec.Namespaces {
		switch file := specs()[namespace]; {
		case file == nil:
			lacking = append(lacking, namespace+": none")
		case namespace != prismspec.V3 && file.Version != "v4.2":
			lacking = append(lacking, namespace+": only "+file.Version)
		}
	}
	if lacking != nil {
		testenv.Skip(t, fmt.Sprintf("the fake Prism Central against Nutanix's v4.2 OpenAPI files, in HCILAB_REFERENCES: %q", lacking))
	}
}

// witness is a test that only notes its errors.
type witness struct {
	testing.TB
	errors []string
}

func (w *witness) Errorf(format string, args ...any) {
	w.errors = append(w.errors, fmt.Sprintf(format, args...))
}

func TestAViolationFailsTheTestThatCausedIt(t *testing.T) {
	w := &witness{}
	t.Run("with a file that has no VMs", func(t *testing.T) {
		w.TB = t
		atHand := specs
		defer func() { specs = atHand }()
		specs = func() prismspec.Set { return prismspec.Find("../prismspec/testdata", 2) }
		t.Setenv("REQUIRE_PROVIDERS", "")
		status, _, _ := Start(w).ask(t, http.MethodGet, vms, "")
		require.Equal(t, http.StatusOK, status)
	})
	require.Len(t, w.errors, 1)
	require.Contains(t, w.errors[0], "GET "+vms+": vmm v4.2 has no such operation")
}
