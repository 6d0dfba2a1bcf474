package lab

import (
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"

	"hcilab/internal/plan"
	"hcilab/internal/store"
	"hcilab/internal/store/builtin"
)

// OwnStore has hcilab serve a store until the test ends, and gives its folder and the operator's key.
// The flags are those of `hcilab local store start`.
func OwnStore(t testing.TB, flags ...string) (builtin.Folder, store.Config) {
	t.Helper()
	folder := builtin.Folder(t.TempDir())
	tend := func(args ...string) {
		out, err := exec.Command(Hcilab(t), slices.Concat([]string{"local", "store"}, args, []string{string(folder)})...).CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
	t.Cleanup(func() { tend("stop") })
	tend(append([]string{"start"}, flags...)...)
	config, err := folder.Config()
	require.NoError(t, err)
	return folder, config
}

// FleetKey lets a plan's fleet write its run, and gives what its guests would get.
func FleetKey(t testing.TB, folder builtin.Folder, p *plan.Plan) store.Config {
	t.Helper()
	config, err := folder.Config()
	require.NoError(t, err)
	config.AccessKey, config.SecretKey = "fleet-"+p.FleetID, "secret-of-"+p.FleetID
	require.NoError(t, folder.Grant(config.AccessKey, config.SecretKey, p.FleetID, p.RunID))
	return config
}

// Servers finds the processes that serve a store's folder, without its own records.
func Servers(t testing.TB, folder builtin.Folder) []procfs.Proc {
	all, err := procfs.AllProcs()
	require.NoError(t, err)
	return slices.DeleteFunc(all, func(p procfs.Proc) bool {
		args, _ := p.CmdLine()
		return len(args) != 5 || !slices.Equal(args[1:], []string{"local", "store", "serve", string(folder)})
	})
}

// CrashStore ends a store's server as a power cut would.
func CrashStore(t testing.TB, folder builtin.Folder) {
	t.Helper()
	servers := Servers(t, folder)
	require.Len(t, servers, 1)
	process, err := os.FindProcess(servers[0].PID)
	require.NoError(t, err)
	require.NoError(t, process.Signal(syscall.SIGKILL))
	require.Eventually(t, func() bool {
		stat, err := servers[0].Stat()
		return err != nil || (stat.State == "Z" && stat.NumThreads == 1)
	}, time.Minute, 10*time.Millisecond)
}
