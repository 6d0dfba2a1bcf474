package report_test

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"hcilab/internal/action"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/testenv"
)

// aPowerCutIsMeasured plays the operator: it cuts vm-0 as planned, and later kills vm-1 unasked.
func aPowerCutIsMeasured(t *testing.T) {
	testenv.OnlyInFull(t)
	outage := testenv.FioStep("outage", "j.fio", 2, 50)
	outage.Actions = []plan.Action{
		{Name: "cut", Do: action.VMPowerOff, AtS: 11, TimeoutS: 60, Group: "vm", Active: 1},
		{Name: "restore", Do: action.VMPowerOn, After: "cut", DelayS: 5, TimeoutS: 60, Group: "vm", Active: 1},
	}
	lab := testenv.NewLab(t, testenv.Plan(2, map[string]string{"j.fio": job("rw=randwrite rate_iops=100")}, outage, testenv.FioStep("crash", "j.fio", 2, 15)))
	lab.Start()
	lab.Answer(0)
	act := func(a plan.Action, do func()) {
		now := lab.Run.Store.Now
		account := record.Act{Name: a.Name, Do: a.Do, By: record.ByOperator, VMs: []string{"vm-0"}, Due: now(), Began: now()}
		must(t, store.PutJSON(t.Context(), lab.Run.Store, record.IntentKey(0, a.Name, account.By), account))
		do()
		account.Ended = now()
		must(t, store.PutJSON(t.Context(), lab.Run.Store, record.OutcomeKey(0, a.Name, account.By), account))
	}
	awaitOffset(t, lab, 0, 11*time.Second)
	act(outage.Actions[0], func() { lab.Kill("vm-0") })
	time.Sleep(5 * time.Second)
	act(outage.Actions[1], func() { lab.Start("vm-0") })
	awaitOffset(t, lab, 1, 2*time.Second)
	lab.Kill("vm-1")
	lab.Start("vm-1")

	s := published(t, lab, record.Complete)
	row, cut, restore := rowNamed(t, s, "outage/load"), s.Steps[0].Actions[0], s.Steps[0].Actions[1]
	resumed, _ := lab.Step(0, "vm-0")
	if len(resumed.Entries) == 0 || len(row.Impacts) != 4 || row.Partial {
		t.Fatalf("vm-0 came back at %d ms; the row is %+v", resumed.ReadyMs, row)
	}
	back := float64(resumed.Entries[0].StartMs) / 1000
	check := func(what string, got *float64, want float64) {
		t.Helper()
		if got == nil {
			t.Fatalf("%s is unknown", what)
		}
		if t.Logf("%s is %.2f; by the record, %.2f", what, *got, want); math.Abs(*got-want) > 1.1 {
			t.Errorf("%s is wrong", what)
		}
	}
	if x := row.Impacts[0]; x.Action != "cut" || x.Side != summary.Affected {
		t.Fatalf("%+v", x)
	}
	check("the stall", &row.Impacts[0].StallS, back-*cut.BeganS)
	check("the dip", row.Impacts[0].DipPercent, 100)
	check("the time to first I/O", row.Impacts[2].FirstIOS, back-*restore.BeganS)
	check("the time to boot", restore.BootS, float64(resumed.ReadyMs)/1000-*restore.BeganS)
	within(t, 10, "the rate, with the time down as zeros", row.IOPS, 200-100*(back-*cut.BeganS)/row.Window.Seconds())

	i := slices.IndexFunc(s.Findings, func(f summary.Finding) bool { return f.ID == "unplanned-reboot" })
	if i < 0 || !strings.HasPrefix(s.Findings[i].Seen, "vm-1 rebooted") {
		t.Errorf("the findings are %+v", s.Findings)
	}
}
