package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/dustin/go-humanize"

	"hcilab/internal/action"
	"hcilab/internal/plan"
	"hcilab/internal/platform/local/ceph"
	"hcilab/internal/platform/local/qemu"
	"hcilab/internal/platform/local/rbd"
)

const defaultClass = "default"

// Disks says where data disks go. The class "default" takes those that name none.
type Disks struct {
	// Storage maps classes to folders, and Pools to those of Ceph clusters that are not the fleet's.
	Storage map[string]string    `json:"storage"`
	Pools   map[string]*rbd.Pool `json:"pools"`
	// Ceph asks for a cluster of the fleet's own, which takes the default class, and that class's folder.
	Ceph *ceph.Settings `json:"ceph"`
}

func class(d plan.Disk) string { return cmp.Or(d.Storage, defaultClass) }

// cluster is nil unless the fleet has its own.
func (f *Fleet) cluster() *ceph.Cluster {
	if f.Ceph == nil {
		return nil
	}
	dir := filepath.Join(f.Dir, "ceph")
	if folder := f.Storage[defaultClass]; folder != "" {
		dir = filepath.Join(folder, fmt.Sprintf("%s-%s-ceph", f.NamePrefix, f.Plan.FleetID))
	}
	return ceph.New(*f.Ceph, dir, f.Plan.Nodes, f.classBytes()[defaultClass])
}

// classBytes is the most that each class will hold: a snapshot keeps what is then overwritten.
func (f *Fleet) classBytes() map[string]uint64 {
	vms := f.Plan.VMs()
	for _, step := range f.Plan.Steps {
		for _, a := range step.Actions {
			if a.Do == action.VMSnapshot {
				vms = append(vms, f.Plan.Targets(a)...)
			}
		}
	}
	bytes := map[string]uint64{}
	for _, vm := range vms {
		for _, d := range f.Plan.Groups[vm.Group].Disks {
			bytes[class(d)] += uint64(d.SizeBytes)
		}
	}
	return bytes
}

// place finds a planned disk its folder or pool.
func (f *Fleet) place(d plan.Disk, own *ceph.Cluster) (qemu.Disk, error) {
	disk := qemu.Disk{Bus: d.Bus, Target: d.Target, SizeBytes: d.SizeBytes, Pool: f.Pools[class(d)]}
	if own != nil && class(d) == defaultClass {
		disk.Pool = own.Pool()
	}
	if disk.Pool != nil {
		return disk, nil
	}
	if disk.Dir = f.Storage[class(d)]; disk.Dir == "" && class(d) != defaultClass {
		return disk, fmt.Errorf("the storage class %q has no folder; add it to the `storage` input", d.Storage)
	}
	return disk, nil
}

// checkCeph is nil if this machine has the programs, and others' pools can spare what the fleet asks of them.
func (f *Fleet) checkCeph(ctx context.Context, machines []*qemu.Machine) error {
	needs := map[rbd.Pool]uint64{}
	for class, bytes := range f.classBytes() {
		if pool := f.Pools[class]; pool != nil {
			needs[*pool] += bytes
		}
	}
	if f.Ceph == nil && len(needs) == 0 {
		return nil
	}
	err := rbd.Installed(ctx)
	if f.Ceph != nil {
		err = cmp.Or(ceph.Installed(), err)
	}
	for pool, need := range needs {
		if err == nil {
			err = checkPool(ctx, pool, need, machines)
		}
	}
	return err
}

func checkPool(ctx context.Context, pool rbd.Pool, need uint64, machines []*qemu.Machine) error {
	if _, err := pool.Key(ctx); err != nil {
		return err
	}
	images, err := pool.Images(ctx)
	if err != nil {
		return errors.Join(errors.New("a pool in `rbd_pools` cannot be used; check its name, that its monitors answer, and that its user has `profile rbd`"), err)
	}
	// So whatever has one of these names later is the fleet's, and may be removed with it.
	for _, m := range machines {
		for _, d := range m.Disks {
			if d.Pool != nil && *d.Pool == pool && slices.Contains(images, m.DiskPath(d)) {
				return fmt.Errorf("the pool %s has an image named %s already, which hcilab leaves alone; remove it, or change `name_prefix`", pool.Name, m.DiskPath(d))
			}
		}
	}
	room, err := pool.Room(ctx)
	if err != nil {
		return err
	}
	// Ceph warns as a cluster nears full, and a full one stops everybody's writes.
	if need > room/5*4 {
		return fmt.Errorf("the fleet's disks need %s of the pool %s, which has %s free, and a fifth of that must stay so. %s",
			humanize.IBytes(need), pool.Name, humanize.IBytes(room), shrink)
	}
	return nil
}
