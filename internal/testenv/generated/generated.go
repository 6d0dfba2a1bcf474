// Package generated holds files of the checkout to the tables that they are
// made from. A test fails on drift, and with -update it mends the file.
package generated

import (
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"testing"
)

var update = flag.Bool("update", false, "rewrite what is generated")

// Path gives the place of a file of the checkout.
func Path(name string) string {
	_, here, _, _ := runtime.Caller(0)
	return filepath.Join(here, "../../../..", name)
}

// File holds a whole file to a text.
func File(t testing.TB, name, want string) {
	t.Helper()
	data, err := os.ReadFile(Path(name))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		t.Fatal(err)
	}
	hold(t, name, data, []byte(want))
}

// Part holds what lies between two patterns in a file to a text.
func Part(t testing.TB, name, before, after, want string) {
	t.Helper()
	data, err := os.ReadFile(Path(name))
	if err != nil {
		t.Fatal(err)
	}
	at := regexp.MustCompile("(?s)" + before + "(.*?)" + after).FindSubmatchIndex(data)
	if at == nil {
		t.Fatalf("%s has nothing between %s and %s", name, before, after)
	}
	hold(t, name, data, slices.Concat(data[:at[2]], []byte(want), data[at[3]:]))
}

// Block holds what follows <!-- generated: LABEL --> in a page, up to <!-- end -->, to a text.
func Block(t testing.TB, page, label, want string) {
	t.Helper()
	Part(t, page, "<!-- generated: "+regexp.QuoteMeta(label)+" -->\n", "<!-- end -->", want+"\n")
}

func hold(t testing.TB, name string, got, want []byte) {
	t.Helper()
	switch {
	case slices.Equal(got, want):
	case !*update:
		t.Errorf("%s is not what its source gives; run: make generate", name)
	default:
		if err := os.WriteFile(Path(name), want, 0o644); err != nil {
			t.Fatal(err)
		}
	}
}
