package analysis

import (
	"cmp"
	"maps"
	"slices"

	"hcilab/internal/analysis/findings"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/record"
)

// guests adds up what the guests' kernels counted in a step.
type guests struct {
	grid    grid
	groups  map[string]*groupCells
	figures summary.Guests
	vms     int
	events  []record.Event
}

type groupCells struct {
	seen    span
	cpu     []cpuCell
	devices map[string][]deviceCell
}

type cpuCell struct{ ms, busy, steal, iowait, used, cached float64 }

type deviceCell struct{ ops, read, written, queueMs float64 }

// add takes one VM's samples. Its figures cover the measured span.
func (g *guests) add(group string, samples []record.Sample, measured span) {
	if len(samples) == 0 {
		return
	}
	if g.groups[group] == nil {
		g.groups[group] = &groupCells{seen: never, cpu: make([]cpuCell, g.grid.n), devices: map[string][]deviceCell{}}
	}
	cells := g.groups[group]
	for _, s := range samples {
		when := spanOf(s.StartMs, s.EndMs)
		cells.seen = cells.seen.union(when)
		if when.clip(measured).ms() > 0 {
			g.figures.MostMemoryUsedBytes = max(g.figures.MostMemoryUsedBytes, s.MemoryUsedBytes)
		}
		g.grid.spread(when, func(i int, share float64) {
			c, ms := &cells.cpu[i], share*when.ms()
			c.ms += ms
			c.busy += ms * s.BusyPercent
			c.steal += ms * s.StealPercent
			c.iowait += ms * s.IOWaitPercent
			c.used += ms * float64(s.MemoryUsedBytes)
			c.cached += ms * float64(s.MemoryCacheBytes)
			for _, d := range s.Disks {
				if cells.devices[d.Role] == nil {
					cells.devices[d.Role] = make([]deviceCell, g.grid.n)
				}
				c := &cells.devices[d.Role][i]
				c.ops += share * float64(d.Reads+d.Writes)
				c.read += share * float64(d.ReadBytes)
				c.written += share * float64(d.WriteBytes)
				c.queueMs += share * float64(d.QueueMs)
			}
		})
	}
	if k := kernel(samples, measured); k != nil {
		g.vms++
		g.figures.CPUPercent += k.BusyPercent
		g.figures.StealPercent += k.StealPercent
		g.figures.BusiestCPUPercent = max(g.figures.BusiestCPUPercent, k.BusyPercent)
	}
}

// kernel is the mean of one VM's samples within s, or nil if they cover less than half of it.
func kernel(samples []record.Sample, s span) *findings.Kernel {
	k := &findings.Kernel{Devices: map[string]findings.Device{}}
	for _, sample := range samples {
		when := spanOf(sample.StartMs, sample.EndMs)
		ms := when.clip(s).ms()
		if ms == 0 {
			continue
		}
		k.Seconds += ms / second
		k.BusyPercent += sample.BusyPercent * ms / second
		k.StealPercent += sample.StealPercent * ms / second
		for _, d := range sample.Disks {
			sum, share := k.Devices[d.Role], ms/when.ms()
			sum.ReadBytesPerS += share * float64(d.ReadBytes)
			sum.WriteBytesPerS += share * float64(d.WriteBytes)
			sum.Depth += share * float64(d.QueueMs) / second
			k.Devices[d.Role] = sum
		}
	}
	if k.Seconds == 0 || k.Seconds < s.seconds()/2 {
		return nil
	}
	k.BusyPercent /= k.Seconds
	k.StealPercent /= k.Seconds
	for role, d := range k.Devices {
		k.Devices[role] = findings.Device{
			ReadBytesPerS: d.ReadBytesPerS / k.Seconds, WriteBytesPerS: d.WriteBytesPerS / k.Seconds, Depth: d.Depth / k.Seconds,
		}
	}
	return k
}

// mark adds a VM's events, and joins those of a kind that overlap.
func (g *guests) mark(events []record.Event) {
	if len(events) == 0 {
		return
	}
	all := append(g.events, events...)
	slices.SortFunc(all, func(a, b record.Event) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.StartMs, b.StartMs))
	})
	g.events = all[:1]
	for _, e := range all[1:] {
		if last := &g.events[len(g.events)-1]; last.Kind == e.Kind && e.StartMs <= last.EndMs {
			last.EndMs = max(last.EndMs, e.EndMs)
		} else {
			g.events = append(g.events, e)
		}
	}
}

func (g *guests) fill(step *summary.Step, ran span) {
	step.Events = g.events
	if g.vms > 0 {
		figures := g.figures
		figures.CPUPercent /= float64(g.vms)
		figures.StealPercent /= float64(g.vms)
		step.Guests = &figures
	}
	for _, group := range slices.Sorted(maps.Keys(g.groups)) {
		cells := g.groups[group]
		indexes, _ := g.grid.over(cells.seen.clip(ran))
		spans := make([]span, len(indexes))
		t := summary.GuestTimeline{Group: group}
		for k, i := range indexes {
			spans[k] = g.grid.bin(i).clip(cells.seen)
			c := cells.cpu[i]
			t.Busy, t.Steal, t.IOWait = append(t.Busy, c.busy/c.ms), append(t.Steal, c.steal/c.ms), append(t.IOWait, c.iowait/c.ms)
			t.MemoryUsedBytes, t.MemoryCached = append(t.MemoryUsedBytes, c.used/c.ms), append(t.MemoryCached, c.cached/c.ms)
		}
		t.Seconds = middles(spans)
		step.Guest = append(step.Guest, t)
		for _, role := range slices.Sorted(maps.Keys(cells.devices)) {
			d := summary.DeviceTimeline{Group: group, Role: role, Seconds: t.Seconds}
			for k, i := range indexes {
				c, seconds := cells.devices[role][i], spans[k].seconds()
				d.IOPS, d.Depth = append(d.IOPS, c.ops/seconds), append(d.Depth, c.queueMs/second/seconds)
				d.ReadBytesPerS, d.WriteBytesPerS = append(d.ReadBytesPerS, c.read/seconds), append(d.WriteBytesPerS, c.written/seconds)
			}
			step.Devices = append(step.Devices, d)
		}
	}
}
