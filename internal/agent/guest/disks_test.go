package guest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hcilab/internal/plan"
)

// sysfs builds a guest's /sys from each disk's place under the PCI root. The first is the boot disk.
func sysfs(t *testing.T, disks [][2]string, files map[string]string) Machine {
	t.Helper()
	m := Machine{Root: t.TempDir()}
	write := func(path, text string) {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil || os.WriteFile(path, []byte(text+"\n"), 0o644) != nil {
			t.Fatal(path, err)
		}
	}
	for _, d := range disks {
		device := m.path("sys/devices/pci0000:00", d[1])
		write(device+"/queue_depth", "64")
		write(m.path("sys/block", d[0], "size"), "2048")
		if err := os.Symlink(device, m.path("sys/block", d[0], "device")); err != nil {
			t.Fatal(err)
		}
	}
	for path, text := range files {
		write(m.path("sys/devices/pci0000:00", path), text)
	}
	actual := inUse
	inUse = func(device string) bool { return filepath.Base(device) == disks[0][0] }
	t.Cleanup(func() { inUse = actual })
	return m
}

func noRole(string) bool { return false }

func at(bus, target int) plan.Disk {
	return plan.Disk{Role: "data", Bus: bus, Target: target, SizeBytes: 1 << 20}
}

func TestDisksAreFoundByAddress(t *testing.T) {
	for name, c := range map[string]struct {
		disks [][2]string
		files map[string]string
		want  []plan.Disk
		found string
	}{
		"virtio, named out of order": {
			disks: [][2]string{{"sdb", "0000:00:03.0/virtio0/host2/target2:0:0/2:0:0:0"}, {"sda", "0000:00:03.0/virtio0/host2/target2:0:12/2:0:12:0"}, {"sdc", "0000:00:03.0/virtio0/host2/target2:0:1/2:0:1:0"}},
			want:  []plan.Disk{at(0, 1), at(0, 12)}, found: "sdc sda",
		},
		"labels beat PCI order": {
			disks: [][2]string{{"sda", "0000:00:15.0/0000:03:00.0/host0/target0:0:0/0:0:0:0"}, {"sdb", "0000:00:15.1/0000:04:00.0/host1/target1:0:0/1:0:0:0"}, {"sdc", "0000:00:17.0/0000:13:00.0/host2/target2:0:0/2:0:0:0"}},
			files: map[string]string{"0000:00:15.0/0000:03:00.0/label": "SCSI0", "0000:00:15.1/0000:04:00.0/label": "SCSI2", "0000:00:17.0/0000:13:00.0/label": "SCSI1"},
			want:  []plan.Disk{at(1, 0), at(2, 0)}, found: "sdc sdb",
		},
		"without labels the boot controller is first": {
			disks: [][2]string{{"sdb", "0000:00:12.0/host1/target1:0:0/1:0:0:0"}, {"sda", "0000:00:10.0/host0/target0:0:0/0:0:0:0"}},
			want:  []plan.Disk{at(1, 0)}, found: "sda",
		},
		"SAS goes by phy": {
			disks: [][2]string{{"sda", "0000:00:10.0/host0/port-0:0/end_device-0:0/target0:0:0/0:0:0:0"}, {"sdb", "0000:00:10.0/host0/port-0:1/end_device-0:1/target0:0:1/0:0:1:0"}},
			files: map[string]string{"0000:00:10.0/host0/port-0:0/phy-0:0": "", "0000:00:10.0/host0/port-0:1/phy-0:8": ""},
			want:  []plan.Disk{at(0, 8)}, found: "sdb",
		},
	} {
		t.Run(name, func(t *testing.T) {
			disks, err := sysfs(t, c.disks, c.files).FindDisks(c.want, noRole)
			var names []string
			for _, d := range disks {
				names = append(names, filepath.Base(d.Device))
			}
			if err != nil || strings.Join(names, " ") != c.found {
				t.Errorf("found %v (%v), want %s", names, err, c.found)
			}
		})
	}
}

func TestWrongDisksAreRefused(t *testing.T) {
	m := sysfs(t, [][2]string{{"sda", "0000:00:10.0/host0/target0:0:0/0:0:0:0"}, {"sdb", "0000:00:10.0/host0/target0:0:1/0:0:1:0"}}, nil)
	for want, disk := range map[string]plan.Disk{
		"may be the boot disk":   at(0, 0),
		"sdb at bus 0, target 1": at(0, 2),
		"the plan says 512":      {Target: 1, SizeBytes: 512},
	} {
		if _, err := m.FindDisks([]plan.Disk{disk}, noRole); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestALinkThatLeadsNowhereIsExplained(t *testing.T) {
	m := Machine{DiskDir: t.TempDir()}
	if err := os.Symlink("0-1", filepath.Join(m.DiskDir, "0-1")); err != nil {
		t.Fatal(err)
	}
	if _, err := m.FindDisks([]plan.Disk{at(0, 1)}, noRole); err == nil || !strings.Contains(err.Error(), "too many links") {
		t.Errorf("got %v", err)
	}
}
