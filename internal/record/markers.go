package record

import "time"

// Start is the moment at which the whole fleet begins a step.
type Start struct {
	At time.Time `json:"at"`
	// Skipped marks a trial that its search did not need.
	Skipped bool `json:"skipped,omitempty"`
}

// Call is stored at CallKey.
type Call struct {
	At time.Time `json:"at"`
}

// Stop asks the fleet to end the run and keep what it has measured.
type Stop struct {
	At     time.Time `json:"at"`
	Reason string    `json:"reason,omitempty"`
}

// Failure ends a run. Any one of them makes the run failed.
type Failure struct {
	// VM is the VM at fault, or the first of several; empty for the whole fleet.
	VM      string    `json:"vm,omitempty"`
	Step    string    `json:"step,omitempty"`
	At      time.Time `json:"at"`
	Message string    `json:"message"`
}

// States of a Heartbeat.
const (
	Preparing = "preparing" // layouts, database load, launching the tool
	Waiting   = "waiting"   // for the rest of the fleet
	Calling   = "calling"   // the fleet is ready, and its first VM waits for hcilab
	Working   = "working"
	Uploading = "uploading"
	Done      = "done"
)

// Heartbeat is a VM's sign of life, and what it is doing.
type Heartbeat struct {
	VM        string    `json:"vm"`
	At        time.Time `json:"at"`
	Step      int       `json:"step"`
	State     string    `json:"state"`
	IOPS      float64   `json:"iops,omitempty"`
	TPS       float64   `json:"tps,omitempty"`
	BytesPerS float64   `json:"bytes_per_s,omitempty"`
	// Progress is the share of a prefill that is done, 0 to 1.
	Progress float64 `json:"progress,omitempty"`
}

// Facts is what a guest knows of itself.
type Facts struct {
	VM          string `json:"vm"`
	Agent       string `json:"agent"` // its version
	Kernel      string `json:"kernel"`
	KernelArgs  string `json:"kernel_args"`
	CPUModel    string `json:"cpu_model"`
	CPUs        int    `json:"cpus"`
	MemoryBytes uint64 `json:"memory_bytes"`
	// Machine is the firmware's vendor and product.
	Machine string `json:"machine,omitempty"`
	// EmulatedCPU says that the guest runs under QEMU's software emulation.
	EmulatedCPU bool     `json:"emulated_cpu"`
	Addresses   []string `json:"addresses,omitempty"`
	// Earlier lists the runs that this VM of a kept fleet has done before, oldest first.
	Earlier []EarlierRun `json:"earlier,omitempty"`
	// Image is the SHA-256 of the manifest at ImageKey; empty outside an image.
	Image string      `json:"image,omitempty"`
	Disks []DiskFacts `json:"disks,omitempty"`
}

// DiskFacts describes one data disk as the guest found it.
type DiskFacts struct {
	Role      string `json:"role"`
	Index     int    `json:"index"`
	Bus       int    `json:"bus"`
	Target    int    `json:"target"`
	Device    string `json:"device"`
	SizeBytes int64  `json:"size_bytes"`
	// Driver is the controller's: virtio_scsi, vmw_pvscsi, mptsas, sym53c8xx...
	Driver     string `json:"driver,omitempty"`
	Scheduler  string `json:"scheduler,omitempty"`
	QueueDepth int    `json:"queue_depth,omitempty"`
}

// Manifest is /etc/hcilab/manifest.json of the golden image.
type Manifest struct {
	Format int    `json:"format"`
	Commit string `json:"commit"`
	// Base is "debian-13", or the checksum of the user's own base image.
	Base string `json:"base"`
	// Features names the optional parts: vdbench, zfs.
	Features []string          `json:"features"`
	Packages map[string]string `json:"packages"`
}
