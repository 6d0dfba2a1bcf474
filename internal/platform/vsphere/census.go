package vsphere

import (
	"context"
	"slices"

	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"hcilab/internal/platform"
)

// Greet logs in. A refusal then stands for the calls that follow.
func (d *Driver) Greet(ctx context.Context) (platform.Greeting, error) {
	greeting := platform.Greeting{Product: "vCenter", Host: serverHost()}
	if insecure() {
		greeting.Unverified = insecureVariable
	}
	err := d.do(ctx, func(s *session) error {
		greeting.Ahead = s.ahead
		_, err := d.readHosts(ctx, s, d.nodes())
		return err
	})
	return greeting, err
}

// Census knows a VM's addresses only while VMware Tools runs in it.
func (d *Driver) Census(ctx context.Context, o platform.Order) (census platform.Census, err error) {
	err = d.do(ctx, func(s *session) error {
		census = platform.Census{Memory: map[string]int64{}}
		c, err := d.readCluster(ctx, s, "summary.hardware")
		if err != nil {
			return err
		}
		nodes := map[ref]string{}
		for name, host := range c.hosts {
			if nodes[host.Self] = name; host.Summary.Hardware != nil {
				census.Memory[name] = host.Summary.Hardware.MemorySize
			}
		}
		for _, rule := range c.config.Rule {
			census.Rules = append(census.Rules, rule.GetClusterRuleInfo().Name)
		}
		vms, err := d.readClusterVMs(ctx, s, "name", "runtime.host", "runtime.powerState", "summary.config", "guest.ipAddress", "guest.net", "network")
		for _, vm := range vms {
			resident := platform.Resident{
				Name: vm.Name, Memory: int64(vm.Summary.Config.MemorySizeMB) << 20, Addresses: guestAddresses(vm.Guest), OnNetwork: holdsID(vm.Network, o.Network.ID),
			}
			if vm.Runtime.Host != nil && vm.Runtime.PowerState == types.VirtualMachinePowerStatePoweredOn {
				resident.Node = nodes[*vm.Runtime.Host]
			}
			census.Residents = append(census.Residents, resident)
		}
		return err
	})
	return census, err
}

func holdsID(refs []ref, id string) bool {
	return slices.ContainsFunc(refs, func(r ref) bool { return r.Value == id })
}

func datastoreOf(of platform.Storage) ref { return ref{Type: "Datastore", Value: of.ID} }

// FreeSpace adds what the fleet's VMs have committed there.
func (d *Driver) FreeSpace(ctx context.Context, o platform.Order, of platform.Storage) (bytes float64, err error) {
	err = d.do(ctx, func(s *session) error {
		datastore, err := readOne[mo.Datastore](ctx, s, of.Name, datastoreOf(of), "summary")
		if bytes = float64(datastore.Summary.FreeSpace); err != nil || o.FleetID == "" {
			return err
		}
		vms, err := d.readClusterVMs(ctx, s, "name", "storage")
		for _, vm := range slices.DeleteFunc(vms, func(vm mo.VirtualMachine) bool { return !o.Owns(vm.Name) || vm.Storage == nil }) {
			for _, usage := range vm.Storage.PerDatastoreUsage {
				if usage.Datastore == datastore.Self {
					bytes += float64(usage.Committed)
				}
			}
		}
		return err
	})
	return bytes, err
}
