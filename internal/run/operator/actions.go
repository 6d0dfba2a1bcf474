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

	"hcilab/internal/action"
	"hcilab/internal/figure/unit"
)

// deed carries a task out, once its intent is on record.
type deed func(context.Context) error

// preparers are for the actions that take more than a call of the driver for each target.
// Each completes the task's record, and changes nothing on the platform.
var preparers = map[string]func(*Operator, context.Context, *task) (deed, error){
	action.VMPowerOff:           (*Operator).prepareVMsOff,
	action.VMPowerOn:            (*Operator).prepareVMsOn,
	action.VMSnapshot:           (*Operator).prepareSnapshot,
	action.VMMigrate:            (*Operator).prepareMigration,
	action.NodePowerOff:         (*Operator).prepareCut,
	action.NodePowerOn:          (*Operator).preparePower,
	action.NodeEnterMaintenance: (*Operator).prepareMaintenance,
	action.NodeExitMaintenance:  (*Operator).prepareReturn,
}

// prepare fills in whom a task affects, and gives the function that does it.
func (o *Operator) prepare(ctx context.Context, t *task) (deed, error) {
	if t.Kind().By == action.Operator {
		return func(ctx context.Context) error { return o.runHook(ctx, t) }, nil
	}
	if t.OnNodes() {
		t.act.Nodes = o.nodeNames(t.Action)
	}
	if t.OnVMs() {
		for _, vm := range o.Run.Plan.Targets(t.Action) {
			t.act.VMs = append(t.act.VMs, vm.Name)
		}
	}
	if prepare := preparers[t.Do]; prepare != nil {
		return prepare(o, ctx, t)
	}
	return func(ctx context.Context) error { return o.site.doAll(ctx, t.Do, t.targets(), "") }, nil
}

func (t *task) targets() []string {
	if t.OnNodes() {
		return t.act.Nodes
	}
	return t.act.VMs
}

func (o *Operator) prepareVMsOff(_ context.Context, t *task) (deed, error) {
	return func(ctx context.Context) error {
		if err := o.journal.update(func(s *state) { s.VMsOff = with(s.VMsOff, t.act.VMs...) }); err != nil {
			return err
		}
		return o.site.doAll(ctx, t.Do, t.act.VMs, "")
	}, nil
}

func (o *Operator) prepareVMsOn(_ context.Context, t *task) (deed, error) {
	return func(ctx context.Context) error { return giveBack(ctx, o.journal, t.act.VMs, vmsOff, o.site.vmOn) }, nil
}

func (o *Operator) prepareSnapshot(_ context.Context, t *task) (deed, error) {
	id := o.Run.Plan.RunID
	name := fmt.Sprintf("hcilab-%s-%d-%s", id[strings.LastIndex(id, "-")+1:], t.step, t.Name)
	t.act.Note = "The snapshot is named " + name + "."
	return func(ctx context.Context) error { return o.site.doAll(ctx, t.Do, t.act.VMs, name) }, nil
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

// prepareMaintenance gives a deed that first notes where the nodes' VMs belong. One that another maintenance drove here belongs elsewhere.
func (o *Operator) prepareMaintenance(ctx context.Context, t *task) (deed, error) {
	residents := o.residents(ctx, t)
	return func(ctx context.Context) error {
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
		return o.site.doAll(ctx, t.Do, t.act.Nodes, "")
	}, nil
}

func (o *Operator) prepareReturn(_ context.Context, t *task) (deed, error) {
	return func(ctx context.Context) error {
		known := o.journal.snapshot()
		err := giveBack(ctx, o.journal, t.act.Nodes, inMaintenance, func(ctx context.Context, node string) error {
			return o.site.exitMaintenance(ctx, node, known.unsure(t.Kind().Undoes().Name, node))
		})
		if err != nil {
			return err
		}
		maps.DeleteFunc(known.Home, func(_, node string) bool { return !slices.Contains(t.act.Nodes, node) })
		return bringHome(ctx, o.journal, o.site, known.Home, movePatience)
	}, nil
}

// bringHome moves VMs to their nodes, which settles what a maintenance owed them.
func bringHome(ctx context.Context, j *journal, s *site, home map[string]string, patience time.Duration) error {
	return relocate(ctx, j, slices.Sorted(maps.Keys(home)), func(ctx context.Context, vm string) error { return s.moveTo(ctx, vm, home[vm], patience) })
}

// relocate forgets the homes of the VMs for which move has worked.
func relocate(ctx context.Context, j *journal, vms []string, move func(context.Context, string) error) error {
	moved, err := each(ctx, vms, move)
	return errors.Join(err, j.update(func(s *state) {
		for _, vm := range moved {
			delete(s.Home, vm)
		}
	}))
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

func (o *Operator) prepareMigration(ctx context.Context, t *task) (deed, error) {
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
	t.act.Note = unit.Names(moves) + "."
	return func(ctx context.Context) error {
		return relocate(ctx, o.journal, t.act.VMs, func(ctx context.Context, vm string) error { return o.site.do(ctx, t.Do, vm, to[vm]) })
	}, nil
}
