package fio

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

const (
	// roundingSlack is how far a whole number may be from a rate and still stand for it.
	roundingSlack = 0.005
	// coarseSlack is the same for a job that can be given nothing but whole numbers.
	coarseSlack = 0.02
	// leastOps is how many operations make up for the one that a worker issues at once in each direction.
	leastOps = 1 / coarseSlack
)

// pace divides the entry's rate over the workers that run together, and over their directions.
func (b *builder) pace() error {
	for _, jobs := range b.sharers() {
		if b.spec.Entry.Rate > 0 {
			if err := b.divide(jobs); err != nil {
				return err
			}
		}
		for _, j := range jobs {
			if j.on("rate_iops") && j.variedBlocks() && !j.atRandom() {
				b.note("[%s] will fall short of its rate_iops, which fio counts in the smallest block size; add rate_process=poisson", j.section)
			}
		}
	}
	return nil
}

func (j *job) atRandom() bool { return j.get("rate_process") == "poisson" }

// sharers groups the jobs that may run at one time: those of a turn, or of a
// whole stage if a job in it can outlast its turn because nothing waits for it.
func (b *builder) sharers() (groups [][]*job) {
	for stage := range b.stages() {
		jobs := those(b.jobs, func(j *job) bool { return j.stage == stage && !j.diskless() })
		overlaps := slices.ContainsFunc(jobs, func(j *job) bool {
			return slices.ContainsFunc(jobs, func(o *job) bool { return o.turn > j.turn }) &&
				!slices.ContainsFunc(jobs, func(o *job) bool { return o.get("wait_for") == j.name })
		})
		for len(jobs) > 0 {
			turn := jobs[0].turn
			shares := func(j *job) bool { return overlaps || j.turn == turn }
			groups = append(groups, those(jobs, shares))
			jobs = slices.DeleteFunc(jobs, shares)
		}
	}
	return groups
}

// divide gives each worker its share as rate_iops. Where that is no whole
// number it is given as rate, in bytes, if the size of an operation is known.
func (b *builder) divide(jobs []*job) error {
	rate, all := b.spec.Entry.Rate, workers(jobs)
	var wanted, given [3]float64
	leastShare, coarse := 1.0, false
	for _, j := range jobs {
		if j.has("rate", "rate_iops", "rate_min", "rate_iops_min") {
			b.note("the file's own rate limits gave way to the entry's rate")
		}
		if j.options = j.without("rate", "rate_iops", "rate_min", "rate_iops_min"); j.variedBlocks() {
			j.options = j.with("rate_process", "poisson")
		}
		n, key := float64(j.workers()), "rate_iops"
		if j.needsBytes(rate / float64(all)) {
			key = "rate"
		}
		values := []string{"0", "0", "0"}
		for d, share := range j.mix() {
			if share == 0 {
				continue
			}
			each := rate * share / float64(all)
			wanted[d], leastShare = wanted[d]+each*n, min(leastShare, share)
			// What rounding loses is carried to the next job.
			value := max(math.Round((wanted[d]-given[d])/n), 1)
			if j.given[d] = value; key == "rate" {
				block := float64(j.fixedBlock(d))
				value = max(math.Round(each*block), 1)
				j.given[d] = value / block
				length, _ := durationOf(j.get("runtime"))
				coarse = coarse || (all > 1 && rate < float64(all)) || (each < 1 && (all > 1 || share < 1) && each*length.Seconds() < leastOps)
			}
			given[d] += j.given[d] * n
			values[d] = strconv.FormatFloat(value, 'f', 0, 64)
		}
		j.options = j.with(key, strings.Join(values, ","))
	}
	total := given[0] + given[1] + given[2]
	for d := range wanted {
		coarse = coarse || math.Abs(given[d]-wanted[d]) > coarseSlack*rate
	}
	if coarse || math.Abs(total-rate) > coarseSlack*rate {
		step := math.Ceil(float64(all)/leastShare - 1e-9)
		return fmt.Errorf("fio cannot hold rate: %g with this mix over %d workers, since it paces each worker and direction apart; use fewer disks or numjobs, or a rate such as %g",
			rate, all, math.Ceil(rate/step)*step)
	}
	if math.Abs(total-rate) > roundingSlack*rate {
		b.note("the rate is %g and not %g, since each worker needs a whole number for each direction", total, rate)
	}
	return nil
}

// needsBytes reports whether a worker's rate has no whole number for some direction, and can be given in bytes.
func (j *job) needsBytes(rate float64) (needs bool) {
	for d, share := range j.mix() {
		if share > 0 && (j.fixedBlock(d) == 0 || j.atRandom()) {
			return false // fio rounds random arrivals down to whole operations
		}
		needs = needs || math.Abs(math.Round(rate*share)-rate*share) > roundingSlack*rate*share
	}
	return needs
}
