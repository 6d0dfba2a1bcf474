package watch

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"hcilab/internal/figure/unit"
	"hcilab/internal/plan"
	"hcilab/internal/render/plain"
)

func span(seconds float64) string { return plan.Seconds(seconds).Round(time.Second).String() }

func (g Progress) stepText() string {
	return plain.Line(fmt.Sprintf("step %d/%d %s", g.Step, g.Steps, g.StepName))
}

func (g Progress) stageText() string {
	switch g.Stage {
	case Arriving:
		return fmt.Sprintf("%d of %d VMs have arrived", g.Joined, g.VMs)
	case Held:
		return "the fleet is ready, and waits for hcilab"
	case Acting:
		return "waiting for the step's actions"
	case Ending:
		return "ending early; the VMs are uploading what they measured"
	case Ended:
		if g.Stop != nil {
			return "stopped"
		}
		return g.Status
	}
	return strings.ReplaceAll(g.Stage, "_", " ")
}

func (g Progress) stepLeftText() string {
	switch {
	case g.StepLeftS == nil:
		return ""
	case g.Stage == Filling:
		return fmt.Sprintf("%.0f%%, about %s left", 100**g.StepDone, span(*g.StepLeftS))
	}
	return span(*g.StepLeftS) + " left"
}

func (g Progress) runLeftText() string {
	if g.LeftS < 1 {
		return ""
	}
	return "at least " + span(g.LeftS) + " to go"
}

func (g Progress) ratesText() string {
	if g.Working == 0 {
		return ""
	}
	var iops, tps, bytes string
	if g.TPS > 0 {
		tps = humanize.Comma(int64(g.TPS+0.5)) + " TPS"
	}
	if g.BytesPerS > 0 {
		bytes = humanize.SIWithDigits(g.BytesPerS, 1, "B/s")
	}
	if g.IOPS > 0 {
		iops = humanize.Comma(int64(g.IOPS+0.5)) + " IOPS"
	}
	return join(", ", iops, tps, bytes, fmt.Sprintf("%d of %d VMs working", g.Working, g.VMs))
}

func (g Progress) lateText() string {
	var parts []string
	if g.Off > 0 {
		parts = append(parts, fmt.Sprintf("%d down after a power cut", g.Off))
	}
	for _, kind := range []struct{ reason, words string }{{Silent, "no heartbeat from"}, {Absent, "not yet heard from"}, {Behind, "waiting for"}} {
		var names []string
		for _, late := range g.Late {
			if late.Reason == kind.reason {
				names = append(names, late.VM)
			}
		}
		if len(names) > 0 {
			parts = append(parts, kind.words+" "+unit.Names(names))
		}
	}
	return strings.Join(parts, "; ")
}

// String is the progress on one line.
func (g Progress) String() string {
	return join("; ", g.stepText()+": "+join(", ", g.stageText(), g.stepLeftText()), g.ratesText(), g.lateText(), g.runLeftText())
}

// join leaves out the empty parts.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}
