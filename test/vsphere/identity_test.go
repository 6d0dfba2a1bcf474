package vsphere

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/vmware/govmomi/vim25/mo"

	"hcilab/test/platform"
)

// hostIdentity is what a node's own BMC would report.
func (s *site) hostIdentity(t *testing.T, node string) platform.Identity {
	host, err := s.finder.HostSystem(t.Context(), node)
	require.NoError(t, err)
	var found mo.HostSystem
	require.NoError(t, host.Properties(t.Context(), host.Reference(), []string{"hardware"}, &found))
	return platform.Identity{UUID: found.Hardware.SystemInfo.Uuid}
}
