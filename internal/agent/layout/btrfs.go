package layout

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"hcilab/internal/workload/host"
	"hcilab/internal/workload/process"
)

// btrfsVolumes acts on Btrfs, which can neither fail a member itself nor
// replace a disk with the same disk. So the disk is taken offline beneath it,
// and on its return a scrub writes what it has missed.
type btrfsVolumes struct{ Request }

func (btrfsVolumes) fail(_ context.Context, device string) (string, error) {
	return "is offline, and fails every request.", setState(device, "offline")
}

func (b btrfsVolumes) replace(ctx context.Context, device string) (string, error) {
	if err := revive(device); err != nil {
		return "", err
	}
	// Writing the superblocks again makes the disk a full member.
	if err := run(ctx, "btrfs", "filesystem", "sync", b.folder(0)); err != nil {
		return "", err
	}
	note, err := b.scrub(ctx)
	return "is back, and was repaired by a scrub, not rebuilt in full. " + note, err
}

var scrubCount = regexp.MustCompile(`\b(?:corrected|uncorrectable)_errors: \d+`)

func (b btrfsVolumes) scrub(ctx context.Context) (string, error) {
	var counts []string
	for i := range b.volumeCount() {
		out, err := process.Output(ctx, "btrfs", "scrub", "start", "-B", "-R", b.folder(i))
		if err != nil {
			return "", err
		}
		counts = append(counts, scrubCount.FindAllString(out, -1)...)
	}
	return "The scrub counted " + strings.Join(counts, ", ") + ".", nil
}

func setState(device, state string) error {
	name := kernelName(device)
	if name == "" || host.Line(sysBlock, name, "device/state") == "" {
		return fmt.Errorf("%s is not a SCSI disk, so it cannot be taken offline", device)
	}
	return os.WriteFile(filepath.Join(sysBlock, name, "device/state"), []byte(state+"\n"), 0)
}

// revive brings a disk back if it is offline.
func revive(device string) error {
	if name := kernelName(device); name == "" || host.Line(sysBlock, name, "device/state") != "offline" {
		return nil
	}
	return setState(device, "running")
}
