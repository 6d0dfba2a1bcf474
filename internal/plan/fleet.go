package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// VM is one member of the fleet.
type VM struct {
	Name  string
	Group string
	Index int
	Node  string
}

// VMs lists the fleet in rank order: by group name, then by index.
func (p *Plan) VMs() []VM {
	var vms []VM
	for _, name := range slices.Sorted(maps.Keys(p.Groups)) {
		vms = append(vms, p.GroupVMs(name)...)
	}
	return vms
}

// GroupVMs lists one group by index.
func (p *Plan) GroupVMs(group string) []VM {
	g := p.Groups[group]
	vms := make([]VM, g.Count)
	for i := range vms {
		vms[i] = VM{Name: fmt.Sprintf("%s-%d", group, i), Group: group, Index: i, Node: p.Nodes[g.Nodes[i%len(g.Nodes)]]}
	}
	return vms
}

// FindVM returns the VM that an instance name stands for. The name is the VM's
// own ("oltp-0") or a platform's ("lab-<fleet id>-oltp-0").
func (p *Plan) FindVM(instance string) (VM, error) {
	name := instance
	if _, after, ok := strings.Cut(instance, p.FleetID+"-"); ok {
		name = after
	}
	vms := p.VMs()
	for _, vm := range vms {
		if vm.Name == name || vm.Name == instance {
			return vm, nil
		}
	}
	return VM{}, fmt.Errorf("the plan has no VM named %q; the instance's host name must be one of the plan's, such as %q", instance, vms[0].Name)
}

// Vars are the names that ${name} may use in a step: params, then sweep values.
func (p *Plan) Vars(s Step) map[string]string {
	vars := map[string]string{}
	maps.Copy(vars, p.Params)
	maps.Copy(vars, s.Values)
	return vars
}

// Point names a step without its repeat, as "sweep/read[depth=4]". Steps with
// the same point are repeats of each other.
func (s Step) Point() string {
	name := s.Phase
	if s.Part != "" {
		name += "/" + s.Part
	}
	if len(s.Values) == 0 {
		return name
	}
	var pairs []string
	for _, k := range slices.Sorted(maps.Keys(s.Values)) {
		pairs = append(pairs, k+"="+s.Values[k])
	}
	return name + "[" + strings.Join(pairs, ",") + "]"
}

// Name is unique in the plan, as "sweep/read[depth=4]#2" or "limit.trial3".
func (s Step) Name() string {
	name := s.Point()
	if s.Repeat > 0 {
		name += fmt.Sprint("#", s.Repeat)
	}
	if s.Trial > 0 {
		name += fmt.Sprint(".trial", s.Trial)
	}
	return name
}

// Length is warm-up plus duration, or 0 if the step lasts until its work is done.
func (s Step) Length() time.Duration {
	if s.DurationS == 0 {
		return 0
	}
	return Seconds(s.WarmupS + s.DurationS)
}

// Runs reports whether vm takes part in the entry.
func (e Entry) Runs(vm VM) bool { return vm.Group == e.Group && vm.Index < e.Active }

// Offset is when vm starts the entry, from the step's start.
func (e Entry) Offset(vm VM) time.Duration { return Seconds(e.AtS + float64(vm.Index)*e.StaggerS) }

// Seconds converts one of the plan's times.
func Seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
