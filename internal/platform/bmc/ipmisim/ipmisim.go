// Package ipmisim gives tests a BMC: OpenIPMI's ipmi_sim on loopback, whose node is a file.
package ipmisim

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bougou/go-ipmi/pkg/types"
	"github.com/google/uuid"

	"hcilab/internal/durable"
	"hcilab/internal/platform"
	"hcilab/internal/platform/retry"
)

// The simulator's login, which has the operator role.
const (
	Username = "operator"
	Password = "sim-password"
)

// UUID is what a simulator reports unless it is given another.
const UUID = "7c1e52d4-93ab-4f60-8d27-5be0c3a9f146"

// chassis is what ipmi_sim calls, as `chassis 0x20 get power` or `chassis 0x20 set power 0`.
// A request takes effect at the time that is written beside it.
const chassis = `#!/bin/sh
cd "$(dirname "$0")" || exit 1
now=$(date +%s%3N)
case "$2 $3 $4" in
"set power 0") echo "$((now + $(cat delay))) off" >>requests ;;
"set power 1") echo "$((now + $(cat delay))) on" >>requests ;;
"get power ") sort -s -n -k 1,1 requests | awk -v now="$now" '$1 <= now { off = $2 == "off" } END { print "power:" (off ? 0 : 1) }' ;;
*) exit 1 ;;
esac
`

const config = `name "node"
set_working_mc 0x20
  startlan 1
    addr 127.0.0.1 %d
    priv_limit admin
    allowed_auths_callback none md5
    allowed_auths_user none md5
    allowed_auths_operator none md5
    allowed_auths_admin none md5
    guid %x
  endlan
  chassis_control "%s 0x20"
  user 2 true "%s" "%s" operator 10 md5
`

const commands = `mc_setbmc 0x20
mc_add 0x20 0 no-device-sdrs 0x23 9 8 0x9f 0x1291 0xf02
%smc_enable 0x20
`

// Sim is a running simulator. Its node starts with the power on.
type Sim struct {
	Address string
	dir     string
}

// Start starts one that reports UUID.
func Start(t testing.TB) *Sim { return StartWith(t, platform.Identity{}) }

// StartWith starts one, which ends with the test. id gives the system GUID, and up to two serials: the product's, then the board's.
// With no UUID in it, one that has serials reports a GUID of zeros, and one that has none reports UUID.
func StartWith(t testing.TB, id platform.Identity) *Sim {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatalf("ipmi_sim (of Debian's openipmi): %v", err)
		}
	}
	guid, err := systemGUID(id)
	check(err)
	free, err := net.ListenPacket("udp", "127.0.0.1:0")
	check(err)
	s := &Sim{Address: free.LocalAddr().String(), dir: t.TempDir()}
	for name, text := range map[string]string{
		"chassis": chassis, "requests": "", "delay": "0", "commands": fmt.Sprintf(commands, inventory(id.Serials)),
		"lan.conf": fmt.Sprintf(config, free.LocalAddr().(*net.UDPAddr).Port, guid, filepath.Join(s.dir, "chassis"), Username, Password),
	} {
		check(os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o700))
	}
	check(free.Close())
	// It outlives the test's context, so that later cleanups can still log out.
	running, stop := context.WithCancel(context.Background())
	t.Cleanup(stop)
	cmd := exec.CommandContext(running, "ipmi_sim", "-n", "-c", "lan.conf", "-f", "commands", "-s", s.dir)
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.dir, t.Output(), t.Output()
	check(cmd.Start())
	t.Cleanup(func() {
		stop()
		_ = cmd.Wait() // it was killed
	})

	conn, err := net.Dial("udp", s.Address)
	check(err)
	defer conn.Close() //nolint:errcheck // nothing is buffered
	// Get Channel Authentication Capabilities needs no session.
	probe := []byte{6, 0, 0xff, 7, 0, 0, 0, 0, 0, 0, 0, 0, 0, 9, 0x20, 0x18, 0xc8, 0x81, 0, 0x38, 0x8e, 4, 0xb5}
	check(retry.Every(50*time.Millisecond).For(2*time.Minute).Do(running, func() error {
		check(conn.SetDeadline(time.Now().Add(time.Second)))
		if _, err = conn.Write(probe); err == nil {
			_, err = conn.Read(make([]byte, 256))
		}
		return err
	}))
	return s
}

// systemGUID has SMBIOS's byte order, as most BMCs send it.
func systemGUID(id platform.Identity) ([]byte, error) {
	if id.UUID == "" && len(id.Serials) > 0 {
		return uuid.Nil[:], nil
	}
	u, err := uuid.Parse(cmp.Or(id.UUID, UUID))
	slices.Reverse(u[0:4])
	slices.Reverse(u[4:6])
	slices.Reverse(u[6:8])
	return u[:], err
}

// inventory is the command that gives the BMC its FRU data.
func inventory(serials []string) string {
	if len(serials) == 0 {
		return ""
	}
	header := types.FRUCommonHeader{FormatVersion: types.FRUFormatVersion, ProductOffset8B: 1}
	areas := (&types.FRUProductInfoArea{SerialNumber: []byte(serials[0])}).Pack()
	if len(serials) > 1 {
		header.BoardOffset8B = uint8(1 + len(areas)/8)
		areas = append(areas, (&types.FRUBoardInfoArea{SerialNumber: []byte(serials[1])}).Pack()...)
	}
	data := append(header.Pack(), areas...)
	return fmt.Sprintf("mc_add_fru_data 0x20 0 %d data % #x\n", len(data), data)
}

// Delay makes the node follow each later request only after d.
func (s *Sim) Delay(t testing.TB, d time.Duration) {
	t.Helper()
	if err := durable.Write(filepath.Join(s.dir, "delay"), fmt.Append(nil, d.Milliseconds())); err != nil {
		t.Fatal(err)
	}
}

// Requests lists what the BMC has been asked to do to the power, each "off" or "on".
func (s *Sim) Requests() (asked []string) {
	for _, r := range s.requests() {
		asked = append(asked, r.to)
	}
	return asked
}

// Switches lists the changes that the node's power has gone through by now, each "off" or "on".
func (s *Sim) Switches() (changes []string) {
	requests, state := s.requests(), "on"
	slices.SortStableFunc(requests, func(a, b request) int { return cmp.Compare(a.dueMS, b.dueMS) })
	for _, r := range requests {
		if r.dueMS <= time.Now().UnixMilli() && r.to != state {
			state, changes = r.to, append(changes, r.to)
		}
	}
	return changes
}

type request struct {
	dueMS int64
	to    string
}

func (s *Sim) requests() (requests []request) {
	text, _ := os.ReadFile(filepath.Join(s.dir, "requests")) // Start made it
	for line := range strings.Lines(string(text)) {
		var r request
		if _, err := fmt.Sscan(line, &r.dueMS, &r.to); err == nil {
			requests = append(requests, r)
		}
	}
	return requests
}
