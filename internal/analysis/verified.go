package analysis

import (
	"hcilab/internal/analysis/summary"
	"hcilab/internal/record"
)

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
			l.verified = &summary.Verified{}
		}
		sum, v := l.verified, e.Verified
		sum.Blocks += v.Blocks
		sum.Bytes += v.Blocks * uint64(v.BlockBytes)
		sum.Mismatched += v.Mismatched
		sum.UncheckedWrites += v.UncheckedWrites
		sum.UncheckedS = max(sum.UncheckedS, float64(v.UncheckedMs)/second)
		for _, m := range v.Mismatches[:min(len(v.Mismatches), mostMismatches-len(sum.Mismatches))] {
			sum.Mismatches = append(sum.Mismatches, summary.Mismatch{VM: vm, Mismatch: m})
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
