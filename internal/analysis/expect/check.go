package expect

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/analysis/window"
	"hcilab/internal/figure"
	"hcilab/internal/figure/unit"
	"hcilab/internal/plan"
)

// check is one expectation, over the VMs or the actions so far.
type check struct {
	judged, missed int
	margin         float64
	// worst is the figure nearest to the bound or farthest past it, and worstAt whose it is.
	worst   summary.Reading
	worstAt string
}

// hold holds one reading against an expectation, with its bounds eased to least and most.
func (c *check) hold(e window.Bound, r summary.Reading, at string, least, most float64) {
	low, high := r.Span()
	if r.NotReached {
		low, high = math.Inf(1), math.Inf(1)
	}
	missed := high < least || low > most
	if math.IsNaN(low) || (!missed && (low < least || high > most)) { // not known, or the bound lies within a bucket
		return
	}
	margin := math.Inf(1) // how far within the bound it is, as a share of the bound
	if e.Min != nil {
		margin = (high - *e.Min) / max(*e.Min, 1e-9)
	}
	if e.Max != nil {
		margin = min(margin, (*e.Max-low)/max(*e.Max, 1e-9))
	}
	if c.judged++; c.judged == 1 || margin < c.margin {
		c.margin, c.worst, c.worstAt = margin, r, at
	}
	if missed {
		c.missed++
	}
}

func limits(e window.Bound) (least, most float64) {
	return *cmp.Or(e.Min, new(math.Inf(-1))), *cmp.Or(e.Max, new(math.Inf(1)))
}

func (c *check) worstText(f figure.Figure) string {
	text := unit.Of(f.Format, c.worst.Value)
	if c.worst.NotReached {
		text = "not reached"
	} else if c.worst.Value == nil && c.worst.Bucket != nil {
		text = "over " + f.Format(c.worst.Bucket.Low)
	}
	if c.worstAt == "" {
		return text
	}
	return fmt.Sprintf("worst %s (%s)", text, c.worstAt)
}

// Text is a bound in words.
func Text(e plan.Expect) string {
	f := window.BoundOf(e).Figure
	text := cmp.Or(f.Label, e.Metric)
	if f.Direction == "" {
		text = strings.TrimSpace(e.Direction + " " + text)
	}
	if e.Disks != "" {
		text += " on " + e.Disks + " disks"
	}
	if e.Side != "" {
		text += map[string]string{summary.Affected: " of the affected VMs", summary.Others: " of the other VMs"}[e.Side]
	}
	switch {
	case e.Min != nil && e.Max != nil:
		text += " between " + f.Format(*e.Min) + " and " + f.Format(*e.Max)
	case e.Min != nil:
		text += " at least " + f.Format(*e.Min)
	case e.Max != nil:
		text += " at most " + f.Format(*e.Max)
	}
	if e.Action != "" {
		text += " after " + e.Action
	}
	if e.FromS > 0 {
		text += " from " + unit.Seconds(e.FromS)
	}
	if e.ToS > 0 {
		text += " until " + unit.Seconds(e.ToS)
	}
	return text
}
