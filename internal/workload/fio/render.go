package fio

import (
	"fmt"
	"slices"
	"strings"
)

// plainOptions mean the same in [global] as in a job, whatever else is set.
// Many do not: a filename there adds to the job's own, and ignores its directory.
var plainOptions = []string{
	"ioengine", "direct", "rw", "rwmixread", "bs", "iodepth", "numjobs", "size", "rate", "rate_iops", "rate_process", "norandommap",
	"time_based", "runtime", "ramp_time", "continue_on_error", "disk_util", "lat_percentiles", "clat_percentiles",
	"new_group", "group_reporting", "exitall_on_error", "exit_what", "thread", "randseed", "exec_prerun",
}

// render writes jobs as a file, with the plain options that they all share under [global].
func render(jobs []*job) string {
	var global options
	var b strings.Builder
	b.WriteString("[global]\n")
	for _, o := range jobs[0].options {
		differs := func(j *job) bool { return !slices.Contains(j.options, o) || j.has("kb_base") }
		if len(jobs) > 1 && slices.Contains(plainOptions, o.key) && !slices.ContainsFunc(jobs, differs) {
			global = append(global, o)
			fmt.Fprintln(&b, o)
		}
	}
	for _, j := range jobs {
		fmt.Fprintf(&b, "\n[%s]\n", j.name)
		for _, o := range j.options {
			if !global.has(o.key) {
				fmt.Fprintln(&b, o)
			}
		}
	}
	return strings.TrimPrefix(b.String(), "[global]\n\n")
}
