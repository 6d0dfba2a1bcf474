package local

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"hcilab/internal/checkup"
	"hcilab/internal/testenv"
	"hcilab/test/lab"
)

func TestCanaryBootsAGuest(t *testing.T) {
	testenv.OnlyInFull(t)
	t.Parallel()
	s := environment(t, map[string]any{})
	lab.Doctor(t, s.options, 0, "--canary").Require(t, checkup.OK, "canary", "canary-address", "canary-store", "canary-disk")
	s.awaitNoProcess()
	assert.NoFileExists(t, filepath.Join(s.dir, "terraform.tfstate"))
	assert.NoDirExists(t, filepath.Join(s.dir, ".hcilab"))
}
