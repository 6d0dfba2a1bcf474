package cli

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/run/watch"
	"hcilab/internal/store"
	"hcilab/internal/store/locate"
)

const planVariable = "HCILAB_PLAN"

// plannedRun is the run that Terraform describes in the environment.
type plannedRun struct {
	*locate.Run
	text   []byte // the plan as JSON
	bucket *store.S3
	// root is bucket, made to ride out outages.
	root store.Store
}

// plannedRun reads the environment, and contacts nothing.
func (f *follower) plannedRun(cmd *cobra.Command) (*plannedRun, error) {
	if os.Getenv(planVariable) == "" || os.Getenv(locate.StoreVariable) == "" {
		return nil, fmt.Errorf("%s needs %s and %s, which Terraform sets; to follow a run by hand, use `hcilab watch`", cmd.Name(), planVariable, locate.StoreVariable)
	}
	text, err := unpack(os.Getenv(planVariable))
	if err != nil {
		return nil, fmt.Errorf("%s must be the experiment module's plan_gz, which is gzip in base64: %w", planVariable, err)
	}
	p, err := plan.Parse(text)
	if err != nil {
		return nil, err
	}
	config, err := locate.Options{}.Config()
	if err != nil {
		return nil, err
	}
	if config == nil {
		return nil, fmt.Errorf("%s needs %s to be a store.json: its text or its path", cmd.Name(), locate.StoreVariable)
	}
	bucket, err := store.NewS3(*config)
	if err != nil {
		return nil, err
	}
	root, err := f.attach(bucket, watch.NewDisplay(cmd.OutOrStdout()))
	if err != nil {
		return nil, err
	}
	run := &record.Run{Store: store.Sub(root, record.RunFolder(p.RunID)), Plan: p}
	return &plannedRun{&locate.Run{Run: run, Address: locate.Address(*config) + "/" + p.RunID}, text, bucket, root}, nil
}

func unpack(encoded string) ([]byte, error) {
	packed, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return nil, err
	}
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}

// storePlan never rewrites a plan: the deadline for the first VM runs from its time.
func (r *plannedRun) storePlan(ctx context.Context) error {
	_, err := r.Store.Get(ctx, record.PlanKey)
	if errors.Is(err, store.ErrNotFound) {
		return r.Store.Put(ctx, record.PlanKey, r.text)
	}
	return err
}
