// Package store_test tests the store that hcilab serves itself, through the program.
package store_test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/store/builtin"
	"hcilab/internal/testenv"
	"hcilab/internal/testenv/must"
	"hcilab/test/lab"
)

// command is hcilab with no settings but those given.
func command(t *testing.T, env []string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), lab.Hcilab(t), args...)
	cmd.Dir, cmd.Env = t.TempDir(), append([]string{"PATH=" + os.Getenv("PATH")}, env...)
	return cmd
}

// hcilab runs the program, wants an exit code, and gives all that it printed.
func hcilab(t *testing.T, code int, env []string, args ...string) string {
	t.Helper()
	cmd := command(t, env, args...)
	out, _ := cmd.CombinedOutput()
	require.Equal(t, code, cmd.ProcessState.ExitCode(), "%s", out)
	return string(out)
}

func address(c store.Config) string { return strings.TrimPrefix(c.Endpoint, "https://") }

// keyless trusts the store, and signs nothing.
func keyless(c store.Config) *http.Client {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(c.CAPEM))
	return &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
}

func TestAFleetsKeyWritesItsOwnRunsAndDeletesNothing(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	folder, config := lab.OwnStore(t)
	operator := must.Get(store.NewS3(config))(t)
	granted := lab.FleetKey(t, folder, &plan.Plan{FleetID: "a", RunID: "mine"})
	guest := must.Get(store.NewS3(granted))(t)
	other := must.Get(store.NewS3(lab.FleetKey(t, folder, &plan.Plan{FleetID: "b", RunID: "mine-too"})))(t)
	require.NoError(t, other.Put(ctx, "runs/mine-too/result", []byte("theirs")))
	for _, fleet := range []string{"a", "b"} {
		require.NoError(t, operator.Put(ctx, record.NextRunKey(fleet), []byte("next")))
	}

	require.NoError(t, guest.Put(ctx, "runs/mine/raw/a b+é.log", []byte("ours")))
	require.NoError(t, guest.Put(ctx, "runs/mine/raw/empty", nil))
	assert.Equal(t, "ours", string(must.Get(guest.Get(ctx, "runs/mine/raw/a b+é.log"))(t)))
	assert.Equal(t, "ours", string(must.Get(os.ReadFile(folder.Path("objects/hcilab/runs/mine/raw/a b+é.log")))(t)))
	assert.Len(t, must.Get(guest.List(ctx, "runs/mine/"))(t), 2)
	assert.Empty(t, must.Get(guest.List(ctx, "runs/mine/failed/"))(t))
	assert.Equal(t, "next", string(must.Get(guest.Get(ctx, record.NextRunKey("a")))(t)))
	_, err := guest.Get(ctx, "runs/mine/absent")
	assert.ErrorIs(t, err, store.ErrNotFound)

	for _, key := range []string{"runs/mine-too/result", "runs/later/plan.json", "runs/mine/../mine-too/result", record.NextRunKey("a"), "elsewhere"} {
		assert.ErrorIs(t, guest.Put(ctx, key, []byte("forged")), store.ErrRefused, "PUT %s", key)
	}
	for _, key := range []string{"runs/mine-too/result", "runs/mine/../mine-too/result", record.NextRunKey("b")} {
		_, err := guest.Get(ctx, key)
		assert.ErrorIs(t, err, store.ErrRefused, "GET %s", key)
	}
	for _, prefix := range []string{"", "runs/", "runs/mine-too/", "runs/mine/../"} {
		listed, _ := guest.List(ctx, prefix)
		assert.Empty(t, listed, "LIST %s", prefix)
	}
	for what, err := range map[string]error{
		"its own object":   guest.Client().RemoveObject(ctx, "hcilab", "runs/mine/raw/empty", minio.RemoveObjectOptions{}),
		"another's object": guest.Client().RemoveObject(ctx, "hcilab", "runs/mine-too/result", minio.RemoveObjectOptions{}),
		"the bucket":       guest.Client().RemoveBucket(ctx, "hcilab"),
		"the policy":       guest.Client().SetBucketPolicy(ctx, "hcilab", ""),
		"nothing, to make": guest.Client().MakeBucket(ctx, "another", minio.MakeBucketOptions{}),
	} {
		assert.Equal(t, "AccessDenied", minio.ToErrorResponse(err).Code, "deleting %s", what)
	}
	batch := make(chan minio.ObjectInfo, 1)
	batch <- minio.ObjectInfo{Key: "runs/mine/raw/empty"}
	close(batch)
	assert.Error(t, (<-guest.Client().RemoveObjects(ctx, "hcilab", batch, minio.RemoveObjectsOptions{})).Err)
	assert.Len(t, must.Get(operator.List(ctx, ""))(t), 5)
	assert.Equal(t, "theirs", string(must.Get(operator.Get(ctx, "runs/mine-too/result"))(t)))

	answer, err := keyless(config).Get(config.Endpoint + "/hcilab/runs/mine-too/result")
	require.NoError(t, err)
	require.NoError(t, answer.Body.Close())
	assert.Equal(t, http.StatusForbidden, answer.StatusCode, "with no key")
	granted.SecretKey = "wrong"
	assert.ErrorIs(t, must.Get(store.NewS3(granted))(t).Put(ctx, "runs/mine/x", nil), store.ErrRefused)

	t.Log("a kept fleet gets its next run, and can still finish the last")
	lab.FleetKey(t, folder, &plan.Plan{FleetID: "a", RunID: "later"})
	assert.NoError(t, guest.Put(ctx, "runs/later/x", nil))
	assert.NoError(t, guest.Put(ctx, "runs/mine/x", nil))
	must.Fail(t, folder.Grant("fleet-a", "s", "a", "*"), "cannot name")
}

func TestTheDateIsNeverStale(t *testing.T) {
	t.Parallel()
	_, config := lab.OwnStore(t)
	client := keyless(config)
	for range 50 {
		sent := time.Now()
		answer, err := client.Head(config.Endpoint + "/hcilab")
		require.NoError(t, err)
		require.NoError(t, answer.Body.Close())
		require.WithinRange(t, must.Get(http.ParseTime(answer.Header.Get("Date")))(t), sent.Truncate(time.Second), time.Now())
		require.NotEmpty(t, answer.Header.Get("X-Amz-Request-Id"))
		// Just after a tick is when a cached Date is wrong.
		time.Sleep(min(50*time.Millisecond, time.Until(sent.Truncate(time.Second).Add(time.Second))))
	}
}

func TestOnePortWithTLSAndNoSecretInSight(t *testing.T) {
	t.Parallel()
	folder, config := lab.OwnStore(t)
	require.NoError(t, must.Get(store.NewS3(config))(t).Put(t.Context(), "key", nil))
	server := lab.Servers(t, folder)[0]
	assert.Empty(t, must.Get(server.Environ())(t))
	held := strings.Join(must.Get(server.FileDescriptorTargets())(t), " ")
	proc := must.Get(procfs.NewDefaultFS())(t)
	tcp6, _ := proc.NetTCP6() //nolint:staticcheck // its speed is ample here; and a machine may have no IPv6
	udp6, _ := proc.NetUDP6()
	sockets := 0
	for _, lines := range []procfs.NetTCP{must.Get(proc.NetTCP())(t), tcp6, procfs.NetTCP(must.Get(proc.NetUDP())(t)), procfs.NetTCP(udp6)} { //nolint:staticcheck // likewise
		for _, line := range lines {
			if strings.Contains(held, fmt.Sprintf("socket:[%d]", line.Inode)) {
				sockets++
				assert.Equal(t, address(config), fmt.Sprintf("%s:%d", line.LocalAddr, line.LocalPort), "a socket that is not the store's port")
			}
		}
	}
	assert.Positive(t, sockets)
	assert.True(t, strings.HasPrefix(config.Endpoint, "https://127.0.0.1:"))
	for _, name := range []string{builtin.ConfigFile, builtin.CertificateFile} {
		assert.Equal(t, os.FileMode(0o600), must.Get(os.Stat(folder.Path(name)))(t).Mode())
	}

	_, second := lab.OwnStore(t)
	assert.NotEqual(t, config.Endpoint, second.Endpoint)
	config.CAPEM = second.CAPEM
	must.Fail(t, must.Get(store.NewS3(config))(t).Put(t.Context(), "key", nil), "unknown authority")
}

func TestAnUploadThatBreaksOffLeavesTheOldObject(t *testing.T) {
	t.Parallel()
	folder, config := lab.OwnStore(t)
	bucket := must.Get(store.NewS3(config))(t)
	require.NoError(t, bucket.Put(t.Context(), "key", []byte("whole")))
	half := io.MultiReader(strings.NewReader(strings.Repeat("x", 1<<20)), iotest.ErrReader(io.ErrClosedPipe))
	_, err := bucket.Client().PutObject(t.Context(), "hcilab", "key", half, 2<<20, minio.PutObjectOptions{DisableContentSha256: true})
	require.Error(t, err)
	_, err = minio.Core{Client: bucket.Client()}.NewMultipartUpload(t.Context(), "hcilab", "key", minio.PutObjectOptions{})
	must.Fail(t, err, "takes no upload in parts")
	hcilab(t, 0, nil, "local", "store", "stop", string(folder))
	assert.True(t, string(must.Get(os.ReadFile(folder.Path("objects/hcilab/key")))(t)) == "whole", "half an upload has replaced it")
}

func TestTheStoreComesBackAsItWas(t *testing.T) {
	t.Parallel()
	folder, config := lab.OwnStore(t)
	dir, file := string(folder), folder.Path(builtin.ConfigFile)
	p := testenv.Plan(1, nil, testenv.PrefillStep())
	guest := must.Get(store.NewS3(lab.FleetKey(t, folder, p)))(t)
	write := func() error { return store.PutJSON(t.Context(), guest, record.RunFolder(p.RunID)+record.PlanKey, p) }
	require.NoError(t, write())
	first := lab.Servers(t, folder)[0].PID
	hcilab(t, 0, nil, "local", "store", "start", dir)
	require.Equal(t, first, lab.Servers(t, folder)[0].PID, "starting a store that serves restarted it")

	t.Log("any command brings it back, also several at once")
	lab.CrashStore(t, folder)
	var commands []*exec.Cmd
	for range 3 {
		commands = append(commands, command(t, nil, "runs", "--store", file))
		require.NoError(t, commands[len(commands)-1].Start())
	}
	for _, cmd := range commands {
		require.NoError(t, cmd.Wait())
	}
	require.Len(t, lab.Servers(t, folder), 1)
	require.Equal(t, config, must.Get(folder.Config())(t))
	require.NoError(t, write())

	t.Log("it does not move away from its fleet")
	lab.CrashStore(t, folder)
	squatter := must.Get(net.Listen("tcp", address(config)))(t)
	assert.Contains(t, hcilab(t, 2, nil, "runs", "--store", dir), "another program has taken the store's port")
	assert.Contains(t, hcilab(t, 0, nil, "runs", "--store", folder.Path("objects", "hcilab")), p.RunID)
	require.NoError(t, squatter.Close())
	require.NoError(t, os.Rename(folder.Path(builtin.CertificateFile), folder.Path("away")))
	assert.Contains(t, hcilab(t, 2, nil, "local", "store", "start", dir), "the fleet trusts no other")
	require.NoError(t, os.Rename(folder.Path("away"), folder.Path(builtin.CertificateFile)))

	t.Log("once stopped, it is read as files, and nothing starts it unasked")
	hcilab(t, 0, nil, "local", "store", "stop", dir)
	for _, name := range []string{dir, file} {
		assert.Contains(t, hcilab(t, 0, nil, "runs", "--store", name), p.RunID)
	}
	assert.Contains(t, hcilab(t, 2, nil, "local", "store", "revive", dir), "has been stopped")
	require.Empty(t, lab.Servers(t, folder))

	t.Log("with no fleet it may move, and it ends with its folder")
	require.NoError(t, os.RemoveAll(folder.Path("keys")))
	squatter = must.Get(net.Listen("tcp", address(config)))(t)
	defer func() { require.NoError(t, squatter.Close()) }()
	hcilab(t, 0, nil, "local", "store", "start", dir)
	assert.NotEqual(t, config.Endpoint, must.Get(folder.Config())(t).Endpoint)
	require.Eventually(t, func() bool { return os.RemoveAll(dir) == nil && len(lab.Servers(t, folder)) == 0 }, time.Minute, 50*time.Millisecond)
	require.NoError(t, os.Mkdir(dir, 0o700))
}

func TestAnAddressThatNoVMCouldReachIsRefused(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "store")
	for manager, want := range map[string]string{"": "MANAGER is not set", "127.0.0.1:8989": "by loopback"} {
		said := hcilab(t, 2, []string{"MANAGER=" + manager}, "local", "store", "start", "--toward=MANAGER", dir)
		assert.Contains(t, said, want)
		assert.Contains(t, said, "store_listen")
	}
	for _, address := range []string{"0.0.0.0", "::", "name", "127.0.0.1:80"} {
		assert.Contains(t, hcilab(t, 2, nil, "local", "store", "start", "--address="+address, dir), "give one IP address")
	}
	assert.Empty(t, must.Get(os.ReadDir(dir))(t))
}

// The namespace has two networks and no way out of them.
func TestTheStoreListensTowardTheManager(t *testing.T) {
	t.Parallel()
	if exec.Command("unshare", "-rn", "ip", "link", "set", "lo", "up").Run() != nil {
		testenv.Skip(t, "the store's choice of an address: this needs `ip` and a network namespace")
	}
	const script = `set -e
ip link set lo up
ip address add 10.1.0.5/32 dev lo
ip address add 10.2.0.5/32 dev lo
ip route add 10.9.0.0/16 dev lo src 10.2.0.5
trap '"$0" local store stop store' EXIT
MANAGER=10.9.0.1:9440 "$0" local store start --toward=MANAGER store
HTTPS_PROXY=http://127.0.0.1:9 "$0" runs --store store
MANAGER=10.8.0.1 "$0" local store start --toward=MANAGER other || true
MANAGER=pc.invalid "$0" local store start --toward=MANAGER other || true
MANAGER=10.9.0.1 "$0" local store start --toward=MANAGER --address=10.1.0.5 --port=4443 store
"$0" runs --store store
"$0" local store stop store
ip address del 10.1.0.5/32 dev lo
"$0" local store start store || true`
	cmd := exec.Command("unshare", "-rn", "sh", "-c", script, lab.Hcilab(t))
	cmd.Dir = t.TempDir()
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	for _, want := range []string{
		"The store is at https://10.2.0.5:", "no route to 10.8.0.1", "MANAGER has no address here",
		"The store is at https://10.1.0.5:4443", "10.1.0.5, is not one of this machine's now",
	} {
		assert.Contains(t, string(out), want)
	}
}

func TestTheAgentLinksNoServer(t *testing.T) {
	t.Parallel()
	for program, linked := range map[string]bool{"hcilab": true, "hcilab-agent": false} {
		packages := must.Get(exec.Command("go", "-C", lab.Root(), "list", "-deps", "./cmd/"+program).Output())(t)
		assert.Equal(t, linked, strings.Contains(string(packages), "versity"), program)
	}
}
