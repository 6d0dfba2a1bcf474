package nutanix

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gruntwork-io/terratest/modules/terraform"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"hcilab/internal/testenv"
	"hcilab/test/lab"
	"hcilab/test/platform"
)

// pathWith gives a PATH in which these scripts stand for the programs of their names.
func pathWith(t *testing.T, scripts map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, script := range scripts {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script+"\n"), 0o755))
	}
	return dir + string(os.PathListSeparator) + os.Getenv("PATH")
}

// withoutPauses spares a large fleet its turns, on a fake that has no limits.
func (e *experiment) withoutPauses(t *testing.T) {
	e.EnvVars["PATH"] = pathWith(t, map[string]string{"sleep": ""})
}

func TestEachSecondHasItsNumberOfTurns(t *testing.T) {
	dir, path := t.TempDir(), pathWith(t, map[string]string{"date": "echo 1800000000", "sleep": `echo "$1"`})
	pauses := func(callers int, argument string) []string {
		all := make([]string, callers)
		var group errgroup.Group
		for i := range all {
			group.Go(func() error {
				cmd := exec.Command("sh", lab.Root("modules", "nutanix", "turn.sh"), argument)
				cmd.Dir, cmd.Env = dir, []string{"PATH=" + path}
				out, err := cmd.CombinedOutput()
				all[i] = strings.TrimSpace(string(out))
				return err
			})
		}
		require.NoError(t, group.Wait(), all)
		return all
	}
	require.ElementsMatch(t, []string{"0", "0", "1", "1", "2", "2", "3"}, pauses(7, "vms 2"))
	require.ElementsMatch(t, []string{"0", "1", "2"}, pauses(3, "policies 1"))
	require.Equal(t, []string{"", ""}, pauses(2, "policies 0"))
}

// Prism Central takes as few as two policies a second, and the provider tries each request six times.
func TestManyPoliciesUnderTheirLimit(t *testing.T) {
	t.Parallel()
	for _, parallelism := range []int{10, 20} {
		t.Run(fmt.Sprint(parallelism, " at once"), func(t *testing.T) {
			t.Parallel()
			s := fakeSite(t, 24)
			before := s.inventory(t)
			s.fake.LimitOperations()
			s.fake.Limit(1000) // for the refusals that come on a machine of any speed
			e := s.experiment(t, "stamp", vars{"blueprint": faultsBlueprint, "wait": true, "hcilab": "true", "allow_node_actions": true})
			e.Parallelism = parallelism
			e.apply(t)
			require.Len(t, names(t, s, pinsPath), 24)
			terraform.Destroy(t, e.Options)
			require.Equal(t, before, s.inventory(t))
			require.Positive(t, s.fake.Throttled())
		})
	}
}

// Of each kind there are more than could be asked for at once.
func TestEveryKindUnderItsLimit(t *testing.T) {
	testenv.OnlyInFull(t)
	t.Parallel()
	const hosts, groups = 18, 16
	s := fakeSite(t, hosts)
	before := s.inventory(t)
	blueprint := t.TempDir()
	lab.Copy(t, platform.Blueprint("apart"), blueprint)
	text := "version: 1\nname: many\naccept: [unwritten-blocks]\nworkloads: {read: {tool: fio, file: read.fio}}\n" +
		"phases: [{name: read, duration: 10s, run: [{group: g0, workload: read}]}]\ngroups:\n"
	for i := range groups {
		text += fmt.Sprintf("  g%d: {nodes: [%[1]d, %d], anti_affinity: [g%[1]d], disks: {data: {size: 16MiB}}}\n", i, i+2)
	}
	require.NoError(t, os.WriteFile(filepath.Join(blueprint, "blueprint.yaml"), []byte(text), 0o644))
	s.fake.LimitOperations()
	e := s.experiment(t, "apart", vars{"blueprint": blueprint})
	out := e.apply(t)
	require.Len(t, out.VMs, 2*groups)
	require.Len(t, names(t, s, pinsPath), hosts)
	require.Len(t, s.keptApart(t, out.FleetID), groups)
	e.destroy(t, before)
}
