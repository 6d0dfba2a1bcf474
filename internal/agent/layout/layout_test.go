package layout

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"hcilab/internal/action"
	"hcilab/internal/plan"
	"hcilab/internal/testenv"
	"hcilab/internal/workload"
	. "hcilab/internal/workload/workloadtest"
)

// diskBytes is just over the least that XFS takes.
const diskBytes = 320 << 20

// marks are what a prefill left, at places where no filesystem keeps its own structures.
var (
	mark        = bytes.Repeat([]byte("prefill!"), 512)
	markOffsets = []int64{317 << 20, 318 << 20}
)

// loopDisks makes disks on sparse files, where a discard punches a hole.
func loopDisks(t *testing.T, count int) []workload.Volume {
	if testing.Short() {
		t.Skip("it needs real programs and real seconds")
	}
	var disks []workload.Volume
	for i := range count {
		file, err := os.Create(filepath.Join(t.TempDir(), "disk"))
		Must(t, err)
		Must(t, file.Truncate(diskBytes))
		for _, offset := range markOffsets {
			_, err := file.WriteAt(mark, offset)
			Must(t, err)
		}
		Must(t, file.Close())
		out, err := exec.Command("losetup", "--find", "--show", file.Name()).Output()
		if err != nil {
			testenv.Skip(t, t.Name()+": loop devices need root and a kernel that has them")
		}
		device := strings.TrimSpace(string(out))
		t.Cleanup(func() { Must(t, run(context.Background(), "losetup", "--detach", device)) })
		disks = append(disks, workload.Volume{Role: "data", Index: i, Path: device, SizeBytes: diskBytes})
	}
	return disks
}

func output(t *testing.T, name string, args ...string) string {
	out, err := exec.Command(name, args...).Output()
	Must(t, err)
	return string(out)
}

func requireSupport(t *testing.T, l plan.Layout) {
	if err := Check(l); err != nil {
		testenv.Skip(t, t.Name()+": this host lacks the layout's programs")
	}
	if _, err := os.Stat("/proc/mdstat"); err != nil && isMD(l.RAID) {
		testenv.Skip(t, t.Name()+": this host's kernel has no md; the guest test covers it")
	}
	if l.Filesystem != "" && !strings.Contains(Read(t, "/proc/filesystems"), "\t"+l.Filesystem+"\n") {
		testenv.Skip(t, t.Name()+": this host's kernel has not loaded "+l.Filesystem)
	}
}

func TestRealLayouts(t *testing.T) {
	for _, c := range []struct {
		filesystem, raid string
		disks, volumes   int
	}{
		{"ext2", "", 1, 1}, {"ext3", "", 1, 1}, {"ext4", "", 2, 2}, {"xfs", "", 1, 1}, {"btrfs", "", 1, 1},
		{"btrfs", "btrfs-raid0", 2, 1}, {"btrfs", "btrfs-raid1", 2, 1}, {"btrfs", "btrfs-raid10", 4, 1},
		{"ext4", "raid5", 3, 1}, {"zfs", "mirror", 2, 1},
	} {
		t.Run(strings.TrimSuffix(c.filesystem+"-"+c.raid, "-"), func(t *testing.T) {
			r := Request{Role: "data", MountRoot: t.TempDir(), Layout: plan.Layout{Filesystem: c.filesystem, RAID: c.raid, MountOptions: "noatime, nodev"}}
			requireSupport(t, r.Layout)
			r.Devices = loopDisks(t, c.disks)
			t.Cleanup(func() { Must(t, Remove(context.Background(), r)) })
			volumes, err := Apply(t.Context(), r)
			Must(t, err)
			if len(volumes) != c.volumes {
				t.Fatalf("got %+v", volumes)
			}
			for i, v := range volumes {
				how := output(t, "findmnt", "--noheadings", "--output=FSTYPE,OPTIONS", "--mountpoint", v.Path)
				if !v.Mounted || v.Index != i || v.SizeBytes < 64<<20 || !regexp.MustCompile("^"+c.filesystem+" .*nodev,noatime").MatchString(how) || strings.Contains(how, ",discard") {
					t.Errorf("%+v is mounted as %s", v, how)
				}
			}
			checkInside(t, r, volumes[0])

			if c.filesystem == "btrfs" {
				if note, err := Act(t.Context(), r, plan.Action{Do: action.Scrub}); err != nil || !strings.Contains(note, "uncorrectable_errors: 0") {
					t.Errorf("the scrub gives %q and %v", note, err)
				}
			}

			kept := filepath.Join(volumes[0].Path, "kept")
			Must(t, os.WriteFile(kept, mark, 0o644))
			Must(t, unix.Unmount(volumes[0].Path, 0))
			_, err = Open(t.Context(), r)
			if err != nil || Read(t, kept) != string(mark) {
				t.Errorf("opening again: %v", err)
			}

			Must(t, Remove(t.Context(), r))
			if left, _ := os.ReadDir(r.MountRoot); len(left) > 0 {
				t.Errorf("left %v", left)
			}
			for _, d := range r.Devices {
				if signatures := output(t, "wipefs", d.Path); signatures != "" {
					t.Errorf("left %s", signatures)
				}
				if !isMD(c.raid) && c.filesystem != "zfs" && !slices.ContainsFunc(markOffsets, func(at int64) bool { return marked(t, d.Path, at) }) {
					t.Errorf("%s was discarded", d.Path)
				}
			}
		})
	}
}

// checkInside asks the filesystem's own tools about it.
func checkInside(t *testing.T, r Request, v workload.Volume) {
	if profile, ok := strings.CutPrefix(r.Layout.RAID, "btrfs-"); ok {
		if df := output(t, "btrfs", "filesystem", "df", v.Path); !strings.Contains(df, "Data, "+strings.ToUpper(profile)+":") {
			t.Errorf("the profiles are %s", df)
		}
	}
	if r.Layout == (plan.Layout{Filesystem: "ext4", MountOptions: r.Layout.MountOptions}) {
		dump := output(t, "dumpe2fs", r.Devices[0].Path)
		if groups := strings.Count(dump, "\nGroup ") - strings.Count(dump, "\nGroup descriptor"); groups == 0 || strings.Count(dump, "ITABLE_ZEROED") != groups {
			t.Errorf("not all of %d inode tables are initialized:\n%s", groups, dump)
		}
	}
}

func marked(t *testing.T, device string, offset int64) bool {
	return output(t, "dd", "status=none", "if="+device, "bs=4096", "count=1", "skip="+strconv.FormatInt(offset/4096, 10)) == string(mark)
}

func TestMistakesAreRefusedBeforeADiskIsTouched(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	for says, l := range map[string]plan.Layout{
		"raid6 needs at least 4 disks, and the role has 3": {RAID: "raid6"},
		"give it an even count":                            {Filesystem: "zfs", RAID: "mirror"},
		"needs `filesystem: btrfs`":                        {Filesystem: "xfs", RAID: "btrfs-raid1"},
		"build one with `scripts/build-image --zfs`":       {Filesystem: "zfs", RAID: "raidz"},
		`no filesystem "ntfs"`:                             {Filesystem: "ntfs"},
		`no RAID level "raid4"`:                            {RAID: "raid4"},
		"has no mkfs.xfs":                                  {Filesystem: "xfs"},
		"mount_options need a filesystem":                  {MountOptions: "noatime"},
	} {
		_, err := Apply(t.Context(), Request{Role: "data", Layout: l, Devices: make([]workload.Volume, 3)})
		Fails(t, err, "on the data disks", says)
	}
}

func TestABadMountOptionIsNamed(t *testing.T) {
	r := Request{Role: "data", MountRoot: t.TempDir(), Layout: plan.Layout{Filesystem: "ext4", MountOptions: "notime"}}
	requireSupport(t, r.Layout)
	r.Devices = loopDisks(t, 1)
	_, err := Apply(t.Context(), r)
	Fails(t, err, "notime")
	Must(t, Remove(t.Context(), r))
}

func TestZFSMirrorsArePairs(t *testing.T) {
	disks := []string{"a", "b", "c", "d"}
	for raid, want := range map[string]string{"mirror": "mirror a b mirror c d", "raidz2": "raidz2 a b c d", "": "a b c d"} {
		if got := strings.Join(vdevs(raid, disks), " "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestActionsThatWouldLoseDataAreRefused(t *testing.T) {
	for says, c := range map[string]struct {
		layout plan.Layout
		action plan.Action
	}{
		"member_fail needs md RAID with redundancy": {plan.Layout{RAID: "raid0"}, plan.Action{Do: action.MemberFail}},
		"scrub needs md RAID with redundancy":       {plan.Layout{Filesystem: "xfs"}, plan.Action{Do: action.Scrub}},
		"member_replace would lose data":            {plan.Layout{Filesystem: "btrfs", RAID: "btrfs-raid0"}, plan.Action{Do: action.MemberReplace}},
		"member_fail would lose data":               {plan.Layout{Filesystem: "zfs"}, plan.Action{Do: action.MemberFail}},
		"no member 2":                               {plan.Layout{Filesystem: "zfs", RAID: "mirror"}, plan.Action{Do: action.MemberFail, Member: 2}},
	} {
		_, err := Act(t.Context(), Request{Role: "data", Layout: c.layout, Devices: make([]workload.Volume, 2)}, c.action)
		Fails(t, err, says)
	}
}

func TestEveryActionInAGuestHasItsDeed(t *testing.T) {
	for _, k := range action.All() {
		if _, has := deeds[k.Name]; has != (k.By == action.Guest) {
			t.Errorf("%s is done by the %s; deeds in act.go must list the guest's actions, and no other", k.Name, k.By)
		}
	}
}
