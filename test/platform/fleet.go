package platform

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/mail"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gruntwork-io/terratest/modules/terraform"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/store"
)

// Store is for fleets that never boot. Nothing contacts it.
var Store = store.Config{Endpoint: "http://127.0.0.1:9", Bucket: "results", AccessKey: "test-access-key", SecretKey: "test-secret-key-5f1c"}

// Outputs are those that every platform has. Reading them checks their types.
type Outputs struct {
	FleetID    string              `json:"fleet_id"`
	RunID      string              `json:"run_id"`
	VMs        map[string]OutputVM `json:"vms"`
	Footprint  map[string]any      `json:"footprint"`
	ResultsURL string              `json:"results_url"`
	Report     *string             `json:"report"`
	Next       string              `json:"next"`
}

// Summary is that of the run that apply fetched.
func (o Outputs) Summary(t testing.TB) summary.Summary {
	t.Helper()
	s, err := store.GetJSON[summary.Summary](t.Context(), store.Dir(filepath.Dir(*o.Report)), record.SummaryKey)
	require.NoError(t, err)
	return s
}

// OutputVM is one element of the output `vms`.
type OutputVM struct {
	Name      string      `json:"name"`
	ID        string      `json:"id"`
	Group     string      `json:"group"`
	Index     int         `json:"index"`
	Node      string      `json:"node"`
	CPUs      int         `json:"cpus"`
	MemoryMiB int         `json:"memory_mib"`
	Disks     []plan.Disk `json:"disks"`
	Address   string      `json:"address"`
}

// ReadOutputs reads and checks the shared outputs of an applied environment.
func ReadOutputs(t testing.TB, options *terraform.Options) Outputs {
	t.Helper()
	data, err := json.Marshal(terraform.OutputAll(t, options))
	require.NoError(t, err)
	var o Outputs
	require.NoError(t, json.Unmarshal(data, &o))
	require.Regexp(t, `^[0-9a-f]{8}$`, o.FleetID)
	require.Regexp(t, `-\d{8}-\d{6}-[0-9a-f]{8}$`, o.RunID)
	require.Regexp(t, `^s3://.+/runs/`+o.RunID+`/?$`, o.ResultsURL)
	require.NotEmpty(t, o.Footprint)
	require.NotEmpty(t, o.Next)
	require.NotEmpty(t, o.VMs)
	for key, vm := range o.VMs {
		require.Equal(t, fmt.Sprintf("%s-%d", vm.Group, vm.Index), key)
		require.True(t, strings.HasSuffix(vm.Name, o.FleetID+"-"+key), "the name of %s is %s", key, vm.Name)
		require.NotEmpty(t, vm.ID)
	}
	return o
}

// VM is a VM as the platform's own API describes it.
type VM struct {
	Name      string
	Node      string
	CPUs      int
	MemoryMiB int
	// Disks leaves out the boot disk.
	Disks []Disk
	// Hostname is the metadata's local-hostname. UserData is decoded.
	Hostname string
	UserData string
}

// Disk is a data disk. Storage is the name of its container or datastore.
type Disk struct {
	Bus, Target int
	SizeBytes   int64
	Storage     string
}

// CheckFleet requires that vms are exactly the fleet which their own user-data
// describes: the agent trusts that plan for its node and for its disks.
// storage is the module's input of that name. It returns the plan.
func CheckFleet(t testing.TB, vms []VM, storage map[string]string) *plan.Plan {
	t.Helper()
	require.NotEmpty(t, vms)
	p, err := plan.Parse(GuestFile(t, vms[0].UserData, "/etc/hcilab/plan.json"))
	require.NoError(t, err)
	var found []plan.VM
	for _, vm := range vms {
		require.Equal(t, vms[0].UserData, vm.UserData, "a fleet has one user-data")
		require.Equal(t, vm.Name, vm.Hostname)
		member, err := p.FindVM(vm.Hostname)
		require.NoError(t, err)
		found = append(found, member)

		group := p.Groups[member.Group]
		require.Equal(t, member.Node, vm.Node, "the node of %s", vm.Name)
		require.Equal(t, group.CPUs, vm.CPUs, "the CPUs of %s", vm.Name)
		require.Equal(t, group.MemoryMiB, vm.MemoryMiB, "the memory of %s", vm.Name)
		var disks []Disk
		for _, d := range group.Disks {
			class := d.Storage
			if class == "" {
				class = "default"
			}
			disks = append(disks, Disk{Bus: d.Bus, Target: d.Target, SizeBytes: d.SizeBytes, Storage: storage[class]})
		}
		require.ElementsMatch(t, disks, vm.Disks, "the disks of %s", vm.Name)
	}
	require.ElementsMatch(t, p.VMs(), found)
	return p
}

// GuestFile gives the content of a file that user-data writes, still gzipped if it is sent so.
func GuestFile(t testing.TB, userData, path string) []byte {
	t.Helper()
	var config struct {
		Files []struct{ Path, Encoding, Content string } `yaml:"write_files"`
	}
	require.NoError(t, yaml.Unmarshal(cloudConfig(t, userData), &config))
	for _, f := range config.Files {
		if f.Path != path {
			continue
		}
		if f.Encoding == "" {
			return []byte(f.Content)
		}
		data, err := base64.StdEncoding.DecodeString(f.Content)
		require.NoError(t, err)
		return data
	}
	t.Fatalf("the user-data does not write %s", path)
	return nil
}

// cloudConfig takes the first part out of the MIME document that modules/experiment writes.
func cloudConfig(t testing.TB, userData string) []byte {
	t.Helper()
	message, err := mail.ReadMessage(strings.NewReader(userData))
	require.NoError(t, err)
	_, params, err := mime.ParseMediaType(message.Header.Get("Content-Type"))
	require.NoError(t, err)
	part, err := multipart.NewReader(message.Body, params["boundary"]).NextPart()
	require.NoError(t, err)
	data, err := io.ReadAll(part)
	require.NoError(t, err)
	return data
}

// stamps gives the byte that the blueprint `stamp` writes to each disk. It leaves the others alone.
var stamps = map[string]byte{"data-0": 0xd0, "data-1": 0xd1, "data-2": 0xd2, "log-0": 0x10}

// CheckStamps requires that a run of the blueprint `stamp` wrote to the right
// disks and to no other. They are all of one size, so only their addresses tell
// them apart. file gives the raw image that was attached at an address.
func CheckStamps(t testing.TB, p *plan.Plan, file func(bus, target int) string) {
	t.Helper()
	stamped := 0
	for _, d := range p.Groups["vm"].Disks {
		name := fmt.Sprintf("%s-%d", d.Role, d.Index)
		f, err := os.Open(file(d.Bus, d.Target))
		require.NoError(t, err)
		head := make([]byte, 4096)
		_, err = io.ReadFull(f, head)
		require.NoError(t, err)
		require.NoError(t, f.Close())
		require.True(t, bytes.Equal(head, bytes.Repeat([]byte{stamps[name]}, len(head))),
			"%s (bus %d, target %d) begins with %x, not %02x", name, d.Bus, d.Target, head[:8], stamps[name])
		if stamps[name] != 0 {
			stamped++
		}
	}
	require.Equal(t, len(stamps), stamped)
}
