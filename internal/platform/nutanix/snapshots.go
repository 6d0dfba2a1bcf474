package nutanix

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	common "github.com/nutanix/ntnx-api-golang-clients/dataprotection-go-client/v4/models/dataprotection/v4/common"
	protection "github.com/nutanix/ntnx-api-golang-clients/dataprotection-go-client/v4/models/dataprotection/v4/config"

	"hcilab/internal/platform"
)

// A snapshot is a recovery point, which outlives its VM. Destroy deletes it;
// in case that never happens, Prism does after this long.
const snapshotLife = 30 * 24 * time.Hour

// fleetName is <name prefix>-<fleet id>.
var fleetName = regexp.MustCompile(`^[a-z0-9][a-z0-9-]*-[0-9a-f]{8}$`)

func (d *Driver) Snapshot(ctx context.Context, vm, name string) error {
	id, err := d.vmID(vm)
	if err != nil {
		return err
	}
	name = d.prefix + "-" + vm + "." + name
	existing, err := List[protection.RecoveryPoint](ctx, d.api, recoveryPointsPath, Where("name", name))
	if err != nil || len(existing) > 0 {
		return err
	}
	of, point := protection.NewVmRecoveryPoint(), protection.NewRecoveryPoint()
	of.VmExtId = &id
	point.Name, point.VmRecoveryPoints = &name, []protection.VmRecoveryPoint{*of}
	point.RecoveryPointType = common.RECOVERYPOINTTYPE_CRASH_CONSISTENT.Ref()
	point.ExpirationTime = new(time.Now().Add(snapshotLife).UTC().Truncate(time.Second))
	return d.api.do(ctx, http.MethodPost, recoveryPointsPath, "", point)
}

// DeleteSnapshots deletes the recovery points that hcilab made of a fleet's VMs, and counts them.
func (c *Client) DeleteSnapshots(ctx context.Context, fleet string) (int, error) {
	if !fleetName.MatchString(fleet) {
		return 0, fmt.Errorf("%q is not a fleet's name, which is <name prefix>-<fleet id>, as in hcilab-0123abcd", fleet)
	}
	points, err := List[protection.RecoveryPoint](ctx, c, recoveryPointsPath, namedFrom(fleet+"-"))
	if err != nil {
		return 0, err
	}
	var ids []string
	for _, point := range points {
		if strings.HasPrefix(value(point.Name), fleet+"-") { // a deletion does not rest on the filter alone
			ids = append(ids, value(point.ExtId))
		}
	}
	return len(ids), platform.Together(ids, func(id string) error { return c.do(ctx, http.MethodDelete, recoveryPointsPath+"/"+id, "", nil) })
}
