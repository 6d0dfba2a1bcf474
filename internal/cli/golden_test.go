package cli_test

import (
	"bytes"
	"compress/gzip"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"hcilab/internal/cli"
)

var goldenProgram = flag.String("write-golden", "", "write the golden files with this hcilab `program`, given by its full path")

// TestGolden holds every output format to a file in testdata/golden. A file's first line is
// its command. Then come the exit code, standard error, standard output and any page that it wrote.
func TestGolden(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("other processors round the last digits of figures differently")
	}
	here, err := os.Getwd()
	must(t, err)
	files, err := filepath.Glob(filepath.Join(here, "testdata/golden/*"))
	if err != nil || len(files) == 0 {
		t.Fatalf("no golden files: %v", err)
	}
	dir := t.TempDir()
	if out, err := exec.Command("tar", "-xmzf", "testdata/golden-inputs.tar.gz", "-C", dir).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	must(t, os.CopyFS(filepath.Join(dir, "format-1"), os.DirFS("../render/report/testdata/format-1")))
	t.Chdir(dir)
	t.Setenv("HCILAB_STORE", "")
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".gz"), func(t *testing.T) {
			t.Parallel()
			want := readGolden(t, file)
			command, _, _ := strings.Cut(want, "\n")
			got := withoutAdded(command + "\n" + transcript(t, strings.Fields(command)[2:]))
			if *goldenProgram != "" {
				writeGolden(t, file, got)
			} else if got != want {
				t.Errorf("%s\n%s", command, firstDifference(want, got))
			}
		})
	}
}

// added names the keys that summary.json has beyond those of the golden files, by how deep they lie.
// The golden pages are drawn from them.
var added = map[int][]string{
	1: {"setup"},
	3: {"step_index", "rate_figure", "free_form", "job", "timeline", "distributions", "index", "events", "guest_timelines", "device_timelines", "heat"},
	4: {"timeline"},                      // of a prefill
	5: {"seconds", "series", "close_up"}, // of a metric, of the platform's, and of an impact
}

// withoutAdded takes those keys out of a transcript of `report --json`, and leaves every other byte.
func withoutAdded(text string) string {
	if command, _, _ := strings.Cut(text, "\n"); !strings.HasPrefix(command, "$ hcilab report") || !strings.HasSuffix(command, "--json") {
		return text
	}
	var kept []string
	skipping := 0 // the depth of the key whose value is being left out
	for line := range strings.SplitSeq(text, "\n") {
		bare := strings.TrimLeft(line, " ")
		depth := (len(line) - len(bare)) / 2
		key, _, isKey := strings.Cut(bare, `": `)
		if skipping == 0 && isKey && slices.Contains(added[depth], key[1:]) {
			skipping = depth
		}
		if skipping == 0 {
			kept = append(kept, line)
		} else if depth == skipping && !strings.HasSuffix(line, "{") && !strings.HasSuffix(line, "[") { // the value ends
			if skipping = 0; !strings.HasSuffix(line, ",") {
				kept[len(kept)-1] = strings.TrimSuffix(kept[len(kept)-1], ",")
			}
		}
	}
	return strings.Join(kept, "\n")
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func transcript(t *testing.T, args []string) string {
	var stdout, stderr bytes.Buffer
	var code int
	if *goldenProgram == "" {
		code = cli.Main(t.Context(), args, &stdout, &stderr)
	} else {
		cmd := exec.Command(*goldenProgram, args...)
		cmd.Stdout, cmd.Stderr = &stdout, &stderr
		if err := cmd.Run(); cmd.ProcessState == nil {
			t.Fatal(err)
		}
		code = cmd.ProcessState.ExitCode()
	}
	text := fmt.Sprintf("exit %d\n--- stderr\n%s--- stdout\n%s", code, &stderr, &stdout)
	if i := slices.Index(args, "--html"); i >= 0 {
		page, err := os.ReadFile(args[i+1])
		must(t, err)
		text += "--- page\n" + string(page)
	}
	return text
}

func readGolden(t *testing.T, file string) string {
	data, err := os.ReadFile(file)
	must(t, err)
	if strings.HasSuffix(file, ".gz") {
		r, err := gzip.NewReader(bytes.NewReader(data))
		must(t, err)
		data, err = io.ReadAll(r)
		must(t, err)
	}
	return string(data)
}

func writeGolden(t *testing.T, file, text string) {
	data := []byte(text)
	if strings.HasSuffix(file, ".gz") {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		_, err := w.Write(data)
		must(t, err)
		must(t, w.Close())
		data = packed.Bytes()
	}
	must(t, os.WriteFile(file, data, 0o644))
}

// firstDifference shows two texts around the first byte in which they differ.
func firstDifference(want, got string) string {
	at := 0
	for at < min(len(want), len(got)) && want[at] == got[at] {
		at++
	}
	around := func(text string) string { return text[max(at-300, 0):min(at+200, len(text))] }
	return fmt.Sprintf("differs in line %d\n--- want\n%s\n--- got\n%s", strings.Count(want[:at], "\n")+1, around(want), around(got))
}
