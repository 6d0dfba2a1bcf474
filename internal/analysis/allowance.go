package analysis

import (
	"math"
	"regexp"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure"
	"hcilab/internal/figure/unit"
	"hcilab/internal/plan"
	"hcilab/internal/record"
)

const (
	// pacingSlack is how far below a least rate a paced load may be. A pacer never
	// runs ahead, so a load held to 4,000 IOPS reads as a little less.
	pacingSlack = 0.005
	// unluckyShare is how often random arrivals alone may make some VM of a load miss a bound.
	unluckyShare = 1e-4
)

// ease gives the bounds of a rate with what a pacer explains allowed for, and that allowance in words.
func (v *vmLoad) ease(e plan.Expect, fig figure.Figure, got summary.Figures, seconds float64) (least, most float64, why string) {
	least, most = limits(e)
	if v.load.entry.Rate == 0 && !slices.ContainsFunc(v.outcome.Loads, func(l record.Load) bool { return l.Paced }) {
		return least, most, ""
	}
	eased, why := least*(1-pacingSlack), ", within the "+unit.Percent(100*pacingSlack)+" allowed to a paced load"
	if got.Ops == 0 || !v.arrivesAtRandom() {
		return eased, most, why
	}
	// The number of random arrivals in a time has its own square root for a standard deviation.
	bytesEach, each := orZero(got.BytesPerS)*seconds/float64(got.Ops), 1.0
	if fig.Unit == figure.BytesPerS {
		each = bytesEach
	}
	chance := func(rate float64) float64 {
		return distuv.UnitNormal.Quantile(1-unluckyShare/float64(len(v.load.members))) * math.Sqrt(rate*each/seconds)
	}
	// Chance excuses only a bound that the target itself would hold. One direction's or role's share of a target is not known.
	target := v.targetOps(bytesEach) * each
	low, high := target, target
	if e.Disks != "" || e.Direction != "" || fig.Direction != "" {
		low, high = least, min(most, target)
	}
	if e.Min != nil && least <= target {
		eased = min(eased, low-chance(low))
	}
	if e.Max != nil && most >= high && target > 0 {
		most = max(most, high+chance(high))
	}
	return eased, most, ", within what random arrivals explain"
}

// targetOps is the operations in a second that the VM is paced to, or 0 if that is not known.
func (v *vmLoad) targetOps(bytesEach float64) (ops float64) {
	if rate := v.load.entry.Rate; rate > 0 {
		return rate
	}
	for _, l := range v.outcome.Loads {
		if l.RateOps > 0 {
			ops += l.RateOps
		} else if bytesEach > 0 {
			ops += l.RateBytes / bytesEach
		}
	}
	return ops
}

var (
	fioAtRandom   = regexp.MustCompile(`(?m)^\s*rate_process\s*=\s*poisson`)
	vdbenchEvenly = regexp.MustCompile(`(?im)^[^*/#]*\bdist\w*=d`)
)

// arrivesAtRandom reports whether the pacer draws the times between operations.
// pgbench's always does, and vdbench's unless it is told otherwise.
func (v *vmLoad) arrivesAtRandom() bool {
	says := func(option *regexp.Regexp) bool {
		for _, text := range v.outcome.AsRun {
			if option.MatchString(text) {
				return true
			}
		}
		return false
	}
	switch v.load.entry.Workload.Tool {
	case "pgbench":
		return true
	case "vdbench":
		return !says(vdbenchEvenly)
	}
	return says(fioAtRandom)
}
