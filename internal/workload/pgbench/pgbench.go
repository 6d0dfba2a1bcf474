// Package pgbench runs PostgreSQL on a VM's filesystems and loads it with pgbench.
package pgbench

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"sync"

	"hcilab/internal/workload"
)

// Tool keeps one server running from step to step.
type Tool struct {
	mu     sync.Mutex
	server *server
	// open holds the jobs that are prepared and not yet closed. They share the server.
	open map[*job]bool
}

// New gives a tool with no server yet.
func New() workload.Tool { return &Tool{open: map[*job]bool{}} }

// Check says whether PostgreSQL is installed.
func (*Tool) Check() error {
	_, err := binaries()
	return err
}

// Validate refuses an entry that Prepare would before it starts the server.
func (t *Tool) Validate(spec workload.Spec) error {
	_, err := newJob(t, spec)
	return err
}

// binaries finds the folder of PostgreSQL's programs: the newest at Debian's place, else by PATH.
func binaries() (string, error) {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(found) > 0 {
		version := func(path string) int {
			n, _ := strconv.Atoi(filepath.Base(filepath.Dir(filepath.Dir(path))))
			return n
		}
		return filepath.Dir(slices.MaxFunc(found, func(a, b string) int { return version(a) - version(b) })), nil
	}
	path, err := exec.LookPath("initdb")
	if err != nil {
		return "", errors.New("this image has no PostgreSQL server; use an image from scripts/build-image")
	}
	return filepath.Dir(path), nil
}

// Prepare brings the server and the database to what the entry asks for.
func (t *Tool) Prepare(ctx context.Context, spec workload.Spec) (workload.Job, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	j, err := newJob(t, spec)
	if err != nil {
		return nil, err
	}
	clients, inUse := j.clients, []string{j.database()}
	for other := range t.open {
		if !reflect.DeepEqual(other.config, j.config) {
			return nil, fmt.Errorf("%s and %s share this VM's PostgreSQL server, so they need the same disks, settings and huge_pages", other.spec.Entry.Name, spec.Entry.Name)
		}
		clients, inUse = clients+other.clients, append(inUse, other.database())
	}
	want := j.config
	want.settings = maps.Clone(want.settings)
	if _, set := want.settings["max_connections"]; !set && clients+spareConnections > defaultConnections {
		want.settings["max_connections"] = strconv.Itoa(clients + spareConnections)
		j.note("max_connections is %d, to fit the clients.", clients+spareConnections)
	}
	if t.server == nil {
		if t.server, err = newServer(spec.Exporters); err != nil {
			return nil, err
		}
	}
	if err := j.prepare(ctx, t.server, want, inUse); err != nil {
		return nil, errors.Join(err, j.release())
	}
	t.open[j] = true
	return j, nil
}

// Close stops the server and gives back its huge pages. The databases stay on their disks.
func (t *Tool) Close() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.server
	if s == nil {
		return nil
	}
	t.server = nil
	return errors.Join(s.stop(), os.RemoveAll(s.sockets))
}
