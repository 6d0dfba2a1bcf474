package fio

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"hcilab/internal/plan"
	"hcilab/internal/record"
)

func (j *job) paced() bool { return len(j.schedule().Rates) > 0 }

// queues reports whether the job's engine can have several operations under way.
func (j *job) queues() bool {
	engine := j.get("ioengine")
	return j.offloads() || strings.HasSuffix(engine, "aio") || strings.HasPrefix(engine, "io_uring")
}

func (j *job) offloads() bool { return j.get("io_submit_mode") == "offload" }

// blockRange is the smallest and the largest size of a direction's operations.
func (j *job) blockRange(direction int) (least, most float64) {
	key := "bsrange"
	if j.has("bssplit") {
		key = "bssplit"
	}
	for size := range strings.FieldsFuncSeq(partFor(j.get(key), direction), func(r rune) bool { return r == ':' || r == '-' }) {
		size, _, _ = strings.Cut(size, "/")
		if n, ok := bytesOf(size, 0); ok && n > 0 {
			least, most = min(cmp.Or(least, float64(n)), float64(n)), max(most, float64(n))
		}
	}
	least = cmp.Or(least, j.byDirection("bs")[direction], 4096)
	return least, max(most, least)
}

// schedule is what fio's pacer makes of the job's rates. Each worker has a
// schedule for each direction, in bytes, with rate_iops counted in the smallest
// block. It never gives up on a backlog.
func (j *job) schedule() record.Copy {
	c := record.Copy{Workers: j.workers(), Depth: 1}
	if j.queues() {
		c.Depth = max(j.number("iodepth", 1), 1)
	}
	workers := float64(c.Workers)
	for d, share := range j.mix() {
		least, most := j.blockRange(d)
		bytes := cmp.Or(j.byDirection("rate")[d], j.byDirection("rate_iops")[d]*least)
		rate := record.Rate{Direction: directions[d]}
		switch {
		case share == 0 || bytes == 0:
			continue
		case j.atRandom():
			// Both the mean gap and each one drawn are cut to whole microseconds.
			rate.Ops = workers * 1e6 / max(math.Floor(1e6/max(math.Floor(bytes/least), 1))-0.5, 0.5)
		case least == most:
			rate.Ops = workers * bytes / least
		default:
			rate.Bytes = workers * bytes
		}
		c.Rates = append(c.Rates, rate)
	}
	return c
}

// addPace adds a job to the pace of its section and role, if it has a rate.
func addPace(paces []record.Pace, j *job, section, role string) []record.Pace {
	if j.diskless() || !j.paced() {
		return paces
	}
	at := slices.IndexFunc(paces, func(p record.Pace) bool { return p.Job == section && p.Role == role })
	if at < 0 {
		at, paces = len(paces), append(paces, record.Pace{Job: section, Role: role, HoldsTicks: true})
	}
	p := &paces[at]
	p.Copies = append(p.Copies, j.schedule())
	p.Random = j.atRandom() || j.variedBlocks()
	p.Pooled = j.offloads()
	// What is read back is paced as reads are, whatever the writes' rate.
	verifies := j.verifies() && j.get("do_verify") != "0"
	p.Loose = verifies || !j.on("time_based") || slices.ContainsFunc([]string{"thinktime", "thinkcycles", "flow", "latency_target", "read_iolog"}, j.on)
	return paces
}

func (b *builder) paces() (paces []record.Pace) {
	for _, j := range b.jobs {
		paces = addPace(paces, j, j.section, j.role())
	}
	return paces
}

// schedules gives the schedules of a run of fio. Where its outcome does not list them, the job as it was run tells.
func schedules(_ plan.Entry, o record.Outcome) []record.Pace {
	paces := o.Paces
	if paces != nil || !slices.ContainsFunc(o.Loads, func(l record.Load) bool { return l.Paced }) {
		return paces
	}
	for _, name := range slices.Sorted(maps.Keys(o.AsRun)) {
		sections, _ := readSections(o.AsRun, name) // fio has run it
		for _, s := range sections {
			i := slices.IndexFunc(o.Totals, func(t record.Total) bool { return t.Name == s.name })
			// A section's copies are named "<section>.<disk>". The longest name that fits owns the copy.
			var owner *record.Load
			for k, l := range o.Loads {
				fits := strings.HasPrefix(s.name+".", unsafeInName.ReplaceAllString(l.Job, "_")+".") && (i < 0 || o.Totals[i].Role == l.Role)
				if fits && (owner == nil || len(l.Job) > len(owner.Job)) {
					owner = &o.Loads[k]
				}
			}
			if owner != nil {
				paces = addPace(paces, &job{name: s.name, options: s.options}, owner.Job, owner.Role)
			}
		}
	}
	return paces
}
