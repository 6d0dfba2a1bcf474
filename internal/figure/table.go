package figure

import (
	"math"
	"slices"
	"strings"
)

const (
	clockResolution  = 0.001
	bucketResolution = 1.0 / 64
	searchResolution = 0.05
	// Times that are read from each second's work are good to about a second, and so a dip to some points.
	secondGrain = 1
	dipGrain    = 10
	// countGrain is small enough that one in any repeat is more than none.
	countGrain = 0.01
)

var table = slices.Concat(rates, latencies(Response), latencies(Service), latencies(Flush), counts, directed("read"), directed("write"), loads, faults, searches)

var rates = []Figure{
	{Name: "rate", Label: "rate", Head: "Rate", Unit: PerS, Better: Higher, Of: Work, Resolution: clockResolution,
		Meaning: "Whichever of the next three the load has"},
	{Name: "iops", Label: "IOPS", Head: "IOPS", Unit: PerS, Better: Higher, Of: Work, Compared: true, Resolution: clockResolution,
		Needs: IO, Meaning: "Reads, writes and trims in a second"},
	{Name: "tps", Label: "TPS", Head: "TPS", Unit: PerS, Better: Higher, Of: Work, Compared: true, Resolution: clockResolution,
		Needs: Transactions, Meaning: "Transactions in a second"},
	{Name: "ops_per_s", Label: "ops/s", Head: "ops/s", Unit: PerS, Better: Higher, Of: Work, Compared: true, Resolution: clockResolution,
		Needs: OtherOps, Meaning: "Other operations in a second, such as a script's"},
	{Name: "bytes_per_s", Aliases: []string{"throughput"}, Label: "throughput", Head: "Throughput", Unit: BytesPerS, Better: Higher, Of: Work,
		Compared: true, Resolution: clockResolution, Needs: IO, Meaning: "Bytes read and written in a second"},
}

// latencies gives the figures of one clock.
func latencies(clock Clock) (all []Figure) {
	for _, stat := range []struct{ name, word, head string }{
		{"mean", "mean", "Mean latency"}, {"p50", "p50", "p50"}, {"p95", "p95", "p95"}, {"p99", "p99", "p99"},
		{"p99_9", "p99.9", "p99.9"}, {"max", "worst", "Worst latency"},
	} {
		f := Figure{
			Name: stat.name + "_ms", Label: stat.word + " latency", Head: stat.head, Unit: Ms, Better: Lower, Of: Work, Clock: clock, Stat: stat.name,
			Compared: stat.name == "mean" || stat.name == "p99", Resolution: clockResolution, Meaning: "Response time: what an application would have waited",
		}
		if stat.name != "mean" {
			f.Resolution, f.Needs = bucketResolution, Percentiles
		}
		switch clock {
		case Response:
		case Service:
			f.Name, f.Label, f.Head = "service_"+f.Name, stat.word+" service time", "Service "+stat.word
			f.Compared, f.Meaning = false, "Service time: from submission to completion"
		case Flush:
			f.Name, f.Label, f.Head = "flush_"+f.Name, stat.word+" flush latency", "Flush "+stat.word
			f.Needs, f.Meaning = Flushes, "The time that fsync and its kin took, where the load flushes"
		}
		all = append(all, f)
	}
	return all
}

var counts = []Figure{
	{Name: "ops", Label: "operations", Head: "Operations", Unit: Count, Better: Higher, Of: Work, Resolution: clockResolution,
		Meaning: "Operations or transactions done"},
	{Name: "errors", Label: "errors", Head: "Errors", Unit: Count, Better: Lower, Of: Work, Compared: true, Grain: countGrain,
		Meaning: "Those that failed"},
}

// directed gives the rates and response times of the reads or the writes alone.
func directed(direction string) (all []Figure) {
	for _, f := range slices.Concat(rates, latencies(Response)) {
		if f.Clock == "" && f.Name != "iops" && f.Name != "bytes_per_s" {
			continue
		}
		f.Direction, f.Whole, f.Of, f.Aliases = direction, f.Name, Load, nil
		f.Name, f.Label = direction+"_"+f.Name, direction+" "+f.Label
		f.Head = strings.ToUpper(f.Label[:1]) + strings.TrimSuffix(f.Label[1:], " latency")
		f.Compared, f.Meaning = f.Stat == "p99", "Of the "+direction+"s alone"
		f.Needs |= IO
		all = append(all, f)
	}
	return all
}

var loads = []Figure{
	{Name: "vms", Label: "VMs", Head: "VMs", Unit: Count, Of: Load | Impact, Meaning: "The VMs that the figures cover"},
	{Name: "concurrency", Label: "concurrency", Head: "Concurrency asked", Unit: Count, Of: Load, Calm: true, Needs: Depth,
		Meaning: "The depth or clients asked for, over all VMs. A paced load has none"},
	{Name: "device_depth", Label: "depth at the device", Head: "Depth at the device", Unit: Count, Of: Load, Calm: true, Resolution: clockResolution,
		Meaning: "The requests outstanding, as the guests' kernels saw them"},
	{Name: "time_to_finish_s", Aliases: []string{"time_to_finish"}, Label: "time to finish", Head: "Time to finish", Unit: Seconds, Better: Lower, Of: Load,
		Calm: true, Compared: true, Resolution: clockResolution, Meaning: "For work that ends by itself"},
	{Name: "time_to_steady_s", Aliases: []string{"time_to_steady"}, Label: "time to steady state", Head: "Time to steady state", Unit: Seconds, Better: Lower,
		Of: Load, Calm: true, Grain: secondGrain, NotReached: says("unsettled"), Meaning: "Until the rate settled"},
	{Name: "linear_percent", Aliases: []string{"share_of_linear"}, Label: "share of linear", Head: "Share of linear", Unit: Percent, Better: Higher, Of: Load,
		Calm: true, Resolution: clockResolution, From: field("sweep.linear_percent"), Meaning: "In a sweep over concurrency or the number of VMs"},
	{Name: "passes", Label: "passes", Head: "Passes", Unit: Count, Of: Load, Calm: true, Resolution: clockResolution, Needs: WorkingSet,
		Meaning: "How often uniformly random reads covered their working set"},
	{Name: "coverage", Label: "coverage", Head: "1 - e^-passes", Unit: Percent, Of: Load, Calm: true, Resolution: clockResolution, Needs: WorkingSet,
		From: func(at Fields) float64 { return 100 * (1 - math.Exp(-at("passes"))) }, Meaning: "1 - e^-passes. As a headline it is drawn beside the rate"},
	{Name: "controller_cpu", Label: "controller VM's CPU", Head: "Controller VM's CPU", Unit: Percent, Better: Lower, Of: Load, Calm: true, Grain: 1,
		From: field("step.platform.controller_cpu_percent.mean"), Meaning: "The storage controllers' mean, where the platform gives it"},
	{Name: "mismatched", Aliases: []string{"blocks_lost"}, Label: "blocks lost", Head: "Blocks lost", Unit: Count, Better: Lower, Of: Load,
		Compared: true, Grain: countGrain, Needs: Checks, From: field("verified.mismatched"), Meaning: "Blocks that `verify` found corrupt, lost or misplaced"},
	{Name: "unchecked_writes", Label: "unchecked writes", Head: "Unchecked writes", Unit: Count, Better: Lower, Of: Load, Grain: countGrain,
		Needs: Checks, From: field("verified.unchecked_writes"), Meaning: "Writes that `verify` could not check after a power cut"},
	{Name: "unchecked_s", Label: "unchecked window", Head: "Unchecked window", Unit: Seconds, Better: Lower, Of: Load, Grain: secondGrain,
		Needs: Checks, From: field("verified.unchecked_s"), Meaning: "The longest time that those span on any VM"},
}

var faults = []Figure{
	{Name: "stall_s", LoadName: "longest_stall_s", Aliases: []string{"longest_stall", "stall"}, Label: "stall", Head: "Longest stall", Unit: Seconds,
		Better: Lower, Of: Load | Impact, Compared: true, Grain: secondGrain, Meaning: "The longest time without work on any VM"},
	{Name: "dip_percent", Aliases: []string{"dip"}, Label: "dip", Head: "Dip", Unit: Percent, Better: Lower, Of: Impact, Compared: true, Grain: dipGrain,
		Meaning: "How far the worst second lay below the rate before"},
	timeToIO("first_io", "first I/O", "Until the first VM that had stopped worked again"),
	timeToIO("all_io", "all I/O", "Until the last one did"),
	timeTo("full_rate", "full rate", Impact, "Until the rate was back", func(at Fields) bool {
		return math.IsNaN(at("time_to_full_rate_s")) && !math.IsNaN(at("dip_percent"))
	}),
	timeTo("usual_latency", "usual latency", Impact, "Until the mean latency was back", says("stays_slow")),
	timeTo("cluster_ready", "cluster ready", Action, "For an action with `wait_for: cluster_ready`", nil),
	timeTo("boot", "boot", Action, "Until the VMs that it powered on had reached the store", nil),
	{Name: "action_time_s", Aliases: []string{"action_time"}, Label: "action's time", Head: "Action took", Unit: Seconds, Better: Lower, Of: Action,
		Compared: true, Grain: secondGrain, From: func(at Fields) float64 { return at("ended_s") - at("began_s") },
		Meaning: "From its beginning to its end"},
}

var searches = []Figure{
	{Name: "fleet_rate", Label: "highest rate held", Head: "Highest rate held", Unit: PerS, Better: Higher, Of: Search, Compared: true, Resolution: searchResolution,
		Meaning: "The answer of a `search`, for all its VMs together"},
}

// timeTo is the time from an action's beginning until something was so.
func timeTo(name, words string, of Scope, meaning string, notReached func(Fields) bool) Figure {
	return Figure{
		Name: "time_to_" + name + "_s", Aliases: []string{"time_to_" + name}, Label: "time to " + words, Head: "To " + words,
		Unit: Seconds, Better: Lower, Of: of, Compared: true, Grain: secondGrain, NotReached: notReached, Meaning: meaning,
	}
}

// timeToIO is the time until VMs that had stopped worked again.
func timeToIO(name, words, meaning string) Figure {
	f := timeTo(name, words, Impact, meaning, nil)
	f.NotReached = func(at Fields) bool { return math.IsNaN(at(f.Name)) && at("stays_down") == 1 }
	f.Moot = func(at Fields) bool { return math.IsNaN(at(f.Name)) && at("stays_down") != 1 }
	return f
}

func field(path string) func(Fields) float64 { return func(at Fields) float64 { return at(path) } }
func says(path string) func(Fields) bool     { return func(at Fields) bool { return at(path) == 1 } }
