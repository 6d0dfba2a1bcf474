package vsphere

import (
	"time"

	"hcilab/internal/record"
)

// vmReadings is what vCenter has of one VM's disks.
type vmReadings struct {
	readings []reading
	// datastores names each data disk's, by the disk's instance.
	datastores map[string]string
	// down is when the VM is known to have done no I/O.
	down []span
}

// sumByDatastore adds up IOPS, and weights latencies by them. It leaves out an
// interval for which a disk that may have been running has no reading, as when its
// VM has since moved or lost power: the others' sum would show a dip that never was.
func sumByDatastore(fleet []vmReadings) []record.PlatformSample {
	intervals := map[time.Time]float64{}
	byEnd := make([]map[time.Time]reading, len(fleet))
	for i, vm := range fleet {
		byEnd[i] = map[time.Time]reading{}
		for _, r := range vm.readings {
			// Hosts may tick a moment apart.
			end := r.at.UTC().Round(time.Duration(r.seconds) * time.Second)
			byEnd[i][end], intervals[end] = r, r.seconds
		}
	}

	var samples []record.PlatformSample
	for end, seconds := range intervals {
		iops, waitedUs, incomplete := map[string]float64{}, map[string]float64{}, map[string]bool{}
		for i, vm := range fleet {
			for instance, datastore := range vm.datastores {
				ops, waited, ok := byEnd[i][end].disk(instance)
				if ok {
					iops[datastore] += ops
					waitedUs[datastore] += waited
				} else if !covers(vm.down, end.Add(-time.Duration(seconds)*time.Second), end) {
					incomplete[datastore] = true
				}
			}
		}
		for datastore, ops := range iops {
			if incomplete[datastore] {
				continue
			}
			samples = append(samples, record.PlatformSample{Metric: record.StorageIOPS, Of: datastore, At: end, Seconds: seconds, Value: ops})
			if ops > 0 {
				samples = append(samples, record.PlatformSample{Metric: record.StorageLatency, Of: datastore, At: end, Seconds: seconds, Value: waitedUs[datastore] / ops / 1000})
			}
		}
	}
	return samples
}

// disk gives a disk's operations per second, and the microseconds that they took together.
func (r reading) disk(instance string) (ops, waitedUs float64, ok bool) {
	for count, latency := range map[string]string{diskReads: readLatency, diskWrites: writeLatency} {
		n, counted := r.values[series{count, instance}]
		us, timed := r.values[series{latency, instance}]
		if !counted || !timed {
			return 0, 0, false
		}
		ops, waitedUs = ops+n, waitedUs+n*us
	}
	return ops, waitedUs, true
}
