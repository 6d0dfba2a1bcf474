package vsphere

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
	"github.com/vmware/govmomi/vsan"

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
		return d.addStorage(ctx, s, &facts)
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

func (d *Driver) addStorage(ctx context.Context, s *session, facts *record.PlatformFacts) error {
	// A group's VMs are alike, so its first stands for all.
	firsts := slices.DeleteFunc(slices.Sorted(maps.Keys(d.uuids)), func(name string) bool { return !strings.HasSuffix(name, "-0") })
	vms, err := d.readVMs(ctx, s, firsts, "config.hardware.device")
	if err != nil {
		return err
	}
	datastores, err := readDatastores(ctx, s, vms, "summary")
	if err != nil {
		return err
	}
	policies, err := readPolicies(ctx, s, vms, datastores)
	if err != nil {
		facts.Unavailable["policy"] = err.Error()
	}
	for id, datastore := range datastores {
		storage := record.StorageFacts{Name: datastore.Summary.Name, Type: datastore.Summary.Type}
		storage.Policy = joinDistinct(policies[id], func(p *policy) string { return p.Name })
		reason := errors.New("vCenter knows this only of vSAN")
		if isVSAN(datastore) {
			storage.Replication = joinDistinct(policies[id], replication)
			reason = d.addEfficiency(ctx, s, datastore, &storage)
		}
		for fact, value := range map[string]string{"replication": storage.Replication, "compression": storage.Compression, "deduplication": storage.Deduplication} {
			if value == "" && reason != nil {
				facts.Unavailable[fact+" of "+storage.Name] = reason.Error()
			}
		}
		facts.Storage = append(facts.Storage, storage)
	}
	slices.SortFunc(facts.Storage, func(a, b record.StorageFacts) int { return strings.Compare(a.Name, b.Name) })
	return nil
}

// addEfficiency fills in what the cluster's vSAN settings say of a datastore, or gives the reason why they do not.
func (d *Driver) addEfficiency(ctx context.Context, s *session, datastore mo.Datastore, storage *record.StorageFacts) error {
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
	clusters, err := read[mo.ClusterComputeResource](ctx, s, map[string]ref{"the cluster": d.cluster}, []string{"configurationEx"})
	if err != nil {
		return err
	}
	if ex, ok := clusters["the cluster"].ConfigurationEx.(*types.ClusterConfigInfoEx); ok && ex.VsanConfigInfo != nil && isTrue(ex.VsanConfigInfo.VsanEsaEnabled) {
		storage.Type += " ESA"
		return errors.New("with vSAN ESA the cluster's settings do not tell; see the storage policy")
	}
	onOff := map[bool]string{true: "on", false: "off"}
	storage.Deduplication, storage.Compression = "off", "off"
	if efficiency := config.DataEfficiencyConfig; efficiency != nil {
		// Deduplication comes only together with compression.
		storage.Deduplication = onOff[efficiency.DedupEnabled]
		storage.Compression = onOff[efficiency.DedupEnabled || isTrue(efficiency.CompressionEnabled)]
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
