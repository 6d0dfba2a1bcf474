// Package watch follows a run from the operator's machine, and shows its progress.
package watch

import (
	"time"

	"hcilab/internal/plan"
	"hcilab/internal/record"
)

// Stages of a Progress.
const (
	Arriving  = "arriving"  // VMs are booting
	Preparing = "preparing" // for the step
	Held      = "held"      // the fleet is ready, and waits for hcilab
	WarmingUp = "warming_up"
	Measuring = "measuring"
	Filling   = "filling"
	Acting    = "acting" // the step has only its actions left
	Uploading = "uploading"
	Ending    = "ending" // after a stop or a failure, until the VMs have uploaded
	Ended     = "ended"
)

// Progress is a run at one moment.
type Progress struct {
	RunID  string    `json:"run_id"`
	At     time.Time `json:"at"`
	Status string    `json:"status"`
	Stage  string    `json:"stage"`
	// Step counts from 1.
	Step     int    `json:"step"`
	Steps    int    `json:"steps"`
	StepName string `json:"step_name"`
	// StepDone is 0 to 1. It and StepLeftS are nil where they cannot be known.
	StepDone  *float64 `json:"step_done"`
	StepLeftS *float64 `json:"step_left_s"`
	// LeftS is the least that is left of the run: it leaves out preparation and untimed steps to come.
	LeftS   float64 `json:"left_s"`
	VMs     int     `json:"vms"`
	Joined  int     `json:"vms_joined"`
	Working int     `json:"vms_working"`
	// Off counts the VMs that an action has powered off, until they are heard from again.
	Off int `json:"vms_off"`
	// The rates are sums over the working VMs' last heartbeats.
	IOPS      float64          `json:"iops"`
	TPS       float64          `json:"tps"`
	BytesPerS float64          `json:"bytes_per_s"`
	Late      []Late           `json:"late"`
	Failures  []record.Failure `json:"failures,omitempty"`
	Stop      *record.Stop     `json:"stop,omitempty"`
}

// Reasons for being Late.
const (
	Absent = "absent" // never heard from
	Silent = "silent" // its heartbeats have stopped
	Behind = "behind" // others wait for it
)

// Late is a VM that holds the fleet up.
type Late struct {
	VM     string `json:"vm"`
	Reason string `json:"reason"`
}

// derive works out the progress from a status and the last heartbeats.
// start is that of the last step to have one, and off holds the VMs whose power is cut.
func derive(p *plan.Plan, s *record.Status, beats map[string]record.Heartbeat, off map[string]bool, start, now time.Time) Progress {
	vms := p.VMs()
	g := Progress{
		RunID: p.RunID, At: now, Status: s.State, Steps: len(p.Steps), VMs: len(vms), Joined: len(s.Heard),
		Late: []Late{}, Failures: s.Failures, Stop: s.Stop,
	}
	// The fleet is at the step of its slowest VM.
	index := min(s.Started, len(p.Steps)-1)
	some := map[string]bool{} // the states that any VM is in
	for _, beat := range beats {
		if beat.Step < s.Started {
			index = min(index, max(s.Started-1, 0))
		}
		some[beat.State] = true
	}
	waiting := some[record.Waiting] || some[record.Done]
	// After an outage a start is set well ahead.
	step, begun := p.Steps[index], index < s.Started && !now.Before(start)
	g.Step, g.StepName = index+1, step.Name()
	if s.Settled {
		g.Stage = Ended
		return g
	}

	quiet := plan.Seconds(p.Timeouts.SilenceS) / 3
	var filled float64
	var behind []Late
	for _, vm := range vms {
		beat := beats[vm.Name]
		switch heard, joined := s.Heard[vm.Name]; {
		case s.Finished[vm.Name]:
		case !joined:
			g.Late = append(g.Late, Late{vm.Name, Absent})
		case off[vm.Name]:
			g.Off++
		case now.Sub(heard) > quiet:
			g.Late = append(g.Late, Late{vm.Name, Silent})
		case beat.State == record.Working:
			if g.Working == 0 || beat.Progress < filled {
				filled = beat.Progress
			}
			g.Working++
			g.IOPS, g.TPS, g.BytesPerS = g.IOPS+beat.IOPS, g.TPS+beat.TPS, g.BytesPerS+beat.BytesPerS
		case waiting && beat.Step <= index && (beat.State == record.Preparing || beat.State == record.Uploading):
			behind = append(behind, Late{vm.Name, Behind})
		}
	}

	elapsed := max(now.Sub(start).Seconds(), 0)
	switch length := step.Length().Seconds(); {
	case !begun && g.Joined < g.VMs:
		g.Stage, g.LeftS = Arriving, length
	case !begun && beats[vms[0].Name].State == record.Calling && beats[vms[0].Name].Step == index:
		g.Stage, g.LeftS = Held, length
	case !begun:
		g.Stage, g.LeftS = Preparing, length
	case length > 0 && elapsed < length:
		g.Stage = Measuring
		if step.WarmupS > elapsed {
			g.Stage = WarmingUp
		}
		g.StepDone, g.StepLeftS = new(elapsed/length), new(length-elapsed)
	case len(step.Actions) > 0 && (length > 0 || g.Working == 0):
		g.Stage = Acting
	case length > 0 || (g.Working == 0 && some[record.Uploading]):
		g.Stage, g.StepDone = Uploading, new(1.0)
	case step.Prefill == nil:
		g.Stage = Measuring
	default:
		g.Stage, g.StepDone = Filling, new(min(max(filled, 0), 1))
		if filled > 0.02 && filled < 1 { // the slowest VM, at its pace so far
			g.StepLeftS = new(elapsed * (1 - filled) / filled)
		}
	}
	if g.Stage == Preparing || g.Stage == Uploading {
		g.Late = append(g.Late, behind...)
	}
	if g.StepLeftS != nil {
		g.LeftS = *g.StepLeftS
	}
	for _, later := range p.Steps[index+1:] {
		if later.Trial <= 2 { // a search may need no more
			g.LeftS += later.Length().Seconds()
		}
	}
	if s.State != record.Running || s.Stop != nil {
		g.Stage, g.StepLeftS, g.LeftS = Ending, nil, 0
	}
	return g
}
