package qemu

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/digitalocean/go-qemu/qmp"

	"hcilab/internal/platform/local/here"
)

// monitor is a QEMU's QMP socket. It serves one client at a time, so each call
// has a connection of its own.
type monitor struct{ dir, socket string }

func (m *Machine) monitor(socket string) monitor { return monitor{m.Dir, socket} }

// QMP runs a monitor command, and decodes what it returns into result, unless that is nil.
func (m *Machine) QMP(ctx context.Context, command string, arguments map[string]any, result any) error {
	return m.monitor(QMPFile).call(ctx, command, arguments, result)
}

// state is QEMU's run state, such as running, inmigrate or postmigrate.
func (q monitor) state(ctx context.Context) (string, error) {
	var reply struct{ Status string }
	err := q.call(ctx, "query-status", nil, &reply)
	return reply.Status, err
}

// call is QMP on this socket.
func (q monitor) call(ctx context.Context, command string, arguments object, result any) error {
	client, err := q.dial()
	if err != nil {
		return err
	}
	// The library has no deadline, and only this gets it away from a QEMU that is frozen.
	defer func() { _ = client.Disconnect() }()
	defer context.AfterFunc(ctx, func() { _ = client.Disconnect() })()

	var reply struct {
		ID     string
		Return json.RawMessage
	}
	request := object{"execute": command, "id": command}
	if arguments != nil {
		request["arguments"] = arguments
	}
	unsent, err := json.Marshal(request)
	// The library takes an event during the greeting for an answer, and is then one answer behind.
	for err = cmp.Or(err, client.Connect()); err == nil && reply.ID != command; unsent = nil {
		var raw []byte
		if raw, err = client.Run(unsent); err == nil {
			err = json.Unmarshal(raw, &reply)
		}
	}
	if err != nil {
		return fmt.Errorf("QEMU's %s: %w", command, cmp.Or(context.Cause(ctx), err))
	}
	if result == nil {
		return nil
	}
	return json.Unmarshal(reply.Return, result)
}

func (q monitor) dial() (*qmp.SocketMonitor, error) {
	return here.WithSocket(q.dir, q.socket, func(path string) (*qmp.SocketMonitor, error) { return qmp.NewSocketMonitor("unix", path, qemuGrace) })
}
