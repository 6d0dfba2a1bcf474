package process

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"
	"os/user"
	"strconv"
	"syscall"
)

// Credential is the named user's if the agent is root. Otherwise it
// is nil, which keeps the agent's own.
func Credential(name string) (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	found, err := user.Lookup(name)
	if err != nil {
		return nil, fmt.Errorf("servers must not run as root: %w", err)
	}
	uid, uidErr := strconv.ParseUint(found.Uid, 10, 32)
	gid, gidErr := strconv.ParseUint(found.Gid, 10, 32)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, cmp.Or(uidErr, gidErr)
}

// Exporter runs a Prometheus exporter until ctx ends or stop is called.
// If it dies later the run goes on, since no result depends on it.
func Exporter(ctx context.Context, program, account string, port int, env []string, args ...string) (stop func(), err error) {
	ctx, cancel := context.WithCancel(ctx)
	cmd := Command(ctx, program, append(args, fmt.Sprintf("--web.listen-address=:%d", port))...)
	var said Tail
	cmd.Env, cmd.Stderr, cmd.Dir = append(os.Environ(), env...), &said, "/"
	if cmd.SysProcAttr.Credential, err = Credential(account); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		cancel()
		return nil, fmt.Errorf("%w; use an image from scripts/build-image, or set exporters = false", err)
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := cmd.Wait(); err != nil && ctx.Err() == nil {
			log.Print(said.Explain(program, err))
		}
	}()
	return func() { cancel(); <-done }, nil
}
