package watch

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"hcilab/internal/action"
	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/store"
)

func TestProgressDropsAVMAsItsPowerIsCut(t *testing.T) {
	for _, do := range []string{action.VMPowerOff, action.NodePowerOff} {
		synctest.Test(t, func(t *testing.T) {
			b, p := newBucket(t), testPlan()
			p.Steps = []plan.Step{{Phase: "cut", DurationS: 300, Run: p.Steps[1].Run, Actions: []plan.Action{{Name: "off", Do: do}, {Name: "again", Do: do}}}}
			w := New(&record.Run{Store: b, Plan: p})
			put := func(key string, v any) {
				if err := store.PutJSON(t.Context(), b, key, v); err != nil {
					t.Fatal(err)
				}
			}
			// after lets some seconds pass, in the last of which the VMs named send a heartbeat.
			after := func(seconds time.Duration, vms string, working int, why string) Progress {
				t.Helper()
				time.Sleep(seconds * time.Second)
				for _, n := range vms {
					vm := "vms-" + string(n)
					put(record.VMKey(record.HeartbeatsFolder, vm), record.Heartbeat{VM: vm, At: time.Now(), State: record.Working, IOPS: 100})
				}
				g, _, err := w.Look(t.Context())
				if err != nil || g.Working != working || g.IOPS != 100*float64(working) || g.Off != 3-working || len(g.Late) > 0 {
					t.Fatalf("%s, %s: %+v (%v)", do, why, g, err)
				}
				return g
			}
			put(record.StartKey(0), record.Start{At: time.Now()})
			after(3, "012", 3, "before")

			cut := record.Act{Name: "off", Do: do, VMs: []string{"vms-1", "vms-2"}, Began: time.Now()}
			put(record.IntentKey(0, "off", record.ByOperator), cut)
			if g := after(0, "", 1, "as the cut begins"); !strings.Contains(g.String(), "100 IOPS, 1 of 3 VMs working; 2 down after a power cut") {
				t.Errorf("the line is %q", g)
			}
			after(1, "02", 2, "one is not off yet")
			cut.Ended = time.Now()
			after(7, "0", 1, "the outcome waits for the cluster")
			put(record.OutcomeKey(0, "off", record.ByOperator), cut)
			after(90, "0", 1, "long after")
			after(1, "012", 3, "restarted")

			failed := record.Act{Name: "again", Do: do, VMs: []string{"vms-1"}, Began: time.Now(), Ended: time.Now().Add(time.Second), Error: "refused"}
			put(record.OutcomeKey(0, "again", record.ByOperator), failed)
			after(1, "012", 3, "a cut that failed")
		})
	}
}
