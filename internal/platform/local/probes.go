package local

import (
	"context"
	"encoding/json"
	"path/filepath"

	"hcilab/internal/checkup"
	"hcilab/internal/platform"
	"hcilab/internal/platform/local/fleet"
	"hcilab/internal/platform/local/qemu"
)

// Probes takes the driver's folder for the one in which the fleet's will be made.
func (d *driver) Probes(o platform.Order) []checkup.Probe {
	return []checkup.Probe{{Name: "image", Look: func(ctx context.Context, n *checkup.Notes) error {
		if err := qemu.CheckImage(ctx, o.Image.Source); err != nil {
			n.Add(checkup.Failed, err.Error(), "`make image` installs QEMU and builds the image.")
		}
		n.Well("QEMU is installed, and reads %s", o.Image.Source)
		return nil
	}}, {Name: "room", Look: func(ctx context.Context, n *checkup.Notes) error {
		f := fleet.Fleet{Plan: o.Plan, Settings: fleet.Settings{Dir: filepath.Join(d.dir, "fleet")}}
		if err := json.Unmarshal([]byte(o.Config.Settings["disks"]), &f.Disks); err != nil {
			return err
		}
		err := f.CheckRoom(ctx, func(seen, fix string) { n.Add(checkup.Warning, seen, fix) })
		if err != nil {
			// What a standing fleet holds is free again before the next is made.
			n.Add(checkup.FailedIf(o.FleetID == ""), err.Error(), "Or free that much on this machine.")
		}
		n.Well("this machine has the memory, the space and the CPUs for the fleet")
		return nil
	}}}
}
