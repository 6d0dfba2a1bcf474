package nutanix

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/nutanix/ntnx-api-golang-clients/vmm-go-client/v4/models/vmm/v4/ahv/config"
	"github.com/stretchr/testify/require"

	"hcilab/internal/platform/nutanix"
	"hcilab/internal/store"
	"hcilab/internal/testenv"
	"hcilab/test/platform"
)

// writeImage makes a file that begins as a qcow2 does, and gives its path and SHA-256.
func writeImage(t *testing.T, size int) (path, sum string) {
	t.Helper()
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data[16:]) // never fails
	copy(data, "QFI\xfb\x00\x00\x00\x03")
	path = filepath.Join(t.TempDir(), "my image.qcow2")
	require.NoError(t, os.WriteFile(path, data, 0o644))
	digest := sha256.Sum256(data)
	return path, hex.EncodeToString(digest[:])
}

func (s *site) publish(t *testing.T, bucket store.Config, args ...string) string {
	t.Helper()
	cmd := s.hcilab(t, append([]string{"image", "publish", "--store", "s3://" + bucket.Bucket + "/team a+b"}, args...)...)
	cmd.Env = append(cmd.Env, "HCILAB_STORE=", "AWS_PROFILE=", "AWS_SESSION_TOKEN=", "AWS_ENDPOINT_URL_S3="+bucket.Endpoint,
		"AWS_ACCESS_KEY_ID="+bucket.AccessKey, "AWS_SECRET_ACCESS_KEY="+bucket.SecretKey)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(t, err, "%s", &stderr)
	require.NotContains(t, string(out)+stderr.String(), bucket.SecretKey)
	return strings.TrimSuffix(string(out), "\n")
}

func TestPublishedImageIsPulled(t *testing.T) {
	t.Parallel()
	s := fakeSite(t, 1)
	before := s.inventory(t)
	e := s.experiment(t, "stamp", nil)
	bucket := testenv.Store(t)
	file, sum := writeImage(t, 40<<20)
	link := s.publish(t, bucket, file)

	// An unsigned URL does not open the bucket, and the failed task leaves nothing.
	unsigned, _, _ := strings.Cut(link, "?")
	e.set(t, vars{"image": vars{"source": unsigned}})
	require.Contains(t, e.failedApply(t), "cannot download the image: 403")

	e.set(t, vars{"image": vars{"source": link}})
	first := e.apply(t)
	e.check(t, first)
	image := s.bootImage(t, first)
	require.Equal(t, sum, s.fake.Pulled(image))

	// Signed afresh, the image is neither sent nor pulled again, and the fleet stays.
	var again nutanix.Published
	require.NoError(t, json.Unmarshal([]byte(s.publish(t, bucket, file, "--json", "--expires", "1h")), &again))
	require.False(t, again.Uploaded)
	require.NotEqual(t, link, again.URL)
	key := "team a+b/images/" + sum + "/hcilab.qcow2"
	require.Equal(t, "s3://"+bucket.Bucket+"/"+key, again.Object)
	s3, err := store.NewS3(bucket)
	require.NoError(t, err)
	object, err := s3.Client().StatObject(t.Context(), bucket.Bucket, key, minio.StatObjectOptions{})
	require.NoError(t, err)
	require.True(t, strings.HasSuffix(object.ETag, "-3"), "%s is not the ETag of three parts", object.ETag)
	e.set(t, vars{"image": vars{"source": again.URL}})
	platform.RequireEmptyPlan(t, e.Options)

	// A new run keeps the image, and a new image takes the old one's place.
	e.set(t, vars{"run_label": "again"})
	second := e.apply(t)
	require.NotEqual(t, first.FleetID, second.FleetID)
	require.Equal(t, image, s.bootImage(t, second))

	file, sum = writeImage(t, 1<<20)
	e.set(t, vars{"image": vars{"source": s.publish(t, bucket, file)}})
	require.Equal(t, sum, s.fake.Pulled(s.bootImage(t, e.apply(t))))
	require.Len(t, names(t, s, imagesPath), 2, "the site's own, and the new one")
	e.destroy(t, before)
}

// bootImage is the name of the image from which the blueprint stamp's VM was cloned.
func (s *site) bootImage(t *testing.T, out platform.Outputs) string {
	t.Helper()
	received, ok := s.fake.Received(out.VMs["vm-0"].Name)
	require.True(t, ok)
	source := received.Spec.Disks[0].GetBackingInfo().(config.VmDisk).DataSource.GetReference().(config.ImageReference)
	return names(t, s, imagesPath)[*source.ImageExtId]
}
