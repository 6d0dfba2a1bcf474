package summary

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

// ReadBack sums the blocks that all loads checked, and gives the longest time that any left unchecked.
func (s *Summary) ReadBack() (sum Verified) {
	for _, row := range s.Results {
		if v := row.Verified; v != nil {
			sum.Blocks, sum.Mismatched, sum.UncheckedS = sum.Blocks+v.Blocks, sum.Mismatched+v.Mismatched, max(sum.UncheckedS, v.UncheckedS)
		}
	}
	return sum
}

// Mismatch is a block that did not hold what was written to it.
type Mismatch struct {
	VM string `json:"vm"`
	record.Mismatch
}

func (m Mismatch) String() string {
	return fmt.Sprintf("%s, disk %s, offset %d (%s)", m.VM, m.Disk, m.Offset, m.Kind)
}
