package fio

import (
	"cmp"
	"slices"
	"strings"

	"hcilab/internal/record"
)

var directions = [3]string{record.Read, record.Write, record.Trim}

func (j *job) pattern() string {
	pattern, _, _ := strings.Cut(j.get("rw"), ":")
	return cmp.Or(pattern, "read")
}

// fixedMixes are those of the patterns on which rwmixread has no bearing.
var fixedMixes = map[string][3]float64{"read": {1, 0, 0}, "write": {0, 1, 0}, "trim": {0, 0, 1}, "trimwrite": {0, 0.5, 0.5}}

// mix is the share of reads, writes and trims.
func (j *job) mix() [3]float64 {
	if mix, ok := fixedMixes[strings.TrimPrefix(j.pattern(), "rand")]; ok {
		return mix
	}
	reads := float64(j.number("rwmixread", 50)) / 100
	return [3]float64{reads, 1 - reads, 0}
}

func (j *job) variedBlocks() bool { return j.has("bssplit", "bsrange") }

// fixedBlock is the one size of a direction's operations, or 0 if that is not certain.
func (j *job) fixedBlock(direction int) uint64 {
	if j.variedBlocks() || j.has("bs_is_seq_rand", "kb_base", "zonemode", "num_range") || j.verifies() {
		return 0
	}
	if !j.has("bs") {
		return 4096
	}
	return uint64(j.byDirection("bs")[direction])
}

// partFor gives a direction's part of "read,write,trim". The last part stands for those after it.
func partFor(value string, direction int) string {
	parts := strings.Split(value, ",")
	return parts[min(direction, len(parts)-1)]
}

// byDirection reads an option that has such parts. An empty one is 0.
func (j *job) byDirection(key string) (values [3]float64) {
	for d := range values {
		n, _ := bytesOf(partFor(j.get(key), d), 0)
		values[d] = float64(n)
	}
	return values
}

// target is the job's rate limit over all its workers, if every direction has one.
func (j *job) target(key string) (total float64) {
	limits := j.byDirection(key)
	for d, share := range j.mix() {
		if share == 0 {
			continue
		}
		if limits[d] == 0 {
			return 0
		}
		total += limits[d]
	}
	return total * float64(j.workers())
}

// depth is how many operations the job asks to keep outstanding. A synchronous
// engine cannot give more than one for each worker, and the findings should say so.
func (j *job) depth() int {
	if j.has("iodepth") && j.number("iodepth", 0) == 0 {
		return 0
	}
	return j.number("iodepth", 1) * j.workers()
}

func (j *job) workingSet() int64 {
	size, ok := bytesOf(j.get("size"), j.capacity())
	if !ok {
		size = j.capacity()
		if each, ok := bytesOf(j.get("filesize"), 0); ok {
			size = each * int64(max(j.number("nrfiles", 1), len(j.volumes)))
		}
	}
	// Workers share a named file, unless each is given its own part.
	if !j.has("filename") || j.on("offset_increment") {
		size *= int64(j.workers())
	}
	return min(size, j.capacity())
}

func (j *job) writesNulls() bool {
	if pattern, ok := j.lookup("buffer_pattern"); ok {
		return strings.Trim(strings.TrimPrefix(strings.ToLower(pattern), "0x"), "0") == ""
	}
	return j.on("zero_buffers") || j.on("buffer_compress_percentage")
}

// writesRandom reports whether the job's data can be neither compressed nor deduplicated.
func (j *job) writesRandom() bool {
	shaped := slices.ContainsFunc([]string{"zero_buffers", "buffer_compress_percentage", "dedupe_percentage"}, j.on) || j.has("buffer_pattern", "verify_pattern")
	return !shaped && (j.get("scramble_buffers") != "0" || j.on("refill_buffers"))
}

func (j *job) isPartOf(l record.Load) bool {
	return l.Job == j.section && l.Role == j.role() && l.Stage == j.turn
}

// loads says what was asked, with a section's copies for one role added up.
func (b *builder) loads() []record.Load {
	var loads []record.Load
	for _, j := range b.jobs {
		if j.diskless() {
			continue
		}
		mix := j.mix()
		at := slices.IndexFunc(loads, j.isPartOf)
		if at < 0 {
			at = len(loads)
			loads = append(loads, record.Load{Job: j.section, Role: j.role(), Stage: j.turn, Incompressible: true})
		}
		l := &loads[at]
		l.Depth += j.depth()
		l.Reads = l.Reads || mix[0] > 0
		l.Writes = l.Writes || mix[1] > 0
		l.Uniform = strings.HasPrefix(j.pattern(), "rand") && cmp.Or(j.get("random_distribution"), "random") == "random" && cmp.Or(j.get("percentage_random"), "100") == "100"
		l.Buffered = !j.on("direct")
		l.Paced = l.Paced || slices.ContainsFunc([]string{"rate", "rate_iops", "thinktime", "flow", "latency_target"}, j.on)
		if given := j.given[0] + j.given[1] + j.given[2]; given > 0 {
			l.RateOps += given * float64(j.workers())
		} else {
			l.RateOps += j.target("rate_iops")
			l.RateBytes += j.target("rate")
		}
		l.WorkingSetBytes += j.workingSet()
		l.Trims = l.Trims || mix[2] > 0 || j.on("trim_percentage")
		l.Incompressible = l.Incompressible && l.Writes && !l.Trims && j.writesRandom()
		l.WritesNulls = l.WritesNulls || (mix[1] > 0 && j.writesNulls())
	}
	return loads
}
