package image

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"hcilab/internal/platform/local/qemu"
	"hcilab/internal/testenv"
	"hcilab/test/lab"
)

// inspect boots the image in a folder of build's, and also runs a script there.
func inspect(t *testing.T, images, script string) map[string]string {
	t.Helper()
	return facts(t, lab.Boot(t, qemu.Machine{
		Image: filepath.Join(images, "hcilab.qcow2"),
		CDs:   []string{lab.Seed(t, "vms-0", inspection(t, map[string]string{"/root/more.sh": script}, nil))},
	}), 1)
}

func TestAUsersOwnBase(t *testing.T) {
	testenv.OnlyInFull(t)
	dir := t.TempDir()
	command(t, "testdata/cloud-image/make.sh", dir)
	sum := checksum(t, filepath.Join(dir, "cloud.vmdk"))
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer server.Close()

	images := build(t, "--base", server.URL+"/cloud.vmdk", "--base-checksum", sum, "--offline")
	d := open(t, images)
	d.assertSealed()
	assert.Equal(t, "sha256:"+sum, d.manifest.Base)
	assert.NotEmpty(t, d.manifest.Packages["jq"], "the base lacked it")

	got := inspect(t, images, "")
	assertQuiet(t, got)
	assert.Equal(t, "eth0=10.0.2.15/24", got["addresses"])
	assert.Empty(t, got["listening"])
}

// vdbench may not be redistributed, so the zip has its layout and a launcher that only starts Java.
func TestVdbenchIsInstalledWithAJRE(t *testing.T) {
	testenv.OnlyInFull(t)
	archive := zipOf(t, map[string]string{"vdbench": "#!/bin/bash\njava -version\n", "vdbench.jar": "", "linux/linux64.so": ""})
	images := build(t, "--vdbench", archive, "--vdbench-checksum", checksum(t, archive))
	d := open(t, images)
	d.assertSealed()
	assert.Equal(t, []string{"vdbench"}, d.manifest.Features)
	assert.Equal(t, []string{"linux64.so"}, d.list("/opt/vdbench/linux"))

	got := inspect(t, images, "/opt/vdbench/vdbench")
	assertQuiet(t, got)
	assert.Contains(t, got["more"], "OpenJDK Runtime Environment")
}

func TestZFSMakesAPool(t *testing.T) {
	testenv.OnlyInFull(t)
	images := build(t, "--zfs")
	d := open(t, images)
	d.assertSealed()
	assert.Equal(t, []string{"zfs"}, d.manifest.Features)

	got := inspect(t, images, "cd /var/tmp; truncate -s 128M a b; modprobe zfs; zpool create test mirror $PWD/a $PWD/b; zpool list -Ho name,health")
	assertQuiet(t, got)
	assert.Equal(t, "test\tONLINE", got["more"])
}
