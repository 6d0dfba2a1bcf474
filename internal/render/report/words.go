package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure/unit"
	"hcilab/internal/render/page"
)

const emulatedText = "Emulated CPUs: these figures measure the emulator, not the storage."

const notReached = "not reached"

// given leaves out the facts that have no value.
func given(facts page.Facts) page.Facts {
	return slices.DeleteFunc(facts, func(fact [2]string) bool { return fact[1] == "" })
}

// nonEmpty leaves out the texts that say nothing.
func nonEmpty(texts ...string) []string {
	return slices.DeleteFunc(texts, func(text string) bool { return text == "" })
}

// when gives a value if something is so, and otherwise the zero value. The value is worked out either way.
func when[T any](so bool, value T) (zero T) {
	if so {
		return value
	}
	return zero
}

// each gives something of every item.
func each[T, V any](items []T, of func(T) V) []V {
	all := make([]V, len(items))
	for i, item := range items {
		all[i] = of(item)
	}
	return all
}

func keys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// several names the parts of something, unless one is the whole of it.
func several[V any](parts map[string]V) []string { return when(len(parts) > 1, keys(parts)) }

// state is the run's state in a word. A stopped run's status is failed, but nothing went wrong in it.
func state(s *summary.Summary) string {
	if s.Status == summary.Failed && s.Stop != nil {
		return "stopped"
	}
	return s.Status
}

// trouble says why a run is not complete, and is empty if it is.
func trouble(s *summary.Summary) string {
	progress := fmt.Sprintf("%d of %s began", len(s.Steps), unit.Plural(s.StepsPlanned, "step"))
	switch state(s) {
	case summary.Complete:
		return ""
	case summary.Running:
		return "The run has not ended: " + progress + ", and these figures are those so far."
	case "stopped":
		why := when(s.Stop.Reason != "", " ("+s.Stop.Reason+")")
		return "The run was stopped" + why + ": " + progress + ", and what was measured is kept."
	}
	return "The run failed: " + progress + ", and what was measured is kept."
}

// weight is a finding's severity, unless the blueprint accepts it.
func weight(f summary.Finding) string {
	if f.Accepted {
		return accepted
	}
	return f.Severity
}

const accepted = "accepted"

// where says where a failure happened.
func where(vm, step string) string {
	return cmp.Or(vm, "The fleet") + when(step != "", ", in step "+step)
}

// clip cuts the middle out of a long text, since a tool's cause may be at either end.
func clip(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most/2], "") + "\n[…]\n" + strings.ToValidUTF8(text[len(text)-most/2:], "")
}

func rateOf(f summary.Figures) *float64 {
	rate, _ := f.Rate()
	return rate
}

func rateText(f summary.Figures) string {
	rate, name := f.Rate()
	return strings.TrimSpace(unit.Of(unit.Count, rate) + " " + name)
}

// latencyText writes a percentile in milliseconds, as its bucket if that is all that is known.
func latencyText(l summary.Latency, name string, ms *float64) string {
	r, coarse := l.Ranges[name]
	switch {
	case !coarse:
		return unit.Of(unit.Count, ms)
	case r.High == nil:
		return ">" + unit.Count(r.Low)
	}
	return unit.Count(r.Low) + "–" + unit.Count(*r.High)
}

func figureHead(first ...string) []string {
	return append(first, "Rate", "Throughput", "Mean ms", "p50 ms", "p95 ms", "p99 ms", "p99.9 ms", "Max ms")
}

// figureCells is a line of a table: some cells, and then those of figureHead.
func figureCells(f summary.Figures, first ...string) []string {
	return slices.Concat(first, []string{rateText(f), unit.Of(unit.BytesPerS, f.BytesPerS)}, latencyCells(f.Latency))
}

// waited reports whether the response time reads differently from the service time.
func waited(f summary.Figures) bool {
	return (f.Service.Mean != nil || f.Service.P99 != nil) && !slices.Equal(latencyCells(f.Latency), latencyCells(f.Service))
}

func latencyCells(l summary.Latency) []string {
	return []string{
		unit.Of(unit.Count, l.Mean),
		latencyText(l, "p50", l.P50), latencyText(l, "p95", l.P95), latencyText(l, "p99", l.P99), latencyText(l, "p99_9", l.P999),
		unit.Of(unit.Count, l.Max),
	}
}

func estimateText(e *summary.Estimate, format func(float64) string) string {
	switch {
	case e == nil:
		return unit.Unknown
	case e.Low == nil || e.High == nil:
		return format(e.Value)
	}
	return fmt.Sprintf("%s (%s to %s)", format(e.Value), format(*e.Low), format(*e.High))
}

func windowText(w summary.Window) string {
	return unit.Seconds(w.FromS) + " to " + unit.Seconds(w.ToS)
}

func prefillText(p *summary.Prefill) string {
	text := unit.Bytes(float64(p.Bytes)) + " on " + unit.Plural(p.VMs, "VM")
	if p.Seconds == nil {
		text += ", not finished"
	} else {
		text += " in " + unit.Seconds(*p.Seconds) + " (" + unit.Of(unit.BytesPerS, p.BytesPerS) + ")"
	}
	skipped := "skipped on " + unit.Plural(p.VMsSkipped, "VM") + ", whose disks an earlier run had filled"
	switch {
	case p.VMsSkipped == 0:
		return text
	case p.VMs == 0:
		return skipped
	}
	return text + "; " + skipped
}

func uslText(u *summary.USL) string {
	text := fmt.Sprintf("Universal Scalability Law: contention %s, coherency %.3g", unit.Count(100*u.Alpha)+"%", u.Beta)
	if u.PeakN == nil {
		return text + ", no peak."
	}
	return text + ", peak at a concurrency of " + unit.Count(*u.PeakN) + "."
}

func sweepTitle(w summary.Sweep) string {
	return w.Name + " by " + w.Variable + when(len(w.Fixed) > 0, ", with "+summary.Pairs(w.Fixed))
}
