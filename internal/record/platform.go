package record

import (
	"fmt"
	"time"
)

// What hcilab records from the platform while it watches. Any of it may be absent.
const (
	PlatformFactsKey     = "platform/facts.json" // PlatformFacts
	PlatformSeriesFolder = "platform/series/"    // each a JSON list of PlatformSample
	PlacementFolder      = "platform/placement/" // Placement, at the start and after each change
)

// TimedKey names an object in a folder by when it was written, so that a restarted hcilab overwrites nothing.
func TimedKey(folder string, at time.Time) string {
	return fmt.Sprintf("%s%013d.json", folder, at.UnixMilli())
}

// Placement is the node that each VM really ran on, from a moment on.
type Placement struct {
	At    time.Time         `json:"at"`
	Nodes map[string]string `json:"nodes"`
}

// PlatformFacts describes the cluster. An empty value is one that the platform does not offer.
type PlatformFacts struct {
	// Version is the platform's, as "AOS 7.5" or "vCenter 8.0.3".
	Version string         `json:"version,omitempty"`
	Nodes   []NodeFacts    `json:"nodes,omitempty"`
	Storage []StorageFacts `json:"storage,omitempty"`
	// HA says how the cluster restarts a failed node's VMs, in the platform's words.
	HA string `json:"ha,omitempty"`
	// Manager says where vCenter or Prism Central runs. Times to recover depend on it, and on HA.
	Manager string `json:"manager,omitempty"`
	// Unavailable gives, for each fact or metric that could not be had, the reason.
	Unavailable map[string]string `json:"unavailable,omitempty"`
}

// NodeFacts describes one node.
type NodeFacts struct {
	Name        string `json:"name"`
	Hypervisor  string `json:"hypervisor,omitempty"`
	Model       string `json:"model,omitempty"`
	CPUModel    string `json:"cpu_model,omitempty"`
	Cores       int    `json:"cores,omitempty"`
	MemoryBytes int64  `json:"memory_bytes,omitempty"`
}

// StorageFacts describes one container or datastore that the run uses, in the platform's words.
type StorageFacts struct {
	Name          string `json:"name"`
	Type          string `json:"type,omitempty"`
	Replication   string `json:"replication,omitempty"`
	Compression   string `json:"compression,omitempty"`
	Deduplication string `json:"deduplication,omitempty"`
	Policy        string `json:"policy,omitempty"`
	// DiskFormat is that of the run's data disks there, as "thin" or "eager". It need not be the one that was asked for.
	DiskFormat string `json:"disk_format,omitempty"`
}

// Metrics of a PlatformSample.
const (
	NodeCPU        = "node_cpu_percent"
	ControllerCPU  = "controller_cpu_percent" // of the CPUs that the storage controller has
	StorageIOPS    = "storage_iops"
	StorageLatency = "storage_latency_ms"
	// StorageDegraded is the share of the data's copies that is missing, and StorageRecovery how fast they are made again.
	StorageDegraded = "storage_degraded_percent"
	StorageRecovery = "storage_recovery_bytes_per_s"
)

// PlatformSample is a mean over the Seconds that end At, by the store's clock.
// After a restart of hcilab one can be stored twice.
type PlatformSample struct {
	Metric string `json:"metric"`
	// Of is the node, container, datastore or pool.
	Of      string    `json:"of"`
	At      time.Time `json:"at"`
	Seconds float64   `json:"seconds"`
	Value   float64   `json:"value"`
}
