package vdbench

import (
	"cmp"
	"regexp"
	"strconv"

	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/workload"
)

var (
	evenArrivals = workload.Says(`(?im)^[^*/#\n]*\bdist\w*=d`)
	threadCounts = regexp.MustCompile(`(?im)^[^*/#\n]*\b(?:for)?threads=\(?(\d+)`)
)

// defaultThreads is how many operations a storage definition may have under way, unless it says.
const defaultThreads = 8

// schedules gives the schedule of each run that had a rate. One schedule feeds all of a run's threads.
func schedules(_ plan.Entry, o record.Outcome) (paces []record.Pace) {
	threads := 0
	for _, text := range o.AsRun {
		for _, m := range threadCounts.FindAllStringSubmatch(text, -1) {
			if n, err := strconv.Atoi(m[1]); err == nil && (threads == 0 || n < threads) {
				threads = n
			}
		}
	}
	for _, l := range o.Loads {
		if l.RateOps > 0 {
			all := record.Copy{Workers: 1, Depth: cmp.Or(threads, defaultThreads), Rates: []record.Rate{{Ops: l.RateOps}}}
			paces = append(paces, record.Pace{Job: l.Job, Role: l.Role, Copies: []record.Copy{all}, Random: atRandom(o), Pooled: true})
		}
	}
	return paces
}
