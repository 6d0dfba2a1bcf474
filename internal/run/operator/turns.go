package operator

import (
	"context"

	"hcilab/internal/plan"
)

// turns keeps the actions on one node's power in single file, and those on its maintenance,
// so that one which puts back cannot overtake one which takes.
type turns map[turn]chan struct{}

type turn struct {
	node  string
	power bool
}

func newTurns(nodes []string) turns {
	all := turns{}
	for _, node := range nodes {
		all[turn{node, true}], all[turn{node, false}] = make(chan struct{}, 1), make(chan struct{}, 1)
	}
	return all
}

// await takes nodes in sorted order. leave must follow, also after an error.
func (all turns) await(ctx context.Context, do string, nodes []string) (leave func(), err error) {
	var held []chan struct{}
	leave = func() {
		for _, place := range held {
			<-place
		}
	}
	for _, node := range nodes {
		place := all[turn{node, do == plan.NodePowerOff || do == plan.NodePowerOn}]
		select {
		case place <- struct{}{}:
			held = append(held, place)
		case <-ctx.Done():
			return leave, ctx.Err()
		}
	}
	return leave, nil
}
