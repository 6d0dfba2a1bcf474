package vsphere

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vsan"
	vsantypes "github.com/vmware/govmomi/vsan/types"

	"hcilab/internal/record"
)

// Facts describes the run's hosts, and the datastores that hold its data disks.
func (d *Driver) Facts(ctx context.Context) (facts record.PlatformFacts, err error) {
	err = d.do(ctx, func(s *session) error {
		about := s.ServiceContent.About
		facts = record.PlatformFacts{
			Version:     fmt.Sprintf("vCenter %s build %s", about.Version, about.Build),
			Unavailable: map[string]string{record.ControllerCPU: "vSphere has no storage controller VM; vSAN's work is part of each node's CPU"},
		}
		c, err := d.readCluster(ctx, s, "summary.hardware", "summary.config")
		if err != nil {
			return err
		}
		facts.HA = describeHA(c.config.DasConfig)
		for _, node := range d.nodes() {
			facts.Nodes = append(facts.Nodes, nodeFacts(node, c.hosts[node]))
		}
		return d.addStorage(ctx, s, c, &facts)
	})
	return facts, err
}

func nodeFacts(node string, host mo.HostSystem) record.NodeFacts {
	facts := record.NodeFacts{Name: node}
	if product := host.Summary.Config.Product; product != nil {
		facts.Hypervisor = product.FullName
	}
	if hardware := host.Summary.Hardware; hardware != nil {
		facts.Model = strings.TrimSpace(hardware.Vendor + " " + hardware.Model)
		facts.CPUModel = strings.Join(strings.Fields(hardware.CpuModel), " ")
		facts.Cores, facts.MemoryBytes = int(hardware.NumCpuCores), hardware.MemorySize
	}
	return facts
}

func (d *Driver) addStorage(ctx context.Context, s *session, c cluster, facts *record.PlatformFacts) error {
	vms, err := d.readFleet(ctx, s, "config.hardware.device")
	if err != nil {
		return err
	}
	datastores, err := readDatastores(ctx, s, vms, "summary")
	if err != nil {
		return err
	}
	disks := map[string][]dataDisk{}
	for _, vm := range vms {
		for _, disk := range dataDisks(vm) {
			disks[disk.datastore.Value] = append(disks[disk.datastore.Value], disk)
		}
	}
	policies, err := readPolicies(ctx, s, representatives(vms), datastores)
	if err != nil {
		facts.Unavailable["policy"] = err.Error()
	}
	for id, datastore := range datastores {
		storage := record.StorageFacts{
			Name: datastore.Summary.Name, Type: datastore.Summary.Type,
			Policy:     joinDistinct(policies[id], func(p *policy) string { return p.Name }),
			DiskFormat: joinDistinct(disks[id], func(disk dataDisk) string { return disk.format }),
		}
		reason := errors.New("vCenter knows this only of vSAN")
		if isVSAN(datastore) {
			storage.Replication = joinDistinct(policies[id], replication)
			reason = cmp.Or(d.addEfficiency(ctx, s, c, datastore, policies[id], &storage), errNotInPolicy)
		}
		for fact, value := range map[string]string{"replication": storage.Replication, "compression": storage.Compression, "deduplication": storage.Deduplication} {
			if value == "" {
				facts.Unavailable[fact+" of "+storage.Name] = reason.Error()
			}
		}
		facts.Storage = append(facts.Storage, storage)
	}
	slices.SortFunc(facts.Storage, func(a, b record.StorageFacts) int { return strings.Compare(a.Name, b.Name) })
	return nil
}

var errNotInPolicy = errors.New("no storage policy or setting that could be read tells")

// representatives keeps one of those VMs of a group whose disks lie alike, since each disk's policy takes a call.
func representatives(vms map[string]mo.VirtualMachine) map[string]mo.VirtualMachine {
	kept := map[string]mo.VirtualMachine{}
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(vms))) {
		kept[fmt.Sprint(strings.TrimRight(name, "0123456789"), dataDisks(vms[name]))] = vms[name]
	}
	return kept
}

var onOff = map[bool]string{true: "on", false: "off"}

// addEfficiency fills in a vSAN datastore's compression and deduplication, or gives the reason why it cannot.
func (d *Driver) addEfficiency(ctx context.Context, s *session, c cluster, datastore mo.Datastore, policies []*policy, storage *record.StorageFacts) error {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	client, err := vsan.NewClient(ctx, s.Client.Client)
	if err != nil {
		return err
	}
	config, err := client.VsanClusterGetConfig(ctx, d.cluster)
	if err != nil {
		return fmt.Errorf("reading the vSAN settings: %w", err)
	}
	// A vSAN datastore's URL holds its cluster's UUID, with the dashes elsewhere.
	undashed := strings.NewReplacer("-", "").Replace
	if config.DefaultConfig == nil || !strings.Contains(undashed(datastore.Summary.Url), undashed(config.DefaultConfig.Uuid)) {
		return errors.New("it belongs to another vSAN cluster")
	}
	efficiency := cmp.Or(config.DataEfficiencyConfig, &vsantypes.VsanDataEfficiencyConfig{})
	if !c.hasESA() {
		// Deduplication comes only together with compression.
		storage.Deduplication = onOff[efficiency.DedupEnabled]
		storage.Compression = onOff[efficiency.DedupEnabled || isTrue(efficiency.CompressionEnabled)]
		return nil
	}
	storage.Type += " ESA"
	// ESA compresses unless a policy says not to, and from 9.1 always. It has had deduplication since 9.0.
	storage.Compression = joinDistinct(policies, func(p *policy) string { return onOff[vsanRules(p)[efficiencyRule] != "NoSpaceEfficiency"] })
	if c.runs(9, 1) {
		storage.Compression = onOff[true]
	}
	if config.DataEfficiencyConfig != nil || !c.runs(9, 0) {
		storage.Deduplication = onOff[efficiency.DedupEnabled]
	}
	return nil
}

func isTrue(b *bool) bool { return b != nil && *b }

func joinDistinct[T any](items []T, text func(T) string) string {
	distinct := map[string]bool{}
	for _, item := range items {
		distinct[text(item)] = true
	}
	delete(distinct, "")
	return strings.Join(slices.Sorted(maps.Keys(distinct)), "; ")
}
