// Package ipmisim gives tests a BMC: OpenIPMI's ipmi_sim on loopback, whose node is a file.
package ipmisim

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// The simulator's login, which has the operator role.
const (
	Username = "operator"
	Password = "sim-password"
)

// chassis is what ipmi_sim calls, as `chassis 0x20 get power` or `chassis 0x20 set power 0`.
const chassis = `#!/bin/sh
cd "$(dirname "$0")" || exit 1
case "$2 $3 $4" in
"set power 0") echo off >>switches ;;
"set power 1") echo on >>switches ;;
"get power ") if [ "$(tail -n 1 switches)" = off ]; then echo power:0; else echo power:1; fi ;;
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
    guid a123456789abcdefa123456789abcdef
  endlan
  chassis_control "%s 0x20"
  user 2 true "%s" "%s" operator 10 md5
`

const commands = `mc_setbmc 0x20
mc_add 0x20 0 no-device-sdrs 0x23 9 8 0x9f 0x1291 0xf02
mc_enable 0x20
`

// Sim is a running simulator. Its node starts with the power on.
type Sim struct {
	Address string
	dir     string
}

// Start starts one, which ends with the test.
func Start(t testing.TB) *Sim {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatalf("ipmi_sim (of Debian's openipmi): %v", err)
		}
	}
	free, err := net.ListenPacket("udp", "127.0.0.1:0")
	check(err)
	s := &Sim{Address: free.LocalAddr().String(), dir: t.TempDir()}
	for name, text := range map[string]string{
		"chassis": chassis, "switches": "", "commands": commands,
		"lan.conf": fmt.Sprintf(config, free.LocalAddr().(*net.UDPAddr).Port, filepath.Join(s.dir, "chassis"), Username, Password),
	} {
		check(os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o700))
	}
	check(free.Close())
	cmd := exec.CommandContext(t.Context(), "ipmi_sim", "-n", "-c", "lan.conf", "-f", "commands", "-s", s.dir)
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.dir, t.Output(), t.Output()
	check(cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it

	conn, err := net.Dial("udp", s.Address)
	check(err)
	defer conn.Close() //nolint:errcheck // nothing is buffered
	// Get Channel Authentication Capabilities needs no session.
	probe := []byte{6, 0, 0xff, 7, 0, 0, 0, 0, 0, 0, 0, 0, 0, 9, 0x20, 0x18, 0xc8, 0x81, 0, 0x38, 0x8e, 4, 0xb5}
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(50 * time.Millisecond) {
		check(conn.SetDeadline(time.Now().Add(time.Second)))
		if _, err = conn.Write(probe); err == nil {
			_, err = conn.Read(make([]byte, 256))
		}
		if err == nil || time.Now().After(deadline) {
			check(err)
			return s
		}
	}
}

// Switches lists what has been done to the node's power, each "off" or "on".
func (s *Sim) Switches() []string {
	text, _ := os.ReadFile(filepath.Join(s.dir, "switches")) // Start made it
	return strings.Fields(string(text))
}
