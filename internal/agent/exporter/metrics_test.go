package exporter

import (
	"net/http/httptest"
	"strings"
	"testing"

	"hcilab/internal/plan"
	"hcilab/internal/record"
)

func TestMetricsFollowTheHeartbeat(t *testing.T) {
	p := &plan.Plan{RunID: "r", Name: "b", Steps: []plan.Step{{Phase: "fill"}, {Phase: "read", Values: map[string]string{"q": `"4"`}}}}
	var beat record.Heartbeat
	h := handler(plan.VM{Name: "vm-0"}, p, func() record.Heartbeat { return beat }, []record.DiskFacts{{Role: "wal", Device: "/dev/sdc"}})
	for _, c := range []struct {
		beat record.Heartbeat
		want []string
	}{
		{record.Heartbeat{State: record.Working, Progress: 0.25}, []string{`step 1`, `steps 2`, `prefill_ratio 0.25`, `disk_info{device="sdc",index="0",role="wal"} 1`}},
		{record.Heartbeat{Step: 1, State: record.Working, IOPS: 4000, TPS: 2.5, BytesPerS: 512},
			[]string{`iops 4000`, `tps 2.5`, `bytes_per_second 512`, `step_info{phase="read",state="working",step="read[q=\"4\"]"} 1`}},
		{record.Heartbeat{Step: 2, State: record.Done}, []string{`step 2`, `iops 0`}},
	} {
		beat = c.beat
		response := httptest.NewRecorder()
		h.ServeHTTP(response, httptest.NewRequest("GET", "/metrics", nil))
		for _, line := range c.want {
			if !strings.Contains(response.Body.String(), "\nhcilab_"+line+"\n") {
				t.Errorf("no %s in\n%s", line, response.Body)
			}
		}
	}
}
