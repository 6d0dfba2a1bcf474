package vsphere

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/gruntwork-io/terratest/modules/terraform"
	"github.com/stretchr/testify/require"
	"github.com/vmware/govmomi/vapi/library"
	"github.com/vmware/govmomi/vim25/soap"

	"hcilab/test/lab"
	"hcilab/test/platform"
	"hcilab/test/vcsim"
)

// goldenOVA builds the OVA, or finds it in the cache.
func goldenOVA(t *testing.T) string {
	dir := t.TempDir()
	out, err := exec.Command(lab.Root("scripts", "build-image"), "--ova", "--output", dir).CombinedOutput()
	require.NoError(t, err, "%s", out)
	return filepath.Join(dir, "hcilab.ova")
}

// sizesIn gives the sizes of an OVA's files, by extension.
func sizesIn(t *testing.T, ova string) map[string]int64 {
	f, err := os.Open(ova)
	require.NoError(t, err)
	sizes := map[string]int64{}
	for archive := tar.NewReader(f); ; {
		header, err := archive.Next()
		if err != nil {
			require.ErrorIs(t, err, io.EOF)
			require.NoError(t, f.Close())
			return sizes
		}
		sizes[filepath.Ext(header.Name)] = header.Size
	}
}

// uploaded requires that the only library item holds the OVA's files, and gives its id.
func uploaded(t *testing.T, s *site, ova string) string {
	manager, libraries := s.libraries(t)
	require.Len(t, libraries, 1)
	items, err := manager.ListLibraryItems(t.Context(), libraries[0].ID)
	require.NoError(t, err)
	require.Len(t, items, 1)
	files, err := manager.ListLibraryItemFiles(t.Context(), items[0])
	require.NoError(t, err)
	sizes := map[string]int64{}
	for _, f := range files {
		sizes[filepath.Ext(f.Name)] = *f.Size
	}
	want := sizesIn(t, ova)
	require.Equal(t, want[".ovf"], sizes[".ovf"])
	// The simulator parses the disk's stream-optimized header, and stores what follows it.
	require.InDelta(t, want[".vmdk"], sizes[".vmdk"], 4096)
	return items[0]
}

// smallOVA packs an empty disk. With padding its stream goes on after the end, as some of qemu-img's do.
func smallOVA(t *testing.T, padding int) string {
	dir := t.TempDir()
	pack := exec.Command("bash", "-ec", `qemu-img create -q -f qcow2 hcilab.qcow2 1M
		FOLDER=$PWD DISK_MIB=1 "$0"
		tar -xf hcilab.ova
		truncate --size "+$1" hcilab-disk1.vmdk
		sed -Ei "s/ovf:size=\"[0-9]+/ovf:size=\"$(stat --format %s hcilab-disk1.vmdk)/" hcilab.ovf
		tar -cf hcilab.ova hcilab.ovf hcilab-disk1.vmdk`, lab.Root("packer", "ova", "pack.sh"), strconv.Itoa(padding))
	pack.Dir = dir
	out, err := pack.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return filepath.Join(dir, "hcilab.ova")
}

// TestImageCheck needs no provider: it uploads as the provider does.
func TestImageCheck(t *testing.T) {
	t.Parallel()
	s := simulatedSite(t, 1)
	manager, _ := s.libraries(t)
	datastore, err := s.finder.Datastore(t.Context(), vcsim.Datastore)
	require.NoError(t, err)
	shelf, err := manager.CreateLibrary(t.Context(), library.Library{
		Name: "images", Type: "LOCAL", Storage: []library.StorageBacking{{Type: "DATASTORE", DatastoreID: datastore.Reference().Value}},
	})
	require.NoError(t, err)
	check := func(item string, env map[string]string) (string, int) {
		cmd := exec.Command(lab.Hcilab(t), "image", "check", item)
		cmd.Env = []string{}
		for name, value := range env {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
		out, _ := cmd.CombinedOutput()
		return string(out), cmd.ProcessState.ExitCode()
	}
	for padding, want := range map[int]int{0: 0, 64512: 1} {
		item, err := manager.CreateLibraryItem(t.Context(), library.Item{Name: fmt.Sprint("padded-", padding), Type: "ovf", LibraryID: shelf})
		require.NoError(t, err)
		session, err := manager.CreateLibraryItemUpdateSession(t.Context(), library.Session{LibraryItemID: item})
		require.NoError(t, err)
		dir := filepath.Dir(smallOVA(t, padding))
		for _, name := range []string{"hcilab.ovf", "hcilab-disk1.vmdk"} {
			file, err := manager.AddLibraryItemFile(t.Context(), session, library.UpdateFile{Name: name, SourceType: "PUSH"})
			require.NoError(t, err)
			target, err := url.Parse(file.UploadEndpoint.URI)
			require.NoError(t, err)
			data, err := os.ReadFile(filepath.Join(dir, name))
			require.NoError(t, err)
			require.NoError(t, manager.Upload(t.Context(), bytes.NewReader(data), target, &soap.Upload{Method: http.MethodPut, ContentLength: int64(len(data))}))
		}
		require.NoError(t, manager.CompleteLibraryItemUpdateSession(t.Context(), session))
		out, code := check(item, s.env)
		require.Equal(t, want, code, out)
	}
	out, code := check("no-such-item", s.env)
	require.Equal(t, 2, code, out)
	out, code = check("no-such-item", nil)
	require.Zero(t, code)
	require.Contains(t, out, "not checked")
}

func TestAnOVAThatTheLibraryDrops(t *testing.T) {
	t.Parallel()
	s := simulatedSite(t, 1)
	e := s.experiment(t, "wide", vars{"image": vars{"source": smallOVA(t, 64512)}, "wait": true, "hcilab": lab.Hcilab(t)})
	before := s.snapshot(t, e)
	e.requireApplyError("the content library did not take the OVA", "scripts/build-image --ova")
	require.Empty(t, s.objects(t, "VirtualMachine "+e.prefix))
	e.destroy()
	require.Equal(t, before, s.snapshot(t, e))
}

func TestUpload(t *testing.T) {
	t.Parallel()
	s := simulatedSite(t, 1)
	e := s.experiment(t, "wide", nil)
	before := s.snapshot(t, e)
	ova := goldenOVA(t)

	// The provider would take this relative path for a URL.
	link := filepath.Join(e.TerraformDir, "http-image.ova")
	require.NoError(t, os.Symlink(ova, link))
	e.set(vars{"image": vars{"source": filepath.Base(link)}})
	first := e.apply()
	vms, _ := s.fleet(t, first)
	require.EqualValues(t, 8<<30, vms["vm-0"].boot.CapacityInBytes)
	item := uploaded(t, s, ova)
	platform.RequireEmptyPlan(t, e.Options)

	e.set(vars{"run_label": "again", "boot_disk_gib": 20})
	second := e.apply()
	require.Empty(t, s.objects(t, first.FleetID))
	vms, _ = s.fleet(t, second)
	require.EqualValues(t, 20<<30, vms["vm-0"].boot.CapacityInBytes)
	require.Equal(t, item, uploaded(t, s, ova), "a new run uploaded the image again")

	// Other bytes under the same name are another image. These are cut short, so the upload fails half-way.
	f, err := os.Open(ova)
	require.NoError(t, err)
	head, err := io.ReadAll(io.LimitReader(f, 1<<20))
	require.NoError(t, err)
	require.NoError(t, f.Close())
	require.NoError(t, os.Remove(link))
	require.NoError(t, os.WriteFile(link, head, 0o644))
	out, err := terraform.ApplyE(t, e.Options)
	require.Error(t, err)
	require.Contains(t, platform.OneLine(out), "error while uploading the file")
	require.Empty(t, s.objects(t, second.FleetID))
	e.destroy()
	require.Equal(t, before, s.snapshot(t, e))

	web := httptest.NewServer(http.FileServer(http.Dir(filepath.Dir(ova))))
	t.Cleanup(web.Close)
	e.set(vars{"image": vars{"source": web.URL + "/hcilab.ova"}})
	s.fleet(t, e.apply())
	uploaded(t, s, ova)

	// Destroy needs the OVA no longer.
	e.set(vars{"image": vars{"source": "deleted.ova"}})
	e.destroy()
	require.Equal(t, before, s.snapshot(t, e))
}
