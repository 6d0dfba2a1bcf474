package summary

// Severities, from worst to mildest.
const (
	Critical = "critical" // the figures do not describe what the blueprint asked for
	Warning  = "warning"  // the figures may mislead
	Note     = "note"     // worth knowing when reading them
)

// Finding is one check that fired, once for the whole run.
type Finding struct {
	ID       string `json:"id"`
	Severity string `json:"severity"`
	Title    string `json:"title"`
	// Accepted says that the blueprint provokes it on purpose, so that it fails nothing.
	Accepted bool `json:"accepted,omitempty"`
	// Seen describes the worst case.
	Seen string `json:"seen"`
	Why  string `json:"why"`
	Fix  string `json:"fix"`
	// Results names the rows that it applies to. It is empty for the whole run.
	Results []string `json:"results,omitempty"`
}

// Stands reports whether the finding fails a command.
func (f Finding) Stands() bool { return f.Severity == Critical && !f.Accepted }

// EmulatedCPUFinding is the id of the finding that says what Summary.EmulatedCPU does.
const EmulatedCPUFinding = "emulated-cpu"
