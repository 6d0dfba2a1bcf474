package findings

import "hcilab/internal/analysis/summary"

// The ids of the findings.
const (
	DataMismatch       = "data-mismatch"
	UnplannedReboot    = "unplanned-reboot"
	MissingVM          = "missing-vm"
	MissingTime        = "missing-time"
	NoFigures          = "no-figures"
	IOErrors           = "io-errors"
	UnwrittenBlocks    = "unwritten-blocks"
	EmulatedCPU        = "emulated-cpu"
	Stalled            = "stall"
	RateMissed         = "rate-missed"
	ZeroedBlocks       = "zeroed-blocks"
	NullData           = "null-data"
	ServedFromCache    = "served-from-cache"
	QueueDepth         = "queue-depth"
	Trending           = "still-warming-up"
	CPUSaturated       = "cpu-saturated"
	CPUSteal           = "cpu-steal"
	StartSkew          = "start-skew"
	MisplacedVM        = "misplaced-vm"
	OutlierVM          = "outlier-vm"
	OutlierNode        = "outlier-node"
	EmulatedController = "emulated-controller"
	AtLimit            = "at-limit"
	AboveLimit         = "above-limit"
	FitsInMemory       = "fits-in-memory"
	FewPasses          = "few-passes"
)

// IDs lists every finding that there is.
func IDs() []string {
	ids := make([]string, len(catalogue))
	for i, f := range catalogue {
		ids[i] = f.ID
	}
	return ids
}

// Acceptable lists the findings that a blueprint's `accept` may name. That VMs, time or figures are missing is never on purpose.
func Acceptable() (ids []string) {
	for _, f := range catalogue {
		if f.Severity == summary.Critical && f.ID != MissingVM && f.ID != MissingTime && f.ID != NoFigures {
			ids = append(ids, f.ID)
		}
	}
	return ids
}

var catalogue = []summary.Finding{
	{ID: DataMismatch, Severity: summary.Critical, Title: "Data was lost or changed",
		Why: "The storage acknowledged these writes, and then gave back something else.",
		Fix: "Keep the VMs and their disks as evidence, and look for a write cache that ignores flushes."},
	{ID: UnplannedReboot, Severity: summary.Critical, Title: "A VM rebooted by itself",
		Why: "Its time down counts as zeros, along with its last seconds before that, and it came back with cold caches.",
		Fix: "Look for the cause in the VM's console and the platform's events, then run again."},
	{ID: MissingVM, Severity: summary.Critical, Title: "Part of the fleet is missing",
		Why: "The figures cover fewer VMs, or less time, than the blueprint asked for.",
		Fix: "Read the run's failure and the VM's console, then run again."},
	{ID: MissingTime, Severity: summary.Critical, Title: "Part of the measured time is missing",
		Why: "A load that begins late still ends with its step, so the figures cover less time than the blueprint asked for.",
		Fix: "Look for a slow store or a starved guest, or lengthen `warmup` to cover the delay, then run again."},
	{ID: NoFigures, Severity: summary.Critical, Title: "A load has no figures",
		Why: "Nothing in it was measured, so the run says nothing about it.",
		Fix: "Read the tool's raw output and the VM's console. Give a script that is not meant to report anything `prepare: true`."},
	{ID: IOErrors, Severity: summary.Critical, Title: "Operations failed",
		Why: "A failed operation often returns at once, which flatters both rate and latency.",
		Fix: "Read the tool's raw output and the guest's kernel log, and mend the cause before you compare figures."},
	{ID: UnwrittenBlocks, Severity: summary.Critical, Title: "Reading blocks that were never written",
		Why: "Thin storage answers such reads from metadata, far faster than it can read data.",
		Fix: "Add a phase with `prefill` for this group before the reads, or `accept` this finding if such reads are the subject."},
	{ID: EmulatedCPU, Severity: summary.Warning, Title: "Emulated CPUs",
		Why: "The figures measure the emulator. They show that the experiment works, and say nothing about the storage.",
		Fix: "Run on a machine where KVM works, or on a cluster."},
	{ID: Stalled, Severity: summary.Warning, Title: "Work stalled",
		Why: "Applications feel all of it. A paced load's latency counts all that was due meanwhile; any other load sends nothing, so only its worst latency shows it.",
		Fix: "Find that moment on the timeline, and in the hypervisor's and the storage's logs."},
	{ID: RateMissed, Severity: summary.Warning, Title: "Target rate missed",
		Why: "Work that is due piles up, so the response time grows with the length of the run, and the service time belongs to a lighter load.",
		Fix: "If latency is low, raise the queue depth or the number of clients. If it is high, the system cannot hold this rate."},
	{ID: ZeroedBlocks, Severity: summary.Warning, Title: "Reading zeroed blocks",
		Why: "Most storage keeps no data for blocks of zeros, and reads them without touching a drive.",
		Fix: "Prefill with `data: random` before the reads."},
	{ID: NullData, Severity: summary.Warning, Title: "Writing data made of zeros",
		Why: "Storage drops runs of zeros before it compresses, so this measures zero suppression.",
		Fix: "Remove `zero_buffers`. For compressible data set `refill_buffers=1` and a `buffer_pattern` that is not zero."},
	{ID: ServedFromCache, Severity: summary.Warning, Title: "Served from the guest's cache",
		Why: "The figures describe the guest's memory more than the storage.",
		Fix: "Use direct I/O (`direct=1` in fio), or a working set several times the guest's memory."},
	{ID: QueueDepth, Severity: summary.Warning, Title: "Queue depth not reached",
		Why: "The storage saw a lighter load than the one asked for, so the rate is not its limit at that depth.",
		Fix: "In fio use `ioengine=libaio` or `io_uring` with `direct=1`. Give the guest more CPUs, or spread the load over more disks."},
	{ID: Trending, Severity: summary.Warning, Title: "Still warming up",
		Why: "The rate had not settled, so the mean depends on how long the step ran.",
		Fix: "Lengthen `warmup` until the timeline is flat where measuring begins."},
	{ID: CPUSaturated, Severity: summary.Warning, Title: "Load generator saturated",
		Why: "The guest's CPUs set the rate, and time spent waiting for them counts as latency.",
		Fix: "Raise the group's `cpus`, or spread the load over more VMs."},
	{ID: CPUSteal, Severity: summary.Warning, Title: "Guests waited for the host's CPUs",
		Why: "Time that the hypervisor gave to others counts as storage latency.",
		Fix: "Put fewer vCPUs on each node, or move other work off it."},
	{ID: StartSkew, Severity: summary.Warning, Title: "The fleet did not start together",
		Why: "Fleet figures need every VM at work at once, and a late one shortens or thins that time.",
		Fix: "Look for a starved guest or a slow path to the store, or lengthen `warmup` to cover the delay."},
	{ID: MisplacedVM, Severity: summary.Warning, Title: "A VM ran off its node",
		Why: "The nodes were not loaded as planned, and a VM away from its data may read over the network.",
		Fix: "Turn on the platform's placement rules, and check that no node is in maintenance."},
	{ID: OutlierVM, Severity: summary.Warning, Title: "One VM is far from the rest",
		Why: "Identical VMs should fare alike, and the fleet's mean hides one that does not.",
		Fix: "Compare the VM's node, data placement and CPU with the others'."},
	{ID: OutlierNode, Severity: summary.Warning, Title: "One node is far from the rest",
		Why: "A node with a fault or another tenant shifts the fleet's figures.",
		Fix: "Check the node's drives, links and other VMs."},
	{ID: EmulatedController, Severity: summary.Warning, Title: "Emulated disk controller",
		Why: "An emulated controller costs more CPU for each I/O and has short queues.",
		Fix: "Use the paravirtual controller, unless the controller is what you are testing."},
	{ID: AtLimit, Severity: summary.Warning, Title: "At a bus or link limit",
		Why: "The bus or link sets the throughput, so faster storage would give the same figure.",
		Fix: "Add links or nodes, or report the figure as the link's limit."},
	{ID: AboveLimit, Severity: summary.Note, Title: "Above a bus or link limit",
		Why: "Not all of the data crossed that bus or link: some was local, cached or compressed.",
		Fix: "If it was meant to cross, enlarge the working set, and check `node_limits`."},
	{ID: FitsInMemory, Severity: summary.Note, Title: "The working set fits in guest memory",
		Why: "Once it is cached, reads no longer reach the storage.",
		Fix: "To measure reads from storage, raise `scale` or the size, or lower the group's `memory`."},
	{ID: FewPasses, Severity: summary.Note, Title: "Too few passes to warm a cache",
		Why: "After p uniform random passes a cache holds at most 1 - e^-p of the working set, so a longer run may be faster.",
		Fix: "To measure a warm cache, warm up for three passes or shrink the working set."},
}
