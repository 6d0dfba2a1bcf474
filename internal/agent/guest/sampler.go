package guest

import (
	"math"
	"path/filepath"

	"github.com/prometheus/procfs"
	"github.com/prometheus/procfs/blockdevice"

	"hcilab/internal/record"
)

// Sampler reads the kernel's counters, and gives their change since it last did.
type Sampler struct {
	proc  procfs.FS
	block blockdevice.FS
	disks []record.DiskFacts
	cpu   procfs.CPUStat
	io    []blockdevice.IOStats
}

// NewSampler watches the machine and those of the disks that are block devices.
func (m Machine) NewSampler(disks []record.DiskFacts) (*Sampler, error) {
	s := &Sampler{}
	var err error
	if s.proc, err = procfs.NewFS(m.path("proc")); err != nil {
		return nil, err
	}
	if s.block, err = blockdevice.NewFS(m.path("proc"), m.path("sys")); err != nil {
		return nil, err
	}
	for _, d := range disks {
		if _, _, err := s.block.SysBlockDeviceStat(filepath.Base(d.Device)); err == nil {
			s.disks = append(s.disks, d)
		}
	}
	s.io = make([]blockdevice.IOStats, len(s.disks))
	return s, nil
}

// Next is what was counted since the previous call. The caller sets its times.
func (s *Sampler) Next() (*record.Sample, error) {
	stat, err := s.proc.Stat()
	if err != nil {
		return nil, err
	}
	memory, err := s.proc.Meminfo()
	if err != nil {
		return nil, err
	}
	now, then := stat.CPUTotal, s.cpu
	s.cpu = now
	busy := func(c procfs.CPUStat) float64 { return c.User + c.Nice + c.System + c.IRQ + c.SoftIRQ }
	// iowait can run backwards, as the kernel's documentation warns.
	worked, waited, stolen := busy(now)-busy(then), max(now.Iowait-then.Iowait, 0), now.Steal-then.Steal
	whole := max(worked+waited+stolen+max(now.Idle-then.Idle, 0), 1e-9)
	percent := func(part float64) float64 { return math.Round(1000*part/whole) / 10 }
	sample := &record.Sample{
		BusyPercent: percent(worked), StealPercent: percent(stolen), IOWaitPercent: percent(waited),
		MemoryUsedBytes:  value(memory.MemTotalBytes) - value(memory.MemAvailableBytes),
		MemoryCacheBytes: value(memory.CachedBytes) + value(memory.BuffersBytes),
	}
	for i, d := range s.disks {
		now, _, err := s.block.SysBlockDeviceStat(filepath.Base(d.Device))
		if err != nil {
			return nil, err
		}
		then := s.io[i]
		s.io[i] = now
		// The kernel prints its times as 32-bit milliseconds, which deep queues wrap within hours.
		ms := func(now, then uint64) uint64 { return uint64(uint32(now - then)) }
		sample.Disks = append(sample.Disks, record.DiskSample{
			Role: d.Role, Index: d.Index,
			Reads: now.ReadIOs - then.ReadIOs, Writes: now.WriteIOs - then.WriteIOs,
			Merges:    now.ReadMerges + now.WriteMerges - then.ReadMerges - then.WriteMerges,
			ReadBytes: 512 * (now.ReadSectors - then.ReadSectors), WriteBytes: 512 * (now.WriteSectors - then.WriteSectors),
			ReadMs: ms(now.ReadTicks, then.ReadTicks), WriteMs: ms(now.WriteTicks, then.WriteTicks),
			QueueMs: ms(now.WeightedIOTicks, then.WeightedIOTicks), BusyMs: ms(now.IOsTotalTicks, then.IOsTotalTicks),
		})
	}
	return sample, nil
}
