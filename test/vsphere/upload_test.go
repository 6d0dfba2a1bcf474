package vsphere

import (
	"archive/tar"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gruntwork-io/terratest/modules/terraform"
	"github.com/stretchr/testify/require"

	"hcilab/test/lab"
	"hcilab/test/platform"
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
