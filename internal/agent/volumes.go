package agent

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"

	"hcilab/internal/agent/layout"
	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/workload"
)

// volumes tracks, in the journal, what stands on each role's disks and what they hold.
type volumes struct {
	roles   []*role
	journal *journal
}

type role struct {
	*roleState
	name      string
	devices   []workload.Volume
	mountRoot string
	// open is nil until the layout has been built or opened in this boot.
	open []workload.Volume
}

func (r *role) request() layout.Request {
	return layout.Request{Role: r.name, Layout: r.Layout, Devices: r.devices, MountRoot: r.mountRoot}
}

func newVolumes(disks []record.DiskFacts, mountRoot string, j *journal) *volumes {
	v := &volumes{journal: j}
	for _, d := range disks {
		if v.role(d.Role) == nil {
			j.Roles[d.Role] = cmp.Or(j.Roles[d.Role], &roleState{Content: record.Unwritten})
			v.roles = append(v.roles, &role{roleState: j.Roles[d.Role], name: d.Role, mountRoot: mountRoot})
		}
		r := v.role(d.Role)
		r.devices = append(r.devices, workload.Volume{Role: d.Role, Index: d.Index, Path: d.Device, SizeBytes: d.SizeBytes})
	}
	return v
}

func (v *volumes) role(name string) *role {
	if i := slices.IndexFunc(v.roles, func(r *role) bool { return r.name == name }); i >= 0 {
		return v.roles[i]
	}
	return nil
}

func (v *volumes) differs(want map[string]plan.Layout) bool {
	return slices.ContainsFunc(v.roles, func(r *role) bool { return r.Layout != want[r.name] })
}

// arrange changes the layouts that are not as wanted, and leaves the rest with their data.
func (v *volumes) arrange(ctx context.Context, want map[string]plan.Layout) error {
	for _, r := range v.roles {
		if err := v.arrangeRole(ctx, r, want[r.name]); err != nil {
			return fmt.Errorf("the %s disks: %w", r.name, err)
		}
	}
	return nil
}

func (v *volumes) arrangeRole(ctx context.Context, r *role, want plan.Layout) (err error) {
	var raw plan.Layout
	if r.Layout != raw && (r.Layout != want || !r.Built) {
		r.Built = false
		if err = v.journal.save(); err == nil {
			err = layout.Remove(ctx, r.request())
		}
		if err != nil {
			return err
		}
		r.Layout, r.open = raw, nil
	}
	switch {
	case want == raw:
		r.open = r.devices
	case !r.Built:
		r.Layout, r.Fill = want, nil
		if err = v.journal.save(); err == nil {
			r.open, err = layout.Apply(ctx, r.request())
		}
		if r.Built = err == nil; r.Built {
			err = v.journal.save()
		}
	case r.open == nil:
		r.open, err = layout.Open(ctx, r.request())
	}
	return err
}

func (v *volumes) all() (all []workload.Volume) {
	for _, r := range v.roles {
		all = append(all, r.open...)
	}
	return all
}

func (v *volumes) contents() map[string]string {
	contents := map[string]string{}
	for _, r := range v.roles {
		if contents[r.name] = r.Content; r.Layout.Filesystem != "" {
			contents[r.name] = record.Filesystem
		}
	}
	return contents
}

// dataOf is what a prefill writes, whichever groups it is for.
func dataOf(p plan.Prefill) *plan.Prefill {
	p.Groups = nil
	return &p
}

// holds reports whether a role's disks are known to hold what a prefill would write.
func (v *volumes) holds(role string, p plan.Prefill) bool {
	return reflect.DeepEqual(v.role(role).Fill, dataOf(p))
}

// use notes that loads are about to be at the disks, so that nothing is known
// of their data should the VM die. Once the loads have ended, or will not run,
// settle takes back as much of that as their results allow.
func (v *volumes) use(prefill *plan.Prefill, loads []*load) (settle func(), err error) {
	before := map[*role]roleState{}
	for _, r := range v.roles {
		if slices.ContainsFunc(loads, func(l *load) bool { return len(l.spec.Role(r.name)) > 0 }) {
			before[r] = *r.roleState
			r.Fill = nil
		}
	}
	settle = func() {
		for r, was := range before {
			if prefill != nil {
				r.settlePrefill(was, *prefill, loads[0])
			} else if !slices.ContainsFunc(loads, func(l *load) bool { return r.spoiledBy(was.Fill, l) }) {
				r.Fill = was.Fill
			}
		}
	}
	if len(before) > 0 {
		err = v.journal.save()
	}
	return settle, err
}

func (r *role) settlePrefill(was roleState, p plan.Prefill, l *load) {
	switch {
	case l.result == nil:
		r.Fill = was.Fill
	case l.whole():
		r.filled(p)
	default:
		r.Content = record.Unwritten
	}
}

func (r *role) filled(p plan.Prefill) {
	if r.Fill, r.Content = dataOf(p), p.Data; p.Data == record.Random && p.CompressPercent > 0 {
		r.Content = record.Compressible
	}
}

// spoiledBy reports whether a load may have left the role with other data than
// a fill wrote. Only plain random data stays what it is when it is overwritten.
func (r *role) spoiledBy(fill *plan.Prefill, l *load) bool {
	if l.result == nil {
		return false
	}
	random := reflect.DeepEqual(fill, &plan.Prefill{Data: record.Random})
	return len(l.result.Loads) == 0 || slices.ContainsFunc(l.result.Loads, func(did record.Load) bool {
		return (did.Role == "" || did.Role == r.name) && (did.Trims || (did.Writes && (!random || !did.Incompressible)))
	})
}
