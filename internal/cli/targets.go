package cli

import (
	"context"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"hcilab/internal/agent/exporter"
	"hcilab/internal/plan"
	"hcilab/internal/platform/local"
	"hcilab/internal/record"
)

func init() { register(targetsCommand) }

// targetGroup is one element of a Prometheus file_sd list.
type targetGroup struct {
	Targets []string          `json:"targets"`
	Labels  map[string]string `json:"labels"`
}

func targetsCommand() *cobra.Command {
	var at location
	var output string
	cmd := &cobra.Command{
		Use:   "targets [RUN]",
		Short: "Write a run's exporters as a Prometheus file_sd list",
		Long: `Write the exporters of a run's VMs as a list for Prometheus's file_sd_configs.
The run needs exporters = true. A VM is listed once it has joined the run.`,
		Example:           "  hcilab targets latest --store s3://bucket/lab --output /etc/prometheus/hcilab.json",
		Args:              arguments(0, 1),
		ValidArgsFunction: at.completeRuns,
		RunE: func(cmd *cobra.Command, args []string) error {
			run, err := at.open(cmd.Context(), runArg(args))
			if err != nil {
				return err
			}
			groups, absent, err := listTargets(cmd.Context(), run)
			if err != nil {
				return err
			}
			if len(groups) == 0 {
				return fmt.Errorf("no VM of %s has joined yet; try again when `hcilab watch` shows them", run.Plan.RunID)
			}
			if len(absent) > 0 {
				fmt.Fprintf(cmd.ErrOrStderr(), "hcilab: left out %s, with no address yet; run this again when all have joined\n", record.Names(absent))
			}
			if output == "" {
				return printJSON(cmd.OutOrStdout(), groups)
			}
			return writeFile(cmd.Context(), output, func(w io.Writer) error { return printJSON(w, groups) })
		},
	}
	at.addFlags(cmd)
	cmd.Flags().StringVarP(&output, "output", "o", "", "replace this `file` in one step, so that Prometheus never reads half of it")
	return cmd
}

// listTargets gives each exporter of each VM, and the VMs whose address is not known.
func listTargets(ctx context.Context, run *record.Run) (groups []targetGroup, absent []string, err error) {
	if !run.Plan.Exporters {
		return nil, nil, fmt.Errorf("%s has no exporters; set exporters = true and apply again", run.Plan.RunID)
	}
	forwards, err := record.Optional[local.Forwards](ctx, run, local.ForwardsKey)
	if err != nil {
		return nil, nil, err
	}
	for _, vm := range run.Plan.VMs() {
		address, err := addressOf(ctx, run, vm, forwards)
		if err != nil {
			return nil, nil, err
		}
		if address == nil {
			absent = append(absent, vm.Name)
			continue
		}
		add := func(name string, port int) {
			groups = append(groups, targetGroup{Targets: []string{address(port)}, Labels: map[string]string{
				"run_id": run.Plan.RunID, "vm": vm.Name, "group": vm.Group, "node": vm.Node, "exporter": name,
			}})
		}
		add("agent", exporter.AgentPort)
		add("node", exporter.NodePort)
		if runsPostgres(run.Plan, vm) {
			add("postgres", exporter.PostgresPort)
		}
	}
	return groups, absent, nil
}

// addressOf says where this machine reaches a VM's ports, or gives nil if that is not known yet.
func addressOf(ctx context.Context, run *record.Run, vm plan.VM, forwards *local.Forwards) (func(port int) string, error) {
	if forwards != nil || run.Plan.Platform.Name == "local" {
		// A local guest's own address exists only inside its QEMU.
		if forwards == nil || (*forwards)[vm.Name] == nil {
			return nil, nil
		}
		return func(port int) string { return (*forwards)[vm.Name][port] }, nil
	}
	facts, err := record.Optional[record.Facts](ctx, run, record.VMKey(record.FactsFolder, vm.Name))
	if err != nil || facts == nil {
		return nil, err
	}
	// Guests write their facts, so nothing but an IP address is passed on.
	at := slices.IndexFunc(facts.Addresses, func(a string) bool { return net.ParseIP(a) != nil })
	if at < 0 {
		return nil, nil
	}
	return func(port int) string { return net.JoinHostPort(facts.Addresses[at], strconv.Itoa(port)) }, nil
}

func runsPostgres(p *plan.Plan, vm plan.VM) bool {
	return slices.ContainsFunc(p.Steps, func(s plan.Step) bool {
		return slices.ContainsFunc(s.Run, func(e plan.Entry) bool { return e.Workload.Tool == "pgbench" && e.Runs(vm) })
	})
}
