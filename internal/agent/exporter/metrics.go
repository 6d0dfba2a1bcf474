package exporter

import (
	"net/http"
	"path/filepath"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"hcilab/internal/plan"
	"hcilab/internal/record"
)

func handler(vm plan.VM, p *plan.Plan, current func() record.Heartbeat, disks []record.DiskFacts) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(prometheus.CollectorFunc(func(metrics chan<- prometheus.Metric) {
		gauge := func(name, help string, value float64, labels prometheus.Labels) {
			metrics <- prometheus.MustNewConstMetric(prometheus.NewDesc("hcilab_"+name, help, nil, labels), prometheus.GaugeValue, value)
		}
		beat := current()
		step := p.Steps[min(max(beat.Step, 0), len(p.Steps)-1)]
		gauge("info", "The run and the VM that this agent belongs to.", 1, prometheus.Labels{"run": p.RunID, "name": vm.Name, "blueprint": p.Name})
		gauge("step_info", "The current step, and what the VM is doing in it.", 1, prometheus.Labels{"step": step.Name(), "phase": step.Phase, "state": beat.State})
		gauge("step", "The number of the current step, from 1.", float64(min(beat.Step+1, len(p.Steps))), nil)
		gauge("steps", "The number of steps in the run.", float64(len(p.Steps)), nil)
		gauge("iops", "Operations per second, as the tools report them.", beat.IOPS, nil)
		gauge("tps", "Transactions per second, as the tools report them.", beat.TPS, nil)
		gauge("bytes_per_second", "Throughput, as the tools report it.", beat.BytesPerS, nil)
		gauge("prefill_ratio", "The share of the current prefill that is done.", beat.Progress, nil)
		for _, d := range disks {
			gauge("disk_info", "A data disk's role.", 1, prometheus.Labels{"device": filepath.Base(d.Device), "role": d.Role, "index": strconv.Itoa(d.Index)})
		}
	}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	return mux
}
