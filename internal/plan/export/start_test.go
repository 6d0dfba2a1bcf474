package export

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestEveryBlueprintCanBeStartedFrom(t *testing.T) {
	top := t.TempDir()
	if !slices.Contains(Catalogue(), "smoke") {
		t.Fatalf("the catalogue is %q", Catalogue())
	}
	// The last is a copy of a copy, from its folder.
	for _, from := range append(Catalogue(), filepath.Join(top, "our-smoke")) {
		name := "our-" + filepath.Base(from)
		started, err := Start(filepath.Join(top, name), from)
		if err != nil {
			t.Fatal(err)
		}
		data, _ := os.ReadFile(filepath.Join(top, name, BlueprintFile))
		text := string(data)
		if !strings.HasPrefix(text, "# yaml-language-server: $schema=schema.json\n") || strings.Count(text, "$schema") != 1 ||
			strings.Count(text, `name: "`+name+"\"\n") != 1 || !slices.Contains(started.Files, schemaFile) || slices.Contains(started.Files, "README.md") {
			t.Errorf("%s gave %q and\n%s", from, started.Files, text)
		}
	}
	for want, args := range map[string][2]string{
		"replaces nothing": {"our-smoke", "smoke"}, "cannot name a blueprint": {"two words", "smoke"}, "four-corners": {"x", "4corners"},
	} {
		if _, err := Start(filepath.Join(top, args[0]), args[1]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", args, err)
		}
	}
}
