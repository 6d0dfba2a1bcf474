package export

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hcilab/internal/plan"
)

func planWith(names ...string) *plan.Plan {
	p := &plan.Plan{RunID: "r", Blueprint: "version: 1\n", Files: map[string]string{}}
	for _, name := range names {
		p.Files[name] = "job"
	}
	return p
}

func filesIn(t *testing.T, dir string) (names []string) {
	t.Helper()
	err := filepath.WalkDir(dir, func(path string, e os.DirEntry, err error) error {
		if err == nil && e.Type().IsRegular() {
			names = append(names, strings.TrimPrefix(path, dir+"/"))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return names
}

func TestNothingIsWrittenOutsideTheFolder(t *testing.T) {
	top := t.TempDir()
	dir := filepath.Join(top, "out")
	if err := os.Mkdir(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(top, filepath.Join(dir, "link")); err != nil {
		t.Fatal(err)
	}
	for _, names := range [][]string{{"../x"}, {"a/../../x"}, {filepath.Join(top, "x")}, {"link/x"}, {""}, {BlueprintFile}, {"job", "job/x"}} {
		if _, err := Write(planWith(names...), dir); err == nil {
			t.Errorf("%q was accepted", names)
		}
		if left := filesIn(t, top); len(left) > 0 {
			t.Fatalf("%q left %q", names, left)
		}
	}
}

func TestNoFileIsReplaced(t *testing.T) {
	dir := t.TempDir()
	mine := filepath.Join(dir, "z.fio")
	if err := os.WriteFile(mine, []byte("mine"), 0o644); err != nil {
		t.Fatal(err)
	}
	_, err := Write(planWith("a.fio", "z.fio"), dir)
	if text, _ := os.ReadFile(mine); err == nil || !strings.Contains(err.Error(), mine) || string(text) != "mine" || len(filesIn(t, dir)) != 1 {
		t.Errorf("%v; the folder holds %q", err, filesIn(t, dir))
	}
}

func TestParamsMakeWayForAJobFile(t *testing.T) {
	dir := t.TempDir()
	result, err := Write(planWith("params.yaml"), dir)
	if text, _ := os.ReadFile(filepath.Join(dir, "params.yaml")); err != nil || string(text) != "job" || filepath.Base(result.ParamsFile) != "params-2.yaml" {
		t.Errorf("%+v, %v", result, err)
	}
}
