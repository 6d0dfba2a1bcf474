// Package qemu runs one VM: its hardware, its power, its snapshots and its migration.
package qemu

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"hcilab/internal/platform/local/here"
	"hcilab/internal/platform/local/labstore"
	"hcilab/internal/platform/retry"
)

// QEMU's names for the SCSI controllers that a Machine can have.
const (
	VirtioSCSI = "virtio-scsi-pci"
	PVSCSI     = "pvscsi"
	LSISAS     = "mptsas1068"
)

// Files in a Machine's folder. QEMU runs there and is given them by relative
// name, because the path of a socket may have only 107 bytes.
const (
	ConsoleFile = "console.log"
	QMPFile     = "qmp.sock"
	SeedFile    = "seed.iso"

	bootFile    = "boot.qcow2"
	qemuLog     = "qemu.log"
	qemuRecord  = "qemu.pid.json"
	relayFile   = "relay.json"
	programLink = "hcilab"
)

const (
	qemuProgram  = "qemu-system-x86_64"
	qemuDeadline = 5 * time.Minute
	qemuGrace    = 10 * time.Second
	// memoryOverhead is QEMU's own, for each guest.
	memoryOverhead = 256 << 20
)

// Machine is one QEMU guest. It boots from an overlay of Image at bus 0, target 0.
type Machine struct {
	Name string
	// Dir takes the overlay, the logs and the QMP socket.
	Dir string
	// Image is the golden qcow2, which is never written.
	Image       string
	CPUs        int
	MemoryMiB   int
	Accelerator string // kvm or tcg
	// Controllers are by bus, and have the QEMU ids "scsi<bus>". A bus that is
	// in use and left out gets the zero Controller.
	Controllers map[int]Controller
	Disks       []Disk
	// CDs are ISO files, on the SATA controller. There may be six.
	CDs []string
	// NIC is QEMU's name of the network card; virtio-net-pci if empty.
	NIC string
	// Relay is the guest's one way out. Without it the guest reaches nothing.
	Relay *labstore.Relay
	// Forwards are the guest's ports that get a port on loopback.
	Forwards  []int
	ExtraArgs []string

	// Ports holds the loopback address of each of Forwards, once it has started.
	Ports map[int]string
	// Snapshots names those taken. Each adds a layer to every disk that is a file.
	Snapshots []string
}

// Controller is a SCSI controller.
type Controller struct {
	Model string // VirtioSCSI if empty
	Slot  int    // on the PCI bus; 0x10 plus the bus if zero
}

// Memory is how many bytes its QEMU takes.
func (m *Machine) Memory() uint64 { return uint64(m.MemoryMiB)<<20 + memoryOverhead }

// Start makes the disks and starts QEMU, which runs until Stop. Paths in m must be absolute.
func (m *Machine) Start(ctx context.Context) error {
	for _, program := range []string{qemuProgram, "qemu-img"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("local VMs need QEMU; install qemu-system-x86 and qemu-utils: %w", err)
		}
	}
	if err := m.makeFiles(ctx); err != nil {
		return fmt.Errorf("%s: %w", m.Name, err)
	}
	// Another program can take a port between our choice and QEMU's bind.
	return retry.Every(0).Times(3).Do(ctx, func() error {
		ports, err := here.FreePorts(len(m.Forwards))
		if err != nil {
			return backoff.Permanent(err)
		}
		m.Ports = map[int]string{}
		for i, guest := range m.Forwards {
			m.Ports[guest] = here.Address(ports[i])
		}
		if err = m.boot(ctx); err != nil && strings.Contains(err.Error(), "host forwarding rule") {
			return err
		}
		return backoff.Permanent(err)
	})
}

func (m *Machine) makeFiles(ctx context.Context) error {
	if err := os.MkdirAll(m.Dir, 0o700); err != nil {
		return err
	}
	// The overlay must not follow a link that the next image build moves.
	image, err := filepath.EvalSymlinks(m.Image)
	if err != nil {
		return fmt.Errorf("the image is missing; build it with `make image`: %w", err)
	}
	if err := overlay(ctx, filepath.Join(m.Dir, bootFile), image, "qcow2"); err != nil {
		return fmt.Errorf("%s cannot be used as a qcow2 image: %w", image, err)
	}
	for _, d := range m.Disks {
		if err := m.makeDisk(ctx, d); err != nil {
			return err
		}
	}
	if m.Relay == nil {
		return nil
	}
	return errors.Join(
		os.Symlink(m.Relay.Program, filepath.Join(m.Dir, programLink)),
		here.WriteJSON(filepath.Join(m.Dir, relayFile), m.Relay))
}

// CheckImage is nil if QEMU is installed, and reads the file as a qcow2.
func CheckImage(ctx context.Context, image string) error {
	if _, err := exec.LookPath(qemuProgram); err != nil {
		return err
	}
	if _, err := here.Run(ctx, "", "qemu-img", "info", "--force-share", "-f", "qcow2", image); err != nil {
		return fmt.Errorf("%s cannot be used as a qcow2 image: %w", image, err)
	}
	return nil
}

// overlay makes a qcow2 that reads through to another file.
func overlay(ctx context.Context, path, below, belowFormat string) error {
	_, err := here.Run(ctx, "", "qemu-img", "create", "-q", "-f", "qcow2", "-F", belowFormat, "-b", below, path)
	return err
}

// boot starts QEMU on the disks as they are.
func (m *Machine) boot(ctx context.Context) error {
	args, err := m.Args(QMPFile, m.Ports)
	if err != nil {
		return err
	}
	return m.launch(ctx, args, qemuRecord, QMPFile, "running")
}

// launch starts a QEMU, and waits until its monitor reports a state.
func (m *Machine) launch(ctx context.Context, args []string, record, socket, state string) error {
	cmd := exec.Command(qemuProgram, args...)
	cmd.Dir, cmd.Env = m.Dir, here.PlainEnv()
	p, err := here.Launch(cmd, filepath.Join(m.Dir, qemuLog), filepath.Join(m.Dir, record))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, qemuDeadline)
	defer cancel()
	err = here.Polling.Until(ctx, func() (bool, error) {
		now, _ := m.monitor(socket).state(ctx) // it fails until QEMU listens
		return now == state || !p.Alive(), nil
	})
	switch {
	case !p.Alive():
		return m.ended()
	case err != nil:
		return fmt.Errorf("QEMU did not start %s: %w\n%s", m.Name, err, m.lastWords())
	}
	return nil
}

// Err is nil while QEMU runs. After that it holds the end of the console.
func (m *Machine) Err() error {
	for _, record := range []string{incomingRecord, qemuRecord} {
		if p, err := here.Recorded(filepath.Join(m.Dir, record)); err != nil || p.Alive() {
			return err
		}
	}
	return m.ended()
}

func (m *Machine) ended() error {
	return fmt.Errorf("the QEMU process of %s has ended\n%s", m.Name, m.lastWords())
}

func (m *Machine) lastWords() string {
	console := filepath.Join(m.Dir, ConsoleFile)
	return fmt.Sprintf("QEMU's messages:\n%s\nThe end of %s:\n%s", here.Tail(filepath.Join(m.Dir, qemuLog), 10), console, here.Tail(console, 15))
}

// Stop powers off the guest in a folder, if it runs.
func Stop(ctx context.Context, dir string) error {
	return errors.Join(
		here.Terminate(ctx, filepath.Join(dir, incomingRecord), 0),
		here.Terminate(ctx, filepath.Join(dir, qemuRecord), qemuGrace))
}
