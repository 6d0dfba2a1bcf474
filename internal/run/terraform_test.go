package run

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestCheckJobsReadsAPlanHoweverItWasSaved(t *testing.T) {
	plain, err := os.ReadFile("../render/report/testdata/format-1/plan.json")
	if err != nil {
		t.Fatal(err)
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if _, err := w.Write(plain); err != nil || w.Close() != nil {
		t.Fatal("cannot pack the plan:", err)
	}
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(plain)
	if err != nil {
		t.Fatal(err)
	}
	for name, data := range map[string][]byte{"plain": plain, "gzipped": packed.Bytes(), "redirected by PowerShell": wide} {
		file := filepath.Join(t.TempDir(), "plan")
		if err := os.WriteFile(file, data, 0o600); err != nil {
			t.Fatal(err)
		}
		if err := CheckJobs(file); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}
