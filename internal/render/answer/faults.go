package answer

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"hcilab/internal/action"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure/unit"
)

const (
	// leastStallS is the shortest stall that is worth a word for any load but the first.
	leastStallS = 0.5
	mostActions = 4
)

// faults tells what a step's actions did to a load. Of an action's rounds it takes the worst.
func faults(s *summary.Summary, row *summary.Row) string {
	var order []string
	rounds, worst := map[string]map[string]bool{}, map[string]summary.View{}
	views := s.Views(row)[1:]
	for _, v := range views {
		name := v.Action.Series()
		if rounds[name] == nil {
			order, rounds[name] = append(order, name), map[string]bool{}
		}
		if rounds[name][v.Action.Name] = true; worst[name].Impact == nil || harm(v) > harm(worst[name]) {
			worst[name] = v
		}
	}
	var told []string
	backS := math.NaN() // when the VMs of the last power-on worked again, which that of their node and their own share
	for i, name := range order[:min(len(order), mostActions)] {
		a := worst[name].Action
		var clauses []string
		for _, side := range []string{summary.Others, summary.Affected} {
			k := slices.IndexFunc(views, func(v summary.View) bool { return v.Action == a && v.Side == side })
			if k < 0 {
				continue
			} else if side == summary.Affected && action.Of(a.Do).Has(action.PowersOn) {
				before := backS
				if backS = summary.Value(a.BeganS) + summary.Value(views[k].Impact.AllIOS); math.Abs(backS-before) < 1 {
					continue
				}
			}
			clauses = append(clauses, felt(views[k], row.VMs, i == 0))
		}
		if a.ReadyS != nil {
			clauses = append(clauses, "the cluster was ready after "+unit.Seconds(*a.ReadyS))
		}
		if a.BootS != nil && asks(s, row, "time_to_boot_s") {
			clauses = append(clauses, "the last VM had booted after "+unit.Seconds(*a.BootS))
		}
		if a.EndedS != nil && a.Error == "" && asks(s, row, "action_time_s") {
			clauses = append(clauses, "it took "+unit.Seconds(*a.EndedS-*a.BeganS))
		}
		if clauses = given(clauses); len(clauses) > 0 {
			of := when(len(rounds[name]) > 1, fmt.Sprintf(", in the worst of %d rounds", len(rounds[name])))
			told = append(told, "When "+a.Told(true)+of+", "+clauses[0]+".")
			for _, clause := range clauses[1:] {
				told = append(told, strings.ToUpper(clause[:1])+clause[1:]+".")
			}
		}
	}
	return sentences(told...)
}

// harm ranks the rounds of an action. That VMs stall without power is no harm of the cluster's.
func harm(v summary.View) float64 {
	if v.Side == summary.Affected && action.Of(v.Action.Do).Has(action.CutsPower) {
		return 0
	}
	return v.Impact.StallS + summary.OrZero(v.Impact.AllIOS) + summary.OrZero(v.Impact.FullRateS)/100
}

// felt is a clause on one side of a load of so many VMs. Unless it is of the first action, it is empty if they felt nothing.
func felt(v summary.View, vms int, first bool) string {
	x, kind := v.Impact, action.Of(v.Action.Do)
	count := strings.TrimPrefix(unit.Plural(x.VMs, "VM"), "1 ")
	who := "the " + when(x.Side == summary.Others && (x.VMs < vms || len(v.Action.VMs) > 0), "other ") + count
	if x.Side == summary.Affected && x.VMs < vms {
		who += map[bool]string{true: " on it", false: " concerned"}[len(v.Action.Nodes) == 1]
	}
	if x.Side == summary.Affected && kind.Has(action.CutsPower|action.PowersOn) {
		switch {
		case x.StaysDown:
			return when(kind.Has(action.CutsPower), who+" went down, and did not all work again")
		case x.AllIOS == nil:
			return ""
		case kind.Has(action.CutsPower):
			return who + " went down, and worked again " + unit.Seconds(*x.AllIOS) + " after the cut"
		}
		return who + " worked again after " + unit.Seconds(*x.AllIOS)
	}
	var hit, back, latency string
	switch slow := summary.OrZero(x.FullRateS) > 0 || (x.FullRateS == nil && x.DipPercent != nil); {
	case x.StallS >= leastStallS || (first && x.StallS > 0):
		hit = "stalled for " + when(x.VMs > 1, "up to ") + unit.Seconds(x.StallS)
	case !first:
		return ""
	case slow:
		hit = "did not stall, but fell " + unit.Percent(*x.DipPercent) + " short in the worst second"
	default:
		hit = "did not stall"
	}
	if summary.OrZero(x.FullRateS) > 0 {
		back = "had the full rate again after " + unit.Seconds(*x.FullRateS)
	} else if x.FullRateS == nil && x.DipPercent != nil {
		back = "did not regain the full rate"
	}
	if before := cmp.Or(x.Before, &summary.Period{}).Latency.P99; first && before != nil && x.After.Latency.P99 != nil {
		latency = "; p99 latency went from " + unit.Ms(*before) + " to " + unit.Ms(*x.After.Latency.P99)
	}
	return who + " " + and(hit, back) + latency
}
