package fio

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"hcilab/internal/workload"
)

// The engines that can work on a VM's disks. fio's others talk to a network or
// to hardware that no VM has, or time no whole operation.
var (
	anyDiskEngines    = []string{"psync", "sync", "vsync", "pvsync", "pvsync2", "libaio", "io_uring", "posixaio", "mmap", "splice", "null", "cpuio"}
	filesystemEngines = []string{"falloc", "ftruncate", "e4defrag"}
	rawEngines        = []string{"sg"}
)

// mostWorkers is fio's own limit.
const mostWorkers = 4096

// oneNodeCPUs is the size up to which no platform splits a VM into NUMA nodes by itself.
const oneNodeCPUs = 8

func (j *job) checkEngine() error {
	if usable := slices.Concat(anyDiskEngines, rawEngines, filesystemEngines); !slices.Contains(usable, j.engine()) {
		return fmt.Errorf("ioengine=%s cannot measure a VM's disks; use one of %s", j.engine(), strings.Join(usable, ", "))
	}
	return nil
}

// checkWhole refuses a file whose jobs are each sound.
func (b *builder) checkWhole() error {
	if !slices.ContainsFunc(b.jobs, func(j *job) bool { return !j.diskless() && !j.on("create_only") }) {
		return errors.New("no job does any I/O; use a script workload for a load that only burns CPU or makes files")
	}
	// fio's emulated zones begin empty in each run, and it reads nothing from an empty one.
	idle := func(j *job) bool { return j.get("zonemode") == "zbd" && !j.on("read_beyond_wp") && j.mix()[0] == 1 }
	if slices.ContainsFunc(b.jobs, idle) && !slices.ContainsFunc(b.jobs, (*job).writes) {
		return errors.New("with zonemode=zbd fio reads only what this file has written; add read_beyond_wp=1")
	}
	if n := workers(b.jobs); n > mostWorkers {
		return fmt.Errorf("it has %d workers over all disks, and fio takes %d; lower numjobs", n, mostWorkers)
	}
	return nil
}

func workers(jobs []*job) (n int) {
	for _, j := range jobs {
		n += j.workers()
	}
	return n
}

// checkRules refuses the combinations on which fio fails once it has parsed a job.
func (b *builder) checkRules(j *job) error {
	if cpu := highest(j.get("cpus_allowed")); cpu >= b.spec.CPUCount() {
		return fmt.Errorf("cpus_allowed names CPU %d, and the VM's %d count from 0; give the group more cpus", cpu, b.spec.CPUCount())
	}
	if node := max(highest(j.get("numa_cpu_nodes")), highest(j.get("numa_mem_policy"))); node > 0 && b.spec.CPUCount() <= oneNodeCPUs {
		return fmt.Errorf("it names NUMA node %d, and a VM of %d CPUs has only node 0; remove numa_cpu_nodes and numa_mem_policy", node, b.spec.CPUCount())
	}
	if j.diskless() {
		if !j.on("cpuload") {
			return errors.New("ioengine=cpuio needs cpuload=, in percent")
		}
		return nil
	}
	blocks, err := j.blockSizes()
	if err != nil {
		return err
	}
	mounted := slices.ContainsFunc(j.volumes, func(v workload.Volume) bool { return v.Mounted })
	raw := slices.ContainsFunc(j.volumes, func(v workload.Volume) bool { return !v.Mounted })
	trims := j.mix()[2] > 0 || j.on("trim_percentage")
	size, sized := bytesOf(j.get("size"), j.capacity())
	offset, _ := bytesOf(j.get("offset"), 0)
	unaligned := func(n int64) bool { return n%512 != 0 }
	zones := cmp.Or(j.get("zonemode"), "none")
	steady, _ := durationOf(j.get("steadystate_duration"))
	every, _ := durationOf(cmp.Or(j.get("steadystate_check_interval"), "1"))
	for _, rule := range []struct {
		broken bool
		say    string
	}{
		{raw && slices.Contains(filesystemEngines, j.engine()), "ioengine=" + j.engine() + " works on files; give the role a filesystem"},
		{mounted && slices.Contains(rawEngines, j.engine()), "ioengine=" + j.engine() + " needs a raw disk; take the filesystem off the role"},
		{j.engine() == "e4defrag" && !j.has("donorname"), "ioengine=e4defrag needs donorname="},
		{mounted && trims && j.engine() != "falloc" && j.engine() != "null", "fio can trim only a raw disk; take the filesystem off the role"},
		{j.has("profile"), "a profile brings jobs and disks of its own; write them out as sections"},
		{j.on("fdp") || cmp.Or(j.get("dataplacement"), "none") != "none", "data placement needs an NVMe device, and the VM's disks are SCSI; remove fdp and dataplacement"},
		{slices.ContainsFunc(j.patternFiles(), func(key string) bool { return !strings.Contains(j.get(key), "'/") }),
			"a pattern's file does not travel to the guests; write the pattern in hexadecimal"},
		{j.on("verify_state_load"), "no verify state is kept from step to step; remove verify_state_load, or use the verify tool to check writes across a power cut"},
		{j.on("atomic") && j.writes(), "the VM's disks take no atomic writes; remove atomic"},
		{j.number("num_range", 1) > 1, "only NVMe engines trim several ranges at once; remove num_range"},
		{j.on("direct") && j.engine() != "null" && (slices.ContainsFunc(blocks, unaligned) || unaligned(offset) || j.on("bs_unaligned")),
			"direct I/O takes only sizes and offsets that are multiples of 512 bytes; write 4k, since fio reads 4KiB as 4,000"},
		{(sized && size > 0 && size < slices.Min(blocks)) || j.capacity() < slices.Min(blocks), "its size is less than one block; raise size, or lower bs"},
		{zones == "none" && j.on("zonesize"), "zonesize needs zones; write zonemode=strided"},
		{zones != "none" && !j.on("zonesize"), "zonemode=" + zones + " needs zonesize= on a disk that has no zones of its own"},
		{zones == "zbd" && j.get("create_serialize") == "0", "zonemode=zbd rules out create_serialize=0; remove that"},
		{b.spec.Entry.Rate == 0 && j.limits("rate") && j.limits("rate_iops"), "fio takes rate or rate_iops, not both; remove one"},
		{b.spec.Entry.Rate == 0 && j.limits("rate_min") && j.limits("rate_iops_min"), "fio takes rate_min or rate_iops_min, not both; remove one"},
		{b.spec.Entry.Rate == 0 && (j.below("rate", "rate_min") || j.below("rate_iops", "rate_iops_min")), "its least rate is above its rate limit; lower the one, or raise the other"},
		{j.on("latency_target") && !j.on("latency_window"), "latency_target needs latency_window=, the time for which each depth is tried"},
		{j.on("log_issue_time") && (!j.has("write_lat_log") || !j.on("log_offset")), "log_issue_time needs write_lat_log and log_offset=1"},
		{j.on("block_error_percentiles") && len(j.volumes) > 1, "block_error_percentiles takes one file for each job"},
		{j.on("dedupe_percentage") && j.get("dedupe_mode") == "working_set" &&
			(!sized || len(j.volumes) > 1 || j.number("nrfiles", 1) > 1 || j.number("dedupe_percentage", 0)+j.number("dedupe_working_set_percentage", 5) > 100),
			"dedupe_mode=working_set needs one file, a size, and two percentages that add up to at most 100"},
		{steady > 0 && b.spec.Duration == 0 && (every < time.Second || steady <= every || steady%every != 0),
			"steadystate_duration must be two or more times steadystate_check_interval, which is at least a second"},
	} {
		if rule.broken {
			return errors.New(rule.say)
		}
	}
	return nil
}

// patternFiles lists the options whose pattern fio reads from a file, which it does as it parses them.
func (j *job) patternFiles() []string {
	return slices.DeleteFunc([]string{"buffer_pattern", "verify_pattern"}, func(key string) bool { return !strings.HasPrefix(j.get(key), "'") })
}

var digits = regexp.MustCompile(`\d+`)

// highest is the greatest number in a list such as 0-3,8, or -1.
func highest(list string) int {
	most := -1
	for _, text := range digits.FindAllString(list, -1) {
		n, _ := strconv.Atoi(text)
		most = max(most, n)
	}
	return most
}

func (j *job) limits(key string) bool { return j.byDirection(key) != [3]float64{} }

func (j *job) below(limit, least string) bool {
	for d, rate := range j.byDirection(limit) {
		if rate > 0 && rate < j.byDirection(least)[d] {
			return true
		}
	}
	return false
}

// blockSizes lists the sizes that the job names for the directions that it uses. It is never empty.
func (j *job) blockSizes() (sizes []int64, err error) {
	key := "bs"
	for _, o := range j.options {
		if o.key == "bssplit" || o.key == "bsrange" {
			key = o.key
		}
	}
	for d, share := range j.mix() {
		percent := 0
		for _, item := range separator.Split(partFor(j.get(key), d), -1) {
			text, weight, _ := strings.Cut(item, "/")
			size, ok := bytesOf(text, 0)
			n, _ := strconv.Atoi(weight)
			switch percent += n; {
			case key == "bssplit" && item != "" && (!ok || percent > 100):
				return nil, fmt.Errorf("write bssplit=%s as SIZE/PERCENT:SIZE/PERCENT, with at most 100 percent in all", j.get(key))
			case share > 0 && ok:
				sizes = append(sizes, size)
			}
		}
	}
	if len(sizes) == 0 {
		sizes = []int64{4096}
	}
	return sizes, nil
}
