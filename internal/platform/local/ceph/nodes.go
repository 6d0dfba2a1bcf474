package ceph

import (
	"context"
	"time"

	"hcilab/internal/platform/local/here"
)

// Cut takes a node's OSD away in silence. It stays frozen until PowerOn, since the ports of a killed one
// would refuse connections, from which its peers would know at once.
func (c *Cluster) Cut(ctx context.Context, node string) error {
	return here.WithLock(ctx, c.path(c.osd(node)), func() error { return here.Freeze(c.record(c.osd(node))) })
}

// PowerOn starts a node's OSD anew from its disk, and does not wait for it to join.
func (c *Cluster) PowerOn(ctx context.Context, node string) error { return c.start(ctx, c.osd(node)) }

// Rest stops a node's OSD in good order, and has Ceph rebuild nothing meanwhile.
func (a *Admin) Rest(ctx context.Context, node string) error {
	osd := a.osd(node)
	if _, err := a.ask(ctx, "osd set-group noout "+osd); err != nil {
		return err
	}
	return here.WithLock(ctx, a.path(osd), func() error { return here.Terminate(ctx, a.record(osd), time.Minute) })
}

// Resting reports whether a node's OSD is stopped.
func (c *Cluster) Resting(node string) bool { return !c.runs(c.osd(node)) }

// Wake undoes Rest, and returns once the OSD has joined.
func (a *Admin) Wake(ctx context.Context, node string) error {
	osd := a.osd(node)
	if err := a.start(ctx, osd); err != nil {
		return err
	}
	return a.watching(ctx, func(ctx context.Context) error {
		if err := here.Polling.Until(ctx, func() (bool, error) { return a.active(osd), nil }); err != nil {
			return err
		}
		_, err := a.ask(ctx, "osd unset-group noout "+osd)
		return err
	})
}

// active is an OSD's own word that it has joined.
func (c *Cluster) active(osd string) bool {
	own, _ := tell[struct{ State string }](c, osd, map[string]string{"prefix": "status"}) // one that is starting does not answer
	return own.State == "active"
}
