package ceph

import (
	"context"
	"fmt"

	"hcilab/internal/record"
)

// Facts is as platform.Observer has it, with what the monitor says of itself.
func (a *Admin) Facts(ctx context.Context) (facts record.PlatformFacts, err error) {
	osds, err := a.osdMap(ctx)
	if err != nil {
		return facts, err
	}
	release, err := tell[struct{ Version string }](a.Cluster, monitor, map[string]string{"prefix": "version"})
	if err != nil {
		return facts, err
	}
	config, err := tell[map[string]string](a.Cluster, monitor, map[string]string{"prefix": "config show"})
	if err != nil {
		return facts, err
	}
	return record.PlatformFacts{
		Version: "Ceph " + release.Version,
		HA:      "hcilab restarts a node's unpinned VMs once Ceph has marked its OSD down",
		Manager: "Ceph's monitor is on no node, and never fails",
		Storage: []record.StorageFacts{{
			Name: pool, Type: "RBD pool", Compression: config["bluestore_compression_mode"], Deduplication: "none", DiskFormat: "thin",
			Replication: fmt.Sprintf("size %d, min_size %d, by host", osds.Pools[0].Size, osds.Pools[0].MinSize),
			Policy:      fmt.Sprintf("An OSD is down after %s s of silence, and out %s s later", config["osd_heartbeat_grace"], config["mon_osd_down_out_interval"]),
		}},
		Unavailable: map[string]string{record.NodeCPU: "all nodes share one machine's CPUs, of which each OSD's share is shown as its controller's"},
	}, nil
}
