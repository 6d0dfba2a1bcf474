package builtin

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"hcilab/internal/store"
)

// keysFolder has a file for each key. modules/experiment removes that with its fleet, which ends the key.
const keysFolder = "keys"

// Key is a fleet's. It may read and write the fleet's runs, and read which one is next.
type Key struct {
	Secret  string   `json:"secret"`
	FleetID string   `json:"fleet_id"`
	RunIDs  []string `json:"run_ids"`
}

// plainName can be neither a path nor a policy's pattern.
var plainName = regexp.MustCompile(`^\w[\w.-]{0,199}$`)

func keyFile(access string) string { return filepath.Join(keysFolder, access+".json") }

// Key wraps store.ErrNotFound for an access key that no fleet has.
func (f Folder) Key(access string) (Key, error) {
	if !plainName.MatchString(access) {
		return Key{}, store.ErrNotFound
	}
	return read[Key](f, keyFile(access))
}

// Keys lists the access keys that fleets have.
func (f Folder) Keys() (all []string) {
	entries, _ := os.ReadDir(f.Path(keysFolder)) // with no fleet yet there is no folder
	for _, e := range entries {
		if name := e.Name(); plainName.MatchString(name) && filepath.Ext(name) == ".json" {
			all = append(all, name[:len(name)-len(".json")])
		}
	}
	return all
}

// Grant lets a key write a run, beside those of the same fleet that it already may. It takes effect at once.
func (f Folder) Grant(access, secret, fleetID, runID string) error {
	for _, name := range []string{access, fleetID, runID} {
		if !plainName.MatchString(name) {
			return fmt.Errorf("%q cannot name a key, a fleet or a run; use letters, digits, dots and dashes", name)
		}
	}
	if secret == "" {
		return errors.New("a fleet's key needs a secret")
	}
	key, err := f.Key(access)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	if key.Secret != secret || key.FleetID != fleetID {
		key = Key{Secret: secret, FleetID: fleetID}
	}
	if !slices.Contains(key.RunIDs, runID) {
		key.RunIDs = append(key.RunIDs, runID)
	}
	return f.write(keyFile(access), key)
}
