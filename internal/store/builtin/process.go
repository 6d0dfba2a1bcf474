package builtin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"hcilab/internal/store"
)

// The files that a server is started with. It also inherits the lock, which it need only keep.
const (
	ListenerFD = 3 + iota
	// ReadyFD gets a byte once the server takes requests.
	ReadyFD
)

// lock takes the server's lock, which the kernel gives up when the last process that has the file ends.
func (f Folder) lock() (*os.File, error) {
	file, err := os.OpenFile(f.Path(store.ServerLock), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}); err != nil {
		return nil, errors.Join(fmt.Errorf("locking %s: %w", file.Name(), err), file.Close())
	}
	return file, nil
}

func (f Folder) serving() bool { return store.Serving(string(f)) }

// launch starts this program as the server. It is handed a socket that is bound already, so nobody can take the port in between.
func (f Folder) launch(listener *net.TCPListener) error {
	program, programErr := os.Executable()
	socket, socketErr := listener.File()
	lock, lockErr := f.lock()
	log, logErr := os.OpenFile(f.Path(logFile), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	ready, tell, err := os.Pipe()
	if err = errors.Join(programErr, socketErr, lockErr, logErr, err); err == nil {
		cmd := exec.Command(program, "local", "store", "serve", string(f))
		// None of the user's keys, proxies or settings of the gateway.
		cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = string(f), []string{}, log, log
		cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{socket, tell, lock}, &syscall.SysProcAttr{Setsid: true}
		err = cmd.Start()
	}
	for _, file := range []*os.File{socket, tell, lock, log} {
		_ = file.Close() // the server has its own copies
	}
	defer func() { _ = ready.Close() }()
	if err != nil {
		return err
	}
	if _, err := io.ReadFull(ready, make([]byte, 1)); err != nil {
		said, _ := os.ReadFile(f.Path(logFile))
		return fmt.Errorf("the store's server ended as it started; the end of %s:\n%s", f.Path(logFile), said[max(len(said)-500, 0):])
	}
	return nil
}

// Stop ends the server, if there is one, and keeps the objects.
func (f Folder) Stop(ctx context.Context) error {
	if err := os.Remove(f.Path(WantedFile)); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	for began := time.Now(); f.serving(); {
		if time.Since(began) > time.Minute {
			return fmt.Errorf("the process `hcilab local store serve %s` has not ended after a minute; it may be suspended, or stuck on a disk", f)
		}
		if err := store.Sleep(ctx, 20*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}
