package local

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"hcilab/internal/plan"
	"hcilab/internal/platform/local/qemu"
)

// count is what QEMU has counted on one virtual disk. Nothing of hcilab's has a part in it.
type count struct {
	Reads      float64 `json:"rd_operations"`
	Writes     float64 `json:"wr_operations"`
	ReadBytes  float64 `json:"rd_bytes"`
	WriteBytes float64 `json:"wr_bytes"`
	ReadNs     float64 `json:"rd_total_time_ns"`
	WriteNs    float64 `json:"wr_total_time_ns"`
}

// plus is c + factor * o.
func (c count) plus(factor float64, o count) count {
	return count{
		c.Reads + factor*o.Reads, c.Writes + factor*o.Writes, c.ReadBytes + factor*o.ReadBytes,
		c.WriteBytes + factor*o.WriteBytes, c.ReadNs + factor*o.ReadNs, c.WriteNs + factor*o.WriteNs,
	}
}

func (c count) ops() float64   { return c.Reads + c.Writes }
func (c count) bytes() float64 { return c.ReadBytes + c.WriteBytes }

// tick is what one VM's disks did between two looks, by QEMU's name for each.
type tick struct {
	From, To time.Time
	Disks    map[string]count
}

// devices holds each VM's ticks. A VM that is off has none.
type devices map[string][]tick

// between is what a disk did in a span of time. A tick that the span cuts is divided in proportion.
func (d devices) between(vm string, disk plan.Disk, from, to time.Time) (sum count) {
	id := fmt.Sprintf("disk-%d-%d", disk.Bus, disk.Target)
	for _, t := range d[vm] {
		if inside := min(to.Sub(t.From), t.To.Sub(t.From)) - max(from.Sub(t.From), 0); inside > 0 {
			sum = sum.plus(inside.Seconds()/t.To.Sub(t.From).Seconds(), t.Disks[id])
		}
	}
	return sum
}

// limit holds back all of one VM's data disks together. Only a device that is
// slower than its guest has the guest's whole queue standing before it.
type limit struct{ iops, megabytesPerS int }

// watchDevices reads the counters of every VM in a work folder, through power cuts
// and migrations, until the function that it returns is called.
func watchDevices(ctx context.Context, workDir string, slow limit) (stop func() devices) {
	ctx, cancel := context.WithCancel(ctx)
	seen, last := devices{}, map[string]tick{}
	look := func(dir string) {
		vm, machine := filepath.Base(dir), &qemu.Machine{Dir: dir}
		var stats []struct {
			Qdev  string
			Stats count
		}
		if machine.QMP(ctx, "query-blockstats", nil, &stats) != nil {
			return // it is off
		}
		now, then := tick{To: time.Now(), Disks: map[string]count{}}, last[vm]
		fresh := then.Disks == nil
		for _, s := range stats {
			now.Disks[s.Qdev] = s.Stats
			fresh = fresh || s.Stats.ops() < then.Disks[s.Qdev].ops()
		}
		change := tick{From: then.To, To: now.To, Disks: maps.Clone(now.Disks)}
		for id, c := range now.Disks {
			if !fresh {
				change.Disks[id] = c.plus(-1, then.Disks[id])
			} else if slow != (limit{}) && strings.HasPrefix(id, "disk-") && throttle(ctx, machine, id, slow) != nil {
				return // the next look tries again
			}
		}
		if last[vm] = now; !then.To.IsZero() {
			seen[vm] = append(seen[vm], change)
		}
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		for ticker := time.Tick(250 * time.Millisecond); ctx.Err() == nil; <-ticker {
			sockets, _ := filepath.Glob(filepath.Join(workDir, "fleet-*", "*", qemu.QMPFile))
			for socket := range slices.Values(sockets) {
				look(filepath.Dir(socket))
			}
		}
	}()
	return func() devices {
		cancel()
		<-done
		return seen
	}
}

func throttle(ctx context.Context, machine *qemu.Machine, id string, slow limit) error {
	return machine.QMP(ctx, "block_set_io_throttle", map[string]any{
		"id": id, "group": "data", "iops": slow.iops, "bps": slow.megabytesPerS * 1_000_000,
		"iops_rd": 0, "iops_wr": 0, "bps_rd": 0, "bps_wr": 0,
	}, nil)
}
