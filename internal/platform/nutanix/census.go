package nutanix

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	cluster "github.com/nutanix/ntnx-api-golang-clients/clustermgmt-go-client/v4/models/clustermgmt/v4/config"
	"github.com/nutanix/ntnx-api-golang-clients/clustermgmt-go-client/v4/models/clustermgmt/v4/stats"
	commonstats "github.com/nutanix/ntnx-api-golang-clients/clustermgmt-go-client/v4/models/common/v1/stats"

	"hcilab/internal/platform"
)

// Greet reads the cluster, since Prism has no login apart from its requests.
func (d *Driver) Greet(ctx context.Context) (platform.Greeting, error) {
	_, _, err := get[struct{}](ctx, d.api, clustersPath+"/"+d.cluster)
	greeting := platform.Greeting{Product: "Prism Central", Host: strings.Trim(d.api.config.Endpoint, "[]"), Ahead: time.Duration(d.api.ahead.Load())}
	if d.api.config.Insecure {
		greeting.Unverified = "NUTANIX_INSECURE"
	}
	return greeting, err
}

// Census takes the categories that pin VMs for the rules, since each policy has one.
func (d *Driver) Census(ctx context.Context, o platform.Order) (platform.Census, error) {
	census := platform.Census{Memory: map[string]int64{}}
	hosts, err := d.hosts(ctx)
	if err != nil {
		return census, err
	}
	for node, id := range d.hostIDs {
		if host := hosts[id]; value(host.MemorySizeBytes) > 0 {
			if census.Memory[node] = *host.MemorySizeBytes; value(host.HostType) != cluster.HOSTTYPEENUM_COMPUTE_ONLY {
				census.Memory[node] -= int64(o.ControllerBytes)
			}
		}
	}
	vms, err := List[guest](ctx, d.api, vmsPath, Where("cluster/extId", d.cluster))
	for _, vm := range vms {
		resident := platform.Resident{Name: vm.Name, Memory: vm.MemorySizeBytes, Addresses: vm.addresses()}
		if vm.PowerState != "OFF" {
			resident.Node = d.nameOf(hosts[vm.Host.ExtID])
		}
		for _, nic := range vm.Nics {
			resident.OnNetwork = resident.OnNetwork || slices.Contains([]string{nic.NicNetworkInfo.Subnet.ExtID, nic.NetworkInfo.Subnet.ExtID}, o.Network.ID)
		}
		census.Residents = append(census.Residents, resident)
	}
	// A user who may not view categories has made none, and the check of privileges says so.
	pins, _ := List[struct{ Value string }](ctx, d.api, categoriesPath, Where("key", "hcilab-pin"))
	for _, pin := range pins {
		census.Rules = append(census.Rules, pin.Value)
	}
	return census, err
}

// FreeSpace reckons as modules/nutanix does. Disks are thin, so a fleet gives back no more than the container holds.
func (d *Driver) FreeSpace(ctx context.Context, o platform.Order, of platform.Storage) (float64, error) {
	container, _, err := get[cluster.StorageContainer](ctx, d.api, containersPath+"/"+url.PathEscape(of.ID))
	if err != nil {
		return 0, err
	}
	now := time.Now()
	last := window{from: now.Add(-15 * time.Minute), to: now, ahead: time.Duration(d.api.ahead.Load())}
	s, _, err := get[stats.StorageContainerStats](ctx, d.api, containerStatsPath+url.PathEscape(of.ID)+last.query(""))
	if err != nil {
		return 0, err
	}
	free, all := newest(s.StorageFreeBytes), newest(s.StorageCapacityBytes)
	if free < 0 || all <= 0 || value(container.MaxCapacityBytes) <= 0 {
		return 0, errors.New("the statistics of the last 15 minutes lack the space of " + of.Name)
	}
	var own int64
	if o.FleetID != "" {
		vms, err := List[guest](ctx, d.api, vmsPath, Where("cluster/extId", d.cluster))
		if err != nil {
			return 0, err
		}
		for _, vm := range slices.DeleteFunc(vms, func(vm guest) bool { return !o.Owns(vm.Name) }) {
			for _, disk := range vm.Disks {
				own += disk.BackingInfo.DiskSizeBytes * int64(value(container.ReplicationFactor))
			}
		}
	}
	return float64(*container.MaxCapacityBytes)*free/all + min(float64(own), max(0, newest(s.StorageActualPhysicalUsageBytes))), nil
}

// newest is the last value of a series, or -1.
func newest(series []commonstats.TimeIntValuePair) float64 {
	var at time.Time
	last := -1.0
	for _, p := range series {
		if p.Value != nil && *p.Value >= 0 && value(p.Timestamp).After(at) {
			at, last = *p.Timestamp, float64(*p.Value)
		}
	}
	return last
}
