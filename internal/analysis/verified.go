package analysis

import (
	"fmt"

	"hcilab/internal/record"
)

// Verified is what the verify tool read back, over a row's VMs and all their boots.
type Verified struct {
	// VMs is how many made a check, and VMsAfterReboot how many checked writes from before a reboot.
	VMs            int    `json:"vms"`
	VMsAfterReboot int    `json:"vms_after_reboot"`
	Blocks         uint64 `json:"blocks"`
	Bytes          uint64 `json:"bytes"`
	Mismatched     uint64 `json:"mismatched"`
	// Mismatches holds the first few.
	Mismatches []Mismatch `json:"mismatches,omitempty"`
	// UncheckedWrites were acknowledged after a VM's last stored watermark.
	// UncheckedS is the longest time that they span on any VM.
	UncheckedWrites uint64  `json:"unchecked_writes"`
	UncheckedS      float64 `json:"unchecked_s"`
}

// Mismatch is a block that did not hold what was written to it.
type Mismatch struct {
	VM string `json:"vm"`
	record.Mismatch
}

func (m Mismatch) String() string {
	return fmt.Sprintf("%s, disk %s, offset %d (%s)", m.VM, m.Disk, m.Offset, m.Kind)
}

// addVerified adds one VM's checks. They count even if its rates do not.
func (l *load) addVerified(vm string, attempts []record.Attempt) {
	const mostMismatches = 20
	checked, afterReboot := 0, 0
	for _, a := range attempts {
		e := entryResult(a.Result, l.entry.Name)
		if e == nil || e.Verified == nil {
			continue
		}
		if l.verified == nil {
			l.verified = &Verified{}
		}
		sum, v := l.verified, e.Verified
		sum.Blocks += v.Blocks
		sum.Bytes += v.Blocks * uint64(v.BlockBytes)
		sum.Mismatched += v.Mismatched
		sum.UncheckedWrites += v.UncheckedWrites
		sum.UncheckedS = max(sum.UncheckedS, float64(v.UncheckedMs)/second)
		for _, m := range v.Mismatches[:min(len(v.Mismatches), mostMismatches-len(sum.Mismatches))] {
			sum.Mismatches = append(sum.Mismatches, Mismatch{vm, m})
		}
		if checked = 1; v.AfterReboot {
			afterReboot = 1
		}
	}
	if checked > 0 {
		l.verified.VMs += checked
		l.verified.VMsAfterReboot += afterReboot
	}
}
