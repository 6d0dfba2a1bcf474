package platform

import (
	"encoding/json"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/platform/local/labstore"
	"hcilab/internal/platform/local/qemu"
	"hcilab/internal/store"
	"hcilab/internal/testenv"
	"hcilab/test/lab"
)

// FirstRun is a newcomer at a simulated site.
type FirstRun struct {
	Platform string
	// Login holds the provider's variables, for a manager on loopback at Port.
	Login map[string]string
	Port  string
	// Inputs has the values, as HCL, that go in place of the example's.
	Inputs map[string]string
	// Running gives the VMs that are on, by name, each as a function that gives its hardware.
	Running func() map[string]func() qemu.Machine
}

// AtASite is true in a copy of the test whose machine has an address that guests can reach. See lab.InNamespace.
func AtASite(t *testing.T, platform string) bool {
	testenv.OnlyInFull(t)
	Environment(t, platform) // skips without the provider
	lab.Image(t)
	return lab.InNamespace(t, qemu.RelayAddress)
}

// Follow takes the steps of the platform's page in a fresh copy of the checkout, and boots each VM that they make.
func (f FirstRun) Follow(t *testing.T) {
	steps := regexp.MustCompile(`(?s)\n## The first run\n.*?\n## `).FindString(lab.Pages(t)["docs/"+f.Platform+".md"])
	require.Len(t, regexp.MustCompile(`(?m)^\d+\. `).FindAllString(steps, -1), 5, "the page's steps")
	require.Contains(t, steps, "make run PLATFORM="+f.Platform)

	clone := t.TempDir()
	for _, part := range []string{"blueprints", "cmd", "environments", "internal", "modules", "packer", "scripts", "go.mod", "go.sum", "versions.tf", "Makefile"} {
		lab.Copy(t, lab.Root(part), filepath.Join(clone, part))
	}
	root := filepath.Join(clone, "environments", f.Platform)
	f.fillIn(t, root)
	forward(t, f.Port)

	var out strings.Builder
	cmd := exec.CommandContext(t.Context(), "make", "run", "PLATFORM="+f.Platform)
	// Emulated guests boot slowly.
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.Env = clone, &out, &out, append(os.Environ(), `TF_VAR_timeouts={arrival="1h"}`)
	for name, value := range f.Login {
		cmd.Env = append(cmd.Env, name+"="+strings.Replace(value, "127.0.0.1", qemu.RelayAddress, 1))
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Run() }()
	booted := map[string]bool{}
	for len(ended) == 0 {
		if len(booted) < 2 {
			for name, hardware := range f.Running() {
				if !booted[name] {
					m := hardware()
					m.Relay, booted[name] = wayToStore(t, root), true
					lab.Boot(t, m)
				}
			}
		}
		time.Sleep(time.Second)
	}
	t.Log(out.String())
	require.NoError(t, <-ended)

	report := regexp.MustCompile(`done\. Open (.*)`).FindStringSubmatch(out.String())
	require.NotNil(t, report)
	require.FileExists(t, report[1])
	sum, err := store.GetJSON[summary.Summary](t.Context(), store.Dir(filepath.Dir(report[1])), "summary.json")
	require.NoError(t, err)
	require.True(t, sum.Passed())
	require.Equal(t, f.Platform, sum.Platform.Name)
	require.Positive(t, *sum.Results[0].IOPS)
	require.Empty(t, f.Running(), "the fleet is destroyed")
	RequireNoSecret(t, "make run", out.String(), ownStore(t, root).SecretKey)
}

// fillIn copies the example, which must ask for the inputs and no more.
func (f FirstRun) fillIn(t *testing.T, root string) {
	example, err := os.ReadFile(filepath.Join(root, "terraform.tfvars.example"))
	require.NoError(t, err)
	filled := 0
	text := regexp.MustCompile(`(?m)^\w+ *=.*`).ReplaceAllStringFunc(string(example), func(line string) string {
		name := strings.Fields(line)[0]
		require.Contains(t, f.Inputs, name)
		filled++
		return name + " = " + f.Inputs[name]
	})
	require.Len(t, f.Inputs, filled)
	require.NoError(t, os.WriteFile(filepath.Join(root, "terraform.tfvars"), []byte(text), 0o600))
}

func ownStore(t *testing.T, root string) (config store.Config) {
	files, err := filepath.Glob(filepath.Join(root, ".hcilab", "store-*", "store.json"))
	require.NoError(t, err)
	require.Len(t, files, 1)
	data, err := os.ReadFile(files[0])
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &config))
	return config
}

// wayToStore carries a guest's bytes unchanged, so that it speaks TLS with the store itself.
func wayToStore(t *testing.T, root string) *labstore.Relay {
	endpoint, err := url.Parse(ownStore(t, root).Endpoint)
	require.NoError(t, err)
	require.Equal(t, "https://"+qemu.RelayAddress, endpoint.Scheme+"://"+endpoint.Hostname(), "the address by which the manager is reached")
	port, err := strconv.Atoi(endpoint.Port())
	require.NoError(t, err)
	return &labstore.Relay{Endpoint: "http://" + endpoint.Host, GuestPort: port}
}

// forward offers a port of loopback at the machine's other address.
func forward(t *testing.T, port string) {
	listener, err := net.Listen("tcp", net.JoinHostPort(qemu.RelayAddress, port))
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	pump := func(to, from net.Conn) {
		_, _ = io.Copy(to, from) // either side's end is the other's
		_ = to.Close()
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			if server, err := net.Dial("tcp", net.JoinHostPort("127.0.0.1", port)); err != nil {
				_ = client.Close()
			} else {
				go pump(client, server)
				go pump(server, client)
			}
		}
	}()
}
