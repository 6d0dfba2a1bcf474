package summary

import (
	"time"

	"hcilab/internal/record"
)

// Move is a VM seen on another node than the planned one, or than before.
type Move struct {
	VM   string    `json:"vm"`
	From string    `json:"from"`
	To   string    `json:"to"`
	At   time.Time `json:"at"`
	// Planned says that an action accounts for it.
	Planned bool `json:"planned"`
}

// The values of PlatformMetric.Metric.
const (
	NodeCPU         = record.NodeCPU
	ControllerCPU   = record.ControllerCPU
	StorageIOPS     = record.StorageIOPS
	StorageLatency  = record.StorageLatency
	StorageDegraded = record.StorageDegraded
	StorageRecovery = record.StorageRecovery
)

// PlatformMetric is one of the platform's own series during a step.
type PlatformMetric struct {
	Metric string `json:"metric"`
	// Mean is over all nodes, containers or datastores, and Highest that of the
	// one named HighestOf. They are nil if no sample lies mostly in the measured time.
	Mean      *float64 `json:"mean"`
	Highest   *float64 `json:"highest"`
	HighestOf string   `json:"highest_of,omitempty"`
	// SampleS is the time that one of the platform's samples covers.
	SampleS float64 `json:"sample_s"`

	Seconds Values            `json:"seconds"`
	Series  map[string]Values `json:"series"` // by node, container or datastore
}
