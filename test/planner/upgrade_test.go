package planner

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hcilab/test/platform"
)

// The cluster platforms replace their VMs when fleet_id changes, and vSphere reboots them when the user-data does.
func TestReleasedStateKeepsItsFleetRunAndUserData(t *testing.T) {
	ca := "-----BEGIN CERTIFICATE-----\n" + noise(30) + "-----END CERTIFICATE-----\n"
	// The release drops what it does not know of these.
	operator := object{"present": true, "places": true}
	calls := map[string]call{
		"plain": {blueprint(), object{"operator": operator, "session_token": ""}},
		"kept":  {blueprint(), object{"operator": operator, "keep_fleet": true, "ca_pem": ca, "ssh_keys": []string{"ssh-ed25519 AAAAx me"}}},
	}
	eachEngine(t, func(t *testing.T, r *root) {
		today := string(must(os.ReadFile(filepath.Join(r.dir, "main.tf"))))
		module := must(filepath.Rel(r.dir, filepath.Join(must(filepath.EvalSymlinks(platform.Released(t))), "modules", "experiment")))
		r.write("main.tf", strings.ReplaceAll(string(must(os.ReadFile("testdata/root.tf.in"))), "MODULE", module))
		r.ok("init")
		before := r.apply(calls)

		r.write("main.tf", today)
		r.ok("init")
		r.ok("plan", "-detailed-exitcode")
		for name, after := range r.apply(calls) {
			was := before[name]
			equal(t, name, []string{after.FleetID, after.RunID, after.PlanGz, after.UserData}, []string{was.FleetID, was.RunID, was.PlanGz, was.UserData})
		}
		r.ok("show")

		// The release took a temporary key without a word, and its VMs must not be stuck.
		r.set(map[string]call{"plain": {blueprint(), object{"session_token": "token"}}})
		r.ok("destroy", "-auto-approve")
	})
}
