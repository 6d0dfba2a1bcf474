package vsphere

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/vmware/govmomi/vim25/types"

	"hcilab/internal/record"
)

// Real-time counters. A virtual disk's exist on every kind of datastore, which
// a datastore's own do not. Its latencies in milliseconds are whole numbers,
// and read 0 on flash, so these are the ones in microseconds.
const (
	hostCPU      = "cpu.usage.average" // in hundredths of a percent
	diskReads    = "virtualDisk.numberReadAveraged.average"
	diskWrites   = "virtualDisk.numberWriteAveraged.average"
	readLatency  = "virtualDisk.readLatencyUS.latest"
	writeLatency = "virtualDisk.writeLatencyUS.latest"
)

// entitiesPerQuery keeps an answer small.
const entitiesPerQuery = 32

// reading is one entity's counters for one interval.
type reading struct {
	// at is the interval's end, by vCenter's clock.
	at      time.Time
	seconds float64
	// values leaves out what vCenter marks as missing.
	values map[series]float64
}

type series struct{ counter, instance string }

// Samples gives each node's CPU, and the IOPS and mean latency of the run's data disks on each datastore.
func (d *Driver) Samples(ctx context.Context, from, to time.Time) (samples []record.PlatformSample, err error) {
	err = d.do(ctx, func(s *session) error {
		from, to := from.Add(s.ahead), to.Add(s.ahead)
		cpu, cpuErr := d.nodeSamples(ctx, s, from, to)
		storage, storageErr := d.storageSamples(ctx, s, from, to)
		samples = append(cpu, storage...)
		for i := range samples {
			samples[i].At = samples[i].At.Add(-s.ahead)
		}
		// One error is passed on as it is, so that a lost session can be told.
		return cmp.Or(cpuErr, storageErr)
	})
	slices.SortFunc(samples, func(a, b record.PlatformSample) int {
		return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.Metric, b.Metric), cmp.Compare(a.Of, b.Of))
	})
	return samples, err
}

func (d *Driver) nodeSamples(ctx context.Context, s *session, from, to time.Time) ([]record.PlatformSample, error) {
	hosts, err := d.readHosts(ctx, s, d.nodes(), "runtime.connectionState")
	if err != nil {
		return nil, err
	}
	var up []ref
	for _, host := range hosts {
		if connected(host) {
			up = append(up, host.Self)
		}
	}
	readings, err := s.query(ctx, up, "", from, to, hostCPU)
	var samples []record.PlatformSample
	for node, host := range d.hosts {
		for _, r := range readings[host] {
			if value, ok := r.values[series{hostCPU, ""}]; ok {
				samples = append(samples, record.PlatformSample{Metric: record.NodeCPU, Of: node, At: r.at, Seconds: r.seconds, Value: value / 100})
			}
		}
	}
	return samples, err
}

func (d *Driver) storageSamples(ctx context.Context, s *session, from, to time.Time) ([]record.PlatformSample, error) {
	vms, err := d.readFleet(ctx, s, "runtime.connectionState", "runtime.powerState", "runtime.bootTime", "config.hardware.device")
	if err != nil {
		return nil, err
	}
	datastores, err := readDatastores(ctx, s, vms, "name")
	if err != nil {
		return nil, err
	}
	var asked []ref
	for _, vm := range vms {
		if vm.Runtime.ConnectionState == types.VirtualMachineConnectionStateConnected && len(dataDisks(vm)) > 0 {
			asked = append(asked, vm.Self)
		}
	}
	// A sum over part of the fleet would look right and be wrong, so any error gives none.
	readings, err := s.query(ctx, asked, "*", from, to, diskReads, diskWrites, readLatency, writeLatency)
	if err != nil {
		return nil, err
	}
	var fleet []vmReadings
	for name, vm := range vms {
		member := vmReadings{readings: readings[vm.Self], datastores: map[string]string{}}
		for _, disk := range dataDisks(vm) {
			member.datastores[disk.instance] = datastores[disk.datastore.Value].Name
		}
		running := vm.Runtime.ConnectionState == types.VirtualMachineConnectionStateConnected && vm.Runtime.PowerState == types.VirtualMachinePowerStatePoweredOn
		member.down = d.downtime.note(name, s.now(), running, vm.Runtime.BootTime)
		fleet = append(fleet, member)
	}
	return sumByDatastore(fleet), nil
}

// query reads real-time counters for the intervals that end after from and not after to.
func (s *session) query(ctx context.Context, entities []ref, instance string, from, to time.Time, counters ...string) (map[ref][]reading, error) {
	if len(entities) == 0 {
		return nil, nil
	}
	known, err := s.performance.CounterInfoByName(ctx)
	if err != nil {
		return nil, err
	}
	provider, err := s.performance.ProviderSummary(ctx, entities[0])
	if err != nil {
		return nil, err
	}
	if !provider.CurrentSupported {
		return nil, errors.New("vCenter has no real-time statistics")
	}
	// An answer in CSV is a fraction of the size.
	spec := types.PerfQuerySpec{StartTime: &from, EndTime: &to, IntervalId: provider.RefreshRate, Format: string(types.PerfFormatCsv)}
	names := map[int32]string{}
	for _, name := range counters {
		if known[name] == nil {
			return nil, fmt.Errorf("vCenter has no counter %s", name)
		}
		names[known[name].Key] = name
		spec.MetricId = append(spec.MetricId, types.PerfMetricId{CounterId: known[name].Key, Instance: instance})
	}

	readings := map[ref][]reading{}
	for batch := range slices.Chunk(entities, entitiesPerQuery) {
		var specs []types.PerfQuerySpec
		for _, spec.Entity = range batch {
			specs = append(specs, spec)
		}
		answers, err := s.performance.Query(ctx, specs)
		if err != nil {
			return readings, fmt.Errorf("reading performance counters: %w", err)
		}
		for _, answer := range answers {
			metric, ok := answer.(*types.PerfEntityMetricCSV)
			if !ok {
				return readings, fmt.Errorf("vCenter gave performance counters as %T, not as CSV", answer)
			}
			all, err := decode(metric, names)
			if err != nil {
				return readings, fmt.Errorf("reading the performance counters of %s: %w", metric.Entity.Value, err)
			}
			// vCenter includes the interval that ends at the start time, whatever its reference says.
			readings[metric.Entity] = slices.DeleteFunc(all, func(r reading) bool { return !r.at.After(from) || r.at.After(to) })
		}
	}
	return readings, nil
}

// decode reads intervals given as "seconds,end,seconds,end", and for each series a value for each of them.
func decode(metric *types.PerfEntityMetricCSV, counters map[int32]string) (readings []reading, err error) {
	if metric.SampleInfoCSV == "" {
		return nil, nil
	}
	for interval := range slices.Chunk(strings.Split(metric.SampleInfoCSV, ","), 2) {
		seconds, secondsErr := strconv.ParseFloat(interval[0], 64)
		at, atErr := time.Parse(time.RFC3339, interval[len(interval)-1])
		if err := errors.Join(secondsErr, atErr); err != nil {
			return nil, err
		}
		readings = append(readings, reading{at: at, seconds: seconds, values: map[series]float64{}})
	}
	for _, s := range metric.Value {
		name, asked := counters[s.Id.CounterId]
		for i, text := range strings.Split(s.Value, ",") {
			if value, err := strconv.ParseInt(text, 10, 64); asked && err == nil && value >= 0 && i < len(readings) {
				readings[i].values[series{name, s.Id.Instance}] = float64(value)
			}
		}
	}
	return readings, nil
}
