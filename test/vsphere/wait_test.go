package vsphere

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/gruntwork-io/terratest/modules/terraform"
	"github.com/stretchr/testify/require"
	"github.com/vmware/govmomi/vim25/mo"

	"hcilab/internal/plan"
	"hcilab/internal/testenv"
	"hcilab/test/lab"
	"hcilab/test/platform"
)

// TestApplyWaitsForTheRun stands an agent process in for the guest, with the plan and the store from its guestinfo.
func TestApplyWaitsForTheRun(t *testing.T) {
	t.Parallel()
	s := simulatedSite(t, 1)
	results := t.TempDir()
	e := s.experiment(t, "stamp", vars{"wait": true, "results_dir": results, "timeouts": vars{"arrival": "8m"}})
	config := testenv.Store(t)
	e.set(vars{"store": config, "hcilab": lab.Hcilab(t)})

	var out string
	applied := make(chan error, 1)
	go func() {
		var err error
		out, err = terraform.ApplyE(t, e.Options)
		applied <- err
	}()
	// The rule comes after its VM is complete.
	for len(s.clusterConfig(t).Rule) == 0 {
		select {
		case err := <-applied:
			t.Fatalf("apply ended before the run began: %v", err)
		case <-time.After(250 * time.Millisecond):
		}
	}
	var userData string
	for _, vm := range retrieve[mo.VirtualMachine](t, s, "VirtualMachine", "name", "parent", "config", "runtime") {
		if !vm.Config.Template {
			userData = describe(t, vm, s.names(t)).UserData
		}
	}
	p, err := plan.Parse(platform.GuestFile(t, userData, "/etc/hcilab/plan.json"))
	require.NoError(t, err)
	agents := testenv.NewLab(t, p)
	require.NoError(t, json.Unmarshal(platform.GuestFile(t, userData, "/etc/hcilab/store.json"), &agents.Config))
	agents.Start()

	require.NoError(t, <-applied)
	require.Contains(t, out, "IOPS")
	require.NotContains(t, out, config.SecretKey)
	outputs := platform.ReadOutputs(t, e.Options)
	require.Equal(t, "s3://"+config.Bucket+"/"+config.Prefix+"/runs/"+p.RunID, outputs.ResultsURL)
	require.Equal(t, filepath.Join(results, p.RunID, "report.html"), *outputs.Report)
	platform.RequireEmptyPlan(t, e.Options)

	e.destroy()
	summary, err := os.ReadFile(filepath.Join(results, "latest", "summary.json"))
	require.NoError(t, err)
	require.Regexp(t, `"status":\s*"complete"`, string(summary))
	require.FileExists(t, *outputs.Report)
}
