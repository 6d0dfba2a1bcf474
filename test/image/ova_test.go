package image

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vmware/govmomi/ovf"
)

func TestTheOVAHoldsTheSameDisk(t *testing.T) {
	images, dir := build(t, "--ova"), t.TempDir()
	names := command(t, "tar", "-xvf", filepath.Join(images, "hcilab.ova"), "-C", dir)
	require.Equal(t, "hcilab.ovf\nhcilab.mf\nhcilab-disk1.vmdk\n", names)
	descriptor, vmdk := filepath.Join(dir, "hcilab.ovf"), filepath.Join(dir, "hcilab-disk1.vmdk")

	assert.Equal(t, fmt.Sprintf("SHA256(hcilab.ovf)= %s\nSHA256(hcilab-disk1.vmdk)= %s\n", checksum(t, descriptor), checksum(t, vmdk)),
		command(t, "cat", filepath.Join(dir, "hcilab.mf")))
	assert.Contains(t, command(t, "qemu-img", "info", vmdk), "create type: streamOptimized")
	command(t, "qemu-img", "compare", filepath.Join(images, "hcilab.qcow2"), vmdk)

	f, err := os.Open(descriptor)
	require.NoError(t, err)
	defer func() { require.NoError(t, f.Close()) }()
	envelope, err := ovf.Unmarshal(f)
	require.NoError(t, err)
	info, err := os.Stat(vmdk)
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
