package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"hcilab/internal/platform"
)

const platformVariable = "HCILAB_PLATFORM"

// platformConfig is nil if Terraform gave none.
func platformConfig() (*platform.Config, error) {
	text := os.Getenv(platformVariable)
	if text == "" {
		return nil, nil
	}
	var config *platform.Config
	dec := json.NewDecoder(strings.NewReader(text))
	dec.DisallowUnknownFields()
	if err := dec.Decode(&config); err != nil {
		return nil, fmt.Errorf("%s does not fit this build (%w); use an hcilab from the modules' release", platformVariable, err)
	}
	return config, nil
}
