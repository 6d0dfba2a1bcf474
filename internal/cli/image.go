package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"hcilab/internal/locate"
	"hcilab/internal/nutanix"
	"hcilab/internal/record"
)

func init() { register(imageCommand) }

func imageCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "image",
		Short: "Hand the golden image to a platform",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(imagePublishCommand())
	return cmd
}

func imagePublishCommand() *cobra.Command {
	var at location
	var validFor time.Duration
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "publish [FILE]",
		Short: "Put the qcow2 in the store, and print a URL that Prism can pull",
		Long: `Put a qcow2 (default images/hcilab.qcow2) in the store, under images/<SHA-256>/,
and print a signed URL for image.source of modules/nutanix. An image that is
already there is not sent again. Whoever has the URL can download the image.`,
		Example: `  hcilab image publish --store s3://bench --endpoint-url https://s3.example.com`,
		Args:    arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if validFor < time.Second || validFor > nutanix.LongestLink {
				return fmt.Errorf("--expires must be from 1s to %.0fh, the most that S3 allows", nutanix.LongestLink.Hours())
			}
			address, err := bucketAddress(at)
			if err != nil {
				return err
			}
			bucket, err := at.s3(cmd.Context(), address)
			if err != nil {
				return err
			}
			image, err := nutanix.OpenImage(append(args, "images/hcilab.qcow2")[0])
			if err != nil {
				return err
			}
			defer image.Close() //nolint:errcheck // only read
			fmt.Fprintf(cmd.ErrOrStderr(), "publishing %.0f MiB to %s\n", float64(image.Size)/(1<<20), address)
			published, err := image.Publish(cmd.Context(), bucket, address, validFor)
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), published)
			}
			if !published.Uploaded {
				fmt.Fprintln(cmd.ErrOrStderr(), "the store has this image already")
			}
			fmt.Fprintln(cmd.ErrOrStderr(), "the URL works until", published.Expires.Format(time.RFC3339))
			_, err = fmt.Fprintln(cmd.OutOrStdout(), published.URL)
			return err
		},
	}
	at.addFlags(cmd)
	cmd.Flags().Lookup("store").Usage = "the bucket: s3://bucket/prefix or a store.json (default $HCILAB_STORE)"
	cmd.Flags().DurationVar(&validFor, "expires", 24*time.Hour, "how long the URL works; at most 168h")
	addJSONFlag(cmd, &asJSON)
	return cmd
}

// bucketAddress is the s3://bucket/prefix under which the store keeps its runs.
func bucketAddress(at location) (string, error) {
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
