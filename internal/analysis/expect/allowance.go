package expect

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"hcilab/internal/analysis/measure"
	"hcilab/internal/analysis/window"
	"hcilab/internal/figure"
	"hcilab/internal/figure/unit"
)

const (
	// pacingSlack is how far below a least rate a paced load may be. A pacer never
	// runs ahead, so a load held to 4,000 IOPS reads as a little less.
	pacingSlack = 0.005
	// unluckyShare is how often random arrivals alone may make some VM of a load miss a bound.
	unluckyShare = 1e-4
)

// ease gives the bounds of a rate with what a pacer explains allowed for, and that allowance in words.
func ease(e window.Bound, l *measure.Load, vm *measure.VM, got measure.Bound) (least, most float64, why string) {
	least, most = limits(e)
	if l.Entry.Rate == 0 && !slices.ContainsFunc(vm.Jobs, func(j *measure.Job) bool { return j.Paced }) {
		return least, most, ""
	}
	eased, why := least*(1-pacingSlack), ", within the "+unit.Percent(100*pacingSlack)+" allowed to a paced load"
	if got.Ops == 0 || !got.AtRandom {
		return eased, most, why
	}
	// The number of random arrivals in a time has its own square root for a standard deviation.
	each := 1.0
	if e.Figure.Unit == figure.BytesPerS {
		each = got.BytesEach
	}
	chance := func(rate float64) float64 {
		return distuv.UnitNormal.Quantile(1-unluckyShare/float64(len(l.Members))) * math.Sqrt(rate*each/got.Seconds)
	}
	// Chance excuses only a bound that the target itself would hold. One direction's or role's share of a target is not known.
	target := cmp.Or(l.Entry.Rate, targetOps(vm.Jobs, got.BytesEach)) * each
	low, high := target, target
	if e.Disks != "" || e.Direction != "" || e.Figure.Direction != "" {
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

// targetOps is the operations in a second that a VM's jobs are paced to, or 0 if that is not known.
func targetOps(jobs []*measure.Job, bytesEach float64) (ops float64) {
	for _, l := range jobs {
		if l.RateOps > 0 {
			ops += l.RateOps
		} else if bytesEach > 0 {
			ops += l.RateBytes / bytesEach
		}
	}
	return ops
}
