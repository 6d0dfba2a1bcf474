package vsphere

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"hcilab/test/lab"
	"hcilab/test/platform"
	"hcilab/test/vcsim"
)

// addCluster makes an empty one, in a new datacenter within a folder.
func (s *site) addCluster(t *testing.T, folder, datacenter, name string) {
	parent, err := object.NewRootFolder(s.client.Client).CreateFolder(t.Context(), folder)
	require.NoError(t, err)
	dc, err := parent.CreateDatacenter(t.Context(), datacenter)
	require.NoError(t, err)
	folders, err := dc.Folders(t.Context())
	require.NoError(t, err)
	_, err = folders.HostFolder.CreateCluster(t.Context(), name, types.ClusterConfigSpecEx{})
	require.NoError(t, err)
}

func TestNodesAndDatacenterMayBeLeftOut(t *testing.T) {
	t.Parallel()
	s := simulatedSite(t, 4)
	s.addCluster(t, "north", "annex", "spare")
	s.sim.ChangeHost(s.Nodes[0], func(h *mo.HostSystem) { h.Runtime.InMaintenanceMode = true })
	s.sim.ChangeHost(s.Nodes[2], func(h *mo.HostSystem) { h.Runtime.ConnectionState = types.HostSystemConnectionStateNotResponding })
	e := s.experiment(t, "wide", vars{"nodes": nil, "datacenter": nil, "hcilab": lab.Hcilab(t)})
	before := s.snapshot(t, e)
	_, p := s.fleet(t, e.apply())
	require.Equal(t, []string{s.Nodes[1], s.Nodes[3]}, p.Nodes)
	require.Equal(t, vcsim.Datacenter, p.Platform.Settings["datacenter"])

	e.set(vars{"nodes": p.Nodes, "datacenter": vcsim.Datacenter})
	platform.RequireEmptyPlan(t, e.Options)
	e.set(vars{"nodes": nil, "datacenter": nil, "cluster": "spare"})
	platform.RequirePlanError(t, e.Options, `The cluster "spare" has no host that is connected`)
	e.set(vars{"cluster": vcsim.Cluster})
	e.destroy()
	require.Equal(t, before, s.snapshot(t, e))
}

func TestAClusterIsFoundInAnyDatacenter(t *testing.T) {
	t.Parallel()
	s := simulatedSite(t, 1)
	s.addCluster(t, "north", "annex", vcsim.Cluster)
	const first = `{"datacenter":"DC0","nodes":["DC0_C0_H0"]}`
	for _, c := range []struct{ datacenter, cluster, says string }{
		{"DC0", vcsim.Cluster, first},
		{"", "/DC0/host/DC0_C0", first},
		{"", "/north/annex/host/DC0_C0", `{"datacenter":"/north/annex","nodes":[]}`},
		{"", vcsim.Cluster, `2 clusters are named "DC0_C0"; set cluster to one of: /DC0/host/DC0_C0, /north/annex/host/DC0_C0`},
		{"DC0", "lba", `no cluster is named "lba"; vCenter has: /DC0/host/DC0_C0`},
		{"nowhere", vcsim.Cluster, "datacenter 'nowhere' not found"},
	} {
		cmd := exec.CommandContext(t.Context(), lab.Hcilab(t), "find-cluster", "--datacenter="+c.datacenter, c.cluster)
		cmd.Env = os.Environ()
		for name, value := range s.env {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
		out, err := cmd.CombinedOutput()
		require.Contains(t, string(out), c.says)
		require.Equal(t, c.says[0] == '{', err == nil)
	}
}
