package plan

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"hcilab/internal/figure"
	"hcilab/internal/text"
)

// Parse reads a plan, plain or gzipped. It refuses a key that it does not
// know, since ignoring one would run a different experiment.
func Parse(data []byte) (*Plan, error) {
	if zr, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		if data, err = io.ReadAll(io.LimitReader(zr, maxBytes+1)); err != nil {
			return nil, fmt.Errorf("the plan is cut short: %w", err)
		}
	}
	if len(data) > maxBytes || bytes.Count(data, []byte(",")) > maxValues {
		return nil, fmt.Errorf("the plan is past the limit of %d MiB and %d values", maxBytes>>20, maxValues)
	}
	data = []byte(text.Decode(data))
	var head struct{ Format int }
	if err := json.Unmarshal(data, &head); err != nil {
		return nil, fmt.Errorf("the plan is not JSON: %w", err)
	}
	if head.Format != Format {
		return nil, fmt.Errorf("the plan has format %d and this build reads format %d; use an hcilab and an image from the modules' release", head.Format, Format)
	}
	var p Plan
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.DisallowUnknownFields()
	if err := dec.Decode(&p); err != nil {
		return nil, fmt.Errorf("the plan does not fit this build (%w); use an hcilab and an image from the modules' release", err)
	}
	if err := p.check(); err != nil {
		return nil, fmt.Errorf("the plan is not valid: %w", err)
	}
	return &p, nil
}

// safeName matches the names that become parts of keys and paths.
var safeName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)

// These stop a damaged plan from exhausting memory; the planner's own limits are lower.
const (
	maxVMs    = 100_000
	maxBytes  = 64 << 20
	maxValues = 2_000_000
	// maxYears keeps sums of a plan's times within a time.Duration.
	maxYears = 30
)

func checkTimes(seconds ...float64) error {
	for _, s := range seconds {
		if max(s, -s) > maxYears*365*24*60*60 {
			return fmt.Errorf("a time of %g s is past the limit of %d years", s, maxYears)
		}
	}
	return nil
}

// times lists the step's own, and those of its entries and actions.
func (s Step) times() []float64 {
	all := []float64{s.DurationS, s.WarmupS}
	for _, e := range s.Run {
		all = append(all, e.AtS, e.StaggerS*float64(e.Active))
		for _, bound := range e.Expect {
			all = append(all, bound.FromS, bound.ToS)
		}
	}
	for _, a := range s.Actions {
		all = append(all, a.AtS, a.DelayS, a.TimeoutS)
	}
	return all
}

func (p *Plan) check() error {
	switch {
	case !safeName.MatchString(p.RunID) || !safeName.MatchString(p.FleetID):
		return fmt.Errorf("run_id %q and fleet_id %q must be letters, digits, dots and dashes", p.RunID, p.FleetID)
	case len(p.Groups) == 0 || len(p.Steps) == 0:
		return errors.New("it needs a group and a step")
	case p.Timeouts.ArrivalS <= 0 || p.Timeouts.SilenceS <= 0:
		return errors.New("its timeouts must be positive")
	}
	vms := 0
	for name, g := range p.Groups {
		outside := func(n int) bool { return n < 0 || n >= len(p.Nodes) }
		if !safeName.MatchString(name) || g.Count < 1 || g.Count > maxVMs || len(g.Nodes) == 0 || slices.ContainsFunc(g.Nodes, outside) {
			return fmt.Errorf("group %q needs a plain name, VMs, and nodes that the plan lists", name)
		}
		if vms += g.Count; vms > maxVMs {
			return fmt.Errorf("it is past the limit of %d VMs", maxVMs)
		}
	}
	for i, s := range p.Steps {
		if err := cmp.Or(checkTimes(s.times()...), p.checkStep(s), p.checkSearch(i)); err != nil {
			return fmt.Errorf("step %s: %w", s.Name(), err)
		}
	}
	return checkTimes(p.Timeouts.ArrivalS, p.Timeouts.SilenceS)
}

func (p *Plan) checkStep(s Step) error {
	if (s.Prefill == nil) == (len(s.Run)+len(s.Actions) == 0) {
		return errors.New("it must either prefill, or have loads or actions")
	}
	if err := p.checkActions(s.Actions); err != nil {
		return err
	}
	if s.Prefill != nil {
		for _, g := range s.Prefill.Groups {
			if _, ok := p.Groups[g]; !ok {
				return fmt.Errorf("there is no group %q", g)
			}
		}
	}
	seen := map[string]bool{}
	for _, e := range s.Run {
		if !safeName.MatchString(e.Name) || seen[e.Name] {
			return fmt.Errorf("the entry name %q is repeated or not plain", e.Name)
		}
		seen[e.Name] = true
		if e.Active < 1 || e.Active > p.Groups[e.Group].Count {
			return fmt.Errorf("group %q does not have %d VMs", e.Group, e.Active)
		}
		if _, ok := p.Files[e.Workload.File]; !ok && e.Workload.File != "" {
			return fmt.Errorf("there is no file %q", e.Workload.File)
		}
		if err := checkFigures(e.Expect); err != nil {
			return err
		}
	}
	return nil
}

func checkFigures(bounds []Expect) error {
	for _, bound := range bounds {
		if _, ok := figure.Find(bound.Metric); !ok {
			return fmt.Errorf("this build has no figure %q; use an hcilab and an image from the modules' release", bound.Metric)
		}
	}
	return nil
}
