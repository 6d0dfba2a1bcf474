package agent

import (
	"cmp"
	"context"
	"fmt"

	"hcilab/internal/layout"
	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/workload"
)

// volumes tracks what stands on each role's disks, and what they hold.
type volumes struct{ roles []*role }

type role struct {
	layout.Request
	built []workload.Volume
	// filled is what the last whole prefill wrote.
	filled string
}

func newVolumes(disks []record.DiskFacts, mountRoot string) *volumes {
	v := &volumes{}
	for _, d := range disks {
		if len(v.roles) == 0 || v.roles[len(v.roles)-1].Role != d.Role {
			v.roles = append(v.roles, &role{Request: layout.Request{Role: d.Role, MountRoot: mountRoot}})
		}
		r := v.roles[len(v.roles)-1]
		r.Devices = append(r.Devices, workload.Volume{Role: d.Role, Index: d.Index, Path: d.Device, SizeBytes: d.SizeBytes})
		r.built = r.Devices
	}
	return v
}

func (v *volumes) differs(want map[string]plan.Layout) bool {
	for _, r := range v.roles {
		if r.Layout != want[r.Role] {
			return true
		}
	}
	return false
}

// arrange changes the layouts that are not as wanted, and leaves the rest with their data.
func (v *volumes) arrange(ctx context.Context, want map[string]plan.Layout) error {
	for _, r := range v.roles {
		if err := r.arrange(ctx, want[r.Role]); err != nil {
			return fmt.Errorf("the %s disks: %w", r.Role, err)
		}
	}
	return nil
}

func (r *role) arrange(ctx context.Context, want plan.Layout) (err error) {
	if r.Layout == want {
		return nil
	}
	if r.Layout != (plan.Layout{}) {
		if err := layout.Remove(ctx, r.Request); err != nil {
			return err
		}
	}
	if r.Layout, r.built = want, r.Devices; want != (plan.Layout{}) {
		r.built, err = layout.Apply(ctx, r.Request)
	}
	return err
}

func (v *volumes) all() (all []workload.Volume) {
	for _, r := range v.roles {
		all = append(all, r.built...)
	}
	return all
}

func (v *volumes) contents() map[string]string {
	contents := map[string]string{}
	for _, r := range v.roles {
		if contents[r.Role] = cmp.Or(r.filled, record.Unwritten); r.Layout.Filesystem != "" {
			contents[r.Role] = record.Filesystem
		}
	}
	return contents
}

func (v *volumes) prefilled(p plan.Prefill) {
	for _, r := range v.roles {
		if r.filled = p.Data; p.Data == record.Random && p.CompressPercent > 0 {
			r.filled = record.Compressible
		}
	}
}
