// Package exporter serves a guest's Prometheus endpoints: the agent's own
// metrics and node_exporter.
package exporter

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"slices"
	"time"

	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/workload"
	"hcilab/internal/workload/process"
	"hcilab/internal/workload/tools"
)

// The ports on which a guest listens.
const (
	AgentPort = 9464
	NodePort  = 9100
)

// Ports lists every port on which a guest may listen, with those of the tools' exporters.
func Ports() []int {
	ports := []int{NodePort}
	for _, name := range tools.Names() {
		if port := tools.Traits(name).Exporter.Port; port != 0 {
			ports = append(ports, port)
		}
	}
	return append(ports, AgentPort)
}

// OfTools lists the exporters that a VM's tools run at some time in a plan.
func OfTools(p *plan.Plan, vm plan.VM) (all []workload.Exporter) {
	for _, s := range p.Steps {
		for _, e := range s.Run {
			if own := tools.Traits(e.Workload.Tool).Exporter; own.Name != "" && e.Runs(vm) && !slices.Contains(all, own) {
				all = append(all, own)
			}
		}
	}
	return all
}

// Start serves the agent's metrics and runs node_exporter until ctx ends. The
// disks let a query label node_exporter's figures by role.
func Start(ctx context.Context, vm plan.VM, p *plan.Plan, current func() record.Heartbeat, disks []record.DiskFacts) error {
	listener, err := net.Listen("tcp", fmt.Sprintf(":%d", AgentPort))
	if err != nil {
		return fmt.Errorf("the agent's exporter: %w", err)
	}
	// The default collectors would cost the guest several times the CPU.
	if _, err := process.Exporter(ctx, "prometheus-node-exporter", "nobody", NodePort, nil, "--collector.disable-defaults",
		"--collector.cpu", "--collector.diskstats", "--collector.filesystem", "--collector.loadavg", "--collector.meminfo",
		"--collector.netdev", "--collector.pressure", "--collector.stat", "--collector.uname", "--collector.vmstat"); err != nil {
		_ = listener.Close()
		return err
	}
	server := &http.Server{Handler: handler(vm, p, current, disks), ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }()
	context.AfterFunc(ctx, func() { _ = server.Close() })
	return nil
}
