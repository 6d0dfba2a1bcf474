package vdbench

import (
	"regexp"
	"sort"
	"time"

	"hcilab/internal/workload"
)

const errorName = "errorlog.html"

// errorLine is what vdbench logs for each failed operation, and for each block that fails its validation.
var errorLine = regexp.MustCompile(`^(\d\d:\d\d:\d\d)\S* .*\bop: +(read|write) +lun: .* errno: `)

// countErrors gives each error to the run that was next to end.
func countErrors(path string, runs []run) error {
	// The log has only times of day, in order. Half a day leaves room for laying out files.
	earliest := runs[0].ended - time.Duration(runs[0].seconds)*time.Second - day/2
	return workload.Lines(path, func(line []byte) error {
		m := errorLine.FindSubmatch(line)
		if m == nil {
			return nil
		}
		clock, err := time.Parse(time.TimeOnly, string(m[1]))
		if err != nil {
			return err
		}
		at := earliest + ((clock.Sub(clock.Truncate(day))-earliest)%day+day)%day
		earliest = at - time.Minute // hosts' lines can be a little out of order
		i := min(sort.Search(len(runs), func(i int) bool { return runs[i].ended >= at }), len(runs)-1)
		runs[i].failed[string(m[2])]++
		return nil
	})
}
