package nutanix

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gruntwork-io/terratest/modules/terraform"
	"github.com/nutanix/ntnx-api-golang-clients/vmm-go-client/v4/models/vmm/v4/content"
	"github.com/stretchr/testify/require"

	"hcilab/internal/platform/nutanix"
	"hcilab/internal/testenv"
	"hcilab/test/fakeprism"
	"hcilab/test/lab"
	"hcilab/test/platform"
)

// upload gives the last line of what the command printed.
func (s *site) upload(t *testing.T, args ...string) (string, error) {
	t.Helper()
	out, err := s.hcilab(t, append([]string{"image", "upload"}, args...)...).CombinedOutput()
	lines := strings.Split(strings.TrimSpace(string(out)), "\n")
	if err != nil {
		return string(out), err
	}
	return lines[len(lines)-1], nil
}

func TestApplyTagsItsHostsAndSendsTheImage(t *testing.T) {
	t.Parallel()
	s := untaggedSite(t, 3)
	s.fake.TagHost(host(0), "Licence", "oracle")
	ids := map[string]string{}
	for id, name := range names(t, s, hostsPath) {
		ids[name] = id
	}
	s.fake.TagHost(host(0), nutanix.HostKey, ids[host(1)]) // on the wrong host, where a policy would still find exactly one
	file, sum := writeImage(t, 1<<20)
	e := s.experiment(t, "wide", vars{"image": vars{"source": file}, "nodes": []string{host(0), host(1)}, "hcilab": lab.Hcilab(t)})

	s.fake.Fail(fakeprism.UploadImage, "", "the container is full")
	require.Contains(t, e.failedApply(t), "the container is full")
	require.Empty(t, names(t, s, vmsPath))
	s.fake.Heal()

	out := e.apply(t)
	e.check(t, out)
	require.Equal(t, sum, s.fake.Pulled(s.bootImage(t, out)))
	tags := func() [][]string {
		return [][]string{s.fake.HostTags(host(0)), s.fake.HostTags(host(1)), s.fake.HostTags(host(2))}
	}
	want := [][]string{{"Licence:oracle", "hcilab-host:" + ids[host(0)]}, {"hcilab-host:" + ids[host(1)]}, nil}
	require.Equal(t, want, tags())

	// The same bytes under another path are the same image, and other bytes another.
	again, _ := writeImage(t, 1<<20)
	e.set(t, vars{"image": vars{"source": again}})
	platform.RequireEmptyPlan(t, e.Options)
	if testenv.Full() {
		again, sum = writeImage(t, 1<<10)
		e.set(t, vars{"image": vars{"source": again}})
		require.Equal(t, sum, s.fake.Pulled(s.bootImage(t, e.apply(t))))
		require.Len(t, names(t, s, imagesPath), 2, "the site's own, and the new one")
	}

	require.NoError(t, os.Remove(again))
	terraform.Destroy(t, e.Options)
	require.Equal(t, []string{"golden"}, slices.Collect(maps.Values(names(t, s, imagesPath))))
	require.Empty(t, names(t, s, vmsPath))
	require.Equal(t, want, tags())
}

func TestUploadIsMadeOnceAndLeavesNoHalf(t *testing.T) {
	t.Parallel()
	s := untaggedSite(t, 1)
	s.env["NUTANIX_PASSWORD"], s.env["NUTANIX_API_KEY"] = "", fakeprism.APIKey
	file, sum := writeImage(t, 1<<20)
	fails := func(says string, images int, args ...string) {
		t.Helper()
		out, err := s.upload(t, args...)
		require.Error(t, err)
		require.Contains(t, out, says)
		require.Len(t, names(t, s, imagesPath), images)
	}
	fails("--cluster", 1, file)
	fails(`no cluster is named "lba"`, 1, file, "--cluster", "lba")
	s.fake.Fail(fakeprism.UploadImage, "", "the container is full")
	fails("the container is full", 1, file, "--cluster", "lab")
	s.fake.Fail(fakeprism.DeleteImage, "", "Prism is busy")
	fails("cannot delete the unfinished image", 2, file, "--cluster", "lab")
	s.fake.Heal()

	name, err := s.upload(t, file, "--cluster", "lab")
	require.NoError(t, err, name)
	require.Equal(t, "hcilab-"+sum[:12], name)
	require.Equal(t, sum, s.fake.Pulled(name))
	require.Len(t, names(t, s, imagesPath), 2, "the empty one is gone")
	writes := s.fake.Writes()
	again, err := s.upload(t, file, "--cluster", "lab")
	require.NoError(t, err, again)
	require.Equal(t, name, again)
	require.Equal(t, writes, s.fake.Writes())

	file, sum = writeImage(t, 1<<10)
	s.fake.AddImage("hcilab-"+sum[:12], content.IMAGETYPE_DISK_IMAGE)
	fails("another image is named", 3, file, "--cluster", "lab")

	for _, name := range []string{"golden", "absent", name} {
		require.NoError(t, s.hcilab(t, "image", "delete", name).Run())
	}
	require.ElementsMatch(t, []string{"golden", "hcilab-" + sum[:12]}, slices.Collect(maps.Values(names(t, s, imagesPath))), "only hcilab's own has gone")
}

// The proxy stands for a store that holds a signature to its method, as Amazon's does.
func TestPublishPrefersAURLThatAnswersHead(t *testing.T) {
	t.Parallel()
	s, bucket := untaggedSite(t, 1), testenv.Store(t)
	behind, err := url.Parse(bucket.Endpoint)
	require.NoError(t, err)
	strict := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch keyless := r.Method == http.MethodHead && r.Header.Get("Authorization") == ""; {
		case keyless && r.URL.RawQuery != "":
			w.WriteHeader(http.StatusForbidden)
		case keyless && strings.Contains(r.URL.Path, "/open/"):
			w.WriteHeader(http.StatusOK)
		default:
			httputil.NewSingleHostReverseProxy(behind).ServeHTTP(w, r)
		}
	}))
	t.Cleanup(strict.Close)
	bucket.Endpoint = strict.URL
	file, sum := writeImage(t, 1<<10)

	require.Contains(t, s.publish(t, bucket, file, "--json"), `"answers_head": false`)
	link := s.publish(t, bucket, file, "--store", "s3://"+bucket.Bucket+"/open")
	require.Equal(t, strict.URL+"/"+bucket.Bucket+"/open/images/"+sum+"/hcilab.qcow2", link)
}
