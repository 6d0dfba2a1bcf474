package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"hcilab/internal/plan"
	"hcilab/internal/record"
)

// prepare fills in whom a task affects, and gives the function that does it.
func (o *Operator) prepare(ctx context.Context, t *task) (func(context.Context) error, error) {
	driver := o.site.driver
	if t.OnVMs() {
		for _, vm := range o.Run.Plan.Targets(t.Action) {
			t.act.VMs = append(t.act.VMs, vm.Name)
		}
	}
	if t.OnNodes() {
		t.act.Nodes = o.nodeNames(t.Action)
	}
	vms := t.act.VMs

	switch t.Do {
	case plan.VMPowerOff:
		return func(ctx context.Context) error {
			if err := o.journal.update(func(s *state) { s.VMsOff = with(s.VMsOff, vms...) }); err != nil {
				return err
			}
			return all(vms, driver.PowerOff)(ctx)
		}, nil
	case plan.VMPowerOn:
		return func(ctx context.Context) error { return giveBack(ctx, o.journal, vms, vmsOff, o.site.vmOn) }, nil
	case plan.VMSnapshot:
		id := o.Run.Plan.RunID
		name := fmt.Sprintf("hcilab-%s-%d-%s", id[strings.LastIndex(id, "-")+1:], t.step, t.Name)
		t.act.Note = "The snapshot is named " + name + "."
		return all(vms, func(ctx context.Context, vm string) error { return driver.Snapshot(ctx, vm, name) }), nil
	case plan.VMMigrate:
		return o.prepareMigration(ctx, t)
	case plan.NodePowerOff:
		down, off := o.residents(ctx, t), o.journal.snapshot().NodesOff
		return func(ctx context.Context) error { return o.cut(ctx, t, off) }, o.journal.update(func(s *state) {
			for _, node := range without(t.act.Nodes, off...) {
				s.Down[node] = down[node]
			}
		})
	case plan.NodePowerOn:
		down := o.journal.snapshot().Down
		for _, node := range t.act.Nodes {
			t.act.VMs = with(t.act.VMs, down[node]...)
		}
		return func(ctx context.Context) error { return o.restorePower(ctx, t) }, nil
	case plan.NodeEnterMaintenance:
		residents := o.residents(ctx, t)
		return func(ctx context.Context) error { return o.enterMaintenance(ctx, t.act.Nodes, residents) }, nil
	case plan.NodeExitMaintenance:
		return func(ctx context.Context) error { return o.exitMaintenance(ctx, t.act.Nodes) }, nil
	}
	return func(ctx context.Context) error { return o.runHook(ctx, t) }, nil
}

func (t *task) subject() string {
	switch {
	case t.OnNodes():
		return record.Names(t.act.Nodes)
	case t.OnVMs():
		return record.Names(t.act.VMs)
	}
	return t.Hook
}

func all(names []string, do func(context.Context, string) error) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := each(ctx, names, do)
		return err
	}
}

// giveBack strikes from what is owed the names for which do has worked.
func giveBack(ctx context.Context, j *journal, names []string, owed debt, do func(context.Context, string) error) error {
	done, err := each(ctx, names, do)
	return errors.Join(err, j.update(func(s *state) {
		away := s.away()
		*owed(s) = without(*owed(s), done...)
		s.Recovering = with(s.Recovering, without(away, s.away()...)...)
	}))
}

// enterMaintenance first notes where the nodes' VMs belong. One that another maintenance drove here belongs elsewhere.
func (o *Operator) enterMaintenance(ctx context.Context, nodes []string, residents map[string][]string) error {
	err := o.journal.update(func(s *state) {
		for node, vms := range residents {
			for _, vm := range vms {
				s.Home[vm] = cmp.Or(s.Home[vm], node)
			}
		}
	})
	if err != nil {
		return err
	}
	return all(nodes, o.site.driver.EnterMaintenance)(ctx)
}

func (o *Operator) exitMaintenance(ctx context.Context, nodes []string) error {
	known := o.journal.snapshot()
	err := giveBack(ctx, o.journal, nodes, inMaintenance, func(ctx context.Context, node string) error {
		return o.site.exitMaintenance(ctx, node, known.unsure(plan.NodeEnterMaintenance, node))
	})
	if err != nil {
		return err
	}
	maps.DeleteFunc(known.Home, func(_, node string) bool { return !slices.Contains(nodes, node) })
	return bringHome(ctx, o.journal, o.site, known.Home, movePatience)
}

// bringHome moves VMs to their nodes, which settles what a maintenance owed them.
func bringHome(ctx context.Context, j *journal, s *site, home map[string]string, patience time.Duration) error {
	done, err := each(ctx, slices.Sorted(maps.Keys(home)), func(ctx context.Context, vm string) error { return s.moveTo(ctx, vm, home[vm], patience) })
	return errors.Join(err, j.update(forgetHomes(done)))
}

func forgetHomes(vms []string) func(*state) {
	return func(s *state) {
		for _, vm := range vms {
			delete(s.Home, vm)
		}
	}
}

// residents gives the VMs on each of a task's nodes, and notes them as affected.
// If the platform does not say, they are where they were last seen.
func (o *Operator) residents(ctx context.Context, t *task) map[string][]string {
	where, err := o.observer.locate(ctx)
	if err != nil {
		t.act.Note = "The platform did not say where the VMs were, so these are the ones last seen on the nodes."
	}
	byNode := map[string][]string{}
	for _, vm := range o.Run.Plan.VMs() {
		if node := cmp.Or(where[vm.Name], vm.Node); slices.Contains(t.act.Nodes, node) {
			byNode[node], t.act.VMs = append(byNode[node], vm.Name), append(t.act.VMs, vm.Name)
		}
	}
	return byNode
}

func (o *Operator) prepareMigration(ctx context.Context, t *task) (func(context.Context) error, error) {
	where, err := o.observer.locate(ctx)
	if err != nil {
		return nil, fmt.Errorf("the platform did not say where the VMs are: %w", err)
	}
	nodes, to := o.Run.Plan.Nodes, map[string]string{}
	var moves []string
	for _, vm := range t.act.VMs {
		if to[vm] = nodes[(slices.Index(nodes, where[vm])+1)%len(nodes)]; t.To != nil {
			to[vm] = nodes[*t.To]
		}
		if where[vm] == to[vm] {
			moves = append(moves, fmt.Sprintf("%s was on %s already", vm, to[vm]))
		} else {
			moves = append(moves, fmt.Sprintf("%s from %s to %s", vm, where[vm], to[vm]))
		}
		t.act.Nodes = without(with(t.act.Nodes, where[vm], to[vm]), "")
	}
	t.act.Note = record.Names(moves) + "."
	return func(ctx context.Context) error {
		moved, err := each(ctx, t.act.VMs, func(ctx context.Context, vm string) error { return o.site.driver.Migrate(ctx, vm, to[vm]) })
		return errors.Join(err, o.journal.update(forgetHomes(moved)))
	}, nil
}
