package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"hcilab/internal/platform"
)

const platformVariable = "HCILAB_PLATFORM"

// platformConfig is nil if Terraform gave none. As with the store, the variable
// holds a file's path or the JSON itself; only a file can hold a large fleet.
func platformConfig() (*platform.Config, error) {
	value := os.Getenv(platformVariable)
	text := []byte(value)
	if value != "" && !strings.HasPrefix(strings.TrimSpace(value), "{") {
		var err error
		if text, err = os.ReadFile(value); err != nil {
			return nil, fmt.Errorf("cannot read the fleet that %s names (%w); plan and apply again, which writes that file anew", platformVariable, err)
		}
	}
	if len(text) == 0 {
		return nil, nil
	}
	var config *platform.Config
	dec := json.NewDecoder(bytes.NewReader(text))
	dec.DisallowUnknownFields()
	if err := dec.Decode(&config); err != nil {
		return nil, fmt.Errorf("%s does not fit this build (%w); use an hcilab from the modules' release", platformVariable, err)
	}
	return config, nil
}
