package bmc

import (
	"bufio"
	"cmp"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"hcilab/internal/platform"
	"hcilab/internal/platform/bmc/ipmisim"
	"hcilab/internal/testenv"
)

// sushyConfig is Python. Port 0 is one that the system picks.
const sushyConfig = `import bcrypt, pathlib
pathlib.Path("users").write_text(%q + ":" + bcrypt.hashpw(b%q, bcrypt.gensalt(4)).decode())
SUSHY_EMULATOR_AUTH_FILE = "users"
SUSHY_EMULATOR_LISTEN_IP = "127.0.0.1"
SUSHY_EMULATOR_LISTEN_PORT = 0
SUSHY_EMULATOR_SSL_CERT = SUSHY_EMULATOR_SSL_KEY = "tls.pem"
SUSHY_EMULATOR_STATE_DIR = "state"
SUSHY_EMULATOR_FAKE_DRIVER = True
SUSHY_EMULATOR_FAKE_SYSTEMS = %s
`

// startSushy starts OpenStack's Redfish emulator, with a system that is on for each UUID.
func startSushy(t *testing.T, uuids ...string) platform.BMC {
	if testing.Short() {
		t.Skip("the emulator takes seconds to start and to switch")
	}
	program, err := filepath.Abs(filepath.Join(cmp.Or(os.Getenv("HCILAB_TOOLS"), "../../../.tools"), "sushy/bin/sushy-emulator"))
	must(t, err)
	if _, err := os.Stat(program); err != nil {
		testenv.Skip(t, "Redfish against sushy-tools, which scripts/install-sushy installs")
	}
	var systems []map[string]any
	for _, id := range uuids {
		systems = append(systems, map[string]any{"uuid": id, "name": "node-" + id, "power_state": "On", "nics": []string{}})
	}
	list, err := json.Marshal(systems)
	must(t, err)
	certificate := newMock(t, nil).server.TLS.Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	must(t, err)
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "config.py"), fmt.Appendf(nil, sushyConfig, ipmisim.Username, ipmisim.Password, list), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "tls.pem"), append(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]})...), 0o600))

	cmd := exec.CommandContext(t.Context(), program, "--config", "config.py")
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "TMPDIR="+dir)
	log, err := cmd.StderrPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
	defer time.AfterFunc(2*time.Minute, func() { _ = cmd.Process.Kill() }).Stop()
	listening := regexp.MustCompile(`Running on https://(127\.0\.0\.1:\d+)`)
	for lines := bufio.NewScanner(log); lines.Scan(); t.Log(lines.Text()) {
		if found := listening.FindStringSubmatch(lines.Text()); found != nil {
			go io.Copy(io.Discard, log) //nolint:errcheck // it ends with the program
			return platform.BMC{Protocol: "redfish", Address: found[1], Insecure: true}
		}
	}
	t.Fatal("sushy-emulator did not start")
	return platform.BMC{}
}

// Its power follows a request after up to 11 s.
func TestSushy(t *testing.T) {
	c := startSushy(t, ourUUID)
	insist(t, openAs(t, c, nil, ipmisim.Username, wrongPassword), "Incorrect username or password")
	s := open(t, c)
	wantState(t, s, platform.PowerOn)
	id, err := s.Identify(t.Context())
	must(t, err)
	must(t, Match(c, id, machine(ourUUID)))
	fails(t, Match(c, id, machine(otherUUID)), "another machine's")
	must(t, set(t, s, platform.PowerOn)) // it is on already
	cycleWithoutDNS(t, c)
}

func TestSushyWithTwoSystems(t *testing.T) {
	fails(t, set(t, open(t, startSushy(t, ourUUID, otherUUID)), platform.PowerOff), "2 systems")
}
