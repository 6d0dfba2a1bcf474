package fio

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"hcilab/internal/record"
)

// finalJob is a job's last report, with the options that it ran under.
type finalJob struct {
	jobStats
	// global are its server's options, which its own overlay.
	global map[string]string
}

func (j finalJob) get(name string) string {
	if value, own := j.Options[name]; own {
		return value
	}
	return j.global[name]
}

func (j finalJob) host() string {
	if j.Host == "" {
		return ""
	}
	return fmt.Sprintf("%s,%d", j.Host, j.Port)
}

// on reports whether a flag is set. fio gives one without a value as "".
func (j finalJob) on(name string) bool {
	_, own := j.Options[name]
	_, inherited := j.global[name]
	return (own || inherited) && j.get(name) != "0"
}

// workers is how many the report covers, or else how many report apart.
func (j finalJob) workers() int {
	n, _ := strconv.Atoi(j.get("numjobs"))
	return max(n, 1)
}

// grouped reports whether the report covers several workers, whose running times it then sums.
func (j finalJob) grouped() bool { return j.on("group_reporting") || 2*j.RuntimeMs > 3*j.longestMs() }

// globalOptions gives those of each server. They are a list if there are several, and otherwise under "".
func globalOptions(raw json.RawMessage) map[string]map[string]string {
	var many []map[string]any
	if json.Unmarshal(raw, &many) != nil {
		many = make([]map[string]any, 1)
		_ = json.Unmarshal(raw, &many[0]) // fio before 2.3 gives none
	}
	all := map[string]map[string]string{}
	for i, some := range many {
		options := map[string]string{}
		for name, value := range some {
			options[name] = fmt.Sprint(value)
		}
		if all[options["hostname"]+","+options["port"]] = options; i == 0 {
			all[""] = options
		}
	}
	return all
}

// finalJobs gives each job's last report. In client mode fio puts every status
// report of every server into one list, beside its own sum of them.
func (d *dump) finalJobs() (final []finalJob) {
	global := globalOptions(d.Global)
	with := func(stats jobStats) finalJob {
		j := finalJob{stats, global[""]}
		if own, ok := global[j.host()]; ok {
			j.global = own
		}
		return j
	}
	for _, stats := range d.Jobs {
		final = append(final, with(stats))
	}
	reports := map[string][]jobStats{}
	var order []string
	for _, j := range d.ClientStats {
		if j.Name == "All clients" {
			continue
		}
		key := fmt.Sprintln(j.Host, j.Port, j.Name, j.Group, j.Options)
		if reports[key] == nil {
			order = append(order, key)
		}
		reports[key] = append(reports[key], j)
	}
	for _, key := range order {
		all := reports[key]
		count := 1
		if last := with(all[len(all)-1]); !last.grouped() {
			count = last.workers()
		}
		for _, stats := range all[max(len(all)-count, 0):] {
			final = append(final, with(stats))
		}
	}
	return final
}

// slot is when a job ran within its run.
type slot struct {
	turn  string
	began time.Time
}

// slots works out which jobs ran together. A stonewall begins a reporting group, and so does new_group, which waits for nothing.
func (d *dump) slots(jobs []finalJob) []slot {
	type server struct {
		group, stage int
		// fromMs is where its present stage began, and endMs where all so far had ended.
		fromMs, endMs int64
	}
	servers, slots, offsets := map[string]*server{}, make([]slot, len(jobs)), make([]int64, len(jobs))
	for i, j := range jobs {
		s := cmp.Or(servers[j.host()], &server{group: j.Group})
		if j.Group != s.group && (j.on("stonewall") || j.on("wait_for_previous") || !j.on("new_group")) {
			s.stage, s.fromMs = s.stage+1, s.endMs
		}
		servers[j.host()], s.group, s.endMs = s, j.Group, max(s.endMs, s.fromMs+j.longestMs())
		slots[i].turn, offsets[i] = fmt.Sprintln(s.stage, j.get("wait_for"), strings.TrimLeft(j.get("startdelay"), "0")), s.fromMs
	}
	stampMs := cmp.Or(d.TimestampMs, d.Timestamp*1000)
	for i, j := range jobs {
		switch {
		case stampMs == 0:
		case len(d.Jobs) == 0: // a client stamps its start, and its servers' clocks do not matter
			slots[i].began = time.UnixMilli(stampMs + offsets[i])
		default:
			slots[i].began = time.UnixMilli(stampMs - servers[j.host()].endMs + offsets[i])
		}
	}
	return slots
}

// finalTotals gives a job's totals with all that its report says around them.
func (j finalJob) finalTotals(at slot) []record.Total {
	totals := j.totals("")
	if len(totals) == 0 && j.Errors > 0 {
		totals = []record.Total{{Name: j.Name, Direction: record.Operation, Errors: j.Errors}}
	}
	for i := range totals {
		t := &totals[i]
		t.Origin = record.Origin{Host: j.host(), Turn: at.turn, Began: at.began, Clock: record.UnixClock}
		d := j.of(t.Direction)
		if d == nil {
			continue
		}
		if t.Ops == 0 { // fio 2.1 has no count
			t.Ops = uint64(math.Round(min(t.OpsPerS*t.Seconds, 2*record.MaxCount)))
		}
		if t.Origin.Percentiles = percentiles(d.Latency.Percentiles, 1); t.Origin.Percentiles != nil {
			continue
		}
		if t.Origin.Percentiles = percentiles(d.Completion.Percentiles, 1); t.Origin.Percentiles == nil {
			t.Origin.Percentiles = percentiles(d.CompletionUs.Percentiles, 1000)
		}
		if t.Origin.Percentiles != nil && t.Latency == nil {
			t.CompletionOnly, t.MaxNs = true, max(t.MaxNs, d.Completion.Max)
		}
	}
	if j.Sync != nil && len(totals) > 0 {
		totals[len(totals)-1].Origin.Flushes = j.Sync.flushTotal()
	}
	j.markPace(totals)
	return totals
}

func (d *directionStats) flushTotal() *record.Total {
	l := d.Latency
	if l.Max == 0 {
		return nil
	}
	h := l.histogram()
	return &record.Total{
		Direction: record.Operation, Ops: cmp.Or(l.N, h.Count(), d.Issued, 1), MeanNs: l.Mean, MaxNs: l.Max, Latency: h,
		Origin: record.Origin{Percentiles: percentiles(l.Percentiles, 1)},
	}
}

// percentiles gives nil if fio has none, which some versions write as zeros.
func percentiles(given map[string]float64, unitNs float64) map[float64]float64 {
	all := map[float64]float64{}
	for key, value := range given {
		if percent, err := strconv.ParseFloat(strings.Replace(key, ",", ".", 1), 64); err == nil && percent > 0 {
			all[percent] = value * unitNs
		}
	}
	for _, value := range all {
		if value > 0 {
			return all
		}
	}
	return nil
}

// markPace says what a paced job's latencies are. fio times an operation from its
// submission, so they are response times only if none was held up past its due time.
func (j finalJob) markPace(totals []record.Total) {
	set := func(name string) bool { return strings.Trim(j.get(name), "0, ") != "" }
	if !set("rate") && !set("rate_iops") {
		return
	}
	kept := !set("rate") && j.get("rate_process") != "poisson"
	for _, t := range totals {
		kept = kept && j.keptPace(t)
	}
	note := "fio was paced, and its figures show no operation held up, so its service times stand as response times."
	if !kept {
		note = "fio was paced, and its final figures cannot show how long operations waited past their due time. Only service time is known; a blueprint measures both."
	}
	for i := range totals {
		totals[i].Origin.MayHaveWaited, totals[i].Origin.Notes = !kept, []string{note}
	}
}

// keptPace reports whether a direction held its rate_iops throughout, with nothing slow enough to delay the next operation.
func (j finalJob) keptPace(t record.Total) bool {
	const jitterNs, startAndEndS = 1e6, 0.1
	d, at := j.of(t.Direction), max(slices.Index(directions[:], t.Direction), 0)
	rate, err := strconv.ParseFloat(partFor(j.get("rate_iops"), at), 64)
	if err != nil || rate <= 0 || d == nil || t.Direction == record.Operation || t.MaxNs == 0 {
		return false
	}
	slowestNs := t.MaxNs
	if j.Sync != nil {
		slowestNs += j.Sync.Latency.Max
	}
	all := rate
	if j.grouped() {
		all *= float64(j.workers())
	}
	// A process that was frozen between two operations shows only in the samples, as it catches up.
	even := d.MostIOPS <= 1.1*all+2*float64(j.workers()) && (d.MostIOPS == 0 || d.LeastIOPS >= 0.9*rate-2)
	return even && slowestNs <= max(1e9/rate, jitterNs) && math.Abs(t.Seconds-float64(t.Ops)/all) <= startAndEndS+1/rate
}
