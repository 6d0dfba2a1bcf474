package outputs_test

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hcilab/internal/analysis"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/render/report"
	"hcilab/internal/workload/outputs"
	. "hcilab/internal/workload/workloadtest"
)

func summarize(t *testing.T, patterns ...string) ([]summary.Row, error) {
	t.Helper()
	var paths []string
	for _, pattern := range patterns {
		some, err := filepath.Glob(pattern)
		Must(t, err)
		paths = append(paths, some...)
	}
	runs, err := outputs.Read(paths)
	if err != nil {
		return nil, err
	}
	return analysis.FromTotals(runs)
}

// shows holds the table against each text, with its spaces squeezed and its lines joined by "|".
func shows(t *testing.T, pattern string, texts ...string) []summary.Row {
	t.Helper()
	rows, err := summarize(t, pattern)
	Must(t, err)
	var b strings.Builder
	Must(t, report.Rows(&b, rows))
	got := strings.Join(strings.Fields(strings.ReplaceAll(b.String(), "\n", " | ")), " ")
	for _, text := range texts {
		if absent, negated := strings.CutPrefix(text, "!"); strings.Contains(got, absent) == negated {
			t.Errorf("want %q of\n%s", text, &b)
		}
	}
	return rows
}

// all names every file of a new folder.
func all(t *testing.T, files map[string]string) string { return filepath.Join(Folder(t, files), "*") }

// job is a report of 100 reads a second for 10 s. own and read add to its keys.
func job(group int, options, own, read string) string {
	return fmt.Sprintf(`{"jobname": "j", "groupid": %d, "job_runtime": 10000, "job options": {%s}, %s "read": {
		"iops": 100, "runtime": 10000, "total_ios": 1000, "lat_ns": {"mean": 1e6, "max": 2e6} %s}}`, group, options, own, read)
}

func dump(stamp int, list, global string, jobs ...string) string {
	return fmt.Sprintf("{\n \"fio version\": \"fio-3.33\", \"timestamp\": %d, \"global options\": %s, %q: [%s]\n}\n",
		1767225600+stamp, cmp.Or(global, "{}"), list, strings.Join(jobs, ","))
}

func one(t *testing.T, global string, jobs ...string) string {
	return all(t, map[string]string{"a.json": dump(0, "jobs", global, jobs...)})
}

func TestErrorsAreShown(t *testing.T) {
	if row := shows(t, "testdata/errors.json", "1,000 IOPS", "Warning: 9000 errors, against 10000")[0]; row.Errors != 9000 {
		t.Errorf("%d errors", row.Errors)
	}
	shows(t, "../pgbench/testdata/failures/*", "pgbench 1 ", "Warning:")
	shows(t, one(t, "", `{"jobname": "j", "error": 5, "total_err": 7}`, job(0, "", "", "")), "Warning: 7 errors")

	const loops = "../vdbench/testdata/loops"
	flat := Read(t, loops, "flatfile.html")
	var ends []string
	for line := range strings.Lines(flat) {
		if strings.Contains(line, "avg_2-3") {
			ends = append(ends, strings.Fields(line)[0][:8]+".000 localhost-0: op: read   lun: /dev/sdb lba: 0 0x00000000 xfer: 4096 errno: EIO: 'I/O error'\n")
		}
	}
	rows := shows(t, Folder(t, map[string]string{"flatfile.html": flat, "errorlog.html": "Error log.\n" + ends[0] + ends[1] + ends[1]}), "Warning: 2 errors")
	if rows[0].Errors != 1 || rows[1].Errors != 2 {
		t.Errorf("vdbench's runs have %d and %d errors", rows[0].Errors, rows[1].Errors)
	}
}

func TestTurnsAreNotAddedUp(t *testing.T) {
	shows(t, "testdata/stonewall.json", "read#1 1 1,000 IOPS", "read#2 1 1,000 IOPS", "read#3 1 1,000 IOPS", "one after another")
	first := job(0, "", "", "")
	for _, second := range []string{
		job(1, `"wait_for_previous": "1"`, "", ""), job(1, "", "", ""), job(0, `"wait_for": "x"`, "", ""), job(0, `"startdelay": "20"`, "", ""),
		job(1, `"new_group": "", "stonewall": ""`, "", ""),
	} {
		shows(t, one(t, "", first, second), "j#1 1 100 IOPS", "j#2 1 100 IOPS")
	}
	shows(t, one(t, `{"stonewall": ""}`, first, job(1, `"new_group": ""`, "", "")), "j#2 1 100 IOPS")
	shows(t, one(t, "", first, job(1, `"new_group": ""`, "", "")), "j 1 200 IOPS")
	worker := job(1, `"stonewall": "", "numjobs": "2"`, "", "")
	vm := dump(0, "jobs", "", first, worker, worker)
	shows(t, all(t, map[string]string{"a": vm, "b": vm}), "j#1 2 200 IOPS", "j#2 2 400 IOPS")
}

func TestRunsAtOtherTimesAreNotAddedUp(t *testing.T) {
	at := func(stamp int) string { return dump(stamp, "jobs", "", job(0, "", "", "")) }
	shows(t, all(t, map[string]string{"a": at(0), "b": at(1), "c": at(11)}), "j#1 2 200 IOPS", "j#2 1 100 IOPS", "/c ran at another time", "!overstates")
	shows(t, all(t, map[string]string{"a": at(0), "b": at(4)}), "j 2 200 IOPS", "overstates")

	folder := Folder(t, map[string]string{"a": at(0), "b": at(3600)})
	runs, err := outputs.Read([]string{folder + "/a", folder + "/b"})
	Must(t, err)
	outputs.IgnoreClocks(runs)
	if rows, _ := analysis.FromTotals(runs); len(rows) != 1 || *rows[0].IOPS != 200 {
		t.Errorf("with the clocks ignored: %+v", rows)
	}

	log := Read(t, "testdata/pgbench", "pgbench_log.100")
	shows(t, all(t, map[string]string{"log.1": log, "log.2": strings.ReplaceAll(log, "17672256", "17672257")}), "pgbench#2 1 4 TPS")

	flat := Read(t, "testdata/vdbench-50407-files", "flatfile.html")
	shows(t, all(t, map[string]string{"a": flat, "b": strings.ReplaceAll(flat, "01/01/", "01/02/")}), "r1#2 1 1,024 IOPS")
	shows(t, all(t, map[string]string{"a": flat, "b": strings.NewReplacer("10:00", "11:00", "UTC", "CET").Replace(flat)}), "r1 2 2,048 IOPS")
}

func TestEachServerIsAVM(t *testing.T) {
	on := func(host string) string { return job(0, "", `"hostname": "`+host+`", "port": 8765,`, "") }
	sum := strings.Replace(on("b"), `"j"`, `"All clients"`, 1)
	global := `[{"hostname": "a", "port": 8765}, {"hostname": "b", "port": 8765, "numjobs": "2"}]`
	// Each has sent one status report before its last.
	text := dump(0, "client_stats", global, on("a"), on("b"), on("b"), sum, on("a"), on("b"), on("b"))
	shows(t, all(t, map[string]string{"out": "<a> fio: a notice\n" + text}), "j 2 300 IOPS")
}

func TestAPgbenchRunIsOneVMHoweverItIsNamed(t *testing.T) {
	shows(t, "testdata/pgbench/*", "pgbench 1 4 TPS – 250 250")
	const threads = "../pgbench/testdata/15"
	whole := shows(t, threads, "pgbench 1 ")[0]
	for _, pattern := range []string{"/*", "/pgbench_log*"} {
		if row := shows(t, threads+pattern, "pgbench 1 ")[0]; row.Ops != whole.Ops || *row.Latency.P99 != *whole.Latency.P99 {
			t.Errorf("%s: %+v", pattern, row)
		}
	}
	out, log := Read(t, "testdata/pgbench", "out.txt"), Read(t, "testdata/pgbench", "pgbench_log.100")
	shows(t, all(t, map[string]string{"a.txt": out, "b.txt": out, "log.1": log, "log.2": log}), "pgbench 2 8 TPS – 250 250")
	_, err := summarize(t, all(t, map[string]string{"a.txt": strings.ReplaceAll(out, "4/4", "5/5"), "log.1": log}))
	Fails(t, err, "a log is missing")
	_, err = summarize(t, "testdata/pgbench", "testdata/pgbench/out.txt")
	Fails(t, err, "twice")
}

func TestVdbenchFileMode(t *testing.T) {
	shows(t, "testdata/vdbench-50407-files", "r1 1 1,024 IOPS 4.19 MB/s 0.03 0.02–0.04 0.02–0.04 0.02–0.04", "!paced")
	// Reads and writes share one histogram, which serves the row alone.
	if row := shows(t, "../vdbench/testdata/files", "!unavailable")[0]; row.Latency.P99 == nil || row.ByDirection["read"].Latency.P99 != nil {
		t.Errorf("%+v", row)
	}
	flat := Read(t, "testdata/vdbench-50407-files", "flatfile.html")
	shows(t, all(t, map[string]string{"copies": strings.ReplaceAll(flat, "0.03 0 0\n", "0.03 1024 0.03\n")}), "r1 1 1,024 ops/s")
	formatting := strings.NewReplacer(" r1 ", " format_for_r1 ", " 1024 ", " NaN ").Replace(flat)
	shows(t, all(t, map[string]string{"a": formatting + flat}), "r1 1 1,024 IOPS", "!format")
	_, err := summarize(t, all(t, map[string]string{"a": formatting}))
	Fails(t, err, "only laid out its files")
}

func TestOneVMHasItsOwnPercentiles(t *testing.T) {
	row := shows(t, "testdata/plain.json", "0.1 0.09 – 0.4 – 0.9", "!unavailable")[0]
	if !row.CompletionOnly || *row.ByDirection["read"].Latency.P99 != 0.4 {
		t.Errorf("%+v", row)
	}
	p99 := func(key string, value int) string {
		return job(0, "", "", fmt.Sprintf(`, %q: {"percentile": {"99.000000": %d, "0.00": 0}}`, key, value))
	}
	shows(t, one(t, "", p99("clat", 1500)), "– – 1.5 – 2")
	shows(t, one(t, "", p99("clat_ns", 1e6), p99("clat_ns", 2e6)), "– – 1–2 – 2")
	vm := dump(0, "jobs", "", p99("clat_ns", 1e6))
	shows(t, all(t, map[string]string{"a": vm, "b": vm}), "1 – – – – 2", "unavailable")
}

func TestFlushes(t *testing.T) {
	row := shows(t, "testdata/fdatasync.json", "commit 1 50 IOPS", "flushes 20 20 20 20 20 20")[0]
	Near(t, "flush p99", *row.Flush.P99, 20, 0.16)
	Near(t, "p99", *row.Latency.P99, 0.02, 0.001)
	sync := `"sync": {"lat_ns": {"N": 9, "mean": 3e6, "max": 9e6, "percentile": {"99.000000": 8e6}}},`
	shows(t, one(t, "", job(0, "", sync, "")), "flushes 3 – – 8 – 9")
	shows(t, one(t, "", job(0, "", `"sync": {"lat_ns": {"max": 0}},`, "")), "!flushes")
}

func TestServiceTimeIsNotPassedOffAsResponseTime(t *testing.T) {
	const paced = `"rate_iops": "100"`
	for why, pattern := range map[string]string{
		"a stall":         one(t, "", job(0, paced, "", `, "lat_ns": {"mean": 1e6, "max": 8e9}`)),
		"a slow flush":    one(t, "", job(0, paced, `"sync": {"lat_ns": {"max": 8e9}},`, "")),
		"a frozen fio":    one(t, "", job(0, paced, "", `, "iops_min": 100, "iops_max": 900`)),
		"a rate not held": one(t, `{"rate_iops": "200"}`, job(0, "", "", "")),
		"a rate in bytes": one(t, "", job(0, `"rate": "400k"`, "", "")),
		"random arrivals": one(t, "", job(0, paced+`, "rate_process": "poisson"`, "", "")),
	} {
		row := shows(t, pattern, "service time 1 ", "Only service time is known")[0]
		if row.Latency.Mean != nil || row.Latency.Max != nil || row.ByDirection["read"].Latency.Mean != nil || *row.Service.Mean != 1 {
			t.Errorf("%s: %+v", why, row)
		}
	}
	shows(t, one(t, "", job(0, paced, "", `, "iops_min": 98, "iops_max": 102`)), "100 IOPS – 1 ", "no operation held up")
	if row := shows(t, "../pgbench/testdata/rate-15.txt")[0]; row.Latency.Mean == nil || row.Service.Mean != nil {
		t.Errorf("a paced pgbench: %+v", row)
	}
}

func TestStatusDumpsAreReadInPieces(t *testing.T) {
	status := dump(0, "jobs", "", job(0, "", "", `, "iops": 5, "pad": "`+strings.Repeat("x", 100_000)+`"`))
	text := strings.Repeat(status+"fio: a notice\n", 30)
	shows(t, all(t, map[string]string{"a": text + dump(0, "jobs", "", job(0, "", "", ""))}), "j 1 100 IOPS")
	_, err := summarize(t, all(t, map[string]string{"a": text + dump(99, "jobs", "", job(0, "", "", ""))}))
	Fails(t, err, "several fio runs")
}

func TestInputPastALimit(t *testing.T) {
	sparse := filepath.Join(Folder(t, map[string]string{"big": ""}), "big")
	Must(t, os.Truncate(sparse, 6<<30))
	for pattern, want := range map[string]string{
		sparse:      "limit of 4 GiB",
		"/dev/zero": "/dev/zero is past the limit of 256 MiB for a pipe",
		one(t, "", job(0, "", "", `, "iops": 1e308`)):                     "ops_per_s is 1e+308",
		one(t, "", job(0, "", "", `, "iops": -1`)):                        "ops_per_s is -1",
		one(t, "", job(0, "", "", `, "total_ios": 18446744073709551615`)): "ops is",
		one(t, "", job(0, "", `"sync": {"lat_ns": {"max": 1e308}},`, "")): "max_ns",
		one(t, "", strings.Repeat("{},", 2e6)+"{}"):                       "1000000 objects",
	} {
		_, err := summarize(t, pattern)
		Fails(t, err, want)
	}
}

func TestAPipeIsRead(t *testing.T) {
	r, w, err := os.Pipe()
	Must(t, err)
	t.Cleanup(func() { _ = r.Close() })
	_, err = io.WriteString(w, Read(t, "testdata/pgbench", "out.txt"))
	Must(t, cmp.Or(err, w.Close()))
	shows(t, fmt.Sprint("/dev/fd/", r.Fd()), "pgbench 1 4 TPS")
}
