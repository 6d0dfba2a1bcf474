package local

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hcilab/internal/agent/exporter"
	"hcilab/internal/platform/local/fleet"
	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/version"
	"hcilab/test/lab"
)

// consumer is a root that a user writes outside the checkout.
const consumer = `
variable "wait" { type = bool }

module "lab" {
  source = %q
  hcilab = %q
  image  = { source = %q }
  wait   = var.wait
  %s
}

output "run_id" { value = module.lab.run_id }
output "store_file" { value = module.lab.store_file }
%s
`

// TestSharing runs two labs side by side, one from git and one from the archive.
func TestSharing(t *testing.T) {
	t.Parallel()
	fromGit, fromArchive := gitSite(t), archiveSite(t)
	fromGit.apply()
	fromArchive.apply()
	assert.NotEqual(t, fromGit.store().Endpoint, fromArchive.store().Endpoint)
	assert.NotEqual(t, fromGit.store().SecretKey, fromArchive.store().SecretKey)

	t.Log("the guest with exporters answers on loopback ports")
	ctx := t.Context()
	scraped := openRun(t, fromArchive.store(), fromArchive.output("run_id"))
	forwards, err := store.GetJSON[fleet.Forwards](ctx, scraped.Store, fleet.ForwardsKey)
	require.NoError(t, err)
	node := forwards["vms-0"][exporter.NodePort]
	assert.Equal(t, 1+3, fromArchive.checkExposure(fromArchive.store().SecretKey), "the store's port and the exporters'")
	assert.Contains(t, run(t, fromArchive.dir, lab.Hcilab(t), "targets", "--store", fromArchive.output("store_file")), node)
	assert.Eventually(t, func() bool { return strings.Contains(get("http://"+node+"/metrics"), "node_cpu_seconds_total") }, 4*patience, time.Second)

	finish := func(s *site, driver string) {
		id := s.output("run_id")
		s.set("wait", true)
		s.apply()
		require.Equal(t, id, s.output("run_id"), "waiting must not begin another run")
		run := openRun(t, s.store(), id)
		checkFigures(t, run)
		facts, err := store.GetJSON[record.Facts](ctx, run.Store, record.VMKey(record.FactsFolder, "vms-0"))
		require.NoError(t, err)
		for _, disk := range facts.Disks {
			assert.Equal(t, driver, disk.Driver)
		}
		assert.FileExists(t, filepath.Join(s.dir, "results", "latest", "report.html"))
	}
	finish(fromArchive, "virtio_scsi")
	fromArchive.destroy()
	require.Len(t, fromGit.pids("qemu-system"), 1, "destroying one lab must leave the other alone")
	finish(fromGit, "mptsas")

	t.Log("the disks of a storage class are in its folder, were filled, and go with the lab")
	disks, _ := filepath.Glob(filepath.Join(fromGit.dir, "slow disks, b", "*"))
	require.Len(t, disks, 2)
	for _, disk := range disks {
		data := readFile(t, disk)
		assert.Len(t, data, 8<<20)
		assert.False(t, strings.Contains(data, strings.Repeat("\x00", 512)), "%s has a sector that was never written", disk)
	}
	fromGit.destroy()
	assert.NoFileExists(t, disks[0])
}

// gitSite takes the modules from one repository and the blueprint from another.
func gitSite(t *testing.T) *site {
	modules := t.TempDir()
	for _, folder := range []string{"modules", "blueprints", "scripts"} {
		lab.Copy(t, lab.Root(folder), filepath.Join(modules, folder))
	}
	files := oneVM("memory: 1GiB, disks: {data: {count: 2, size: 8MiB, controller: lsi, storage: slow}}")
	files["main.tf"] = `output "path" { value = path.module }`
	blueprints := t.TempDir()
	writeFiles(t, filepath.Join(blueprints, "one"), files)

	root := fmt.Sprintf(consumer, "git::file://"+release(t, modules)+"//modules/local?ref=v1", lab.Hcilab(t), lab.Image(t),
		`blueprint = module.blueprint.path
		 storage = { slow = "slow disks, b" }
		 scsi_controllers = 2`,
		fmt.Sprintf(`module "blueprint" { source = "git::file://%s//one?ref=v1" }`, release(t, blueprints)))
	return newSite(t, writeFiles(t, t.TempDir(), map[string]string{"main.tf": root}), map[string]any{"wait": false})
}

// release makes a folder a repository with the tag v1, and then a later commit
// that has no files, so that only the tag can work.
func release(t *testing.T, dir string) string {
	git := func(args ...string) {
		settings := []string{"-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgSign=false", "-c", "tag.gpgSign=false"}
		run(t, dir, "git", append(settings, args...)...)
	}
	git("init", "--quiet")
	git("add", ".")
	git("commit", "--quiet", "--no-verify", "--message=Release")
	git("tag", "v1")
	git("rm", "--quiet", "-r", ".")
	git("commit", "--quiet", "--no-verify", "--message=Remove everything")
	return dir
}

// archiveSite takes the modules and hcilab from what scripts/dist builds.
func archiveSite(t *testing.T) *site {
	dir := t.TempDir()
	archive := run(t, dir, lab.Root("scripts", "dist"), dir)
	require.Equal(t, "hcilab-"+version.Version+"-linux-amd64.tar.gz", filepath.Base(archive))
	run(t, dir, "sha256sum", "--check", archive+".sha256")
	run(t, dir, "tar", "-xzf", archive)
	top := filepath.Join(dir, "hcilab-"+version.Version)
	for _, path := range []string{
		"bin/hcilab-agent", "modules/nutanix/main.tf", "modules/vsphere/main.tf", "environments/local/main.tf",
		"blueprints/smoke/blueprint.yaml", "packer", "scripts/build-image", "docs/sharing.md", "versions.tf", "LICENSE",
	} {
		_, err := os.Stat(filepath.Join(top, path))
		assert.NoError(t, err)
	}

	// A source that begins with a dot is used in place, with the folders beside it.
	root := fmt.Sprintf(consumer, "../hcilab-"+version.Version+"/modules/local", filepath.Join(top, "bin", "hcilab"), lab.Image(t),
		`blueprint = "one"
		 exporters = true`, "")
	writeFiles(t, filepath.Join(dir, "lab", "one"), oneVM("memory: 1GiB, disks: {data: {size: 16MiB}}"))
	return newSite(t, writeFiles(t, filepath.Join(dir, "lab"), map[string]string{"main.tf": root}), map[string]any{"wait": false})
}

// get gives a page, or nothing if there is no answer yet.
func get(url string) string {
	response, err := (&http.Client{Timeout: time.Minute}).Get(url)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}
