package verify

import (
	"context"

	"hcilab/internal/record"
	"hcilab/internal/workload"
)

// writePattern fills the disks, and tells the bucket once they have flushed it all.
func (j *job) writePattern(ctx context.Context, rec workload.Recorder) error {
	if j.resumed {
		// Writing it again would hide whatever the reboot did to it.
		j.note("The pattern was whole before the reboot, and was left as it is.")
		return nil
	}
	m := startMeter(rec, j.spec.Entry.Workload.Disks, record.Write)
	err := j.eachDisk(func(_ int, d *disk) error {
		if err := d.sweep(ctx, record.Write, d.blocks(), m, func(block uint64, data []byte) {
			s := d.stamp(block)
			s.number = block
			s.fill(data)
		}); err != nil {
			return err
		}
		return d.file.Sync()
	})
	if m.finish(&j.outcome); err != nil {
		return err
	}
	j.ledger.Whole = true
	return insist(ctx, func() error { return j.save(ctx) })
}

func (j *job) readPattern(ctx context.Context, rec workload.Recorder) error {
	m := startMeter(rec, j.spec.Entry.Workload.Disks, record.Read)
	defer m.finish(&j.outcome)
	j.verified.AfterReboot = j.spec.Attempt > 1
	return j.eachDisk(func(_ int, d *disk) error {
		return d.sweep(ctx, record.Read, d.blocks(), m, func(block uint64, data []byte) {
			_, kind := inspect(data, d.stamp(block))
			j.judge(d, block, kind)
		})
	})
}
