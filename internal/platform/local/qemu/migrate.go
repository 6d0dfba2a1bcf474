package qemu

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"hcilab/internal/platform/local/here"
)

// Files of the QEMU that a guest is moving to, until it takes over the usual names.
const (
	incomingRecord  = "incoming.pid.json"
	incomingQMP     = "incoming-qmp.sock"
	migrationSocket = "migration.sock"
)

// Migrate moves a running guest, live, to a new QEMU process on the same disks.
// One that is off only changes its node. room says whether this machine has so many more bytes of memory.
func (g *Guest) Migrate(ctx context.Context, node string, room func(bytes uint64) error) error {
	if g.Node == node || g.Off {
		g.Node = node
		return g.Save()
	}
	if err := g.Err(); err != nil {
		return err
	}
	if err := room(g.Memory()); err != nil {
		return fmt.Errorf("a migration holds a VM's memory twice: %w", err)
	}
	g.MovingTo = node
	if err := g.Save(); err != nil {
		return err
	}
	sendErr := g.send(ctx)
	if err := g.settle(ctx); err != nil || g.Node == node {
		return err
	}
	return errors.Join(fmt.Errorf("%s stays on %s", g.Name, g.Node), sendErr)
}

// send starts the new QEMU and copies the guest's memory to it.
func (g *Guest) send(ctx context.Context) error {
	// The forwarded ports are the old process's until it has gone.
	args, err := g.Args(incomingQMP, nil)
	if err != nil {
		return err
	}
	// With -S the new one touches no disk until settle has chosen it.
	if err := g.launch(ctx, append(args, "-S", "-incoming", "unix:"+migrationSocket), incomingRecord, incomingQMP, "inmigrate"); err != nil {
		return err
	}
	source := g.monitor(QMPFile)
	if err := errors.Join(
		source.call(ctx, "migrate-set-capabilities", object{"capabilities": []object{{"capability": "auto-converge", "state": true}}}, nil),
		source.call(ctx, "migrate-set-parameters", object{"max-bandwidth": 100 << 30}, nil),
		source.call(ctx, "migrate", object{"uri": "unix:" + migrationSocket}, nil),
	); err != nil {
		return err
	}
	if err := source.awaitMigration(ctx); err != nil {
		return err
	}
	return g.monitor(incomingQMP).awaitMigration(ctx)
}

// awaitMigration waits until none is under way, and fails unless the last one completed.
func (q monitor) awaitMigration(ctx context.Context) error {
	return here.Polling.Until(ctx, func() (bool, error) {
		var progress struct {
			Status string
			Why    string `json:"error-desc"`
		}
		err := q.call(ctx, "query-migrate", nil, &progress)
		if err == nil && slices.Contains([]string{"", "failed", "cancelled"}, progress.Status) {
			err = fmt.Errorf("the migration is %q: %s", progress.Status, progress.Why)
		}
		return progress.Status == "completed", err
	})
}

// settle leaves one QEMU running the guest: the new one if all of the guest has
// reached it, and otherwise the old. It can be cut short and run again.
func (g *Guest) settle(ctx context.Context) error {
	if g.MovingTo == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), qemuDeadline)
	defer cancel()
	var err error
	if state, _ := g.monitor(incomingQMP).state(ctx); state == "paused" || state == "running" {
		err = g.takeOver(ctx)
	} else {
		err = g.fallBack(ctx)
	}
	if err == nil && g.Err() == nil {
		err = g.forwardAgain(ctx)
	}
	if err != nil {
		return err
	}
	g.MovingTo = ""
	return g.Save()
}

func (g *Guest) takeOver(ctx context.Context) error {
	g.Node = g.MovingTo
	if err := g.Save(); err != nil {
		return err
	}
	if err := g.monitor(incomingQMP).call(ctx, "cont", nil, nil); err != nil {
		return err
	}
	incoming, current := filepath.Join(g.Dir, incomingRecord), filepath.Join(g.Dir, qemuRecord)
	if _, err := os.Stat(incoming); !errors.Is(err, fs.ErrNotExist) {
		if err := here.Terminate(ctx, current, 0); err != nil {
			return err
		}
		if err := os.Rename(incoming, current); err != nil {
			return err
		}
	}
	return os.Rename(filepath.Join(g.Dir, incomingQMP), filepath.Join(g.Dir, QMPFile))
}

func (g *Guest) fallBack(ctx context.Context) error {
	// Once the new QEMU may have written to the disks, the old one must never run again.
	if _, err := os.Stat(filepath.Join(g.Dir, incomingRecord)); err == nil && g.Node == g.MovingTo {
		return Stop(ctx, g.Dir)
	}
	if err := here.Terminate(ctx, filepath.Join(g.Dir, incomingRecord), 0); err != nil {
		return err
	}
	if p, err := here.Recorded(filepath.Join(g.Dir, qemuRecord)); err != nil || !p.Alive() {
		return err
	}
	source := g.monitor(QMPFile)
	if err := source.call(ctx, "migrate_cancel", nil, nil); err != nil {
		return err
	}
	_ = source.awaitMigration(ctx) // however it ended, the guest goes on here
	return source.call(ctx, "cont", nil, nil)
}

// forwardAgain gives the running QEMU the guest's ports that nothing listens on.
func (g *Guest) forwardAgain(ctx context.Context) error {
	for port, host := range g.Ports {
		if !here.PortFree(here.PortOf("//" + host)) {
			continue
		}
		var complaint string
		add := object{"command-line": "hostfwd_add net " + forwardRule(port, host)}
		if err := g.QMP(ctx, "human-monitor-command", add, &complaint); err != nil {
			return err
		}
		if complaint != "" {
			return fmt.Errorf("forwarding port %d of %s: %s", port, g.Name, complaint)
		}
	}
	return nil
}
