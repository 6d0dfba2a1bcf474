package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"hcilab/internal/plan"
	"hcilab/internal/record"
)

// prepare fills in whom a task affects, and gives the function that does it.
func (o *Operator) prepare(ctx context.Context, t *task) (func(context.Context) error, error) {
	s, driver := o.site, o.site.driver
	if t.OnVMs() {
		for _, vm := range o.Run.Plan.Targets(t.Action) {
			t.act.VMs = append(t.act.VMs, vm.Name)
		}
	}
	if t.OnNodes() {
		t.act.Nodes = o.nodeNames(t.Action)
	}
	vms, nodes := t.act.VMs, t.act.Nodes
	vmsOff := func(s *state) *[]string { return &s.VMsOff }
	nodesOff := func(s *state) *[]string { return &s.NodesOff }
	inMaintenance := func(s *state) *[]string { return &s.InMaintenance }

	switch t.Do {
	case plan.VMPowerOff:
		return o.take(vms, vmsOff, driver.PowerOff), nil
	case plan.VMPowerOn:
		return o.giveBack(vms, vmsOff, s.vmOn), nil
	case plan.VMSnapshot:
		id := o.Run.Plan.RunID
		name := fmt.Sprintf("hcilab-%s-%d-%s", id[strings.LastIndex(id, "-")+1:], t.step, t.Name)
		t.act.Note = "The snapshot is named " + name + "."
		return all(vms, func(ctx context.Context, vm string) error { return driver.Snapshot(ctx, vm, name) }), nil
	case plan.VMMigrate:
		return o.prepareMigration(ctx, t)
	case plan.NodePowerOff:
		down := o.residents(ctx, t)
		return o.take(nodes, nodesOff, s.nodeOff), o.journal.update(func(s *state) {
			if s.Down == nil {
				s.Down = map[string][]string{}
			}
			for _, node := range nodes {
				s.Down[node] = down[node]
			}
		})
	case plan.NodePowerOn:
		for _, node := range nodes {
			t.act.VMs = with(t.act.VMs, read(o.journal, func(s *state) []string { return s.Down[node] })...)
		}
		return o.giveBack(nodes, nodesOff, s.nodeOn), nil
	case plan.NodeEnterMaintenance:
		o.residents(ctx, t)
		return o.take(nodes, inMaintenance, driver.EnterMaintenance), nil
	case plan.NodeExitMaintenance:
		return o.giveBack(nodes, inMaintenance, s.exitMaintenance), nil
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

// take does something that must be undone, once the journal says so.
func (o *Operator) take(names []string, owed func(*state) *[]string, do func(context.Context, string) error) func(context.Context) error {
	return func(ctx context.Context) error {
		if err := o.journal.update(func(s *state) { *owed(s) = with(*owed(s), names...) }); err != nil {
			return err
		}
		return all(names, do)(ctx)
	}
}

func (o *Operator) giveBack(names []string, owed func(*state) *[]string, do func(context.Context, string) error) func(context.Context) error {
	return func(ctx context.Context) error {
		done, err := each(ctx, names, do)
		return errors.Join(err, o.journal.update(func(s *state) { *owed(s) = without(*owed(s), done...) }))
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
	return all(t.act.VMs, func(ctx context.Context, vm string) error { return o.site.driver.Migrate(ctx, vm, to[vm]) }), nil
}

// runHook runs the operator's command with no shell. Its output may hold
// secrets, so it goes to the operator and never into the record.
func (o *Operator) runHook(ctx context.Context, t *task) error {
	argv := o.site.config.Hooks[t.Hook]
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return name == "HCILAB_STORE" || name == "HCILAB_PLAN" || name == "HCILAB_PLATFORM"
	})
	cmd.Env = append(cmd.Env, "HCILAB_RUN_ID="+o.Run.Plan.RunID, "HCILAB_STEP="+o.Run.Plan.Steps[t.step].Name(), "HCILAB_ACTION="+t.Name)
	output := &lineWriter{say: func(line string) { o.Say(t.Hook + ": " + line) }}
	defer output.flush()
	cmd.Stdout, cmd.Stderr = output, output
	// A timeout ends the command's children too, and one that it leaves behind holds nothing up.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
	if err := cmd.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return fmt.Errorf("the hook %q: %w; its output is in that of hcilab", t.Hook, err)
	}
	return nil
}

// lineWriter says each line that is written to it.
type lineWriter struct {
	say  func(string)
	rest string
}

func (w *lineWriter) Write(data []byte) (int, error) {
	lines := strings.Split(w.rest+string(data), "\n")
	for _, line := range lines[:len(lines)-1] {
		w.say(line)
	}
	if w.rest = lines[len(lines)-1]; len(w.rest) > 4096 {
		w.flush()
	}
	return len(data), nil
}

func (w *lineWriter) flush() {
	if w.rest != "" {
		w.say(w.rest)
	}
	w.rest = ""
}
