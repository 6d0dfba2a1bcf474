package lab

import (
	"os"
	"os/exec"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"hcilab/internal/testenv"
)

var unshare = []string{"--user", "--map-root-user", "--net"}

// Isolated is a command in a network namespace of its own, which has only loopback.
func Isolated(t testing.TB, program string, args ...string) *exec.Cmd {
	t.Helper()
	if exec.Command("unshare", append(unshare, "true")...).Run() != nil {
		testenv.Skip(t, "tests in a network namespace: this user may not make one")
	}
	script := `PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$0" "$@"`
	return exec.CommandContext(t.Context(), "unshare", append(unshare, append([]string{"sh", "-c", script, program}, args...)...)...)
}

// InNamespace is true in a copy of the test that runs in a network namespace, where this machine also has
// the address. The test that began it gets false, once the copy has passed.
func InNamespace(t *testing.T, address string) bool {
	const inside = "HCILAB_TEST_NAMESPACE"
	if os.Getenv(inside) != "" {
		out, err := exec.Command("sh", "-c", `PATH=$PATH:/usr/sbin:/sbin ip address add "$0/32" dev lo`, address).CombinedOutput()
		require.NoError(t, err, "%s", out)
		return true
	}
	cmd := Isolated(t, os.Args[0], "-test.v", "-test.timeout=1h", "-test.run=^"+regexp.QuoteMeta(t.Name())+"$")
	cmd.Env = append(os.Environ(), inside+"=1")
	out, err := cmd.CombinedOutput()
	t.Logf("%s", out)
	require.NoError(t, err)
	require.Contains(t, string(out), "--- PASS: "+t.Name())
	return false
}
