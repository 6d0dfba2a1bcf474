package vcsim

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/simulator/vpx"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
)

// What every host, and every disk of a running VM, reports in each interval.
const (
	HostCPUPercent = 12.34
	DiskIOPS       = 150
	DiskLatencyMs  = 0.6
)

// Interval is that of real-time statistics.
const Interval = 20 * time.Second

var counterValues = map[string]int64{
	"cpu.usage.average":                       1234,
	"virtualDisk.numberReadAveraged.average":  100,
	"virtualDisk.numberWriteAveraged.average": 50,
	"virtualDisk.readLatencyUS.latest":        400,
	"virtualDisk.writeLatencyUS.latest":       1000,
}

// counters replaces the simulator's random statistics, which have no disk
// instances and whose times follow the query, with known ones on a fixed grid.
type counters struct{ server *Server }

func (*counters) Reference() types.ManagedObjectReference { return unregistered }

func (c *counters) QueryPerf(ctx *simulator.Context, request *types.QueryPerf) soap.HasFault {
	_, now := c.server.now()
	response := &types.QueryPerfResponse{}
	for _, spec := range request.QuerySpec {
		if spec.IntervalId != int32(Interval.Seconds()) || spec.StartTime == nil || spec.EndTime == nil || spec.Format != string(types.PerfFormatCsv) {
			return &methods.QueryPerfBody{Fault_: simulator.Fault("", &types.InvalidArgument{InvalidProperty: "querySpec"})}
		}
		// Like vCenter, it includes an interval that ends at the start time.
		var intervals []string
		for at := spec.StartTime.Add(-1).Truncate(Interval).Add(Interval); !at.After(*spec.EndTime) && !at.After(now); at = at.Add(Interval) {
			intervals = append(intervals, fmt.Sprintf("%d,%s", spec.IntervalId, at.UTC().Format(time.RFC3339)))
		}
		metric := &types.PerfEntityMetricCSV{PerfEntityMetricBase: types.PerfEntityMetricBase{Entity: spec.Entity}, SampleInfoCSV: strings.Join(intervals, ",")}
		for _, id := range spec.MetricId {
			for _, instance := range instances(ctx, spec.Entity, id.Instance) {
				metric.Value = append(metric.Value, types.PerfMetricSeriesCSV{
					PerfMetricSeries: types.PerfMetricSeries{Id: types.PerfMetricId{CounterId: id.CounterId, Instance: instance}},
					Value:            strings.Join(slices.Repeat([]string{fmt.Sprint(counterValue(id.CounterId))}, len(intervals)), ","),
				})
			}
		}
		if len(metric.Value) > 0 {
			response.Returnval = append(response.Returnval, metric)
		}
	}
	return &methods.QueryPerfBody{Res: response}
}

// counterValue gives -1, vCenter's mark for no data, for a counter that is not simulated.
func counterValue(key int32) int64 {
	for _, counter := range vpx.PerfCounter {
		if counter.Key != key {
			continue
		}
		if value, ok := counterValues[counter.Name()]; ok {
			return value
		}
	}
	return -1
}

func instances(ctx *simulator.Context, entity types.ManagedObjectReference, asked string) (names []string) {
	vm, isVM := ctx.Map.Get(entity).(*simulator.VirtualMachine)
	if !isVM {
		return []string{asked}
	}
	ctx.WithLock(vm, func() {
		if asked != "*" || vm.Runtime.PowerState != types.VirtualMachinePowerStatePoweredOn {
			return
		}
		devices := object.VirtualDeviceList(vm.Config.Hardware.Device)
		for _, device := range devices.SelectByType((*types.VirtualDisk)(nil)) {
			disk := device.GetVirtualDevice()
			bus := devices.FindByKey(disk.ControllerKey).(types.BaseVirtualController).GetVirtualController().BusNumber
			names = append(names, fmt.Sprintf("scsi%d:%d", bus, *disk.UnitNumber))
		}
	})
	return names
}
