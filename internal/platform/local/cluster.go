package local

import (
	"context"
	"errors"
	"time"

	"hcilab/internal/platform"
	"hcilab/internal/record"
)

// storage is the nodes' part in keeping the data: package ceph, or nothing.
type storage interface {
	// Health has a host for each node, in order.
	Health(ctx context.Context) (platform.Health, error)
	Cut(ctx context.Context, node string) error
	PowerOn(ctx context.Context, node string) error
	Rest(ctx context.Context, node string) error
	Resting(node string) bool
	Wake(ctx context.Context, node string) error
	Close()
}

// labels are nodes that hold no data, so all but one can be spared.
type labels []string

func (l labels) Health(context.Context) (platform.Health, error) {
	health := platform.Health{Tolerates: len(l) - 1}
	for _, node := range l {
		health.Hosts = append(health.Hosts, platform.HostHealth{Name: node})
	}
	return health, nil
}

func (labels) Cut(context.Context, string) error     { return nil }
func (labels) PowerOn(context.Context, string) error { return nil }
func (labels) Rest(context.Context, string) error    { return nil }
func (labels) Resting(string) bool                   { return true }
func (labels) Wake(context.Context, string) error    { return nil }
func (labels) Close()                                {}

// observed is the driver of a fleet that has a cluster, and so a storage side.
type observed struct{ *driver }

func (o observed) observer() (platform.Observer, error) {
	s, err := o.storage()
	if err != nil {
		return nil, err
	}
	if observer, ok := s.(platform.Observer); ok {
		return observer, nil
	}
	return nil, errors.New("the fleet has no cluster")
}

func (o observed) Facts(ctx context.Context) (record.PlatformFacts, error) {
	observer, err := o.observer()
	if err != nil {
		return record.PlatformFacts{}, err
	}
	return observer.Facts(ctx)
}

func (o observed) Samples(ctx context.Context, from, to time.Time) ([]record.PlatformSample, error) {
	observer, err := o.observer()
	if err != nil {
		return nil, err
	}
	return observer.Samples(ctx, from, to)
}
