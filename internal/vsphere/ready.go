package vsphere

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
	"github.com/vmware/govmomi/vsan"
	vsanmethods "github.com/vmware/govmomi/vsan/methods"
	vsantypes "github.com/vmware/govmomi/vsan/types"
)

// Ready is nil when every node answers, vCenter has all the VMs and their
// datastores, and vSAN has restored its redundancy. The last makes it safe to
// take the next node down.
func (d *Driver) Ready(ctx context.Context) error {
	return d.do(ctx, func(s *session) error {
		hosts, err := d.readHosts(ctx, s, d.nodes(), "runtime.connectionState", "runtime.inMaintenanceMode", "configManager.dateTimeSystem")
		if err != nil {
			return err
		}
		serving := map[ref]string{}
		for _, node := range d.nodes() {
			if err := answers(ctx, s, hosts[node]); err != nil {
				return fmt.Errorf("%s %w", node, err)
			}
			if !hosts[node].Runtime.InMaintenanceMode {
				serving[hosts[node].Self] = node
			}
		}

		vms, err := d.readFleet(ctx, s, "runtime.connectionState", "config.hardware.device")
		if err != nil {
			return err
		}
		for _, name := range slices.Sorted(maps.Keys(vms)) {
			if state := vms[name].Runtime.ConnectionState; state != types.VirtualMachineConnectionStateConnected {
				return fmt.Errorf("%s is %s", name, state)
			}
		}

		datastores, err := readDatastores(ctx, s, vms, "summary", "host")
		if err != nil {
			return err
		}
		onVSAN := false
		for _, datastore := range datastores {
			if err := accessible(datastore, serving); err != nil {
				return err
			}
			onVSAN = onVSAN || isVSAN(datastore)
		}
		if !onVSAN {
			return nil
		}
		return d.vsanHealthy(ctx, s, len(serving) < len(hosts))
	})
}

// answers asks the host itself for the time, because vCenter takes a minute to notice that one has died.
func answers(ctx context.Context, s *session, host mo.HostSystem) error {
	if !connected(host) || host.ConfigManager.DateTimeSystem == nil {
		return fmt.Errorf("is %s", host.Runtime.ConnectionState)
	}
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	if _, err := object.NewHostDateTimeSystem(s.Client.Client, *host.ConfigManager.DateTimeSystem).Query(ctx); err != nil {
		return fmt.Errorf("does not answer: %w", err)
	}
	return nil
}

func accessible(datastore mo.Datastore, nodes map[ref]string) error {
	if !datastore.Summary.Accessible {
		return fmt.Errorf("the datastore %s is inaccessible", datastore.Summary.Name)
	}
	for _, mount := range datastore.Host {
		if node, ours := nodes[mount.Key]; ours && mount.MountInfo.Accessible != nil && !*mount.MountInfo.Accessible {
			return fmt.Errorf("%s cannot reach the datastore %s", node, datastore.Summary.Name)
		}
	}
	return nil
}

func isVSAN(datastore mo.Datastore) bool {
	return strings.EqualFold(datastore.Summary.Type, string(types.HostFileSystemVolumeFileSystemTypeVsan))
}

// vsanHealthy expects reduced redundancy while a node is in maintenance.
func (d *Driver) vsanHealthy(ctx context.Context, s *session, maintenance bool) error {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	client, err := vsan.NewClient(ctx, s.Client.Client)
	if err != nil {
		return err
	}
	response, err := vsanmethods.VsanQueryObjectIdentities(ctx, client, &vsantypes.VsanQueryObjectIdentities{
		This: vsan.VsanQueryObjectIdentitiesInstance, Cluster: &d.cluster, IncludeHealth: new(true), IncludeObjIdentity: new(false),
	})
	if err != nil {
		return fmt.Errorf("asking for vSAN's health: %w", err)
	}
	if response.Returnval == nil || response.Returnval.Health == nil {
		return errors.New("vSAN does not report its objects' health")
	}
	for _, objects := range response.Returnval.Health.ObjectHealthDetail {
		lost := objects.Health == string(vsantypes.VsanObjectHealthStateinaccessible)
		reduced := strings.HasPrefix(objects.Health, "reducedavailability")
		if objects.NumObjects > 0 && (lost || reduced && !maintenance) {
			return fmt.Errorf("%d vSAN objects are in the state %s", objects.NumObjects, objects.Health)
		}
	}
	return nil
}
