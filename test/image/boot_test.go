package image

import (
	"encoding/json"
	"maps"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hcilab/internal/platform/local/qemu"
	"hcilab/internal/testenv"
	"hcilab/test/lab"
)

// inspection is user-data that runs testdata/inspect.sh on every boot, with more files and keys.
func inspection(t *testing.T, files map[string]string, keys map[string]any) string {
	t.Helper()
	script, err := os.ReadFile("testdata/inspect.sh")
	require.NoError(t, err)
	written := []map[string]string{{"path": "/root/inspect.sh", "content": string(script)}}
	for path, content := range files {
		written = append(written, map[string]string{"path": path, "content": content})
	}
	config := map[string]any{
		"write_files": written,
		"bootcmd":     []string{"systemd-run --no-block --unit=inspect --property=After=cloud-final.service bash /root/inspect.sh"},
	}
	maps.Copy(config, keys)
	text, err := json.Marshal(config)
	require.NoError(t, err)
	return "#cloud-config\n" + string(text)
}

// facts waits for the inspection of the guest's nth boot.
func facts(t *testing.T, g *lab.Guest, boot int) map[string]string {
	t.Helper()
	g.Await(t, "the guest's inspection", func() bool { return strings.Count(g.Console(), "fact done yes") >= boot })
	found := map[string]string{}
	lines := strings.Split(g.Console(), "fact done yes")[boot-1]
	for _, m := range regexp.MustCompile(`fact (\S+) ([^\r\n]*)`).FindAllStringSubmatch(lines, -1) {
		found[m[1]] = m[2]
	}
	return found
}

// assertQuiet checks that nothing runs but the system's core and the named services.
func assertQuiet(t *testing.T, got map[string]string, services ...string) {
	t.Helper()
	for _, name := range strings.Fields("dbus inspect systemd-journald systemd-logind systemd-networkd systemd-resolved systemd-udevd") {
		services = append(services, name+".service")
	}
	assert.ElementsMatch(t, services, strings.Fields(got["services"]))
	for _, name := range []string{"timers", "failed", "lazyinit"} {
		assert.Contains(t, got, name)
		assert.Empty(t, got[name], name)
	}
	assert.Equal(t, "[]", got["errors"])
	assert.Regexp(t, `^[0-9a-f]{32}$`, got["machine-id"])
}

func TestNoCloudOnPVSCSIWithDHCP(t *testing.T) {
	got := facts(t, lab.Boot(t, qemu.Machine{
		Controllers: map[int]qemu.Controller{0: {Model: qemu.PVSCSI}},
		NIC:         "vmxnet3",
		CDs:         []string{lab.Seed(t, "vms-0", inspection(t, nil, nil))},
		ExtraArgs:   []string{"-netdev", "user,id=more,restrict=on,net=10.0.3.0/24", "-device", "virtio-net-pci,netdev=more,romfile="},
	}), 1)

	assertQuiet(t, got)
	assert.Equal(t, "vms-0", got["hostname"])
	assert.Equal(t, "nocloud", got["datasource"])
	assert.Contains(t, got["addresses"], "=10.0.2.15/24")
	assert.Contains(t, got["addresses"], "=10.0.3.15/24")
	assert.Empty(t, got["listening"])
	assert.Empty(t, got["host-keys"])
	assert.Equal(t, "0", got["agent-starts"], "there is no plan")
	free, err := strconv.Atoi(got["free-gib"])
	require.NoError(t, err)
	assert.GreaterOrEqual(t, free, 6)
}

func TestConfigDriveOnLSIWithAStaticAddressAndSSH(t *testing.T) {
	key := filepath.Join(t.TempDir(), "key")
	command(t, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
	userData := inspection(t, nil, map[string]any{"ssh_authorized_keys": []string{strings.TrimSpace(command(t, "cat", key+".pub"))}})
	g := lab.Boot(t, qemu.Machine{
		Controllers: map[int]qemu.Controller{0: {Model: qemu.LSISAS}},
		Forwards:    []int{22},
		ExtraArgs: []string{"-device", "virtio-serial-pci", "-chardev", "null,id=tools",
			"-device", "virtserialport,chardev=tools,name=org.qemu.guest_agent.0"},
		CDs: []string{lab.CD(t, "config-2", map[string]string{
			"openstack/latest/meta_data.json": `{"uuid": "1", "hostname": "vms-1"}`,
			"openstack/latest/user_data":      userData,
			// The mask and the route show that this is not the address from DHCP.
			"openstack/latest/network_data.json": `{
				"links": [{"id": "nic", "type": "phy", "ethernet_mac_address": "52:54:00:12:34:56"}],
				"networks": [{"id": "net", "link": "nic", "type": "ipv4", "ip_address": "10.0.2.15", "netmask": "255.255.255.128",
					"routes": [{"network": "0.0.0.0", "netmask": "0.0.0.0", "gateway": "10.0.2.2"}]}]}`,
		})},
	})
	got := facts(t, g, 1)

	assertQuiet(t, got, "ssh.service", "qemu-guest-agent.service")
	assert.Equal(t, "configdrive", got["datasource"])
	assert.Equal(t, "eth0=10.0.2.15/25", got["addresses"])
	assert.Contains(t, got["route"], "via 10.0.2.2")
	host, port, err := net.SplitHostPort(g.Ports[22])
	require.NoError(t, err)
	assert.Equal(t, "vms-1\n", command(t, "ssh", "-F", "none", "-i", key, "-p", port, "-o", "BatchMode=yes", "-o", "IdentityAgent=none",
		"-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=/dev/null", "root@"+host, "hostname"))

	err = g.QMP(t.Context(), "system_powerdown", nil, nil)
	require.NoError(t, err)
	require.Eventually(t, func() bool { return strings.Contains(g.Console(), "Power down") }, 10*time.Minute, time.Second, "the power button")
}

func TestARebootTakesKernelArgumentsAndStartsTheAgentAgain(t *testing.T) {
	testenv.OnlyInFull(t)
	g := lab.Boot(t, qemu.Machine{CDs: []string{lab.Seed(t, "vms-0", inspection(t, map[string]string{
		// The agent gives up on this plan at once, and must then stay down.
		"/etc/hcilab/plan.json":           "{}",
		"/etc/default/grub.d/99-test.cfg": `GRUB_CMDLINE_LINUX="$GRUB_CMDLINE_LINUX hugepages=3"`,
		"/root/more.sh":                   "grep HugePages_Total /proc/meminfo; grep -q hugepages /proc/cmdline || { update-grub && systemd-run --on-active=20 reboot; }",
	}, map[string]any{"runcmd": []string{"systemctl start --no-block hcilab-agent.service"}}))}})
	first, second := facts(t, g, 1), facts(t, g, 2)

	assert.Equal(t, "1", first["agent-starts"])
	assert.Equal(t, "1", second["agent-starts"])
	assert.Regexp(t, `HugePages_Total: +3$`, second["more"])
	assert.Equal(t, first["machine-id"], second["machine-id"])
	assert.Equal(t, first["addresses"], second["addresses"])
}
