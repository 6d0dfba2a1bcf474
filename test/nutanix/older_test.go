package nutanix

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/gruntwork-io/terratest/modules/terraform"
	"github.com/nutanix/ntnx-api-golang-clients/vmm-go-client/v4/models/vmm/v4/ahv/config"
	"github.com/stretchr/testify/require"

	"hcilab/internal/testenv"
	"hcilab/test/lab"
	"hcilab/test/platform"
)

func TestUnpinnedVMsRunOnAnOlderPrismCentral(t *testing.T) {
	t.Parallel()
	s := untaggedSite(t, 3)
	s.fake.AddSubnet(s.cluster, "managed", "10.7.0.0/24")
	before := s.inventory(t)
	s.fake.Downgrade("2024.3", "v4.0")
	file, sum := writeImage(t, 1<<10)
	e := s.experiment(t, "stamp", nil)
	out := e.runFree(t, vars{
		"params": vars{"pin": "false"}, "image": vars{"source": file},
		"network": "managed", "addresses": vars{"cidr": "10.7.0.0/24", "first": "10.7.0.9"},
	})
	received, _ := s.fake.Received(out.VMs["free-0"].Name)
	boot := received.Spec.Disks[0].GetBackingInfo().(config.VmDisk).DataSource.GetReference().(config.ImageReference)
	require.Equal(t, sum, s.fake.Pulled(names(t, s, imagesPath)[*boot.ImageExtId]))
	require.Equal(t, "10.7.0.9", *network(*received.Spec).Ipv4Config.IpAddress.Value)
	require.Equal(t, "v3", e.check(t, out).Platform.Settings["vm_api"])

	s.fake.FailOver(host(1), host(0))
	platform.RequireEmptyPlan(t, e.Options)
	if testenv.Full() {
		// The v3 API shows the user-data again, and Terraform must print it at no step.
		requireNoSecret(t, e.run(t, "show"))
		program, _ := withoutWaiting(t)
		e.set(t, vars{"hcilab": program, "image": vars{"name": "golden"}})
		require.NotEqual(t, out.FleetID, e.apply(t).FleetID)
		require.Len(t, names(t, s, vmsPath), 3)
		requireNoSecret(t, e.run(t, "show"))
		requireNoSecret(t, terraform.Apply(t, e.Options))
		requireNoSecret(t, e.run(t, "show"))
	}
	requireNoSecret(t, terraform.Destroy(t, e.Options))
	s.fake.Downgrade("7.5", "")
	s.connect(t, func(name string) string { return s.env[name] })
	require.Equal(t, before, s.inventory(t))
}

func TestTheFirstWaveOnAnOlderPrismCentral(t *testing.T) {
	testenv.OnlyInFull(t)
	t.Parallel()
	s := untaggedSite(t, 2)
	s.fake.Downgrade("pc.7.3.1", "v4.1")
	blueprint := t.TempDir()
	lab.Copy(t, platform.Blueprint("wide"), blueprint)
	text, err := os.ReadFile(filepath.Join(blueprint, "blueprint.yaml"))
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(blueprint, "blueprint.yaml"), bytes.Replace(text, []byte("cpus:"), []byte("pinned: false\n    cpus:"), 1), 0o644))
	e := s.experiment(t, "wide", nil)
	e.failFirstWave(t, vars{"blueprint": blueprint})
	terraform.Destroy(t, e.Options)
	require.Empty(t, names(t, s, vmsPath))
}
