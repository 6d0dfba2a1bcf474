package image

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hcilab/internal/record"
	"hcilab/test/lab"
)

// disk reads an image's root file system without booting or mounting it.
type disk struct {
	t        *testing.T
	raw      string
	manifest record.Manifest
}

// open takes the folder that build gives.
func open(t *testing.T, dir string) *disk {
	t.Helper()
	t.Setenv("PATH", os.Getenv("PATH")+":/usr/sbin:/sbin")
	d := &disk{t: t, raw: filepath.Join(t.TempDir(), "disk.raw")}
	command(t, "qemu-img", "convert", "-O", "raw", filepath.Join(dir, "hcilab.qcow2"), d.raw)

	text, err := os.ReadFile(filepath.Join(dir, "manifest.json"))
	require.NoError(t, err)
	require.Equal(t, string(text), d.read("/etc/hcilab/manifest.json"))
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	require.NoError(t, decoder.Decode(&d.manifest))
	return d
}

func (d *disk) partition() string { return d.raw + "?offset=1048576" }

func (d *disk) read(path string) string {
	return command(d.t, "debugfs", "-R", "cat "+path, d.partition())
}

// list gives the names in a folder, and none if it is absent.
func (d *disk) list(path string) []string {
	var names []string
	for line := range strings.Lines(command(d.t, "debugfs", "-R", "ls -p "+path, d.partition())) {
		if f := strings.Split(line, "/"); len(f) > 5 && f[1] != "0" && f[5] != "." && f[5] != ".." {
			names = append(names, f[5])
		}
	}
	return names
}

func (d *disk) assertSealed() {
	t := d.t
	assert.Contains(t, d.list("/etc"), "machine-id")
	assert.Empty(t, d.read("/etc/machine-id"))
	assert.Contains(t, d.list("/etc/ssh"), "sshd_config")
	assert.NotContains(t, strings.Join(d.list("/etc/ssh"), " "), "ssh_host_")
	assert.NotContains(t, d.list("/var/lib/systemd"), "random-seed")
	for _, folder := range []string{"/home", "/root/.ssh", "/var/lib/cloud", "/var/lib/dbus", "/etc/ssl/private", "/var/lib/hcilab"} {
		assert.Empty(t, d.list(folder), folder)
	}
	assert.Equal(t, []string{"99-hcilab.network"}, d.list("/etc/systemd/network"))
	assert.NotRegexp(t, `(?m)^[^:]+:x:\d{4}:`, d.read("/etc/passwd"))
	shadow := d.read("/etc/shadow")
	assert.Contains(t, shadow, "root:")
	for line := range strings.Lines(shadow) {
		assert.Equal(t, "*", strings.Split(line, ":")[1], line)
	}

	// Deleting is not enough: no key may be left in a free block either.
	search := exec.CommandContext(t.Context(), "sh", "-c", `tar -cSf - "$0" 2>/dev/null | grep -aqF b3BlbnNzaC1rZXktdjEAAAAABG5vbmU`, d.raw)
	_ = search.Run()
	assert.Equal(t, 1, search.ProcessState.ExitCode(), "the disk holds an OpenSSH private key")

	assert.NotContains(t, command(t, "debugfs", "-R", "features", d.partition()), "needs_recovery")
	// As a mount does, free the files that were deleted while open. This repairs nothing else.
	command(t, "e2fsck", "-p", "-E", "journal_only", d.partition())
	command(t, "e2fsck", "-fn", d.partition())
}

func TestTheDiskFromOutside(t *testing.T) {
	d := open(t, build(t))
	d.assertSealed()

	assert.Equal(t, 1, d.manifest.Format)
	assert.Equal(t, "debian-13", d.manifest.Base)
	assert.Equal(t, []string{}, d.manifest.Features)
	assert.Regexp(t, `^[0-9a-f]{40}(-dirty)?$`, d.manifest.Commit)
	installed := map[string]string{}
	stanza := regexp.MustCompile(`(?m)^Package: (\S+)\n(?:.+\n)*?Version: (\S+)`)
	for _, m := range stanza.FindAllStringSubmatch(d.read("/var/lib/dpkg/status"), -1) {
		installed[m[1]] = m[2]
	}
	assert.Equal(t, installed, d.manifest.Packages)
	for _, name := range strings.Fields(`cloud-init fio postgresql-17 prometheus-node-exporter
		prometheus-postgres-exporter mdadm xfsprogs btrfs-progs qemu-guest-agent open-vm-tools`) {
		assert.NotEmpty(t, d.manifest.Packages[name], name)
	}
	assert.Contains(t, d.list("/usr/local/bin"), "hcilab-agent")
	assert.Empty(t, d.list("/var/lib/postgresql"), "no database cluster")
	assert.NotContains(t, d.read("/etc/apt/sources.list"), "signed-by", "a path of the build machine")
}

func TestTheBuildsOwnCheckSeesEachTrace(t *testing.T) {
	for _, c := range []struct{ file, text, message string }{
		{"etc/hostname", "hcilab\n", ""},
		{"etc/machine-id", "0123\n", "machine-id"},
		{"etc/ssh/ssh_host_rsa_key", "", "ssh_host_rsa_key"},
		{"root/.ssh/authorized_keys", "", "authorized_keys"},
		{"var/lib/systemd/random-seed", "", "random-seed"},
		{"var/lib/cloud/instance/obj.pkl", "", "/var/lib/cloud/instance"},
		{"etc/passwd", "builder:x:1000:1000::/home/builder:/bin/sh\n", "the user builder"},
		{"etc/shadow", "root:$y$salt$hash:1::::::\n", "root has a password"},
		{"etc/shadow", "root:!$y$salt$hash:1::::::\n", "root has a password"},
		{"etc/shadow", "root::1::::::\n", "needs none"},
	} {
		root := t.TempDir()
		write(t, filepath.Join(root, "etc/machine-id"), "")
		write(t, filepath.Join(root, "etc/passwd"), "root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n")
		write(t, filepath.Join(root, "etc/shadow"), "root:*:1::::::\nnobody:!*:1::::::\n")
		write(t, filepath.Join(root, c.file), c.text)
		said, err := exec.CommandContext(t.Context(), "bash", lab.Root("packer", "guest", "assert-sealed.sh"), root).CombinedOutput()
		assert.Equal(t, c.message != "", err != nil, "%s: %s", c.file, said)
		assert.Contains(t, string(said), c.message)
	}
}
