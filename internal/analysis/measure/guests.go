package measure

import (
	"maps"
	"slices"

	"hcilab/internal/analysis/span"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/record"
)

// Guests is what the guests' kernels counted in a step, as summary.Step has it.
type Guests struct {
	Figures   *summary.Guests
	Events    []summary.Event
	Timelines []summary.GuestTimeline
	Devices   []summary.DeviceTimeline
}

// Kernel is the mean of what a guest's kernel counted.
type Kernel struct {
	Seconds, BusyPercent, StealPercent float64
	Devices                            map[string]Device // by role
}

// Device is the disks of one role.
type Device struct{ ReadBytesPerS, WriteBytesPerS, Depth float64 }

// guests adds up what the guests' kernels counted in a step.
type guests struct {
	grid    span.Grid
	groups  map[string]*groupCells
	figures summary.Guests
	vms     int
	events  map[string][]span.Span // by kind
}

type groupCells struct {
	seen    span.Span
	cpu     []cpuCell
	devices map[string][]deviceCell
}

type cpuCell struct{ ms, busy, steal, iowait, used, cached float64 }

type deviceCell struct{ ops, read, written, queueMs float64 }

// add takes one VM's samples. Its figures cover the measured span.
func (g *guests) add(group string, samples []record.Sample, measured span.Span) {
	if len(samples) == 0 {
		return
	}
	if g.groups[group] == nil {
		g.groups[group] = &groupCells{seen: span.Never, cpu: make([]cpuCell, g.grid.N), devices: map[string][]deviceCell{}}
	}
	cells := g.groups[group]
	for _, s := range samples {
		when := span.Recorded(s.StartMs, s.EndMs)
		cells.seen = cells.seen.Union(when)
		if when.Shared(measured) > 0 {
			g.figures.MostMemoryUsedBytes = max(g.figures.MostMemoryUsedBytes, s.MemoryUsedBytes)
		}
		g.grid.Spread(when, func(i int, share float64) {
			c, ms := &cells.cpu[i], share*when.Ms()
			c.ms += ms
			c.busy += ms * s.BusyPercent
			c.steal += ms * s.StealPercent
			c.iowait += ms * s.IOWaitPercent
			c.used += ms * float64(s.MemoryUsedBytes)
			c.cached += ms * float64(s.MemoryCacheBytes)
			for _, d := range s.Disks {
				c := &lane(cells.devices, d.Role, g.grid.N)[i]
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
func kernel(samples []record.Sample, s span.Span) *Kernel {
	k := &Kernel{Devices: map[string]Device{}}
	for _, sample := range samples {
		when := span.Recorded(sample.StartMs, sample.EndMs)
		ms := when.Shared(s)
		if ms == 0 {
			continue
		}
		k.Seconds += ms / span.Second
		k.BusyPercent += sample.BusyPercent * ms / span.Second
		k.StealPercent += sample.StealPercent * ms / span.Second
		for _, d := range sample.Disks {
			sum, share := k.Devices[d.Role], ms/when.Ms()
			sum.ReadBytesPerS += share * float64(d.ReadBytes)
			sum.WriteBytesPerS += share * float64(d.WriteBytes)
			sum.Depth += share * float64(d.QueueMs) / span.Second
			k.Devices[d.Role] = sum
		}
	}
	if k.Seconds == 0 || k.Seconds < s.Seconds()/2 {
		return nil
	}
	k.BusyPercent /= k.Seconds
	k.StealPercent /= k.Seconds
	for role, d := range k.Devices {
		k.Devices[role] = Device{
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
	for _, e := range events {
		g.events[e.Kind] = append(g.events[e.Kind], span.New(float64(e.StartMs), float64(e.EndMs)))
	}
	for kind, spans := range g.events {
		g.events[kind] = span.Joined(spans)
	}
}

// result draws the time in which the step's loads ran.
func (g *guests) result(ran span.Span) (out Guests) {
	for _, kind := range slices.Sorted(maps.Keys(g.events)) {
		for _, s := range g.events[kind] {
			out.Events = append(out.Events, summary.Event{Kind: kind, Window: s.Window()})
		}
	}
	if g.vms > 0 {
		figures := g.figures
		figures.CPUPercent /= float64(g.vms)
		figures.StealPercent /= float64(g.vms)
		out.Figures = &figures
	}
	for _, group := range slices.Sorted(maps.Keys(g.groups)) {
		cells := g.groups[group]
		indexes, _ := g.grid.Over(cells.seen.Clip(ran))
		spans := make([]span.Span, len(indexes))
		t := summary.GuestTimeline{Group: group}
		for k, i := range indexes {
			spans[k] = g.grid.Bin(i).Clip(cells.seen)
			c := cells.cpu[i]
			t.Busy, t.Steal, t.IOWait = append(t.Busy, c.busy/c.ms), append(t.Steal, c.steal/c.ms), append(t.IOWait, c.iowait/c.ms)
			t.MemoryUsedBytes, t.MemoryCached = append(t.MemoryUsedBytes, c.used/c.ms), append(t.MemoryCached, c.cached/c.ms)
		}
		t.Seconds = span.Middles(spans)
		out.Timelines = append(out.Timelines, t)
		for _, role := range slices.Sorted(maps.Keys(cells.devices)) {
			d := summary.DeviceTimeline{Group: group, Role: role, Seconds: t.Seconds}
			for k, i := range indexes {
				c, seconds := cells.devices[role][i], spans[k].Seconds()
				d.IOPS, d.Depth = append(d.IOPS, c.ops/seconds), append(d.Depth, c.queueMs/span.Second/seconds)
				d.ReadBytesPerS, d.WriteBytesPerS = append(d.ReadBytesPerS, c.read/seconds), append(d.WriteBytesPerS, c.written/seconds)
			}
			out.Devices = append(out.Devices, d)
		}
	}
	return out
}
