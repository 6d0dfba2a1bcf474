package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"hcilab/internal/platform/nutanix"
	"hcilab/internal/render/plain"
)

func init() { register(tagHostsCommand) }

func tagHostsCommand() *cobra.Command {
	var cluster, caFile string
	var how nutanix.Tagging
	cmd := &cobra.Command{
		Use:   "tag-hosts --cluster NAME",
		Short: "Give a Nutanix cluster's hosts the categories that pin VMs",
		Long: `Give each host of a Nutanix cluster the category ` + nutanix.HostKey + `:<its id>, through
which modules/nutanix pins VMs. Run it once per cluster, and again after adding
a host. Other categories stay as they are.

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
			client, err := prismClient(caFile)
			if err != nil {
				return err
			}
			return tagHosts(cmd, client, cluster, how)
		},
	}
	addPrismFlags(cmd, &cluster, &caFile)
	cmd.Flags().BoolVar(&how.DryRun, "dry-run", false, "say what would change, and change nothing")
	cmd.Flags().BoolVar(&how.Remove, "remove", false, "take the categories off the hosts")
	return cmd
}

func addPrismFlags(cmd *cobra.Command, cluster, caFile *string) {
	cmd.Flags().StringVar(cluster, "cluster", "", "the cluster's `name` in Prism Central")
	cmd.Flags().StringVar(caFile, "ca-file", "", "a PEM `file` with the CA that signed Prism Central's certificate")
}

func prismClient(caFile string) (*nutanix.Client, error) {
	config, err := nutanix.FromEnvironment(os.Getenv)
	if err != nil {
		return nil, err
	}
	if caFile != "" {
		config.Insecure = false
		if config.CAPEM, err = os.ReadFile(caFile); err != nil {
			return nil, fmt.Errorf("--ca-file: %w", err)
		}
	}
	return nutanix.NewClient(config)
}

func tagHosts(cmd *cobra.Command, client *nutanix.Client, cluster string, how nutanix.Tagging) error {
	hosts, err := client.Hosts(cmd.Context(), cluster)
	if err != nil {
		return err
	}
	state := "tagged"
	if how.Remove {
		state = "untagged"
	}
	var failures []error
	for _, host := range hosts {
		changed, err := client.Tag(cmd.Context(), host, how)
		switch {
		case cmd.Context().Err() != nil:
			return cmd.Context().Err()
		case err != nil:
			failures = append(failures, fmt.Errorf("%s: %w", host.Name, err))
		case !changed:
			fmt.Fprintf(cmd.OutOrStdout(), "%s: already %s\n", plain.Lines(host.Name), state)
		case how.DryRun:
			fmt.Fprintf(cmd.OutOrStdout(), "%s: would be %s\n", plain.Lines(host.Name), state)
		default:
			fmt.Fprintf(cmd.OutOrStdout(), "%s: %s\n", plain.Lines(host.Name), state)
		}
	}
	if len(failures) > 0 {
		return failed("%d of %d hosts failed; running the command again retries only those\n%w", len(failures), len(hosts), errors.Join(failures...))
	}
	return nil
}
