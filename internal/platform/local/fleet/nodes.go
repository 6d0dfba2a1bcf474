package fleet

import (
	"fmt"
	"path/filepath"
	"time"

	"hcilab/internal/platform/local/here"
)

// NodeStates is what has been done to a fleet's nodes.
type NodeStates struct {
	Off map[string]bool `json:"off"`
	// CutAt is when each last lost its power.
	CutAt map[string]time.Time `json:"cut_at"`
	// Maintenance has a key for each node that is in it, or entering it.
	Maintenance map[string]any `json:"maintenance"`
}

// ReadNodes gives the states of the nodes of the fleet in a folder.
func ReadNodes(dir string) (NodeStates, error) {
	states, err := here.ReadJSONOr(filepath.Join(dir, NodesFile), NodeStates{Off: map[string]bool{}, Maintenance: map[string]any{}})
	if states.CutAt == nil {
		states.CutAt = map[string]time.Time{}
	}
	return states, err
}

func (n NodeStates) InMaintenance(node string) bool {
	_, in := n.Maintenance[node]
	return in
}

// Closed says why a node takes no running VM, if it does not.
func (n NodeStates) Closed(node string) error {
	if n.Off[node] {
		return fmt.Errorf("%s is powered off", node)
	}
	if n.InMaintenance(node) {
		return fmt.Errorf("%s is in maintenance", node)
	}
	return nil
}
