package vsphere

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/vmware/govmomi/pbm"
	pbmtypes "github.com/vmware/govmomi/pbm/types"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
	"github.com/vmware/govmomi/vsan"
	vsanmethods "github.com/vmware/govmomi/vsan/methods"
	vsantypes "github.com/vmware/govmomi/vsan/types"

	"hcilab/internal/platform"
)

func isVSAN(datastore mo.Datastore) bool {
	return strings.EqualFold(datastore.Summary.Type, string(types.HostFileSystemVolumeFileSystemTypeVsan))
}

// addVSANHealth passes only states that are known to be good, with nothing resyncing. used says that the run has objects there.
func (d *Driver) addVSANHealth(ctx context.Context, s *session, used bool, health *platform.Health) error {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	client, err := vsan.NewClient(ctx, s.Client.Client)
	if err != nil {
		return err
	}
	// vSAN's service starts after vCenter's own, whose word on the hosts is good meanwhile.
	unknown := func(why string, err error) error {
		if loggedOut(err) {
			return err
		}
		if err != nil {
			why += ": " + err.Error()
		}
		health.Unknown, health.Degraded = cmp.Or(health.Unknown, why), cmp.Or(health.Degraded, why)
		return nil
	}

	objects, err := vsanmethods.VsanQueryObjectIdentities(ctx, client, &vsantypes.VsanQueryObjectIdentities{
		This: vsan.VsanQueryObjectIdentitiesInstance, Cluster: &d.cluster, IncludeHealth: new(true), IncludeObjIdentity: new(false),
	})
	if err != nil || objects.Returnval == nil || objects.Returnval.Health == nil {
		return unknown("vSAN does not report its objects' health", err)
	}
	counts := slices.DeleteFunc(objects.Returnval.Health.ObjectHealthDetail, func(c vsantypes.VsanObjectHealth) bool { return c.NumObjects == 0 })
	if len(counts) == 0 && used {
		return unknown("vSAN reports the health of no object, though the run's VMs are on it", nil)
	}
	for _, count := range counts {
		text := fmt.Sprintf("%d vSAN objects are in the state %s", count.NumObjects, cmp.Or(count.Health, "unknown"))
		// Some releases write a state with dashes, as reduced-availability-with-no-rebuild.
		switch state := strings.ToLower(strings.ReplaceAll(count.Health, "-", "")); {
		case state == "healthy" || state == "remoteaccessible": // the second is another cluster's object
		case state == "inaccessible":
			health.Unavailable = cmp.Or(health.Unavailable, text)
		case state == "datamove" || strings.HasPrefix(state, "reducedavailability") || strings.HasPrefix(state, "nonavailabilityrelated"):
			health.Degraded = cmp.Or(health.Degraded, text)
		default:
			health.Unknown = cmp.Or(health.Unknown, text)
		}
	}

	resync, err := vsanmethods.QuerySyncingVsanObjectsSummary(ctx, client, &vsantypes.QuerySyncingVsanObjectsSummary{
		This: vsan.VsanQueryObjectIdentitiesInstance, Cluster: d.cluster,
	})
	if err != nil {
		return unknown("vSAN does not say whether it is resyncing", err)
	}
	if left := resync.Returnval; left.TotalObjectsToSync > 0 || left.TotalBytesToSync > 0 {
		health.Degraded = cmp.Or(health.Degraded, fmt.Sprintf("vSAN is resyncing %d objects, with %d MiB to go", left.TotalObjectsToSync, left.TotalBytesToSync>>20))
	}
	health.Degraded = cmp.Or(health.Degraded, health.Unknown)
	return nil
}

// vsanTolerates is 1, which is vSAN's default, unless every object on the cluster, whoever's it is, has a policy
// for more. An object with a policy for none does not lower it, since its owner chose to lose it with any host.
func (d *Driver) vsanTolerates(ctx context.Context, s *session) int {
	// The list of objects is long, so a session fetches it once.
	if known := s.tolerates.Load(); known > 0 {
		return int(known)
	}
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	policies, err := d.policiesInUse(ctx, s)
	if err != nil {
		return 1
	}
	var levels []int
	for _, policy := range policies {
		levels = append(levels, failuresToTolerate(policy))
	}
	level := weakest(levels...)
	s.tolerates.Store(int32(level))
	return level
}

// policiesInUse gives those of the cluster's vSAN objects, and an empty one if an object's is not known.
func (d *Driver) policiesInUse(ctx context.Context, s *session) ([]*policy, error) {
	client, err := vsan.NewClient(ctx, s.Client.Client)
	if err != nil {
		return nil, err
	}
	objects, err := vsanmethods.VsanQueryObjectIdentities(ctx, client, &vsantypes.VsanQueryObjectIdentities{
		This: vsan.VsanQueryObjectIdentitiesInstance, Cluster: &d.cluster, IncludeObjIdentity: new(true),
	})
	if err != nil || objects.Returnval == nil {
		return nil, err
	}
	var ids []pbmtypes.PbmProfileId
	for _, o := range objects.Returnval.Identities {
		id := pbmtypes.PbmProfileId{UniqueId: o.SpbmProfileUuid}
		if id.UniqueId == "" {
			return []*policy{{}}, nil
		}
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	service, err := pbm.NewClient(ctx, s.Client.Client)
	if err != nil {
		return nil, err
	}
	policies, err := retrievePolicies(ctx, service, ids)
	if len(policies) < len(ids) {
		policies = append(policies, &policy{})
	}
	return policies, err
}
