package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"hcilab/internal/platform/nutanix"
	"hcilab/internal/run/site"
)

const defaultImage = "images/hcilab.qcow2"

func imageCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "image",
		Short: "Hand the golden image to a platform",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(imageUploadCommand(), imagePublishCommand(), imageCheckCommand(), imageDeleteCommand())
	return cmd
}

func imageUploadCommand() *cobra.Command {
	var cluster, caFile, name string
	cmd := &cobra.Command{
		Use:   "upload [FILE] --cluster NAME",
		Short: "Put the qcow2 into Prism Central, and print its name there",
		Long: `Send a qcow2 (default images/hcilab.qcow2) to Prism Central, which checks its hash,
and print the name for image.name of modules/nutanix. An image that is already
there is not sent again. It stays until you delete it in Prism's console.
With the file as image.source, "terraform apply" does this by itself.

Prism Central is named as for the Terraform provider, by the NUTANIX_ variables.`,
		Example: `  hcilab image upload --cluster lab`,
		Args:    arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if cluster == "" {
				return errors.New("name the cluster that is to hold the image with --cluster")
			}
			client, err := site.Prism(caFile)
			if err != nil {
				return err
			}
			say := sayTo(cmd.ErrOrStderr())
			stored, err := site.UploadImage(cmd.Context(), firstOr(args, defaultImage), client, cluster, name, say)
			if err != nil || wantsJSON(cmd) {
				return answer(cmd, stored, err)
			}
			if !stored.Uploaded {
				say("Prism Central has this image already")
			}
			return printf(cmd, "%s\n", stored.Name)
		},
	}
	addPrismFlags(cmd, &cluster, &caFile)
	cmd.Flags().StringVar(&name, "name", "", "the image's `name` (default hcilab- and the start of its SHA-256)")
	addJSONFlag(cmd)
	return cmd
}

// imageDeleteCommand is what a destroy of modules/nutanix runs.
func imageDeleteCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "delete NAME",
		Short:  "Delete an image that hcilab uploaded to Prism Central",
		Hidden: true,
		Args:   arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			client, err := site.Prism("")
			if err != nil {
				return err
			}
			return client.DeleteImage(cmd.Context(), args[0])
		},
	}
}

func imagePublishCommand() *cobra.Command {
	var at location
	var validFor time.Duration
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
			say := sayTo(cmd.ErrOrStderr())
			published, err := site.PublishImage(cmd.Context(), firstOr(args, defaultImage), at.Options, validFor, say)
			if err != nil || wantsJSON(cmd) {
				return answer(cmd, published, err)
			}
			if !published.Uploaded {
				say("the store has this image already")
			}
			if strings.Contains(published.URL, "?") { // a bare one does not expire
				say("the URL works until " + published.Expires.Format(time.RFC3339))
			}
			return printf(cmd, "%s\n", published.URL)
		},
	}
	at.addFlags(cmd)
	cmd.Flags().Lookup("store").Usage = "the bucket: s3://bucket/prefix or a store.json (default $HCILAB_STORE)"
	cmd.Flags().DurationVar(&validFor, "expires", 24*time.Hour, "how long the URL works; at most 168h")
	addJSONFlag(cmd)
	return cmd
}

func imageCheckCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "check ITEM",
		Short: "Check that a vSphere content library has kept an uploaded OVA",
		Long: `Wait until vCenter has imported the library item with this id, and exit 1 unless it
holds a descriptor and a disk. "terraform apply" runs this before it makes any VM.
It logs in with VSPHERE_SERVER, VSPHERE_USER and VSPHERE_PASSWORD, and checks nothing without them.`,
		Example: `  hcilab image check 1a2b3c4d-0000-4000-8000-5e6f7a8b9c0d`,
		Args:    arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return site.CheckImage(cmd.Context(), args[0], sayTo(cmd.OutOrStdout()))
		},
	}
}
