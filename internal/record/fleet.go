package record

// NextRunKey is where hcilab hands a run to a kept fleet. Unlike the other
// keys it is relative to the store's prefix, and it is rewritten for each run.
func NextRunKey(fleetID string) string { return "fleets/" + fleetID + "/run.json" }

// NextRun names the run that a kept fleet is to do. Its plan is already stored.
type NextRun struct {
	RunID string `json:"run_id"`
}

// EarlierRun is a run that a kept fleet's VM took part in before this one.
type EarlierRun struct {
	RunID    string `json:"run_id"`
	Name     string `json:"name"`
	RunLabel string `json:"run_label,omitempty"`
	// Steps is how many of its steps the VM began.
	Steps int `json:"steps"`
}
