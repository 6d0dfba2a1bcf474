package local

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
)

// qmp is a QEMU's monitor socket. It serves one client at a time, so each call
// has a connection of its own.
type qmp struct{ dir, socket string }

func (m *Machine) monitor(socket string) qmp { return qmp{m.Dir, socket} }

// QMP runs a monitor command, and decodes what it returns into result, unless that is nil.
func (m *Machine) QMP(ctx context.Context, command string, arguments map[string]any, result any) error {
	return m.monitor(QMPFile).call(ctx, command, arguments, result)
}

// state is QEMU's run state, such as running, inmigrate or postmigrate.
func (q qmp) state(ctx context.Context) (string, error) {
	var reply struct{ Status string }
	err := q.call(ctx, "query-status", nil, &reply)
	return reply.Status, err
}

// call runs a command, and decodes what it returns into result, unless that is nil.
func (q qmp) call(ctx context.Context, command string, arguments object, result any) error {
	conn, err := q.dial(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()

	request := object{"execute": command}
	if arguments != nil {
		request["arguments"] = arguments
	}
	replies := json.NewDecoder(conn)
	var returned json.RawMessage
	for _, request := range []object{{"execute": "qmp_capabilities"}, request} {
		if err := json.NewEncoder(conn).Encode(request); err != nil {
			return fmt.Errorf("QEMU's %s: %w", command, err)
		}
		for returned = nil; returned == nil; { // the greeting and events come in between
			var reply struct {
				Return json.RawMessage
				Error  *struct{ Desc string }
			}
			if err := replies.Decode(&reply); err != nil {
				return fmt.Errorf("QEMU's %s: %w", command, err)
			}
			if reply.Error != nil {
				return fmt.Errorf("QEMU's %s: %s", command, reply.Error.Desc)
			}
			returned = reply.Return
		}
	}
	if result == nil {
		return nil
	}
	return json.Unmarshal(returned, result)
}

// dial goes through the open folder, whose own path may be too long for a socket.
func (q qmp) dial(ctx context.Context) (net.Conn, error) {
	dir, err := os.Open(q.dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = dir.Close() }()
	return new(net.Dialer).DialContext(ctx, "unix", fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), q.socket))
}
