package record

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"hcilab/internal/plan"
	"hcilab/internal/store"
)

// Run is a stored run: live or ended, in a bucket or in a folder.
type Run struct {
	Store store.Store // rooted at the run's folder
	Plan  *plan.Plan
}

// Open reads the run whose folder is the root of s.
func Open(ctx context.Context, s store.Store) (*Run, error) {
	data, err := s.Get(ctx, PlanKey)
	if err != nil {
		return nil, err
	}
	p, err := plan.Parse(data)
	if err != nil {
		return nil, err
	}
	return &Run{Store: s, Plan: p}, nil
}

// Attempt is the stored data of one VM in one step during one boot.
type Attempt struct {
	Number int
	// Result is nil if the VM is still in the step, or was killed in it.
	Result *Result
	// Series holds the keys of the series' chunks, in order.
	Series []string
}

// Attempts lists what a VM stored in a step, in order.
func (r *Run) Attempts(ctx context.Context, step int, vm string) ([]Attempt, error) {
	folder := StepFolder(step, vm)
	objects, err := r.Store.List(ctx, folder)
	if err != nil {
		return nil, err
	}
	var attempts []Attempt
	for _, o := range objects {
		first, name, _ := strings.Cut(strings.TrimPrefix(o.Key, folder), "/")
		number, err := strconv.Atoi(first)
		if err != nil {
			continue
		}
		at, found := slices.BinarySearchFunc(attempts, number, func(a Attempt, n int) int { return cmp.Compare(a.Number, n) })
		if !found {
			attempts = slices.Insert(attempts, at, Attempt{Number: number})
		}
		switch {
		case name == ResultName:
			result, err := Get[Result](ctx, r.Store, o.Key)
			if err != nil {
				return nil, err
			}
			attempts[at].Result = &result
		case strings.HasPrefix(name, SeriesFolder):
			attempts[at].Series = append(attempts[at].Series, o.Key)
		}
	}
	return attempts, nil
}

// Optional reads a JSON object of the run, and gives nil if it is not there.
func Optional[T any](ctx context.Context, r *Run, key string) (*T, error) {
	v, err := Get[T](ctx, r.Store, key)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return &v, nil
}

// All reads every JSON object in a folder of the run, in order of key.
func All[T any](ctx context.Context, r *Run, folder string) ([]T, error) {
	objects, err := r.Store.List(ctx, folder)
	if err != nil {
		return nil, err
	}
	var all []T
	for _, o := range objects {
		v, err := Get[T](ctx, r.Store, o.Key)
		if err != nil {
			return nil, err
		}
		all = append(all, v)
	}
	return all, nil
}
