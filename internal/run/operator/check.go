package operator

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"time"

	"hcilab/internal/action"
	"hcilab/internal/plan"
	"hcilab/internal/platform"
)

// checkPatience is how long the platform gets to answer before a run.
const checkPatience = time.Minute

// check finds what would fail an action hours from now, or leave a node with no way back on.
func (o *Operator) check(ctx context.Context) error {
	actions := ownActions(o.Run.Plan.Steps...)
	for _, a := range actions {
		if err := o.checkSettings(a); err != nil {
			return err
		}
	}
	// After a restart the platform may be down, because of an action.
	if !slices.ContainsFunc(actions, NeedsPlatform) || len(o.journal.snapshot().Acts) > 0 {
		return nil
	}
	var health platform.Health
	taking := slices.DeleteFunc(actions, func(a plan.Action) bool { return !takesNodes(a) })
	err := persistent.For(checkPatience).Do(ctx, func() error {
		_, err := o.observer.locate(ctx)
		if err == nil && len(taking) > 0 {
			health, err = o.gate.health(ctx)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("hcilab cannot use the platform: %w", err)
	}
	if len(taking) == 0 {
		return nil
	}
	return o.checkNodeActions(ctx, taking, health)
}

// NeedsPlatform reports whether an action cannot do without the cluster's manager.
func NeedsPlatform(a plan.Action) bool { return a.Kind().By == action.Platform || a.WaitFor != "" }

func (o *Operator) checkSettings(a plan.Action) error {
	config := o.site.config
	switch {
	case o.site.driver == nil && (o.Platform == nil || NeedsPlatform(a)):
		return o.site.broken
	case a.OnNodes() && !config.AllowNodeActions:
		return fmt.Errorf("%s acts on nodes, which needs allow_node_actions = true", a.Name)
	case a.Kind().By == action.Operator && len(config.Hooks[a.Hook]) == 0:
		return fmt.Errorf("the hook %q has no command; add it to hooks", a.Hook)
	case a.Kind().By == action.Operator:
		if _, err := exec.LookPath(config.Hooks[a.Hook][0]); err != nil {
			return fmt.Errorf("the hook %q: %w", a.Hook, err)
		}
	case a.Kind().SwitchesNodes():
		for _, node := range o.nodeNames(a) {
			if _, err := o.site.nodeSwitch(node); err != nil {
				return fmt.Errorf("%s: %w", node, err)
			}
		}
	case !o.site.offers(a.Do):
		return fmt.Errorf("%s: the platform cannot do %s", a.Name, a.Do)
	}
	return nil
}

// checkNodeActions asks now what admit and arm will ask again before each action.
func (o *Operator) checkNodeActions(ctx context.Context, taking []plan.Action, health platform.Health) (err error) {
	if err := health.Ready(); err != nil {
		return fmt.Errorf("the cluster is not ready: %w. Mend that first, since taking a node away would be a second failure", err)
	}
	if health.Unknown != "" && len(taking) > 1 {
		return onlyOne(health)
	}
	cut := o.cutNodes()
	var survey platform.Survey
	if len(cut) > 0 {
		if survey, err = o.survey(ctx); err != nil {
			return err
		}
	}
	for _, a := range taking {
		if err := o.canSpare(ctx, a, health, survey, nil); err != nil {
			return fmt.Errorf("%s: %w", a.Name, err)
		}
	}
	return all(ctx, cut, func(ctx context.Context, node string) error { return o.site.checkBMC(ctx, node, survey) })
}

// cutNodes lists the nodes whose power the plan cuts.
func (o *Operator) cutNodes() (cut []string) {
	for _, a := range ownActions(o.Run.Plan.Steps...) {
		if a.Kind().CutsNodes() {
			cut = with(cut, o.nodeNames(a)...)
		}
	}
	return cut
}

// checkBMC tries once, so that a wrong password locks no account.
func (s *site) checkBMC(ctx context.Context, node string, survey platform.Survey) error {
	if !s.hasBMC(node) {
		return nil
	}
	power, err := s.bmc(node)
	if err != nil {
		return err
	}
	if err := s.identify(ctx, node, survey); err != nil {
		return err
	}
	if state, err := power.State(ctx); err != nil {
		return err
	} else if state != platform.PowerOn {
		return errOffAlready
	}
	return rehearse(ctx, power)
}

var errOffAlready = errors.New("its BMC says that the power is off already; check that bmcs gives this node's own BMC")

// rehearse readies both requests, and sends neither.
func rehearse(ctx context.Context, power platform.Switch) error {
	for _, to := range []platform.Power{platform.PowerOn, platform.PowerOff} {
		trigger, err := power.Arm(ctx, to)
		if err != nil {
			return err
		}
		trigger.Close()
	}
	return nil
}
