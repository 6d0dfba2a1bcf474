package report_test

import (
	"encoding/json"
	"html"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"hcilab/internal/record"
	"hcilab/internal/testenv"
)

func within(t *testing.T, percent float64, what string, got *float64, want float64) {
	t.Helper()
	if got == nil {
		t.Fatalf("%s is unknown", what)
	}
	t.Logf("%s is %.6g; by fio, %.6g (%+.2f%%)", what, *got, want, 100*(*got/want-1))
	if !(math.Abs(*got/want-1) <= percent/100) {
		t.Errorf("%s is off by more than %g%%", what, percent)
	}
}

func raw(t *testing.T, lab *testenv.Lab, step int, vm, suffix string) []byte {
	t.Helper()
	objects, err := lab.Run.Store.List(t.Context(), record.AttemptFolder(step, vm, 1)+record.RawFolder)
	must(t, err)
	for _, o := range objects {
		if strings.HasSuffix(o.Key, suffix) {
			data, err := lab.Run.Store.Get(t.Context(), o.Key)
			must(t, err)
			return data
		}
	}
	t.Fatalf("%s left no %s among %v", vm, suffix, objects)
	return nil
}

func mergedPercentilesMatchEverySingleIO(t *testing.T) {
	files := map[string]string{"j.fio": job("rw=randread direct=0 invalidate=0 norandommap time_based runtime=4 rate_iops=8000 write_lat_log=each")}
	lab := testenv.NewLab(t, testenv.Plan(3, files, testenv.PrefillStep(), testenv.FioStep("read", "j.fio", 3, 0)))
	// One VM reads small blocks from its cache, and the others ever larger ones from the disk.
	lab.Start("vm-0")
	startWith(t, lab, "vm-1", `grep -q write_lat_log job.fio && printf 'bs=256k\ndirect=1\nrate_iops=400\n' >>job.fio`)
	startWith(t, lab, "vm-2", `grep -q write_lat_log job.fio && printf 'bs=8m\ndirect=1\nrate_iops=25\n' >>job.fio`)
	row := rowNamed(t, published(t, lab, record.Complete), "read/load")

	at := func(sorted []float64, q float64) float64 {
		return sorted[int(math.Ceil(q*float64(len(sorted))-1e-6))-1]
	}
	var all, medians []float64
	var sum float64
	for _, vm := range []string{"vm-0", "vm-1", "vm-2"} {
		var own []float64
		for line := range strings.Lines(string(raw(t, lab, 1, vm, "each_lat.1.log"))) {
			ns, err := strconv.ParseFloat(strings.Split(line, ", ")[1], 64)
			must(t, err)
			own, sum = append(own, ns/1e6), sum+ns/1e6
		}
		slices.Sort(own)
		all, medians = append(all, own...), append(medians, at(own, 0.5))
	}
	slices.Sort(all)
	if t.Logf("%d operations; each VM's median is %.3g ms", len(all), medians); medians[2] < 20*medians[0] {
		t.Fatal("the VMs are too alike to tell merging from averaging")
	}
	if row.Ops != uint64(len(all)) {
		t.Errorf("the row has %d operations, and the logs %d", row.Ops, len(all))
	}
	l := row.Service
	within(t, 2, "p50", l.P50, at(all, 0.5))
	within(t, 2, "p95", l.P95, at(all, 0.95))
	within(t, 2, "p99", l.P99, at(all, 0.99))
	within(t, 2, "p99.9", l.P999, at(all, 0.999))
	within(t, 2, "max", l.Max, at(all, 1))
	within(t, 0.1, "mean", l.Mean, sum/float64(len(all)))
}

func shortAndStonewalledWorkAgreesWithFio(t *testing.T) {
	files := map[string]string{
		"short.fio": job("rw=randread rate_iops=500 number_ios=300"),
		"turns.fio": job("rw=randread rate_iops=1000 number_ios=1500 [second] stonewall rw=randwrite rate_iops=200 number_ios=300"),
		"timed.fio": job("rw=randread rate_iops=300"),
	}
	lab := testenv.NewLab(t, testenv.Plan(1, files, testenv.PrefillStep(),
		testenv.FioStep("short", "short.fio", 1, 0), testenv.FioStep("turns", "turns.fio", 1, 0), testenv.FioStep("timed", "timed.fio", 1, 3)))
	lab.Start()
	s := published(t, lab, record.Complete)
	own := func(step int) (iops []float64) {
		var out struct {
			Jobs []struct{ Read, Write struct{ IOPS float64 } }
		}
		must(t, json.Unmarshal(raw(t, lab, step, "vm-0", "fio.json"), &out))
		for _, j := range out.Jobs {
			iops = append(iops, j.Read.IOPS+j.Write.IOPS)
		}
		return iops
	}
	within(t, 2, "the rate of under a second's work", rowNamed(t, s, "short/load").IOPS, own(1)[0])
	jobs := rowNamed(t, s, "turns/load").ByJob
	within(t, 2, "the rate before the stonewall", jobs["job"].IOPS, own(2)[0])
	within(t, 2, "the rate after it", jobs["second"].IOPS, own(2)[1])
	within(t, 5, "the rate of a timed step", rowNamed(t, s, "timed/load").IOPS, own(3)[0])
}

func aFailedRunIsReportedWithTheToolsMessage(t *testing.T) {
	files := map[string]string{"j.fio": job("rw=randwrite rate_iops=100")}
	lab := testenv.NewLab(t, testenv.Plan(2, files, testenv.FioStep("good", "j.fio", 1, 2), testenv.FioStep("bad", "j.fio", 2, 30), testenv.FioStep("never", "j.fio", 1, 2)))
	lab.Start("vm-0")
	// Reading back what is not there fails once the step has begun.
	startWith(t, lab, "vm-1", `printf 'rw=read\nverify=crc32c\nverify_fatal=1\n' >>job.fio`)
	s := published(t, lab, record.Failed)
	page, err := lab.Run.Store.Get(t.Context(), record.ReportKey)
	must(t, err)
	first, _, _ := strings.Cut(html.UnescapeString(string(page)), `<section id="results">`)
	for _, want := range []string{"The run failed", "vm-1", "bad magic header"} {
		if !strings.Contains(first, want) {
			t.Errorf("the first screen lacks %q; the failures are %+v", want, s.Failures)
		}
	}
	if good, bad := rowNamed(t, s, "good/load"), rowNamed(t, s, "bad/load"); s.Status != record.Failed || len(s.Results) != 2 || good.Partial || good.Ops == 0 || !bad.Partial {
		t.Errorf("%s, with %+v", s.Status, s.Results)
	}
	if !fired(s, "bad/load")["missing-vm"] {
		t.Errorf("the findings are %+v", s.Findings)
	}
}
