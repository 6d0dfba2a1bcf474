package image

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vmware/govmomi/ovf"
	"github.com/vmware/govmomi/vmdk"

	"hcilab/test/lab"
	"hcilab/test/vcsim"
)

// checkStream requires that a VMDK is a whole stream with a footer, and that it holds a disk.
func checkStream(t *testing.T, path, disk string) {
	f, err := os.Open(path)
	require.NoError(t, err)
	defer func() { require.NoError(t, f.Close()) }()
	require.NoError(t, vcsim.ReadStream(f))

	// With such a header, QEMU finds the grains only through a footer between its marker and the stream's end.
	var header vmdk.SparseExtentHeaderOnDisk
	require.NoError(t, binary.Read(io.NewSectionReader(f, 0, vmdk.SectorSize), binary.LittleEndian, &header))
	require.EqualValues(t, uint64(math.MaxUint64), header.GDOffset)
	assert.Contains(t, command(t, "qemu-img", "info", path), "create type: streamOptimized")
	command(t, "qemu-img", "compare", disk, path)
}

func TestTheOVAOfAnyDiskIsAWholeStream(t *testing.T) {
	const mib = 1 << 20
	noise := make([]byte, 200_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	// A table of grains covers 32 MiB.
	for name, c := range map[string]struct {
		size   int64
		writes map[int64][]byte
	}{
		"empty":                     {mib, nil},
		"noise to the last byte":    {32 * mib, map[int64][]byte{0: noise, 32*mib - 200_000: noise}},
		"across tables, with a gap": {130 * mib, map[int64][]byte{32*mib - 5: []byte("on both sides"), 129 * mib: bytes.Repeat([]byte{1}, mib)}},
		"part of a MiB":             {mib + 512, map[int64][]byte{mib: noise[:512]}},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			raw, err := os.Create(filepath.Join(dir, "raw"))
			require.NoError(t, err)
			require.NoError(t, raw.Truncate(c.size))
			for at, data := range c.writes {
				_, err = raw.WriteAt(data, at)
				require.NoError(t, err)
			}
			require.NoError(t, raw.Close())
			command(t, "qemu-img", "convert", "-f", "raw", "-O", "qcow2", raw.Name(), filepath.Join(dir, "hcilab.qcow2"))

			pack := exec.Command(lab.Root("packer", "ova", "pack.sh"))
			pack.Env = append(os.Environ(), "FOLDER="+dir, fmt.Sprint("DISK_MIB=", (c.size+mib-1)/mib))
			out, err := pack.CombinedOutput()
			require.NoError(t, err, "%s", out)
			command(t, "tar", "-xf", filepath.Join(dir, "hcilab.ova"), "-C", dir)
			checkStream(t, filepath.Join(dir, "hcilab-disk1.vmdk"), raw.Name())
		})
	}
}

func TestTheOVAHoldsTheSameDisk(t *testing.T) {
	images, dir := build(t, "--ova"), t.TempDir()
	names := command(t, "tar", "-xvf", filepath.Join(images, "hcilab.ova"), "-C", dir)
	require.Equal(t, "hcilab.ovf\nhcilab.mf\nhcilab-disk1.vmdk\n", names)
	descriptor, disk := filepath.Join(dir, "hcilab.ovf"), filepath.Join(dir, "hcilab-disk1.vmdk")

	assert.Equal(t, fmt.Sprintf("SHA256(hcilab.ovf)= %s\nSHA256(hcilab-disk1.vmdk)= %s\n", checksum(t, descriptor), checksum(t, disk)),
		command(t, "cat", filepath.Join(dir, "hcilab.mf")))
	checkStream(t, disk, filepath.Join(images, "hcilab.qcow2"))

	f, err := os.Open(descriptor)
	require.NoError(t, err)
	defer func() { require.NoError(t, f.Close()) }()
	envelope, err := ovf.Unmarshal(f)
	require.NoError(t, err)
	info, err := os.Stat(disk)
	require.NoError(t, err)
	require.Len(t, envelope.References, 1)
	assert.EqualValues(t, info.Size(), envelope.References[0].Size)
	require.Len(t, envelope.Disk.Disks, 1)
	assert.Equal(t, fmt.Sprint(8<<30), envelope.Disk.Disks[0].Capacity)

	spec, err := envelope.ToConfigSpec()
	require.NoError(t, err)
	var devices []string
	for _, change := range spec.DeviceChange {
		devices = append(devices, fmt.Sprintf("%T", change.GetVirtualDeviceConfigSpec().Device))
	}
	assert.ElementsMatch(t, []string{"*types.ParaVirtualSCSIController", "*types.VirtualDisk", "*types.VirtualVmxnet3"}, devices)
	assert.Equal(t, "bios", spec.Firmware)
}
