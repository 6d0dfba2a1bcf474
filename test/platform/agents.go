package platform

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/gruntwork-io/terratest/modules/terraform"
	"github.com/stretchr/testify/require"

	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/testenv"
)

// BeginApply applies in the background, and returns once agent processes stand in for the guests.
func BeginApply(t *testing.T, options *terraform.Options, bucket store.Config) (*testenv.Lab, <-chan error) {
	t.Helper()
	applied := make(chan error, 1)
	go func() {
		_, err := terraform.ApplyE(t, options)
		applied <- err
	}()

	// Guests would start earlier, but then an action could be due before Terraform has started hcilab.
	s3, err := store.NewS3(bucket)
	require.NoError(t, err)
	var run *record.Run
	for run == nil {
		select {
		case err := <-applied:
			t.Fatalf("the apply ended before the run began: %v", err)
		case <-time.After(time.Second):
		}
		if ids, _ := s3.Folders(t.Context(), record.RunsFolder); len(ids) > 0 {
			run, _ = record.Open(t.Context(), store.Sub(s3, record.RunFolder(ids[0])))
		}
	}
	agents := testenv.NewLabOn(t, run.Plan, bucket)
	if slices.ContainsFunc(slices.Collect(maps.Values(run.Plan.Groups)), func(g plan.Group) bool { return g.Unpinned }) {
		agents.Hold()
	}
	agents.Start()
	return agents, applied
}
