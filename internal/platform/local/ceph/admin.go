package ceph

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"hcilab/internal/platform/local/here"
)

// Admin puts commands to a cluster through one `ceph` process, since each start of that takes a
// second of the CPUs that are being measured. It is safe for concurrent use.
type Admin struct {
	*Cluster
	turn *semaphore.Weighted

	// homes is where each placement group belongs, while the OSDs are as its key says.
	homes atomic.Pointer[homes]

	cmd *exec.Cmd // nil until it is needed
	in  io.Writer
	out *bufio.Reader
	// complaints is a file, since Ceph would make a pipe drop what does not fit. heard is how much of it has been read.
	complaints *os.File
	heard      int64
}

// Admin contacts nothing yet. Close must follow.
func (c *Cluster) Admin() *Admin { return &Admin{Cluster: c, turn: semaphore.NewWeighted(1)} }

// Close ends the process. The next command would start another.
func (a *Admin) Close() {
	_ = a.turn.Acquire(context.Background(), 1) // that context never ends
	defer a.turn.Release(1)
	a.hangUp()
}

func (a *Admin) hangUp() {
	if a.cmd != nil {
		_, _, _ = a.cmd.Process.Kill(), a.cmd.Wait(), a.complaints.Close()
		a.cmd = nil
	}
}

func (a *Admin) connect() (err error) {
	cmd := exec.Command("ceph", "--conf", ConfFile, "--format", "json")
	cmd.Dir, cmd.Env = a.Dir, append(here.PlainEnv(), "PYTHONUNBUFFERED=1")
	if a.in, err = cmd.StdinPipe(); err != nil {
		return err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if a.complaints, err = os.CreateTemp(a.Dir, "complaints-"); err != nil {
		return err
	}
	if cmd.Stderr, err = a.complaints, os.Remove(a.complaints.Name()); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return errors.Join(err, a.complaints.Close())
	}
	a.cmd, a.out, a.heard = cmd, bufio.NewReader(out), 0
	return nil
}

// complained gives what has come on standard error since the last call.
func (a *Admin) complained() string {
	text, _ := io.ReadAll(io.NewSectionReader(a.complaints, a.heard, 1<<20))
	a.heard += int64(len(text))
	return strings.TrimSpace(string(text))
}

var refusal = regexp.MustCompile(`(?m)^Error .*`)

// ask gives all that the commands print. The answer to one more, fsid, shows where that ends.
func (a *Admin) ask(ctx context.Context, commands ...string) (string, error) {
	if err := a.turn.Acquire(ctx, 1); err != nil {
		return "", err
	}
	defer a.turn.Release(1)
	if a.cmd == nil {
		if err := a.connect(); err != nil {
			return "", err
		}
	}
	process := a.cmd.Process
	defer context.AfterFunc(ctx, func() { _ = process.Kill() })()
	var said strings.Builder
	_, err := fmt.Fprintf(a.in, "%s\nfsid\n", strings.Join(commands, "\n"))
	for line := ""; err == nil; said.WriteString(line) {
		if line, err = a.out.ReadString('\n'); !strings.HasPrefix(line, `{"fsid":"`) {
			continue
		}
		if why := refusal.FindString(a.complained()); why != "" {
			return "", fmt.Errorf("ceph refused one of %q: %s", commands, why)
		}
		return said.String(), nil
	}
	defer a.hangUp()
	return "", fmt.Errorf("ceph did not answer %q: %w %s", commands[0], cmp.Or(context.Cause(ctx), err), a.complained())
}

// query gives the answers to commands that print JSON alone.
func query[T any](ctx context.Context, a *Admin, commands ...string) ([]T, error) {
	said, err := a.ask(ctx, commands...)
	if err != nil {
		return nil, err
	}
	answers, in := make([]T, len(commands)), json.NewDecoder(strings.NewReader(said))
	for i := range answers {
		if err := in.Decode(&answers[i]); err != nil {
			return nil, fmt.Errorf("ceph's answer to %q: %w", commands[i], err)
		}
	}
	return answers, nil
}

// socketLimit is how long a daemon gets to answer on its own socket.
const socketLimit = 3 * time.Second

// tell asks one daemon on its own socket, which needs neither the monitor nor a process.
func tell[T any](c *Cluster, daemon string, request map[string]string) (answer T, err error) {
	conn, err := here.WithSocket(c.Dir, daemon+".asok", func(path string) (net.Conn, error) { return net.DialTimeout("unix", path, socketLimit) })
	if err != nil {
		return answer, err
	}
	defer func() { _ = conn.Close() }()
	text, err := json.Marshal(request)
	if err := errors.Join(err, conn.SetDeadline(time.Now().Add(socketLimit))); err != nil {
		return answer, err
	}
	if _, err := conn.Write(append(text, 0)); err != nil {
		return answer, err
	}
	var length uint32
	if err := binary.Read(conn, binary.BigEndian, &length); err != nil {
		return answer, err
	}
	return answer, json.NewDecoder(io.LimitReader(conn, int64(length))).Decode(&answer)
}
