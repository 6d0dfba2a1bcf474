package cli

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"hcilab/internal/platform/nutanix"
	"hcilab/internal/run/site"
)

func tagHostsCommand() *cobra.Command {
	var cluster, caFile string
	var only []string
	var how nutanix.Tagging
	cmd := &cobra.Command{
		Use:   "tag-hosts --cluster NAME",
		Short: "Give a Nutanix cluster's hosts the categories that pin VMs",
		Long: `Give each host of a Nutanix cluster the category ` + nutanix.HostKey + `:<its id>, through
which modules/nutanix pins VMs. Other categories stay as they are.
"terraform apply" does this for the hosts that it needs, so run it only where
the user who applies may not update hosts, or to take the categories off.

Prism Central is named as for the Terraform provider: NUTANIX_ENDPOINT,
NUTANIX_PORT, NUTANIX_INSECURE, and NUTANIX_USERNAME with NUTANIX_PASSWORD, or
NUTANIX_API_KEY.`,
		Example: `  hcilab tag-hosts --cluster lab --dry-run
  hcilab tag-hosts --cluster lab`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cluster == "" {
				return errors.New("name the cluster with --cluster")
			}
			client, err := site.Prism(caFile)
			if err != nil {
				return err
			}
			return site.TagHosts(cmd.Context(), client, cluster, only, how, sayTo(cmd.OutOrStdout()))
		},
	}
	addPrismFlags(cmd, &cluster, &caFile)
	cmd.Flags().StringArrayVar(&only, "host", nil, "only the host of this `name`; may be repeated")
	cmd.Flags().BoolVar(&how.DryRun, "dry-run", false, "say what would change, and change nothing")
	cmd.Flags().BoolVar(&how.Remove, "remove", false, "take the categories off the hosts")
	return cmd
}

func addPrismFlags(cmd *cobra.Command, cluster, caFile *string) {
	cmd.Flags().StringVar(cluster, "cluster", "", "the cluster's `name` in Prism Central")
	cmd.Flags().StringVar(caFile, "ca-file", "", "a PEM `file` with the CA that signed Prism Central's certificate")
}

// deleteSnapshotsCommand is what a destroy of modules/nutanix runs.
func deleteSnapshotsCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "delete-snapshots FLEET",
		Short:  "Delete the recovery points that a run made of a Nutanix fleet",
		Hidden: true,
		Args:   arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			client, err := site.Prism("")
			if err != nil {
				return err
			}
			count, err := client.DeleteSnapshots(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			return printf(cmd, "deleted %d recovery points of %s\n", count, args[0])
		},
	}
}

// prismReadCommand is what a plan of modules/nutanix runs on a Prism Central before 7.5.
func prismReadCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "prism-read",
		Short:  "Answer the named readings of Prism Central on standard input, as JSON",
		Hidden: true,
		Args:   arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			var readings map[string]nutanix.Reading
			if err := json.NewDecoder(cmd.InOrStdin()).Decode(&readings); err != nil {
				return fmt.Errorf("standard input: %w", err)
			}
			client, err := site.Prism("")
			if err != nil {
				return err
			}
			answers := map[string][]any{}
			for name, reading := range readings {
				if answers[name], err = client.Read(cmd.Context(), reading); err != nil {
					return err
				}
			}
			return json.NewEncoder(cmd.OutOrStdout()).Encode(answers)
		},
	}
}
