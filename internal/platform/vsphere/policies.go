package vsphere

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/vmware/govmomi/pbm"
	pbmmethods "github.com/vmware/govmomi/pbm/methods"
	pbmtypes "github.com/vmware/govmomi/pbm/types"
	"github.com/vmware/govmomi/vim25/mo"
)

type policy = pbmtypes.PbmCapabilityProfile

// Ids of vSAN's rules in a storage policy.
const (
	hostFailuresRule = "hostFailuresToTolerate" // of sites, in a stretched cluster
	siteFailuresRule = "subFailuresToTolerate"  // of hosts within each site
	replicaRule      = "replicaPreference"
	efficiencyRule   = "datastoreSpaceEfficiency" // of ESA
)

func retrievePolicies(ctx context.Context, p *pbm.Client, ids []pbmtypes.PbmProfileId) (policies []*policy, err error) {
	if len(ids) == 0 {
		return nil, nil
	}
	profiles, err := p.RetrieveContent(ctx, ids)
	for _, profile := range profiles {
		if found, ok := profile.(pbmtypes.BasePbmCapabilityProfile); ok {
			policies = append(policies, found.GetPbmCapabilityProfile())
		}
	}
	return policies, err
}

// policyOf gives the id of the policy that governs a disk, if any does. Without one of its own it has its datastore's default.
func policyOf(ctx context.Context, p *pbm.Client, vm ref, disk dataDisk, datastore mo.Datastore) (*pbmtypes.PbmProfileId, error) {
	own, err := p.QueryAssociatedProfile(ctx, pbmtypes.PbmServerObjectRef{
		ObjectType: string(pbmtypes.PbmObjectTypeVirtualDiskId), Key: fmt.Sprintf("%s:%d", vm.Value, disk.key),
	})
	switch {
	case len(own) > 0:
		return &own[0], nil
	case err != nil || !isVSAN(datastore):
		return nil, err
	}
	return defaultPolicy(ctx, p, datastore.Self)
}

func defaultPolicy(ctx context.Context, p *pbm.Client, datastore ref) (*pbmtypes.PbmProfileId, error) {
	fallback, err := pbmmethods.PbmQueryDefaultRequirementProfile(ctx, p, &pbmtypes.PbmQueryDefaultRequirementProfile{
		This: p.ServiceContent.ProfileManager, Hub: pbmtypes.PbmPlacementHub{HubType: datastore.Type, HubId: datastore.Value},
	})
	if err != nil {
		return nil, err
	}
	return fallback.Returnval, nil
}

// readPolicies gives the storage policies of the VMs' data disks, by their datastore's id.
func readPolicies(ctx context.Context, s *session, vms map[string]mo.VirtualMachine, datastores map[string]mo.Datastore) (map[string][]*policy, error) {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	service, err := pbm.NewClient(ctx, s.Client.Client)
	if err != nil {
		return nil, err
	}
	ids := map[string][]pbmtypes.PbmProfileId{}
	for _, vm := range vms {
		for _, disk := range dataDisks(vm) {
			on := disk.datastore.Value
			id, err := policyOf(ctx, service, vm.Self, disk, datastores[on])
			if err != nil {
				return nil, err
			}
			if id != nil && !slices.Contains(ids[on], *id) {
				ids[on] = append(ids[on], *id)
			}
		}
	}
	policies := map[string][]*policy{}
	for datastore := range ids {
		if policies[datastore], err = retrievePolicies(ctx, service, ids[datastore]); err != nil {
			return nil, err
		}
	}
	return policies, nil
}

// vsanRules gives the values of a policy's rules for vSAN, by their ids.
func vsanRules(p *policy) map[string]string { return rulesOf(p, "VSAN") }

func rulesOf(p *policy, namespace string) map[string]string {
	constraints, ok := p.Constraints.(*pbmtypes.PbmCapabilitySubProfileConstraints)
	if !ok {
		return nil
	}
	values := map[string]string{}
	for _, rules := range constraints.SubProfiles {
		for _, capability := range rules.Capability {
			for _, constraint := range capability.Constraint {
				for _, property := range constraint.PropertyInstance {
					if capability.Id.Namespace == namespace {
						values[property.Id] = fmt.Sprint(property.Value)
					}
				}
			}
		}
	}
	return values
}

// failuresToTolerate is how many hosts an object with this policy can lose, whichever they are.
func failuresToTolerate(p *policy) int {
	rules := vsanRules(p)
	across, err := strconv.Atoi(rules[hostFailuresRule])
	if err != nil {
		across = 1 // vSAN's default
	}
	within, _ := strconv.Atoi(rules[siteFailuresRule])
	return max(across, within)
}

// replication spells out a vSAN policy's redundancy, as "FTT 1, RAID-5/6 (Erasure Coding) - Capacity".
func replication(p *policy) string {
	rules := vsanRules(p)
	var parts []string
	for _, rule := range [][2]string{{hostFailuresRule, "FTT "}, {siteFailuresRule, "FTT within a site "}, {replicaRule, ""}} {
		if value, ok := rules[rule[0]]; ok {
			parts = append(parts, rule[1]+value)
		}
	}
	return strings.Join(parts, ", ")
}
