package operator

import (
	"context"

	"golang.org/x/sync/semaphore"

	"hcilab/internal/action"
)

// turns keeps the actions on one node's power in single file, and those on its maintenance,
// so that one which puts back cannot overtake one which takes.
type turns map[turn]*semaphore.Weighted

type turn struct {
	node  string
	power bool
}

func newTurns(nodes []string) turns {
	all := turns{}
	for _, node := range nodes {
		all[turn{node, true}], all[turn{node, false}] = semaphore.NewWeighted(1), semaphore.NewWeighted(1)
	}
	return all
}

// await takes nodes in sorted order. leave must follow, also after an error.
func (all turns) await(ctx context.Context, kind action.Kind, nodes []string) (leave func(), err error) {
	var held []*semaphore.Weighted
	leave = func() {
		for _, place := range held {
			place.Release(1)
		}
	}
	for _, node := range nodes {
		place := all[turn{node, kind.SwitchesNodes()}]
		if err := place.Acquire(ctx, 1); err != nil {
			return leave, err
		}
		held = append(held, place)
	}
	return leave, nil
}
