package nutanix

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/nutanix/ntnx-api-golang-clients/vmm-go-client/v4/models/vmm/v4/content"
	"github.com/stretchr/testify/require"

	"hcilab/internal/testenv"
	"hcilab/test/fakeprism"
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

func TestUploadedImageBootsAFleet(t *testing.T) {
	t.Parallel()
	s := fakeSite(t, 1)
	s.fake.AskSizeFirst()
	e := s.experiment(t, "stamp", nil)
	file, sum := writeImage(t, 1<<20)
	name, err := s.upload(t, file, "--cluster", "lab")
	require.NoError(t, err, name)
	e.set(t, vars{"image": vars{"name": name}})
	require.Equal(t, sum, s.fake.Pulled(s.bootImage(t, e.apply(t))))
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
