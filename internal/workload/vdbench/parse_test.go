package vdbench

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"hcilab/internal/record"
	"hcilab/internal/testenv"
	"hcilab/internal/workload"
	. "hcilab/internal/workload/workloadtest"
)

// testdata holds real output of vdbench 5.04.06, without the flatfile's comments.

func mustParse(t *testing.T, path string) []record.Total {
	t.Helper()
	totals, err := New().Parse(path)
	Must(t, err)
	return totals
}

func counted(t record.Total) (n uint64) {
	for _, b := range t.Buckets {
		n += b.Count
	}
	return n
}

func TestThePublicSample(t *testing.T) {
	if os.Getenv("HCILAB_SAMPLES") == "" {
		testenv.Skip(t, t.Name()+": HCILAB_SAMPLES is not set")
	}
	totals := mustParse(t, filepath.Join(os.Getenv("HCILAB_SAMPLES"), "vdbench-5.04.01"))
	if len(totals) != 6 {
		t.Fatalf("got %+v", totals)
	}
	for i, want := range []struct{ iops, meanMs, maxMs float64 }{{50.0169, 5.3952, 96.066}, {212.4237, 9.4001, 209.282}, {310.0508, 6.4390, 217.978}} {
		read, write := totals[2*i], totals[2*i+1]
		if name := fmt.Sprint("rd", i+1); read.Name != name || read.Seconds != 59 || len(read.Buckets) != 27 || counted(read) != read.Ops || counted(write) != write.Ops {
			t.Errorf("%s is %+v and %+v", name, read, write)
		}
		iops := read.OpsPerS + write.OpsPerS
		Near(t, "IOPS", iops, want.iops, 1e-9)
		Near(t, "the mean", (read.MeanNs*read.OpsPerS+write.MeanNs*write.OpsPerS)/iops/1e6, want.meanMs, 1e-4)
		Near(t, "the maximum", read.MaxNs/1e6, want.maxMs, 1e-9)
		Near(t, "throughput", read.BytesPerS+write.BytesPerS, want.iops*4096, 1e-3)
		if write.MaxNs != 0 {
			t.Errorf("the writes claim the slowest read: %v", write.MaxNs)
		}
	}
}

func TestColumnsAreFoundByName(t *testing.T) {
	for folder, want := range map[string]string{
		"mixed": "rd1 read 3s 129.50/s 0.6248ms 518; rd1 write 3s 48.25/s 0.5774ms 193",
		"loops": "rd1[threads=1] read 2s 86.67/s 0.0368ms 260; rd1[threads=2] read 2s 89.67/s 0.0373ms 269",
		"files": "r read 3s 49.75/s 0.0168ms 0; r write 3s 47.25/s 0.0626ms 0",
	} {
		var got []string
		for _, x := range mustParse(t, filepath.Join("testdata", folder)) {
			got = append(got, fmt.Sprintf("%s %s %gs %.2f/s %.4fms %d", x.Name, x.Direction, x.Seconds, x.OpsPerS, x.MeanNs/1e6, counted(x)))
		}
		if strings.Join(got, "; ") != want {
			t.Errorf("%s: got %q, want %q", folder, got, want)
		}
	}
}

func TestOutputFromWindowsOrAnotherLocale(t *testing.T) {
	want, decimal := mustParse(t, "testdata/mixed"), regexp.MustCompile(`(\d)\.(\d)`)
	for name, change := range map[string]func(string) string{
		"CRLF":           func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
		"decimal commas": func(s string) string { return decimal.ReplaceAllString(s, "$1,$2") },
		"over midnight":  strings.NewReplacer("13:23:14.", "23:59:59.", "13:23:15.", "00:00:00.", "13:23:16.", "00:00:01.", "13:23:17.", "00:00:02.").Replace,
	} {
		folder := Folder(t, map[string]string{flatName: change(Read(t, "testdata/mixed", flatName)), histogramName: change(Read(t, "testdata/mixed", histogramName))})
		if got := mustParse(t, folder); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

// However a file is cut, the result is an error that names it, or the right answer.
func TestACutFileNeverGivesAWrongNumber(t *testing.T) {
	occupied := func(totals []record.Total) []record.Total {
		for i := range totals {
			totals[i].Buckets = slices.DeleteFunc(totals[i].Buckets, func(b record.Bucket) bool { return b.Count == 0 })
		}
		return totals
	}
	want := occupied(mustParse(t, "testdata/mixed"))
	for _, name := range []string{flatName, histogramName} {
		whole := Read(t, "testdata/mixed", name)
		folder := Folder(t, map[string]string{flatName: Read(t, "testdata/mixed", flatName), histogramName: Read(t, "testdata/mixed", histogramName)})
		for length := 150; length < len(whole); length += 41 {
			Must(t, os.WriteFile(filepath.Join(folder, name), []byte(whole[:length]), 0o644))
			got, err := New().Parse(folder)
			if err != nil {
				Fails(t, err, name, "cut short")
			} else if !reflect.DeepEqual(occupied(got), want) {
				t.Fatalf("%s cut at %d gives %+v", name, length, got)
			}
		}
	}
}

func TestOtherFilesAreForeign(t *testing.T) {
	folder := Folder(t, map[string]string{"fio.json": `{"jobs": []}`, "empty": ""})
	for _, path := range []string{folder, filepath.Join(folder, "fio.json"), filepath.Join(folder, "empty")} {
		if _, err := New().Parse(path); !errors.Is(err, workload.ErrForeign) {
			t.Errorf("%s: got %v", path, err)
		}
	}
	_, err := New().Parse(Folder(t, map[string]string{histogramName: ""}))
	Fails(t, err, "has no flatfile.html")
}
