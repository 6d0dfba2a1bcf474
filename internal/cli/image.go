package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"hcilab/internal/platform/nutanix"
	"hcilab/internal/record"
	"hcilab/internal/store/locate"
)

func init() { register(imageCommand) }

func imageCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "image",
		Short: "Hand the golden image to a platform",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(imageUploadCommand(), imagePublishCommand(), imageCheckCommand())
	return cmd
}

func imageUploadCommand() *cobra.Command {
	var cluster, caFile string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "upload [FILE] --cluster NAME",
		Short: "Put the qcow2 into Prism Central, and print its name there",
		Long: `Send a qcow2 (default images/hcilab.qcow2) to Prism Central, which checks its hash,
and print the name for image.name of modules/nutanix. An image that is already
there is not sent again. It stays until you delete it in Prism's console.

Prism Central is named as for the Terraform provider, by the NUTANIX_ variables.`,
		Example: `  hcilab image upload --cluster lab`,
		Args:    arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if cluster == "" {
				return errors.New("name the cluster that is to hold the image with --cluster")
			}
			client, err := prismClient(caFile)
			if err != nil {
				return err
			}
			image, err := openImage(cmd, args, "uploading %.0f MiB to %s\n", cluster)
			if err != nil {
				return err
			}
			defer image.Close() //nolint:errcheck // only read
			stored, err := image.Upload(cmd.Context(), client, cluster)
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), stored)
			}
			if !stored.Uploaded {
				fmt.Fprintln(cmd.ErrOrStderr(), "Prism Central has this image already")
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), stored.Name)
			return err
		},
	}
	addPrismFlags(cmd, &cluster, &caFile)
	addJSONFlag(cmd, &asJSON)
	return cmd
}

// openImage opens the file that a command names, and announces its size and where it goes.
func openImage(cmd *cobra.Command, args []string, format, to string) (*nutanix.Image, error) {
	image, err := nutanix.OpenImage(append(args, "images/hcilab.qcow2")[0])
	if err == nil {
		fmt.Fprintf(cmd.ErrOrStderr(), format, float64(image.Size)/(1<<20), to)
	}
	return image, err
}

func imagePublishCommand() *cobra.Command {
	var at location
	var validFor time.Duration
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "publish [FILE]",
		Short: "Put the qcow2 in the store, and print a URL that Prism can pull",
		Long: `Put a qcow2 (default images/hcilab.qcow2) in the store, under images/<SHA-256>/,
and print a URL for image.source of modules/nutanix. An image that is already
there is not sent again. Whoever has the URL can download the image.

The URL is signed, and so on most stores good for GET alone, unless the store
lets anybody read the image. "hcilab image upload" needs no URL.`,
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
			image, err := openImage(cmd, args, "publishing %.0f MiB to %s\n", address)
			if err != nil {
				return err
			}
			defer image.Close() //nolint:errcheck // only read
			published, err := image.Publish(cmd.Context(), bucket, address, validFor)
			if err != nil {
				return err
			}
			if !published.AnswersHead {
				fmt.Fprintln(cmd.ErrOrStderr(), "the store refuses a HEAD of this URL; if Prism then cannot pull it, use `hcilab image upload`, which needs no URL")
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), published)
			}
			if !published.Uploaded {
				fmt.Fprintln(cmd.ErrOrStderr(), "the store has this image already")
			}
			if strings.Contains(published.URL, "?") { // a bare one does not expire
				fmt.Fprintln(cmd.ErrOrStderr(), "the URL works until", published.Expires.Format(time.RFC3339))
			}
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
