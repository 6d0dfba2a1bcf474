package vsphere

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/vmware/govmomi/pbm"
	pbmtypes "github.com/vmware/govmomi/pbm/types"
	"github.com/vmware/govmomi/vim25/mo"

	"hcilab/internal/checkup"
)

// policies only warns, since vCenter may make a disk that does not comply.
func (i inspection) policies(ctx context.Context, s *session, n *checkup.Notes) error {
	classes := slices.DeleteFunc(slices.Sorted(maps.Keys(i.Storage)), func(class string) bool { return i.Storage[class].Policy.ID == "" })
	if len(classes) == 0 {
		n.Well("each disk gets its datastore's default")
		return nil
	}
	service, err := pbm.NewClient(ctx, s.Client.Client)
	if err != nil {
		return err
	}
	for _, class := range classes {
		of := i.Storage[class]
		results, err := service.CheckRequirements(ctx, []pbmtypes.PbmPlacementHub{{HubType: "Datastore", HubId: of.ID}}, nil, []pbmtypes.BasePbmPlacementRequirement{
			&pbmtypes.PbmPlacementCapabilityProfileRequirement{ProfileId: pbmtypes.PbmProfileId{UniqueId: of.Policy.ID}},
		})
		at := slices.IndexFunc(results, func(r pbmtypes.PbmPlacementCompatibilityResult) bool { return r.Hub.HubId == of.ID })
		if err != nil || at < 0 {
			return cmp.Or(err, fmt.Errorf("vCenter does not hold %q against %q", of.Name, of.Policy.Name))
		}
		for _, fault := range results[at].Error {
			n.Add(checkup.Warning, fmt.Sprintf("%q cannot satisfy the policy %q: %s", of.Name, of.Policy.Name, fault.LocalizedMessage),
				"Correct storage or storage_policies: vCenter will refuse the disks, or make them without what the policy asks.")
		}
		n.Well("%q satisfies %q", of.Name, of.Policy.Name)
	}
	return nil
}

// limits looks at vSAN's rule, and at Storage I/O Control's, which may be in a component that the policy names.
func (i inspection) limits(ctx context.Context, s *session, n *checkup.Notes) error {
	n.Well("no storage policy limits the disks' IOPS")
	for _, class := range slices.Sorted(maps.Keys(i.Storage)) {
		of := i.Storage[class]
		datastore, err := readOne[mo.Datastore](ctx, s, of.Name, datastoreOf(of), "summary")
		if err != nil {
			return err
		} else if of.Policy.ID == "" && !isVSAN(datastore) {
			continue
		}
		service, err := pbm.NewClient(ctx, s.Client.Client)
		if err != nil {
			return err
		}
		id := &pbmtypes.PbmProfileId{UniqueId: of.Policy.ID}
		if id.UniqueId == "" {
			if id, err = defaultPolicy(ctx, service, datastore.Self); err != nil || id == nil {
				return cmp.Or(err, fmt.Errorf("%q has no default policy", of.Name))
			}
		}
		policies, err := retrievePolicies(ctx, service, []pbmtypes.PbmProfileId{*id})
		if err != nil || len(policies) == 0 {
			return cmp.Or(err, fmt.Errorf("vCenter does not show the policy of %q", of.Name))
		}
		var parts []pbmtypes.PbmProfileId
		for _, component := range rulesOf(policies[0], "com.vmware.storageprofile.dataservice") {
			parts = append(parts, pbmtypes.PbmProfileId{UniqueId: component})
		}
		components, err := retrievePolicies(ctx, service, parts)
		if err != nil {
			return err
		}
		for _, p := range append(components, policies[0]) {
			if limit := cmp.Or(vsanRules(p)["iopsLimit"], rulesOf(p, "spm")["limit"]); !slices.Contains([]string{"", "0", "-1"}, limit) {
				n.Add(checkup.Warning, fmt.Sprintf("the policy %q holds each disk on %q to %s IOPS", policies[0].Name, of.Name, limit),
					"Name a policy without a limit in storage_policies, or the run measures the limit.")
			}
		}
	}
	return nil
}
