package vsphere

import (
	_ "embed"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"hcilab/internal/platform/local/qemu"
)

//go:embed testdata/vmware-rpctool.sh
var rpctool string

// rpctoolDropIn puts the stand-in first on cloud-init's path, in memory.
const rpctoolDropIn = `[Service]
ExecStartPre=/usr/bin/install -D /run/credentials/@system/vmware-rpctool /dev/shm/bin/vmware-rpctool
Environment=PATH=/dev/shm/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
`

// guestinfoArgs hands a VM's guestinfo to the unchanged image. cloud-init's VMware
// datasource asks vmware-rpctool for it once the firmware says "VMware", and systemd
// takes files and unit drop-ins from SMBIOS strings.
func guestinfoArgs(t *testing.T, vm machine) []string {
	credentials := map[string]string{
		"vmware-rpctool": rpctool,
		"systemd.unit-dropin.cloud-init-main.service": rpctoolDropIn,
	}
	for key, value := range vm.guestinfo {
		credentials["guestinfo."+key] = value
	}
	args := []string{"-smbios", "type=1,manufacturer=VMware,, Inc.,product=VMware Virtual Platform,uuid=" + vm.raw.Config.Uuid}
	dir := t.TempDir()
	for name, value := range credentials {
		path := filepath.Join(dir, name)
		text := "io.systemd.credential.binary:" + name + "=" + base64.StdEncoding.EncodeToString([]byte(value))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		args = append(args, "-smbios", "type=11,path="+path)
	}
	return args
}

// hardwareOf is a VM as vCenter has it, for QEMU. As on ESXi, the firmware labels
// each controller SCSI<bus>, and their PCI addresses are not in the buses' order.
func hardwareOf(t *testing.T, vm machine) qemu.Machine {
	models := map[string]string{"pvscsi": qemu.PVSCSI, "lsilogic-sas": qemu.LSISAS}
	m := qemu.Machine{
		CPUs: vm.CPUs, MemoryMiB: vm.MemoryMiB, NIC: "vmxnet3",
		Controllers: map[int]qemu.Controller{}, ExtraArgs: guestinfoArgs(t, vm),
	}
	for bus, kind := range vm.controllers {
		m.Controllers[bus] = qemu.Controller{Model: models[kind], Slot: 0x14 - bus}
		m.ExtraArgs = append(m.ExtraArgs, "-smbios", fmt.Sprintf("type=41,designation=SCSI%d,kind=scsi,instance=%d,pcidev=scsi%[1]d", bus, bus+1))
	}
	for _, d := range vm.Disks {
		m.Disks = append(m.Disks, qemu.Disk{Bus: d.Bus, Target: d.Target, SizeBytes: d.SizeBytes})
	}
	return m
}
