package pgbench

import (
	"errors"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"hcilab/internal/record"
	"hcilab/internal/workload"
	. "hcilab/internal/workload/workloadtest"
)

// testdata holds real output of each version.

func parse(t *testing.T, path string) record.Total {
	t.Helper()
	totals, err := New().Parse(path)
	Must(t, err)
	if len(totals) != 1 || totals[0].Name != "pgbench" || totals[0].Direction != record.Transaction {
		t.Fatalf("got %+v", totals)
	}
	return totals[0]
}

func TestSummariesOfEveryVersion(t *testing.T) {
	for file, want := range map[string]struct {
		ops, errors uint64
		tps, meanMs float64
	}{
		"11/summary.txt": {10, 0, 1162.790427, 2.951}, "12/summary.txt": {10, 0, 1534.199768, 2.036},
		"13/summary.txt": {10, 0, 2021.532556, 1.957}, "14/summary.txt": {10, 0, 1689.474573, 1.184},
		"15/summary.txt": {10, 0, 2016.535592, 0.992}, "16/summary.txt": {10, 0, 2353.494940, 0.850},
		"17/summary.txt": {10, 0, 1427.144284, 1.401}, "18/summary.txt": {10, 0, 1727.712509, 1.158},
		// These go on with figures for each script, which must not be taken for the whole.
		"rate-11.txt": {217, 0, 108.973466, 0.808}, "rate-14.txt": {166, 0, 83.332789, 0.787},
		"rate-15.txt": {207, 0, 104.050584, 0.789}, "rate-18.txt": {213, 0, 107.273712, 0.705},
		"failures/summary.txt": {10, 8, 663.042037, 0},
	} {
		text := Read(t, "testdata", file)
		windows := Folder(t, map[string]string{"out": "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")})
		for _, path := range []string{filepath.Join("testdata", file), windows} {
			got := parse(t, path)
			if got.Ops != want.ops || got.Errors != want.errors || got.OpsPerS != want.tps || got.Latency != nil {
				t.Errorf("%s: got %+v, want %+v", file, got, want)
			}
			Near(t, file+"'s mean", got.MeanNs, want.meanMs*1e6, 1e-9)
		}
	}
}

func TestLogsGivePercentiles(t *testing.T) {
	for version := 11; version <= 18; version++ {
		folder := filepath.Join("testdata", strconv.Itoa(version))
		got, own := parse(t, folder), parse(t, filepath.Join(folder, "summary.txt"))
		if got.OpsPerS != own.OpsPerS || got.Latency.Count() != 10 {
			t.Errorf("%s: got %+v", folder, got)
		}
	}
	// Its ten successes took 410, 431, 491, 510, 554, 992, 1222, 1347, 2036 and 2134 µs, from 240633 to 253443.
	got := parse(t, "testdata/failures/pgbench_log.1940")
	if got.Ops != 10 || got.Errors != 8 || got.MaxNs != 2134e3 || got.MeanNs != 1012.7e3 {
		t.Errorf("got %+v", got)
	}
	Near(t, "the median", float64(got.Latency.Quantile(0.5)), 554e3, 0.008)
	Near(t, "the rate", got.OpsPerS, 10/0.012810, 1e-9)
}

func TestBadOutputIsNamedWithItsCause(t *testing.T) {
	old, summary, log := Read(t, "testdata/11/summary.txt"), Read(t, "testdata/failures/summary.txt"), Read(t, "testdata/failures/pgbench_log.1940")
	for cause, files := range map[string][]map[string]string{
		"cut short": {{"bad": summary[:len(summary)-36]}, {"bad": summary[:40]}, {"bad": old[:strings.LastIndex(old, "tps =")]}, {"bad": log[:len(log)-12]},
			{"bad": summary, "log": log[:strings.Index(log, "2 3 ")]}},
		"aborted":              {{"bad": summary + "pgbench: error: Run was aborted; the above results are incomplete.\n"}, {"bad": strings.Replace(old, "10/10", "7/10", 1)}},
		"second pgbench run":   {{"bad": old + summary}},
		"two pgbench runs":     {{"bad": old, "other": summary}, {"bad": log, "other": log}, {"bad": log + log}},
		"sampled":              {{"bad": strings.Replace(log, "1 3 431 0 1798203733 243637\n", "", 1)}},
		"--aggregate-interval": {{"bad": Read(t, "testdata/aggregated.log")}},
	} {
		for _, set := range files {
			folder := Folder(t, set)
			_, err := New().Parse(folder)
			Fails(t, err, cause, filepath.Join(folder, "bad"))
			if errors.Is(err, workload.ErrForeign) {
				t.Errorf("%v is taken for another tool's output", err)
			}
		}
	}
	for _, text := range []string{"", `{"fio version": "fio-3.39"}`, "1 2 3 4 5 6\n", "1000, 4096, 0, 0, 0\n", strings.Repeat("\x00", 100_000)} {
		if _, err := New().Parse(filepath.Join(Folder(t, map[string]string{"x": text}), "x")); !errors.Is(err, workload.ErrForeign) {
			t.Errorf("%.20q: got %v, want ErrForeign", text, err)
		}
	}
}

func TestReadingATransactionAllocatesNothing(t *testing.T) {
	line, sum := []byte("7 123456 2036 0 1798203733 242669 88"), tally{}
	if n := testing.AllocsPerRun(100, func() { tx, _ := parseTransaction(line); sum.add(tx) }); n != 0 || sum.lagUs != 88*101 {
		t.Errorf("%v allocations, and %d µs of lag", n, sum.lagUs)
	}
}
