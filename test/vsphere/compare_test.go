package vsphere

import (
	"maps"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nutanix/ntnx-api-golang-clients/vmm-go-client/v4/models/vmm/v4/content"
	"github.com/stretchr/testify/require"

	"hcilab/internal/platform/nutanix"
	"hcilab/internal/testenv"
	"hcilab/test/fakeprism"
	"hcilab/test/lab"
	"hcilab/test/platform"
	"hcilab/test/vcsim"
)

// runOnNutanix applies the blueprint `stamp` to the fake Prism Central, and waits for its run.
func runOnNutanix(t *testing.T, more vars) platform.Outputs {
	options := platform.Environment(t, "nutanix")
	prism := fakeprism.Start(t)
	cluster := prism.AddCluster("lab", 1)
	prism.AddSubnet(cluster, "bench", "")
	prism.AddContainer(cluster, "fast")
	prism.AddImage("golden", content.IMAGETYPE_DISK_IMAGE)
	env := prism.Env()
	maps.Copy(options.EnvVars, env)

	tag := exec.Command(lab.Hcilab(t), "tag-hosts", "--cluster", "lab")
	for name, value := range env {
		tag.Env = append(tag.Env, name+"="+value)
	}
	out, err := tag.CombinedOutput()
	require.NoError(t, err, "%s", out)

	inputs := vars{"blueprint": platform.Blueprint("stamp"), "cluster": "lab", "network": "bench", "image": vars{"name": "golden"}, "storage": vars{"default": "fast"}}
	maps.Copy(inputs, more)
	lab.SetVars(t, options.TerraformDir, inputs)
	config, err := nutanix.FromEnvironment(func(name string) string { return env[name] })
	require.NoError(t, err)
	client, err := nutanix.NewClient(config)
	require.NoError(t, err)
	applyWithAgents(t, options, func() string {
		vms, err := nutanix.List[struct{ Name string }](t.Context(), client, "vmm/v4.2/ahv/config/vms", nil)
		require.NoError(t, err)
		if len(vms) == 0 {
			return ""
		}
		received, _ := prism.Received(vms[0].Name)
		return string(received.UserData)
	})
	return platform.ReadOutputs(t, options)
}

func TestCompareNutanixWithVSphere(t *testing.T) {
	testenv.OnlyInFull(t)
	t.Parallel()
	s := simulatedSite(t, 3)
	s.sim.MakeVSAN()
	e := s.experiment(t, "stamp", vars{"nodes": s.Nodes[:1], "storage_policies": vars{"default": vcsim.Policy}, "labels": vars{"network": "25 GbE"}})
	config := testenv.Store(t)

	inputs := waiting(t, config)
	inputs["labels"] = vars{"network": "10 GbE"}
	first := runOnNutanix(t, inputs)
	e.set(waiting(t, config))
	applyWithAgents(t, e.Options, func() string { return s.userData(t) })
	second := platform.ReadOutputs(t, e.Options)

	out, err := exec.Command(lab.Hcilab(t), "compare", filepath.Dir(*first.Report), filepath.Dir(*second.Report)).CombinedOutput()
	require.NoError(t, err, "%s", out)
	t.Logf("%s", out)
	before, after, found := strings.Cut(string(out), "What differed in the set-up")
	require.True(t, found)
	require.NotContains(t, before, "IOPS")
	table, results, _ := strings.Cut(after, "\n\n")
	require.Contains(t, strings.ToUpper(results), "IOPS")
	// All but the labels are known only from what hcilab asked the two platforms.
	for _, fact := range []string{"10 GbE", "25 GbE", "Simulated CPU", "Intel", "vCenter ", "VMware ESXi", "FTT 1"} {
		require.Contains(t, table, fact)
	}
}
