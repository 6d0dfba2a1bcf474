package site

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"hcilab/internal/platform/nutanix"
	"hcilab/internal/platform/vsphere"
	"hcilab/internal/record"
	"hcilab/internal/run"
	"hcilab/internal/store/locate"
)

// UploadImage sends a qcow2 to Prism Central, for a cluster.
func UploadImage(ctx context.Context, file string, client *nutanix.Client, cluster, name string, say func(string)) (nutanix.Stored, error) {
	image, err := nutanix.OpenImage(file)
	if err != nil {
		return nutanix.Stored{}, err
	}
	defer image.Close() //nolint:errcheck // only read
	say(fmt.Sprintf("uploading %.0f MiB to %s", float64(image.Size)/(1<<20), cluster))
	return image.Upload(ctx, client, cluster, name)
}

// PublishImage puts a qcow2 in the store, and gives a URL that Prism can pull.
func PublishImage(ctx context.Context, file string, at locate.Options, validFor time.Duration, say func(string)) (published nutanix.Published, err error) {
	address, err := bucketAddress(at)
	if err != nil {
		return published, err
	}
	bucket, err := at.S3(address)
	if err != nil {
		return published, err
	}
	image, err := nutanix.OpenImage(file)
	if err != nil {
		return published, err
	}
	defer image.Close() //nolint:errcheck // only read
	say(fmt.Sprintf("publishing %.0f MiB to %s", float64(image.Size)/(1<<20), address))
	if published, err = image.Publish(ctx, bucket, address, validFor); err == nil && !published.AnswersHead {
		say("the store refuses a HEAD of this URL; if Prism then cannot pull it, use `hcilab image upload`, which needs no URL")
	}
	return published, err
}

// bucketAddress is the s3://bucket/prefix under which the store keeps its runs.
func bucketAddress(at locate.Options) (string, error) {
	noBucket := errors.New("an image goes to a bucket; name one with --store or " + locate.StoreVariable + ": s3://bucket/prefix or a store.json")
	if cmp.Or(at.Store, os.Getenv(locate.StoreVariable)) == "" {
		return "", noBucket
	}
	shelf, err := at.Open()
	if err != nil {
		return "", err
	}
	if !strings.HasPrefix(shelf.Address, "s3://") {
		return "", noBucket
	}
	return strings.TrimSuffix(shelf.Address+"/", "/"+record.RunsFolder), nil
}

// CheckImage waits until vCenter has imported a library item, and says whether it is whole.
func CheckImage(ctx context.Context, item string, say func(string)) error {
	// The provider may have been given them as Terraform variables.
	for _, name := range []string{"VSPHERE_SERVER", "VSPHERE_USER", "VSPHERE_PASSWORD"} {
		if os.Getenv(name) == "" {
			say("The library item's files are not checked, since " + name + " is not set.")
			return nil
		}
	}
	err := vsphere.CheckLibraryItem(ctx, item)
	if errors.Is(err, vsphere.ErrBadItem) {
		return run.Failed("%w; make the OVA again with this release's `scripts/build-image --ova`, or run `terraform destroy` to have the same one sent again", err)
	} else if err == nil {
		say("The library item has its descriptor and its disk.")
	}
	return err
}
