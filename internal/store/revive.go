package store

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// ServerLock is the file in a built-in store's folder on which its server holds a lock for as long as it lives.
const ServerLock = "server.lock"

// Serving reports whether the built-in store in a folder has a server.
func Serving(dir string) bool {
	file, err := os.Open(filepath.Join(dir, ServerLock))
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	return unix.FcntlFlock(file.Fd(), unix.F_OFD_GETLK, &lock) == nil && lock.Type != unix.F_UNLCK
}

// Tend runs `hcilab local store VERB DIR` with this very program, so that no reader of a store need link its server.
func Tend(verb, dir string) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	var complaint strings.Builder
	cmd := exec.Command(program, "local", "store", verb, "--", dir)
	cmd.Stdout, cmd.Stderr = os.Stderr, &complaint
	if err = cmd.Run(); err != nil && complaint.Len() > 0 {
		return errors.New(strings.TrimSpace(strings.TrimPrefix(complaint.String(), "hcilab: ")))
	}
	return err
}

type dialer = func(ctx context.Context, network, address string) (net.Conn, error)

// reviving starts a built-in store that has no server, as after a crash or a reboot. It
// looks before it dials, since the address may be somebody else's by now.
func reviving(dial dialer, config Config) dialer {
	verb := "start"
	if config.Onlooker {
		verb = "revive"
	}
	var one sync.Mutex
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		if config.CAPEM == "" { // it may still be SeaweedFS, which holds no lock
			if conn, err := dial(ctx, network, address); err == nil {
				return conn, nil
			}
		}
		var err error
		one.Lock()
		if !Serving(config.Dir) {
			err = Tend(verb, config.Dir)
		}
		one.Unlock()
		if err != nil {
			return nil, fmt.Errorf("hcilab's own store is down: %w", err)
		}
		return dial(ctx, network, address)
	}
}
