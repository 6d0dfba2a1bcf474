package nutanix

import (
	"testing"

	"github.com/stretchr/testify/require"

	"hcilab/internal/checkup"
	"hcilab/test/lab"
)

// A site on its first day: no bucket, no image and no tags.
func TestDoctorAndPreflight(t *testing.T) {
	t.Parallel()
	s := untaggedSite(t, 2)
	image, _ := writeImage(t, 1<<16)
	e := s.experiment(t, "stamp", vars{
		"hcilab": lab.Hcilab(t), "image": vars{"source": image}, "store": nil, "store_listen": vars{"address": "127.0.0.1"},
	})
	before := s.inventory(t)
	checks := lab.Doctor(t, e.Options, 0)
	checks.Require(t, checkup.OK, "plan", "jobs", "login", "hosts", "host-tags", "image", "memory", "space")
	checks.Require(t, checkup.Unknown, "store")
	require.Contains(t, checks["host-tags"].Seen, "apply will give")

	// Nothing is tagged or sent for a run that cannot work.
	e.set(t, vars{"image": vars{"source": e.TerraformDir + "/main.tf"}})
	lab.Doctor(t, e.Options, 1).Require(t, checkup.Failed, "image")
	require.Contains(t, e.failedApply(t), "hcilab: the site is not ready")
	require.Equal(t, before, s.inventory(t))
	e.destroy(t, before)
}
