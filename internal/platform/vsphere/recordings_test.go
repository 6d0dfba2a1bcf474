package vsphere

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
	"go.yaml.in/yaml/v3"

	"hcilab/internal/record"
	"hcilab/internal/testenv"
	"hcilab/internal/testenv/must"
)

const cassettes = "manageiq-providers-vmware/spec/vcr_cassettes/manageiq/providers/vmware/infra_manager"

var (
	soapMethod = regexp.MustCompile(`Body[^>]*><(\w+)`)
	loginTime  = regexp.MustCompile(`<loginTime>(.*?)<`)
	// The recorded client used the older of two calls that give the same objects.
	asEx = strings.NewReplacer(
		`<RetrievePropertiesResponse xmlns="urn:vim25"><returnval>`, `<RetrievePropertiesExResponse xmlns="urn:vim25"><returnval><objects>`,
		`</returnval></RetrievePropertiesResponse>`, `</objects></returnval></RetrievePropertiesExResponse>`,
	)
)

// replay logs in to a server that answers each method with the first reply to it in one of ManageIQ's recordings.
func replay(t *testing.T, cassette string) *session {
	text, err := os.ReadFile(filepath.Join(os.Getenv("HCILAB_REFERENCES"), cassettes, cassette))
	if errors.Is(err, fs.ErrNotExist) {
		testenv.Skip(t, "the vSphere client against a real vCenter's replies: HCILAB_REFERENCES lacks manageiq-providers-vmware")
	}
	type message struct{ Body struct{ String string } }
	var recording struct {
		Exchanges []struct{ Request, Response message } `yaml:"http_interactions"`
	}
	if err := errors.Join(err, yaml.Unmarshal(text, &recording)); err != nil {
		t.Fatal(err)
	}
	replies := map[string]string{}
	for _, exchange := range slices.Backward(recording.Exchanges) {
		if method := soapMethod.FindStringSubmatch(exchange.Request.Body.String); method != nil {
			replies[method[1]] = exchange.Response.Body.String
		}
	}
	replies["RetrievePropertiesEx"] = asEx.Replace(replies["RetrieveProperties"])
	// The recorded client never asked for the time.
	replies["CurrentTime"] = fmt.Sprintf(`<Envelope xmlns="http://schemas.xmlsoap.org/soap/envelope/"><Body><CurrentTimeResponse xmlns="urn:vim25">`+
		`<returnval>%s</returnval></CurrentTimeResponse></Body></Envelope>`, loginTime.FindStringSubmatch(replies["Login"])[1])

	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body)
		_, _ = io.WriteString(w, replies[soapMethod.FindStringSubmatch(string(request))[1]])
	}))
	t.Cleanup(server.Close)
	for name, value := range map[string]string{"SERVER": server.Listener.Addr().String(), "USER": "u", "PASSWORD": "p", "ALLOW_UNVERIFIED_SSL": "true"} {
		t.Setenv("VSPHERE_"+name, value)
	}
	return must.Get(new(Driver).login(t.Context()))(t)
}

func TestARealVCentersCounters(t *testing.T) {
	s := replay(t, "metrics_capture/realtime.yml")
	if about := s.ServiceContent.About; about.Version != "9.0.1" || about.Build != "24957454" {
		t.Errorf("it is %+v", about)
	}
	known := must.Get(s.performance.CounterInfoByName(t.Context()))(t)
	for name, unit := range map[string]string{hostCPU: "percent", diskReads: "number", diskWrites: "number", readLatency: "microsecond", writeLatency: "microsecond"} {
		if known[name] == nil || known[name].UnitInfo.GetElementDescription().Key != unit {
			t.Errorf("%s is %+v, want it in the unit %s", name, known[name], unit)
		}
	}

	// The recorded request began at this time, and got the interval that ends then as the first of 180.
	from, vm := time.Date(2026, 5, 5, 18, 41, 0, 0, time.UTC), ref{Type: "VirtualMachine", Value: "vm-1085"}
	const coarseLatency = "virtualDisk.totalWriteLatency.average"
	readings := must.Get(s.query(t.Context(), []ref{vm}, "*", from, from.Add(time.Hour), hostCPU, coarseLatency))(t)[vm]
	if len(readings) != 179 {
		t.Fatalf("there are %d intervals", len(readings))
	}
	first := map[series]float64{{hostCPU, ""}: 164, {coarseLatency, "scsi0:0"}: 0}
	if !reflect.DeepEqual(readings[0].values, first) {
		t.Errorf("the first has %v", readings[0].values)
	}
	var cpu, latency float64
	for i, r := range readings {
		if r.seconds != 20 || !r.at.Equal(from.Add(time.Duration(i+1)*20*time.Second)) {
			t.Errorf("interval %d is %g s to %v", i, r.seconds, r.at)
		}
		cpu, latency = cpu+r.values[series{hostCPU, ""}], latency+r.values[series{coarseLatency, "scsi0:0"}]
	}
	if cpu != 33529 || latency != 18 {
		t.Errorf("the sums are %g and %g", cpu, latency)
	}
}

// The one recorded inventory is that of a vCenter 5.5 with simulated hosts.
func TestARecordedInventory(t *testing.T) {
	s := replay(t, "refresher.yml")
	updates := must.Get(methods.WaitForUpdatesEx(t.Context(), s, &types.WaitForUpdatesEx{This: s.ServiceContent.PropertyCollector}))(t)
	hosts, vms := map[string]mo.HostSystem{}, 0
	for _, update := range updates.Returnval.FilterSet[0].ObjectSet {
		switch update.Obj.Type {
		case "HostSystem":
			var host mo.HostSystem
			host.Self = update.Obj
			mo.ApplyPropertyChange(&host, update.ChangeSet)
			if host.Hardware != nil && len(host.Hardware.SystemInfo.OtherIdentifyingInfo) > 0 {
				hosts[host.Name] = host
			}
		case "VirtualMachine":
			var vm mo.VirtualMachine
			vm.Self = update.Obj
			mo.ApplyPropertyChange(&vm, update.ChangeSet)
			if disks := dataDisks(vm); len(disks) > 0 {
				t.Errorf("the one disk of %s passes for a data disk: %v", vm.Name, disks)
			}
			for _, device := range vm.Config.Hardware.Device {
				if disk, ok := device.(*types.VirtualDisk); ok && diskFormat(disk.Backing) == "lazy-zeroed thick" {
					vms++
				}
			}
		}
	}
	if len(hosts) != 4 || vms != 64 {
		t.Fatalf("there are %d hosts, and %d VMs with a thick disk", len(hosts), vms)
	}
	for name, id := range identify(hosts) {
		want := record.NodeFacts{Name: name, Model: "HP ProLiant DL380 G5", CPUModel: "Intel(R) Xeon(R) CPU 5160 @ 3.00GHz", Cores: 4, MemoryBytes: 17175269376}
		if got := nodeFacts(name, hosts[name]); got != want {
			t.Errorf("got %+v", got)
		}
		if len(id.Serials) > 0 {
			t.Errorf("the asset tag of %s passes for a serial: %q", name, id.Serials)
		}
	}
}
