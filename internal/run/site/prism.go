// Package site is what is done to a platform outside any run: handing it the
// golden image, and readying its hosts.
package site

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"hcilab/internal/platform/nutanix"
	"hcilab/internal/run"
	"hcilab/internal/text"
)

// Prism connects to the Prism Central that the NUTANIX_ variables name. caFile may be empty.
func Prism(caFile string) (*nutanix.Client, error) {
	config, err := nutanix.FromEnvironment(os.Getenv)
	if err != nil {
		return nil, err
	}
	if caFile != "" {
		pem, err := os.ReadFile(caFile)
		if err != nil {
			return nil, fmt.Errorf("--ca-file: %w", err)
		}
		config.Insecure, config.CAPEM = false, []byte(text.Decode(pem))
	}
	return nutanix.NewClient(config)
}

// TagHosts changes the category of each host of a cluster, or only of those named, and says what became of it.
// One that fails does not stop the others.
func TagHosts(ctx context.Context, client *nutanix.Client, cluster string, only []string, how nutanix.Tagging, say func(string)) error {
	hosts, err := client.Hosts(ctx, cluster)
	if err != nil {
		return err
	}
	for _, name := range only {
		if !slices.ContainsFunc(hosts, func(h nutanix.Host) bool { return h.Name == name }) {
			return fmt.Errorf("the cluster %q has no host named %q that can run VMs", cluster, name)
		}
	}
	hosts = slices.DeleteFunc(hosts, func(h nutanix.Host) bool { return len(only) > 0 && !slices.Contains(only, h.Name) })
	state := "tagged"
	if how.Remove {
		state = "untagged"
	}
	var failures []error
	for _, host := range hosts {
		changed, err := client.Tag(ctx, host, how)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			failures = append(failures, fmt.Errorf("%s: %w", host.Name, err))
		case !changed:
			say(host.Name + ": already " + state)
		case how.DryRun:
			say(host.Name + ": would be " + state)
		default:
			say(host.Name + ": " + state)
		}
	}
	if len(failures) > 0 {
		return run.Failed("%d of %d hosts failed; running the command again retries only those\n%w", len(failures), len(hosts), errors.Join(failures...))
	}
	return nil
}
