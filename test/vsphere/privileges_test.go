package vsphere

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hcilab/internal/testenv"
	"hcilab/test/lab"
)

// needs gives the privilege that each SOAP method needs whatever its arguments, from pyvmomi's
// type tables under HCILAB_REFERENCES. It is empty without them.
var needs = sync.OnceValues(func() (map[string]string, error) {
	method := regexp.MustCompile(`\("\w+", "(\w+)", "[\w.]+", \(.*?\), \([\w |]+, "[^"]*", "[^"]*"\), (?:None|"([^"]*)"),`)
	byMethod := map[string]string{}
	tables, err := filepath.Glob(filepath.Join(os.Getenv("HCILAB_REFERENCES"), "pyvmomi", "pyVmomi", "_typeinfo_*.py"))
	for _, path := range tables {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		for _, match := range method.FindAllSubmatch(text, -1) {
			byMethod[string(match[1])] = string(match[2])
		}
	}
	return byMethod, err
})

// documented gives each privilege in the manual's table, and when it is needed. In a
// cell, `A.B.` `C`, `D` stands for A.B.C and A.B.D, up to the next semicolon.
func documented(t *testing.T) map[string]string {
	_, text, _ := strings.Cut(lab.Pages(t)["docs/vsphere.md"], "\n### Privileges\n")
	text, _, _ = strings.Cut(text, "\n#")
	when := map[string]string{}
	for _, row := range regexp.MustCompile(`(?m)^\|[^|]*\|([^|]*)\| ([^|]*) \|$`).FindAllStringSubmatch(text, -1) {
		for list := range strings.SplitSeq(row[1], ";") {
			prefix := ""
			for _, name := range regexp.MustCompile("`([\\w.]+)`").FindAllStringSubmatch(list, -1) {
				if strings.HasSuffix(name[1], ".") {
					prefix = name[1]
				} else {
					when[prefix+name[1]] = row[2]
				}
			}
		}
	}
	return when
}

// checkPrivileges holds the calls that a simulator received against the manual. Each test ends with it.
func checkPrivileges(t *testing.T, calls []string) {
	byMethod, err := needs()
	require.NoError(t, err)
	listed := documented(t)
	for _, call := range calls {
		for privilege := range strings.FieldsSeq(byMethod[call]) {
			readOnly := slices.Contains([]string{"System.Anonymous", "System.View", "System.Read"}, privilege)
			assert.True(t, readOnly || listed[privilege] != "", "%s needs %s, which docs/vsphere.md does not list", call, privilege)
		}
	}
}

// TestEveryFleetMayNeedAMigration: DRS can start any VM elsewhere, and the provider or hcilab then relocates it.
func TestEveryFleetMayNeedAMigration(t *testing.T) {
	listed := documented(t)
	require.Equal(t, "always", listed["Resource.ColdMigrate"])
	byMethod, err := needs()
	require.NoError(t, err)
	if len(byMethod) == 0 {
		testenv.Skip(t, "vSphere's privileges against pyvmomi's type tables: HCILAB_REFERENCES lacks pyvmomi")
	}
	require.Equal(t, "always", listed[byMethod["RelocateVM_Task"]])
}
