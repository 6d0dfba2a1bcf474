package summary

import (
	"hcilab/internal/plan"
	"hcilab/internal/record"
)

// Setup is how a run was made, as far as reports and comparisons show it. Like the plan, it holds no secret.
type Setup struct {
	// Blueprint is the text of blueprint.yaml, and Files that of each job file and script.
	Blueprint string                `json:"blueprint"`
	Files     map[string]string     `json:"files,omitempty"`
	Groups    map[string]plan.Group `json:"groups"`
	Steps     []PlannedStep         `json:"steps"`
	Exporters bool                  `json:"exporters,omitempty"`
	// NodeLimits are those that the operator declares, in bytes per second.
	NodeLimits map[string]float64 `json:"node_limits,omitempty"`

	// Joined is how many VMs reported, and Guests each different thing that they did.
	Joined int     `json:"vms_joined"`
	Guests []Guest `json:"guests,omitempty"`
	// Images has the manifest of each image, by its SHA-256.
	Images map[string]record.Manifest `json:"images,omitempty"`
}

// PlannedStep is one of the plan's steps, whether or not it began.
type PlannedStep struct {
	Phase string        `json:"phase"`
	Loads []PlannedLoad `json:"loads,omitempty"`
}

// PlannedLoad is one `run` entry of a step.
type PlannedLoad struct {
	Entry string `json:"entry"`
	Point string `json:"point"`
	// Of its VMs, number i starts at AtS + i*StaggerS.
	VMs      int     `json:"vms"`
	AtS      float64 `json:"at_s,omitempty"`
	StaggerS float64 `json:"stagger_s,omitempty"`
	// WorkID is the same for loads whose tools have the same settings and rate.
	WorkID string `json:"work_id"`
}

// Guest is what some VMs reported of themselves.
type Guest struct {
	CPUModel    string `json:"cpu_model"`
	EmulatedCPU bool   `json:"emulated_cpu"`
	Machine     string `json:"machine,omitempty"`
	Kernel      string `json:"kernel"`
	KernelArgs  string `json:"kernel_args"`
	Agent       string `json:"agent"`
	// Disks has each kind once.
	Disks []DiskKind `json:"disks,omitempty"`
}

// DiskKind is how a guest drives some of its disks.
type DiskKind struct {
	Driver     string `json:"driver,omitempty"`
	Scheduler  string `json:"scheduler,omitempty"`
	QueueDepth int    `json:"queue_depth,omitempty"`
}
