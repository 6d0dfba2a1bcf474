// Package image tests the golden image: its build, its disk from outside, and its boots.
package image

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hcilab/test/lab"
)

// command runs a program that must succeed, and gives its standard output.
func command(t *testing.T, program string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(t, err, "%s\n%s%s", cmd, out, &stderr)
	return string(out)
}

// build gives the folder of links that scripts/build-image leaves.
func build(t *testing.T, args ...string) string {
	t.Helper()
	dir := t.TempDir()
	printed := command(t, lab.Root("scripts", "build-image"), append(args, "--output", dir)...)
	target, err := os.Readlink(filepath.Join(dir, "hcilab.qcow2"))
	require.NoError(t, err)
	require.Equal(t, target+"\n", printed)
	return dir
}

func checksum(t *testing.T, path string) string {
	t.Helper()
	f, err := os.Open(path)
	require.NoError(t, err)
	defer func() { require.NoError(t, f.Close()) }()
	hash := sha256.New()
	_, err = io.Copy(hash, f)
	require.NoError(t, err)
	return fmt.Sprintf("%x", hash.Sum(nil))
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

func zipOf(t *testing.T, files map[string]string) string {
	t.Helper()
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for name, text := range files {
		w, err := archive.Create(name)
		require.NoError(t, err)
		_, err = io.WriteString(w, text)
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	return write(t, filepath.Join(t.TempDir(), "my vdbench.zip"), data.String())
}

func TestASecondBuildDoesNothing(t *testing.T) {
	first, err := filepath.EvalSymlinks(filepath.Join(build(t), "hcilab.qcow2"))
	require.NoError(t, err)
	said, err := exec.CommandContext(t.Context(), lab.Root("scripts", "build-image"), "--output", t.TempDir()).CombinedOutput()
	require.NoError(t, err)
	assert.Equal(t, first+"\n", string(said))
}

func TestBadInputIsRefusedBeforeAnyBoot(t *testing.T) {
	dir := t.TempDir()
	text := write(t, filepath.Join(dir, "page.html"), "<html>Sign in to download</html>")
	otherZip := zipOf(t, map[string]string{"readme.txt": "hello"})
	disk, overlay, split := filepath.Join(dir, "disk.qcow2"), filepath.Join(dir, "overlay.qcow2"), filepath.Join(dir, "split.vmdk")
	command(t, "qemu-img", "create", "-f", "qcow2", disk, "1M")
	command(t, "qemu-img", "create", "-f", "qcow2", "-F", "qcow2", "-b", disk, overlay)
	command(t, "qemu-img", "create", "-f", "vmdk", "-o", "subformat=monolithicFlat", split, "1M")
	mine := write(t, filepath.Join(dir, "mine", "hcilab.qcow2"), "my own file")
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer server.Close()
	wrong := strings.Repeat("0", 64)

	for _, c := range []struct {
		message string
		args    []string
	}{
		{"see scripts/build-image --help", []string{"--colour"}},
		{"unexpected argument", []string{"ova"}},
		{"--base is empty", []string{"--base="}},
		{"--base needs --base-checksum", []string{"--base", disk}},
		{"--base needs --base-checksum", []string{"--base", disk, "--base-checksum", "md5:0123"}},
		{"--base-checksum needs --base", []string{"--base-checksum", wrong}},
		{"--offline needs --base", []string{"--offline"}},
		{"not a readable file", []string{"--base", dir, "--base-checksum", wrong}},
		{"but the file has sha256:" + checksum(t, disk), []string{"--base", disk, "--base-checksum", wrong}},
		{"but the file has sha512:", []string{"--base", server.URL + "/disk.qcow2", "--base-checksum", wrong + wrong}},
		{"could not be downloaded", []string{"--base", server.URL + "/none", "--base-checksum", wrong}},
		{"neither qcow2 nor vmdk", []string{"--base", text, "--base-checksum", checksum(t, text)}},
		{"refers to other files", []string{"--base", overlay, "--base-checksum", checksum(t, overlay)}},
		{"refers to other files", []string{"--base", split, "--base-checksum", checksum(t, split)}},
		{"--vdbench needs --vdbench-checksum", []string{"--vdbench", otherZip}},
		{"but the file has", []string{"--vdbench", otherZip, "--vdbench-checksum", wrong}},
		{"not a zip that holds vdbench.jar", []string{"--vdbench", otherZip, "--vdbench-checksum", checksum(t, otherZip)}},
		{"not a zip that holds vdbench.jar", []string{"--vdbench", text, "--vdbench-checksum", checksum(t, text)}},
		{"is not a link", []string{"--output", filepath.Dir(mine)}},
	} {
		cmd := exec.CommandContext(t.Context(), lab.Root("scripts", "build-image"), append([]string{"--output", t.TempDir()}, c.args...)...)
		cmd.Env = append(os.Environ(), "HCILAB_CACHE="+filepath.Join(dir, "cache"))
		said, _ := cmd.CombinedOutput()
		assert.Equal(t, 2, cmd.ProcessState.ExitCode(), "%v: %s", c.args, said)
		assert.Contains(t, string(said), c.message, c.args)
	}
}

func TestOldImagesGoUnlessTheyAreHeld(t *testing.T) {
	cache := t.TempDir()
	layers := filepath.Join(cache, "image")
	const day = 24 * time.Hour
	for name, age := range map[string]time.Duration{
		"golden-a": 0, "golden-b": time.Minute, "golden-c": 2 * time.Minute, "golden-recent": time.Hour,
		"golden-held": 2 * day, "golden-old": day, "golden-failed.part": day, "root-only": 100 * day,
	} {
		write(t, filepath.Join(layers, name, "disk"), "")
		require.NoError(t, os.Chtimes(filepath.Join(layers, name), time.Time{}, time.Now().Add(-age)))
	}
	held, err := os.Open(filepath.Join(layers, "golden-held", "disk"))
	require.NoError(t, err)
	defer func() { require.NoError(t, held.Close()) }()
	const setOFDLock = 37 // the kind of lock that QEMU takes on a backing file
	require.NoError(t, syscall.FcntlFlock(held.Fd(), setOFDLock, &syscall.Flock_t{Type: syscall.F_RDLCK, Start: 201, Len: 1}))

	t.Setenv("HCILAB_CACHE", cache)
	command(t, "bash", "-euo", "pipefail", "-c", `source "$0/common.sh"; source "$0/layers.sh"; prune`, lab.Root("scripts", "lib"))
	assert.ElementsMatch(t, []string{"golden-a", "golden-b", "golden-c", "golden-recent", "golden-held", "root-only"},
		strings.Fields(command(t, "ls", layers)))
}
