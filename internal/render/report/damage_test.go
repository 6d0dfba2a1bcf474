package report_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"hcilab/internal/analysis"
	"hcilab/internal/record"
	"hcilab/internal/store"
)

// Each number and time that the record has a name for is made absurd in turn.
func TestAnAbsurdNumberInAStoredRunIsRefused(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(format1)); err != nil {
		t.Fatal(err)
	}
	analyze := func() error {
		run, err := record.Open(t.Context(), store.Dir(dir))
		if err != nil {
			return err
		}
		status, err := run.Status(t.Context())
		if err != nil {
			return err
		}
		s, err := analysis.Analyze(t.Context(), run, status)
		if err == nil {
			if _, err := json.Marshal(s); err != nil {
				t.Errorf("the summary cannot be written: %v", err)
			}
		}
		return err
	}
	field := regexp.MustCompile(`"(\w+)": ?(-?\d[\d.e+]*|"20\d\d-[^"]*")`)
	tried := map[string]bool{}
	err := fs.WalkDir(os.DirFS(format1), ".", func(key string, e fs.DirEntry, err error) error {
		folder, _, _ := strings.Cut(key, "/")
		if err != nil || e.IsDir() || strings.Contains(key, record.RawFolder) || (folder != "steps" && folder != "starts" && folder != "facts") {
			return err
		}
		stored, err := os.ReadFile(filepath.Join(dir, key))
		text, zipped := stored, strings.HasSuffix(key, ".gz")
		if zr, bad := gzip.NewReader(bytes.NewReader(stored)); bad == nil {
			text, err = io.ReadAll(zr)
		}
		if err != nil {
			return err
		}
		for _, at := range field.FindAllSubmatchIndex(text, -1) {
			name, absurd := string(text[at[2]:at[3]]), "9"+strings.Repeat("0", 18)
			if tried[folder+name] {
				continue
			}
			tried[folder+name] = true
			for _, absurd = range []string{absurd, "1e308"} {
				if text[at[4]] == '"' {
					absurd = `"9999-01-01T00:00:00Z"`
				}
				var changed bytes.Buffer
				if data := string(text[:at[4]]) + absurd + string(text[at[5]:]); zipped {
					zw := gzip.NewWriter(&changed)
					_, _ = io.WriteString(zw, data)
					_ = zw.Close()
				} else {
					changed.WriteString(data)
				}
				if err := os.WriteFile(filepath.Join(dir, key), changed.Bytes(), 0o644); err != nil {
					return err
				}
				// A fraction may be 9e18, and the summary must then still be written.
				if err = analyze(); err != nil {
					break
				}
			}
			if err == nil || !strings.Contains(err.Error(), key) {
				t.Errorf("%s with %s of %s: %v", key, name, absurd, err)
			}
		}
		return os.WriteFile(filepath.Join(dir, key), stored, 0o644)
	})
	if err != nil || len(tried) < 30 {
		t.Fatalf("%d fields were tried (%v)", len(tried), err)
	}
}
