package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gruntwork-io/terratest/modules/logger"
	"github.com/gruntwork-io/terratest/modules/terraform"
	"github.com/stretchr/testify/require"

	"hcilab/internal/platform"
	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/testenv"
	"hcilab/test/lab"
	suite "hcilab/test/platform"
)

// largestFleet takes 5,000 VMs through modules/wait to the real handover and wait. None of them exists.
func largestFleet(t *testing.T) {
	p := testenv.Plan(5000, nil, testenv.PrefillStep())
	p.KeepFleet = true
	sh, config := newShell(t), testenv.Store(t)
	// So large a fleet is looked at once in 50 s, so the run is over by the first look.
	s3, err := store.NewS3(config)
	require.NoError(t, err)
	require.NoError(t, store.PutJSON(t.Context(), s3, record.RunFolder(p.RunID)+record.StopKey, record.Stop{Reason: "no VM will come"}))
	fleet := platform.Config{Kind: "local", Settings: map[string]string{"dir": sh.dir}, VMs: map[string]string{}}
	for _, vm := range p.VMs() {
		fleet.VMs[vm.Name] = filepath.Join(sh.dir, vm.Name)
	}

	// It notes what it was given, which is also all that its guard and its hooks inherit.
	program := filepath.Join(sh.dir, "hcilab")
	script := "#!/bin/sh\n{ echo \"$@\"; env | grep ^HCILAB_; } >$1.given\ncp \"$HCILAB_PLATFORM\" $1.fleet\nexec \"$0.real\" \"$@\"\n"
	require.NoError(t, os.WriteFile(program, []byte(script), 0o755))
	require.NoError(t, os.Symlink(lab.Hcilab(t), program+".real"))
	sh.write("main.tf", fmt.Sprintf(`variable "given" {}
module "wait" {
  source     = %q
  run_id     = var.given.plan.run_id
  plan_gz    = base64gzip(jsonencode(var.given.plan))
  store      = var.given.store
  platform   = jsonencode(var.given.fleet)
  vm_ids     = values(var.given.fleet.vms)
  hcilab     = "./hcilab"
  keep_fleet = true
}`, lab.Root("modules", "wait")))
	bucket := object{
		"endpoint": config.Endpoint, "bucket": config.Bucket, "prefix": config.Prefix, "access_key": config.AccessKey, "secret_key": config.SecretKey,
		"proxy": "http://guests-only@127.0.0.1:9",
	}
	options := lab.Options(t, sh.dir, object{"given": object{"plan": p, "store": bucket, "fleet": fleet}})
	options.Logger = logger.Discard

	out, err := terraform.InitAndApplyE(t, options)
	require.Error(t, err)
	for _, want := range []string{"Handed run " + p.RunID, "5000 VMs", "stopped before its end: no VM will come", "Report: "} {
		require.Contains(t, suite.OneLine(out), want)
	}
	_, last, _ := strings.Cut(suite.OneLine(err.Error()), "Error running command ")
	require.Regexp(t, "^'hcilab wait': exit status 1. Output: hcilab: run "+p.RunID+" was stopped before its end: no VM will come *}?$", last)
	require.Contains(t, suite.OneLine(terraform.Plan(t, options)), "terraform_data.run[0] is tainted", "the next apply must wait again")
	for _, command := range []string{"handover", "wait"} {
		require.Equal(t, fleet, decode[platform.Config](t, sh.read(command+".fleet")))
		require.Less(t, len(sh.read(command+".given")), 5000, "under a byte for each VM")
		require.NotContains(t, sh.read(command+".given"), "guests-only")
	}

	_, path, _ := strings.Cut(sh.read("wait.given"), "HCILAB_PLATFORM=")
	path, _, _ = strings.Cut(path, "\n")
	info, err := os.Stat(filepath.Join(sh.dir, path))
	require.NoError(t, err)
	require.EqualValues(t, 0o600, info.Mode().Perm())
	terraform.Destroy(t, options)
	require.Contains(t, sh.applying(p, testenv.Store(t)).with("HCILAB_PLATFORM="+path).run(2, "wait").err, "plan and apply again")
}
