package testenv

import (
	"errors"
	"fmt"
	"os"
	"testing"
)

// Skip skips a test that this machine cannot run, and lists it in the file that
// HCILAB_SKIPPED names, which make test prints at its end.
func Skip(t testing.TB, what string) {
	t.Helper()
	if path := os.Getenv("HCILAB_SKIPPED"); path != "" {
		f, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
		if err == nil {
			_, err = fmt.Fprintln(f, what)
			err = errors.Join(err, f.Close())
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	t.Skip(what)
}

// Full reports whether the slow cases are wanted too, as in make test-full.
func Full() bool { return os.Getenv("HCILAB_FULL") != "" }

// OnlyInFull skips a slow test unless it is wanted.
func OnlyInFull(t testing.TB) {
	t.Helper()
	if !Full() {
		t.Skip("slow; make test-full runs it")
	}
}
