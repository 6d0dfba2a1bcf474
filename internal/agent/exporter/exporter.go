// Package exporter serves a guest's Prometheus endpoints: the agent's own
// metrics, node_exporter and postgres_exporter.
package exporter

import (
	"context"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"time"

	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/workload/account"
	"hcilab/internal/workload/process"
)

// The ports on which a guest listens.
const (
	AgentPort    = 9464
	NodePort     = 9100
	PostgresPort = 9187
)

// Start serves the agent's metrics and runs node_exporter until ctx ends. The
// disks let a query label node_exporter's figures by role.
func Start(ctx context.Context, vm plan.VM, p *plan.Plan, current func() record.Heartbeat, disks ...record.DiskFacts) error {
	listener, err := net.Listen("tcp", fmt.Sprintf(":%d", AgentPort))
	if err != nil {
		return fmt.Errorf("the agent's exporter: %w", err)
	}
	// The default collectors would cost the guest several times the CPU.
	if _, err := launch(ctx, "prometheus-node-exporter", "nobody", NodePort, nil, "--collector.disable-defaults",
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

// StartPostgres runs postgres_exporter for the server that dsn names, until stop is called.
func StartPostgres(dsn string) (stop func(), err error) {
	return launch(context.Background(), "prometheus-postgres-exporter", "postgres", PostgresPort, []string{"DATA_SOURCE_NAME=" + dsn})
}

// launch runs an exporter. If it dies later the run goes on, since no result depends on it.
func launch(ctx context.Context, program, user string, port int, env []string, args ...string) (stop func(), err error) {
	ctx, cancel := context.WithCancel(ctx)
	cmd := process.Command(ctx, program, append(args, fmt.Sprintf("--web.listen-address=:%d", port))...)
	var said process.Tail
	cmd.Env, cmd.Stderr, cmd.Dir = append(os.Environ(), env...), &said, "/"
	if cmd.SysProcAttr.Credential, err = account.Credential(user); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		cancel()
		return nil, fmt.Errorf("%w; use an image from scripts/build-image, or set exporters = false", err)
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := cmd.Wait(); err != nil && ctx.Err() == nil {
			log.Print(said.Explain(program, err))
		}
	}()
	return func() { cancel(); <-done }, nil
}
