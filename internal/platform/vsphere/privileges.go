package vsphere

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"hcilab/internal/action"
	"hcilab/internal/checkup"
	"hcilab/internal/platform"
)

// right is privileges on one entity, each list parted by spaces. Without the vital ones apply surely
// fails. The others serve destroy, or depend on the provider's arguments, or may come from a global permission.
type right struct {
	on            ref
	name          string
	vital, others string
}

// rights follows the table in docs/vsphere.md.
func (i inspection) rights(ctx context.Context, s *session) ([]right, error) {
	folder := ref{Type: "Folder", Value: i.Folder}
	if i.Folder == "" {
		above, err := mo.Ancestors(ctx, s.Client.Client, s.ServiceContent.PropertyCollector, i.cluster)
		at := slices.IndexFunc(above, func(e mo.ManagedEntity) bool { return e.Self.Type == "Datacenter" })
		if err != nil || at < 0 {
			return nil, cmp.Or(err, errors.New("the cluster is in no datacenter"))
		}
		datacenter, err := readOne[mo.Datacenter](ctx, s, "the datacenter", above[at].Self, "vmFolder")
		if err != nil {
			return nil, err
		}
		folder = datacenter.VmFolder
	}
	whole, err := readOne[mo.ClusterComputeResource](ctx, s, "the cluster", i.cluster, "resourcePool")
	if err != nil || whole.ResourcePool == nil {
		return nil, cmp.Or(err, errors.New("the cluster has no resource pool"))
	}
	var rights []right
	need := func(when bool, on ref, name, vital, others string) {
		if when {
			rights = append(rights, right{on, name, vital, others})
		}
	}
	const vm, inFolder, migrate = " VirtualMachine.", "the VM folder", "Resource.ColdMigrate Resource.HotMigrate"
	config := strings.ReplaceAll(" AddRemoveDevice Annotation CPUCount DiskExtend EditDevice Memory Rename Resource Settings SwapPlacement", " ", vm+"Config.")
	root, uploads := s.ServiceContent.RootFolder, i.Image.Source != ""

	need(true, root, "vCenter", "", "StorageProfile.View")
	need(slices.ContainsFunc(slices.Collect(maps.Values(i.Storage)), func(of platform.Storage) bool { return of.Policy.ID != "" }), root, "vCenter", "", "StorageProfile.Apply")
	need(uploads, root, "vCenter", "", strings.ReplaceAll(" CreateLocalLibrary DeleteLocalLibrary AddLibraryItem DeleteLibraryItem UpdateSession", " ", " ContentLibrary."))
	need(true, folder, inFolder, "Folder.Create"+vm+"Interact.PowerOn"+vm+"Config.AddNewDisk"+vm+"Config.AdvancedConfig", "Folder.Delete"+vm+"Inventory.Delete"+config)
	need(uploads, folder, inFolder, "", "VApp.Import"+vm+"Inventory.Create")
	need(!uploads, folder, inFolder, vm+"Inventory.CreateFromExisting", "")
	need(true, folder, inFolder, "", vm+"Interact.PowerOff "+migrate)
	need(i.Does(action.VMPowerOff), folder, inFolder, vm+"Interact.PowerOff", "")
	need(i.Does(action.VMSnapshot), folder, inFolder, vm+"State.CreateSnapshot", "")
	need(i.Does(action.VMMigrate), folder, inFolder, "Resource.ColdMigrate", "")
	need(true, *whole.ResourcePool, "the cluster", "Resource.AssignVMToPool", migrate)
	need(i.DRSRules, i.cluster, "the cluster", "Host.Inventory.EditCluster", "")
	for _, of := range i.Stores() {
		need(true, datastoreOf(of), of.Name, "Datastore.AllocateSpace", "")
	}
	first := i.Plan.VMs()[0].Node
	hosts, err := i.readHosts(ctx, s, []string{first}, "network")
	if err != nil {
		return nil, err
	}
	for _, network := range hosts[first].Network {
		need(network.Value == i.Network.ID, network, i.Network.Name, "Network.Assign", "")
	}
	for _, step := range i.Plan.Steps {
		for _, a := range step.Actions {
			for _, node := range a.Nodes {
				name := i.Plan.Nodes[node]
				need(a.Do == action.NodeEnterMaintenance, i.hosts[name], name, "Host.Config.Maintenance", "Global.CancelTask")
			}
		}
	}
	if uploads {
		return rights, nil
	}
	template, err := i.template(ctx, s)
	need(err == nil, template.Self, i.Image.Name, vm+"Provisioning."+map[bool]string{true: "DeployTemplate", false: "Clone"}[template.Summary.Config.Template], "")
	return rights, err
}

func (i inspection) privileges(ctx context.Context, s *session, n *checkup.Notes) error {
	user, err := s.SessionManager.UserSession(ctx)
	if err != nil || user == nil {
		return cmp.Or(err, errors.New("vCenter does not show the session"))
	}
	rights, unlisted := i.rights(ctx, s)
	lacks := func(on ref, names []string) ([]string, error) {
		if len(names) == 0 {
			return nil, nil
		}
		answer, err := methods.HasPrivilegeOnEntities(ctx, s.Client, &types.HasPrivilegeOnEntities{
			This: *s.ServiceContent.AuthorizationManager, Entity: []ref{on}, SessionId: user.Key, PrivId: names,
		})
		if err != nil || len(answer.Returnval) != 1 || len(answer.Returnval[0].PrivAvailability) == 0 {
			return nil, cmp.Or(err, errors.New("vCenter does not answer for the privileges"))
		}
		var missing []string
		for _, privilege := range answer.Returnval[0].PrivAvailability {
			if !privilege.IsGranted {
				missing = append(missing, privilege.PrivId)
			}
		}
		return missing, nil
	}
	asked := map[right]bool{}
	for _, r := range rights {
		if asked[r] {
			continue
		}
		asked[r] = true
		missing, err := lacks(r.on, strings.Fields(r.vital+" "+r.others))
		if err != nil {
			return err
		} else if len(missing) == 0 {
			continue
		}
		vital := slices.DeleteFunc(strings.Fields(r.vital), func(name string) bool { return !slices.Contains(missing, name) })
		// What is done to a VM that exists may be granted on the cluster, from which it inherits too.
		if r.on.Type == "Folder" && !slices.ContainsFunc(vital, func(name string) bool {
			return strings.Contains(name, ".Create") && !strings.HasSuffix(name, "Snapshot")
		}) {
			if vital, err = lacks(i.cluster, vital); err != nil {
				return err
			}
		}
		n.Add(checkup.FailedIf(len(vital) > 0), fmt.Sprintf("%s lacks %s on %s", user.UserName, strings.Join(missing, ", "), r.name), "Add that to the user's role there; docs/vsphere.md has the whole list.")
	}
	n.Well("%s has all that this blueprint needs", user.UserName)
	return unlisted
}
