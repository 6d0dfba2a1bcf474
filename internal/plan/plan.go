// Package plan is the resolved experiment that modules/experiment writes and
// that agents and reports read. Nothing in Go reads a blueprint.
//
// A key whose value would be zero, empty or null may be left out of the JSON.
package plan

// Format is the plan format that this build reads.
const Format = 1

// Plan is one run of one blueprint. It holds no secret.
type Plan struct {
	Format   int    `json:"format"`
	RunID    string `json:"run_id"`
	FleetID  string `json:"fleet_id"`
	RunLabel string `json:"run_label,omitempty"`
	// KeepFleet says that the agents stay for further runs when this one is over.
	KeepFleet   bool   `json:"keep_fleet,omitempty"`
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`

	// Blueprint is the text of blueprint.yaml, with LF line ends and no BOM.
	Blueprint string `json:"blueprint"`
	// Params are the blueprint's defaults with the operator's overrides.
	Params map[string]string `json:"params,omitempty"`
	// Files holds each job file, include and script once, by its path in the
	// blueprint's folder, with ${name} left in place.
	Files map[string]string `json:"files,omitempty"`
	// Labels are the operator's free-form notes on the run.
	Labels map[string]string `json:"labels,omitempty"`

	Platform Platform         `json:"platform"`
	Nodes    []string         `json:"nodes"`
	Groups   map[string]Group `json:"groups"`
	Steps    []Step           `json:"steps"`
	Timeouts Timeouts         `json:"timeouts"`

	// Accept names the critical findings that the blueprint provokes on purpose.
	Accept []string `json:"accept,omitempty"`

	// Exporters turns on the Prometheus endpoints in every guest.
	Exporters bool `json:"exporters,omitempty"`
	// NodeLimits are the bus or link limits of one node that the operator
	// declares, in bytes per second, by name ("10 GbE").
	NodeLimits map[string]float64 `json:"node_limits,omitempty"`
}

// Platform says where the fleet runs, for provenance.
type Platform struct {
	Name     string            `json:"name"`
	Settings map[string]string `json:"settings,omitempty"`
}

// Timeouts bound every wait.
type Timeouts struct {
	// ArrivalS is how long the fleet waits for a VM that has never been heard
	// from, counted from the last time that another VM joined.
	ArrivalS float64 `json:"arrival_s"`
	// SilenceS is how long a VM that has joined may go without a heartbeat.
	SilenceS float64 `json:"silence_s"`
}

// Group is a set of identical VMs, named "<group>-<index>" from 0.
type Group struct {
	Count int `json:"count"`
	// Nodes indexes Plan.Nodes. VM i is on Nodes[i % len(Nodes)].
	Nodes []int `json:"nodes"`
	// Unpinned says that its VMs only start there, and the platform may move them.
	Unpinned   bool     `json:"unpinned,omitempty"`
	CPUs       int      `json:"cpus"`
	MemoryMiB  int      `json:"memory_mib"`
	KernelArgs []string `json:"kernel_args,omitempty"`
	// Disks are in the documented order: by role name, then by index.
	Disks []Disk `json:"disks,omitempty"`
}

// Disk is one data disk. The boot disk is bus 0, target 0, and is never listed.
type Disk struct {
	Role       string `json:"role"`
	Index      int    `json:"index"`
	SizeBytes  int64  `json:"size_bytes"`
	Bus        int    `json:"bus"`
	Target     int    `json:"target"`
	Controller string `json:"controller,omitempty"` // paravirtual or lsi
	Storage    string `json:"storage,omitempty"`
}

// Step is what the whole fleet starts together. It prefills, or it has loads,
// actions or both.
//
// Every offset counts from the step's start. The first WarmupS seconds are not
// measured, and the step ends at WarmupS + DurationS. With no DurationS it ends
// when the work is done.
type Step struct {
	Phase string `json:"phase"`
	// Part is the name under the phase's nested `steps`, if it has them.
	Part string `json:"part,omitempty"`
	// Values are this step's sweep values.
	Values map[string]string `json:"values,omitempty"`
	// Baseline picks the sweep values that the others are compared with.
	Baseline map[string]string `json:"baseline,omitempty"`
	// Repeat counts from 1, and is 0 in a phase that does not repeat.
	Repeat int `json:"repeat,omitempty"`
	// Trial counts the steps of a Search from 1.
	Search    *Search `json:"search,omitempty"`
	Trial     int     `json:"trial,omitempty"`
	DurationS float64 `json:"duration_s,omitempty"`
	WarmupS   float64 `json:"warmup_s,omitempty"`

	// Layouts gives, by group and role, each layout that is not raw, for the
	// groups that take part in this step.
	Layouts map[string]map[string]Layout `json:"layouts,omitempty"`
	Prefill *Prefill                     `json:"prefill,omitempty"`
	Run     []Entry                      `json:"run,omitempty"`
	// Actions happen during the step, which is not over until they all are.
	Actions []Action `json:"actions,omitempty"`
}

// Layout is what stands on a role's disks. The zero value is raw disks.
type Layout struct {
	Filesystem   string `json:"filesystem,omitempty"` // ext2, ext3, ext4, xfs, btrfs, zfs
	MountOptions string `json:"mount_options,omitempty"`
	// RAID joins the role's disks into one volume: raid0, raid1, raid5, raid6
	// or raid10 (md); btrfs-raid0, btrfs-raid1 or btrfs-raid10 (with btrfs);
	// mirror, raidz or raidz2 (with zfs).
	RAID string `json:"raid,omitempty"`
}

// Prefill writes every block of some groups' raw disks, and so removes their
// layouts. The next step that runs on them builds those again.
type Prefill struct {
	Groups []string `json:"groups"`
	Data   string   `json:"data"` // random, zeros or pattern
	// Pattern is hexadecimal, as "0xdeadbeef".
	Pattern string `json:"pattern,omitempty"`
	// CompressPercent and DedupePercent qualify random data.
	CompressPercent int `json:"compress_percent,omitempty"`
	DedupePercent   int `json:"dedupe_percent,omitempty"`
}

// Entry is one load in a step. A VM may run several at once.
type Entry struct {
	// Name is unique in its step.
	Name  string `json:"name"`
	Group string `json:"group"`
	// Active is how many VMs run it: those with the lowest indexes.
	Active int `json:"active"`
	// VM i starts at AtS + i*StaggerS.
	AtS      float64 `json:"at_s,omitempty"`
	StaggerS float64 `json:"stagger_s,omitempty"`
	// Rate caps each VM, in operations or transactions per second. For fio it
	// is divided evenly over the workers, and over directions by their mix.
	Rate     float64  `json:"rate,omitempty"`
	Workload Workload `json:"workload"`
	Expect   []Expect `json:"expect,omitempty"`
	// Headline names the figures of this load that the report opens with.
	Headline []string `json:"headline,omitempty"`
}

// Workload is a tool and its settings, with params and sweep values filled in.
type Workload struct {
	Name string `json:"name"`
	Tool string `json:"tool"` // fio, pgbench, vdbench, script or verify
	// File is the fio job file, vdbench parameter file or script: a key of
	// Plan.Files. A path in a fio `include` is relative to the including file.
	File string `json:"file,omitempty"`

	// SdaIsData says that the file's /dev/sda is a data disk, as in files from
	// HCIBench. Otherwise that name is taken for the boot disk, and refused.
	SdaIsData bool `json:"sda_is_data,omitempty"`

	// Prepare marks a script that sets something up and gives no result row.
	Prepare bool `json:"prepare,omitempty"`

	// Mode is verify's: "writes" keeps writing, and checks after a reboot and at
	// the end that what was acknowledged is there; "write_pattern" fills the
	// disks; "read_pattern" reads that back. Disks is the role, which is raw.
	Mode  string `json:"mode,omitempty"`
	Disks string `json:"disks,omitempty"`

	// The rest is for pgbench.
	Scale   int    `json:"scale,omitempty"`
	Clients int    `json:"clients,omitempty"`
	Threads int    `json:"threads,omitempty"`
	Builtin string `json:"builtin,omitempty"` // tpcb-like, simple-update or select-only
	// Scripts are keys of Plan.Files, each with an optional "@weight".
	Scripts   []string          `json:"scripts,omitempty"`
	Protocol  string            `json:"protocol,omitempty"`   // simple, extended or prepared
	HugePages string            `json:"huge_pages,omitempty"` // none, 2MiB or 1GiB
	Settings  map[string]string `json:"settings,omitempty"`
	DataDisks string            `json:"data_disks,omitempty"` // a role
	WALDisks  string            `json:"wal_disks,omitempty"`  // a role; empty keeps WAL with the data
}

// Expect is a bound that a load must hold.
type Expect struct {
	// Metric names a figure of package figure.
	Metric string   `json:"metric"`
	Min    *float64 `json:"min,omitempty"`
	Max    *float64 `json:"max,omitempty"`
	// Disks (a role) and Direction (read or write) narrow the bound.
	Disks     string `json:"disks,omitempty"`
	Direction string `json:"direction,omitempty"`
	// FromS and ToS narrow it in time. A ToS of 0 is the step's end.
	FromS float64 `json:"from_s,omitempty"`
	ToS   float64 `json:"to_s,omitempty"`
	// Action (a name, with or without its round) and Side (affected or others) narrow a bound on what actions did.
	Action string `json:"action,omitempty"`
	Side   string `json:"side,omitempty"`
}
