// Package ceph runs a Ceph cluster on this machine's loopback: a monitor, a manager, and an OSD for each of a fleet's nodes.
package ceph

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"hcilab/internal/platform"
	"hcilab/internal/platform/local/here"
	"hcilab/internal/platform/local/rbd"
	"hcilab/internal/platform/retry"
)

// Settings is the `ceph` input of modules/local.
type Settings struct {
	Copies int `json:"copies"`
	// Options are more lines for ceph.conf.
	Options map[string]string `json:"options"`
}

// Cluster is one, made or yet to be. Its daemons run in Dir, and know their files by relative names.
type Cluster struct {
	Settings
	Dir string `json:"dir"`
	// Nodes has each one at the number of its OSD.
	Nodes    []string `json:"nodes"`
	OSDBytes uint64   `json:"osd_bytes"`
}

// Names within a Cluster's folder, and within the cluster.
const (
	// ConfFile and KeyringFile are all that `ceph` needs.
	ConfFile    = "ceph.conf"
	KeyringFile = "keyring"
	// LogFile is the monitor's account of the cluster.
	LogFile = "cluster.log"

	pool     = "hcilab"
	poolUser = "hcilab"
	monitor  = "mon.a"
	manager  = "mgr.a"
)

const (
	osdMemory = 1 << 30
	// osdReserve is for BlueStore's own database.
	osdReserve = 2 << 30
	// startLimit bounds the wait for a cluster that is starting to be whole.
	startLimit = 5 * time.Minute
)

// New plans a cluster for so many bytes of data. Each OSD can hold them all, since a full one would stop every write.
func New(s Settings, dir string, nodes []string, dataBytes uint64) *Cluster {
	const mib = 1 << 20
	return &Cluster{Settings: s, Dir: dir, Nodes: nodes, OSDBytes: (dataBytes+dataBytes/4)/mib*mib + osdReserve}
}

// Memory is how many bytes its daemons may come to take.
func (c *Cluster) Memory() uint64 { return uint64(len(c.Nodes)+1) * osdMemory }

// Space is how many bytes its folder may come to take.
func (c *Cluster) Space() uint64 { return uint64(len(c.Nodes)) * c.OSDBytes }

// Pool is where the guests' disks go.
func (c *Cluster) Pool() *rbd.Pool {
	return &rbd.Pool{Name: pool, Conf: c.path(ConfFile), Keyring: c.path(KeyringFile), User: poolUser, Disposable: true}
}

// Installed is nil if this machine has Ceph's daemons.
func Installed() error {
	for _, program := range []string{"ceph-mon", "ceph-mgr", "ceph-osd", "monmaptool"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("a Ceph cluster needs %s; run `scripts/install-system ceph`, or install ceph-mon, ceph-mgr and ceph-osd", program)
		}
	}
	return nil
}

func (c *Cluster) path(names ...string) string {
	return filepath.Join(append([]string{c.Dir}, names...)...)
}

func osdName(id int) string { return "osd." + strconv.Itoa(id) }

func (c *Cluster) osd(node string) string { return osdName(slices.Index(c.Nodes, node)) }

func (c *Cluster) osds() (names []string) {
	for id := range c.Nodes {
		names = append(names, osdName(id))
	}
	return names
}

func (c *Cluster) daemons() []string { return append(c.osds(), manager, monitor) }

func (c *Cluster) record(daemon string) string { return c.path(daemon + ".pid.json") }

// daemonCommand is the program of one, and the arguments that say which it is.
func daemonCommand(daemon string, more ...string) (program string, args []string) {
	kind, id, _ := strings.Cut(daemon, ".")
	return "ceph-" + kind, append([]string{"--conf", ConfFile, "--id", id}, more...)
}

// process gives a daemon's, with its CPU time. One that is frozen does not run.
func (c *Cluster) process(daemon string) (p here.Process, cpuSeconds float64, runs bool) {
	p, _ = here.Recorded(c.record(daemon)) // a damaged record names no process
	stat, alive := p.Stat()
	return p, stat.CPUTime(), alive && stat.State != "T"
}

func (c *Cluster) runs(daemon string) bool {
	_, _, runs := c.process(daemon)
	return runs
}

// start leaves a daemon that runs alone, and puts a new process in the place of a frozen one.
func (c *Cluster) start(ctx context.Context, daemon string) error {
	return here.WithLock(ctx, c.path(daemon), func() error {
		if c.runs(daemon) {
			return nil
		}
		if err := here.Terminate(ctx, c.record(daemon), 0); err != nil {
			return err
		}
		program, args := daemonCommand(daemon, "--foreground")
		cmd := exec.Command(program, args...)
		cmd.Dir, cmd.Env = c.Dir, here.PlainEnv()
		_, err := here.Launch(cmd, c.path(daemon+".out"), c.record(daemon))
		return err
	})
}

// UnplannedEnd names a daemon that has ended unasked, if one has.
func (c *Cluster) UnplannedEnd() error {
	for _, daemon := range c.daemons() {
		lock := here.FolderLock(c.path(daemon))
		if free, _ := lock.TryLock(); !free { // it is being stopped or started
			continue
		}
		p, err := here.Recorded(c.record(daemon))
		ended := err == nil && p.PID != 0 && !p.Alive()
		if _ = lock.Unlock(); ended {
			return fmt.Errorf("the Ceph daemon %s has ended. Its messages:\n%s", daemon, here.Tail(c.path(daemon+".out"), 15))
		}
	}
	return nil
}

// Resume starts the daemons that do not run, and returns once the cluster is whole.
func (c *Cluster) Resume(ctx context.Context) error {
	if err := platform.Together(c.daemons(), func(daemon string) error { return c.start(ctx, daemon) }); err != nil {
		return err
	}
	admin := c.Admin()
	defer admin.Close()
	return c.watching(ctx, func(ctx context.Context) error {
		if _, err := admin.ask(ctx, "osd unset-group noout "+strings.Join(c.osds(), " ")); err != nil {
			return err
		}
		return retry.Every(time.Second).Do(ctx, func() error {
			health, err := admin.Health(ctx)
			if err != nil {
				return err
			}
			return health.Ready()
		})
	})
}

// watching cuts work short if it takes too long, or a daemon ends meanwhile.
func (c *Cluster) watching(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	ended := make(chan error, 1)
	go func() {
		defer cancel()
		var err error
		_ = retry.Every(500*time.Millisecond).Until(ctx, func() (bool, error) {
			err = c.UnplannedEnd()
			return false, err
		})
		ended <- err
	}()
	err := work(ctx)
	cancel()
	if cause := <-ended; cause != nil {
		return cause
	} else if err != nil {
		return fmt.Errorf("the Ceph cluster did not become ready: %w", err)
	}
	return nil
}

// Remove ends the daemons and removes the cluster's folder. Its log is moved to keepLog.
func (c *Cluster) Remove(ctx context.Context, keepLog string) error {
	if err := platform.Together(c.daemons(), func(daemon string) error { return here.Terminate(ctx, c.record(daemon), 0) }); err != nil {
		return err
	}
	log, err := os.ReadFile(c.path(LogFile))
	if err == nil {
		err = os.WriteFile(keepLog, log, 0o600)
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return errors.Join(os.RemoveAll(c.Dir), err)
}
