package lab

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/gruntwork-io/terratest/modules/terraform"
	"github.com/stretchr/testify/require"

	"hcilab/internal/checkup"
)

// Checks are the doctor's, by name.
type Checks map[string]checkup.Check

// Doctor examines a root, and requires an exit code.
func Doctor(t *testing.T, root *terraform.Options, code int, args ...string) Checks {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), Hcilab(t), append([]string{"doctor", "--json", root.TerraformDir}, args...)...)
	cmd.Env, cmd.Stderr = os.Environ(), &stderr
	for name, value := range root.EnvVars {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	out, _ := cmd.Output() // the exit code says more
	require.Equal(t, code, cmd.ProcessState.ExitCode(), "%s%s", out, &stderr)
	return ReadChecks(t, out)
}

// ReadChecks takes what `hcilab doctor --json` has printed.
func ReadChecks(t *testing.T, out []byte) Checks {
	t.Helper()
	var answer struct{ Checks []checkup.Check }
	require.NoError(t, json.Unmarshal(out, &answer))
	checks := Checks{}
	for _, c := range answer.Checks {
		checks[c.Name] = c
	}
	return checks
}

// Require wants one outcome of each check that is named.
func (c Checks) Require(t *testing.T, outcome checkup.Outcome, names ...string) {
	t.Helper()
	for _, name := range names {
		require.Equal(t, outcome, c[name].Outcome, "%s: %+v", name, c)
	}
}
