package vcsim

import (
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"
)

// ampleBytes is each datastore's free space at the start.
const ampleBytes = 1 << 50

// SetFree sets a datastore's free space. Each disk that is then made takes its whole size, as if it had been filled.
func (s *Server) SetFree(name string, bytes int64) {
	for _, entity := range s.registry.All("Datastore") {
		if datastore := entity.(*simulator.Datastore); datastore.Name == name {
			s.registry.WithLock(new(simulator.Context), datastore, func() {
				datastore.Summary.Capacity, datastore.Summary.FreeSpace = ampleBytes, bytes
			})
		}
	}
}

// KeepThin has a datastore make thin disks whatever is asked, as vSAN and NFS without VAAI do.
func (s *Server) KeepThin(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.thinOnly[name] = true
}

// chooseFormats makes the disks in a reconfiguration thin where their datastore would.
func (s *Server) chooseFormats(spec types.VirtualMachineConfigSpec) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, change := range spec.DeviceChange {
		backing, ok := change.GetVirtualDeviceConfigSpec().Device.GetVirtualDevice().Backing.(*types.VirtualDiskFlatVer2BackingInfo)
		var path object.DatastorePath
		if ok && path.FromString(backing.FileName) && s.thinOnly[path.Datastore] {
			backing.ThinProvisioned, backing.EagerlyScrub = new(true), new(false)
		}
	}
}
