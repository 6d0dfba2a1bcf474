package script

import (
	"strings"
	"testing"

	"hcilab/internal/workload/workloadtest"
)

func TestAReportPastALimitFails(t *testing.T) {
	for lines, want := range map[string]string{
		`{"metric": "m", "value": 1e308}`:                              "the limit is -1e+30 to 1e+30",
		`{"metric": "m", "value": NaN}`:                                "cannot read",
		`{"ops": 1, "latency_ms": 1e308}`:                              "latency",
		`{"ops": 1, "seconds": 1e18}`:                                  "90 days",
		`{"ops": 1, "seconds": 1e-320}`:                                "under a nanosecond",
		`{"ops": 18446744073709551615}`:                                "ops",
		`{"ops": 900000000000000}` + "\n" + `{"ops": 900000000000000}`: "with the reports before it",
	} {
		r := newReader(&workloadtest.Recorder{})
		for line := range strings.Lines(lines) {
			r.take([]byte(line))
		}
		workloadtest.Fails(t, r.err, want)
	}
}
