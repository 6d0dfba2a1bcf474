package run

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"

	"hcilab/internal/agent/exporter"
	"hcilab/internal/plan"
	"hcilab/internal/platform/local/fleet"
	"hcilab/internal/record"
)

// TargetGroup is one element of a Prometheus file_sd list.
type TargetGroup struct {
	Targets []string          `json:"targets"`
	Labels  map[string]string `json:"labels"`
}

// Targets gives each exporter of each VM, and the VMs whose address is not known.
func Targets(ctx context.Context, run *record.Run) (groups []TargetGroup, absent []string, err error) {
	if !run.Plan.Exporters {
		return nil, nil, fmt.Errorf("%s has no exporters; set exporters = true and apply again", run.Plan.RunID)
	}
	forwards, err := record.Optional[fleet.Forwards](ctx, run, fleet.ForwardsKey)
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
			groups = append(groups, TargetGroup{Targets: []string{address(port)}, Labels: map[string]string{
				"run_id": run.Plan.RunID, "vm": vm.Name, "group": vm.Group, "node": vm.Node, "exporter": name,
			}})
		}
		add("agent", exporter.AgentPort)
		add("node", exporter.NodePort)
		for _, e := range exporter.OfTools(run.Plan, vm) {
			add(e.Name, e.Port)
		}
	}
	if len(groups) == 0 {
		return nil, nil, fmt.Errorf("no VM of %s has joined yet; try again when `hcilab watch` shows them", run.Plan.RunID)
	}
	return groups, absent, nil
}

// addressOf says where this machine reaches a VM's ports, or gives nil if that is not known yet.
func addressOf(ctx context.Context, run *record.Run, vm plan.VM, forwards *fleet.Forwards) (func(port int) string, error) {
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
