package guest

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/prometheus/procfs/blockdevice"

	"hcilab/internal/record"
)

// DiskWatch tells how long the data disks have made no progress.
type DiskWatch struct {
	machine Machine
	disks   []record.DiskFacts
	counts  []uint64
	// sound is when each disk last completed a request or had none, and moved when any last completed one.
	sound []time.Time
	moved time.Time
}

// WatchDisks begins to watch.
func (m Machine) WatchDisks(disks []record.DiskFacts) *DiskWatch {
	w := &DiskWatch{machine: m, disks: disks, moved: time.Now()}
	for _, d := range disks {
		count, _ := m.activity(d)
		w.counts, w.sound = append(w.counts, count), append(w.sound, w.moved)
	}
	return w
}

// Idle names the disk that has longest held requests and completed none or, if
// that is longer, says for how long none at all has completed any.
func (w *DiskWatch) Idle() (which string, idle time.Duration) {
	now := time.Now()
	for i, d := range w.disks {
		count, busy := w.machine.activity(d)
		if count != w.counts[i] {
			w.counts[i], w.moved, busy = count, now, false
		}
		if !busy {
			w.sound[i] = now
		}
		if held := now.Sub(w.sound[i]); held > idle {
			which, idle = fmt.Sprintf("its disk %s_%d", d.Role, d.Index), held
		}
	}
	if all := now.Sub(w.moved); all > idle {
		return "its disks", all
	}
	return which, idle
}

// activity is a number that changes when a disk completes a request, and whether it holds any now.
func (m Machine) activity(d record.DiskFacts) (count uint64, busy bool) {
	if block, err := blockdevice.NewFS(m.path("proc"), m.path("sys")); err == nil {
		if s, _, err := block.SysBlockDeviceStat(filepath.Base(d.Device)); err == nil {
			return s.ReadIOs + s.WriteIOs + s.DiscardIOs + s.FlushRequestsCompleted, s.IOsInProgress > 0
		}
	}
	if file, err := os.Stat(d.Device); err == nil {
		count = uint64(file.ModTime().UnixNano())
	}
	return count, false
}
