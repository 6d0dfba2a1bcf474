package planner

import (
	"strings"
	"testing"
)

func TestUnpinnedGroups(t *testing.T) {
	byParam := blueprint("params: {depth: 4, pin: true}", group(`pinned: "${pin}"`))
	present := object{"present": true}
	eachEngine(t, func(t *testing.T, r *root) {
		refused := r.refusals(map[string]call{"unwatched": {files: blueprint(group("pinned: false"))}, "word": {files: blueprint(group("pinned: no"))}})
		if !strings.Contains(refused["unwatched"], "groups.vms.pinned: hcilab puts a VM") || !strings.Contains(refused["word"], "groups.vms.pinned") {
			t.Errorf("%q", refused)
		}
		// A kept fleet takes a new run, but its VMs' rules were made with them.
		var fleets []string
		for _, pin := range []bool{true, false} {
			got := r.apply(map[string]call{"kept": {byParam, object{"operator": present, "keep_fleet": true, "params": object{"pin": pin}}}})["kept"]
			equal(t, "unpinned, and held for hcilab", []bool{got.Plan.Groups["vms"].Unpinned, strings.Contains(got.UserData, "/etc/hcilab/hold")}, []bool{!pin, !pin})
			fleets = append(fleets, got.FleetID)
		}
		if fleets[0] == fleets[1] {
			t.Error("the pinned fleet was kept")
		}
	})
}
