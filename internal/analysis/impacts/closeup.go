package impacts

import (
	"math"

	"hcilab/internal/analysis/measure"
	"hcilab/internal/analysis/span"
	"hcilab/internal/analysis/summary"
)

// A close-up has leadS before the action, and as much after the VMs have recovered. mostBins is how fine it is.
const leadS, leastS, mostBins = 15, 30, 120

// mostLonger is how many times the others' recovery a close-up gives to that of the VMs that were hit, which may be off for hours.
const mostLonger = 5

// closeUps adds the time around each action to the first so many impacts. Both sides of one have the same time.
func closeUps(l *measure.Load, all []summary.Impact, sides []impact, most int) {
	lasted, others := map[string]float64{}, map[string]float64{}
	for i, x := range all {
		took := summary.OrZero(sides[i].Act.EndedS) - sides[i].Act.BeganMs/span.Second
		own := max(leastS, took, x.StallS, summary.OrZero(x.AllIOS), summary.OrZero(x.FullRateS), summary.OrZero(x.UsualLatencyS))
		if lasted[x.Action] = max(lasted[x.Action], own); x.Side == summary.Others {
			others[x.Action] = own
		}
	}
	for name, own := range others {
		lasted[name] = min(lasted[name], mostLonger*own)
	}
	for i, x := range sides[:min(most, len(sides))] {
		around := span.New(x.Act.BeganMs-leadS*span.Second, x.Act.BeganMs+(lasted[x.Act.Name]+leadS)*span.Second)
		first, seconds := around.Clip(l.Ran).Until(l.Frame.To).WholeSeconds(x.PerSecond)
		c, width := &summary.CloseUp{}, int(math.Ceil(float64(len(seconds))/mostBins))
		for from := first; from < first+len(seconds); from += width {
			var sum measure.Cell
			to := min(from+width, first+len(seconds))
			for s := from; s < to; s++ {
				sum.Ops, sum.SumNs, sum.SumOps = sum.Ops+x.PerSecond[s], sum.SumNs+x.Latencies[s].SumNs, sum.SumOps+x.Latencies[s].SumOps
			}
			c.Seconds = append(c.Seconds, float64(from+to)/2)
			c.Rate = append(c.Rate, summary.Brief(sum.Ops/float64((to-from)*all[i].VMs)))
			c.MeanMs = append(c.MeanMs, summary.Brief(sum.SumNs/sum.SumOps/span.NsPerMs))
		}
		if len(c.Seconds) > 1 {
			all[i].CloseUp = c
		}
	}
}
