package analysis

import (
	"math"

	"hcilab/internal/record"
)

// totalTally is a tool's final figure as a tally.
func totalTally(total record.Total) *tally {
	t := &tally{errors: total.Errors}
	iv := totalInterval(total)
	t.count(&iv, 1)
	t.time(&iv, &iv)
	if total.Latency.Count() == 0 {
		t.addBuckets(total.Buckets)
		t.noHistogram = total.Ops > 0 && len(t.buckets) == 0
	}
	if t.unseenNs > 0 && len(t.buckets) > 0 {
		t.unseenNs = t.edgeAt(1, highEdge)
	}
	return t
}

func totalInterval(total record.Total) record.Interval {
	return record.Interval{
		Role: total.Role, Direction: total.Direction,
		Ops: total.Ops, Bytes: uint64(math.Round(total.BytesPerS * total.Seconds)), Errors: total.Errors,
		LatencySumNs: total.MeanNs * float64(total.Ops), LatencyMaxNs: uint64(total.MaxNs), Latency: total.Latency,
	}
}
