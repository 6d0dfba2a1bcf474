package report_test

import (
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"hcilab/internal/agent/publish"
	sim "hcilab/internal/analysis/simulate"
	"hcilab/internal/plan"
	"hcilab/internal/record"
)

// measurePublish reports the sizes of the files, and the most memory that the process has held.
func measurePublish(b *testing.B, p *plan.Plan, kinds int) {
	run, status := sim.Run(b, p, mixed(kinds))
	for b.Loop() {
		if err := publish.Report(b.Context(), run, status); err != nil {
			b.Fatal(err)
		}
	}
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(float64(usage.Maxrss)/1024, "peak-MiB")
	b.ReportMetric(float64(usage.Utime.Sec+usage.Stime.Sec), "cpu-s")
	for key, name := range map[string]string{record.ReportKey: "report-MB", record.SummaryKey: "summary-MB"} {
		data, err := run.Store.Get(b.Context(), key)
		if dir := os.Getenv("HCILAB_KEEP_REPORTS"); dir != "" && err == nil {
			err = os.WriteFile(filepath.Join(dir, b.Name()+"-"+key), data, 0o644)
		}
		if err != nil {
			b.Fatal(err)
		}
		b.ReportMetric(float64(len(data))/1e6, name)
	}
}

func BenchmarkFiveHundredSteps(b *testing.B) {
	var steps []plan.Step
	for i := range 500 {
		step := sim.Step("sweep", 8, 5, 25)
		step.Values, step.Repeat = map[string]string{"depth": strconv.Itoa(1 + i%100)}, 1+i/100
		steps = append(steps, step)
	}
	measurePublish(b, sim.Plan(8, 4, steps...), 2)
}
