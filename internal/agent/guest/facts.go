package guest

import (
	"encoding/json"
	"errors"
	"net"
	"os"
	"runtime"
	"strings"

	"github.com/klauspost/cpuid/v2"
	"github.com/prometheus/procfs"

	"hcilab/internal/record"
	"hcilab/internal/version"
	"hcilab/internal/workload/host"
)

// Name is the instance's name from cloud-init's metadata, or else the host name,
// from which the system may have dropped characters such as underscores.
func (m Machine) Name() (string, error) {
	var instance struct {
		V1 struct {
			Name string `json:"local_hostname"`
		}
	}
	data, _ := os.ReadFile(m.path("run/cloud-init/instance-data.json"))
	if json.Unmarshal(data, &instance) == nil && instance.V1.Name != "" {
		return instance.V1.Name, nil
	}
	return os.Hostname()
}

// Manifest is the image's manifest, or nil outside an image.
func (m Machine) Manifest() ([]byte, error) {
	data, err := os.ReadFile(m.path("etc/hcilab/manifest.json"))
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

// Facts describes the machine, without its name, image and disks.
func (m Machine) Facts() record.Facts {
	dmi := m.path("sys/class/dmi/id")
	f := record.Facts{
		Agent:       version.Version,
		Kernel:      host.Line(m.path("proc/sys/kernel/osrelease")),
		KernelArgs:  host.Line(m.path("proc/cmdline")),
		CPUModel:    cpuid.CPU.BrandName,
		CPUs:        runtime.NumCPU(),
		Machine:     strings.TrimSpace(host.Line(dmi, "sys_vendor") + " " + host.Line(dmi, "product_name")),
		EmulatedCPU: strings.HasPrefix(cpuid.CPU.HypervisorVendorString, "TCGTCGTCG"),
	}
	if proc, err := procfs.NewFS(m.path("proc")); err == nil {
		if memory, err := proc.Meminfo(); err == nil {
			f.MemoryBytes = value(memory.MemTotalBytes)
		}
	}
	if m.DiskDir != "" {
		// A plain process speaks for neither the host's boot nor its network.
		f.KernelArgs, f.Addresses = "", []string{"127.0.0.1"}
		return f
	}
	addresses, _ := net.InterfaceAddrs()
	for _, a := range addresses {
		if ip, ok := a.(*net.IPNet); ok && ip.IP.IsGlobalUnicast() {
			f.Addresses = append(f.Addresses, ip.IP.String())
		}
	}
	return f
}

func value(p *uint64) uint64 {
	if p == nil {
		return 0
	}
	return *p
}
