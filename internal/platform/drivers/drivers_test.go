package drivers

import (
	"os"
	"strings"
	"testing"

	"hcilab/internal/action"
	"hcilab/internal/platform"
	"hcilab/internal/testenv/generated"
)

// The plan refuses what a module's features lack, so they must be what its driver offers, and what BMCs do.
func TestEachModuleListsItsDriversActions(t *testing.T) {
	settings := map[string]string{"dir": "fleet", "cluster": "c", "fleet": "lab-0123abcd", "host.a": "a"}
	for kind := range byKind {
		driver, err := New(platform.Config{Kind: kind, Settings: settings})
		if err != nil {
			t.Fatal(err)
		}
		limits, err := os.ReadFile(generated.Path("modules/" + kind + "/limits.yaml"))
		if err != nil {
			t.Fatal(err)
		}
		offered := driver.Actions()
		for _, k := range action.All() {
			if can := offered[k.Name] != nil || k.SwitchesNodes(); can != strings.Contains(string(limits), "\n  - "+k.Name+"\n") {
				t.Errorf("%s can do %s: %t; the features in modules/%[1]s say otherwise", kind, k.Name, can)
			}
		}
		for name := range offered {
			if action.Of(name).By != action.Platform {
				t.Errorf("%s offers %s, which the table does not leave to platforms", kind, name)
			}
		}
	}
}
