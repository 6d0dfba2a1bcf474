package nutanix

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	hypervisor "hcilab/internal/platform"
	"hcilab/internal/platform/nutanix"
	"hcilab/internal/record"
	"hcilab/internal/testenv"
)

// replay serves what a real Prism Central 2024.3 said to ManageIQ, and gives the variables that name the server.
// Those were calls of v4.0 with no query, so it goes by the rest of the path.
func replay(t *testing.T) map[string]string {
	t.Helper()
	type response struct {
		Headers map[string][]string
		Body    struct{ String string }
	}
	recorded := map[string]response{}
	for _, name := range []string{"refresher.yml", "refresher/targeted_cluster.yml", "refresher/targeted_vm.yml"} {
		text, err := os.ReadFile(filepath.Join(os.Getenv("HCILAB_REFERENCES"), "manageiq-providers-nutanix/spec/vcr_cassettes/manageiq/providers/nutanix/infra_manager", name))
		if err != nil {
			testenv.Skip(t, "the Nutanix client against a real Prism Central's replies: HCILAB_REFERENCES lacks manageiq-providers-nutanix")
		}
		var cassette struct {
			Exchanges []struct {
				Request  struct{ URI string }
				Response response
			} `yaml:"http_interactions"`
		}
		require.NoError(t, yaml.Unmarshal(text, &cassette))
		for _, e := range cassette.Exchanges {
			u, err := url.Parse(e.Request.URI)
			require.NoError(t, err)
			recorded[strings.Replace(u.Path, "/v4.0/", "/v4.2/", 1)] = e.Response
		}
	}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer, ok := recorded[r.URL.Path]
		if !ok || r.Method != http.MethodGet {
			http.NotFound(w, r)
			return
		}
		for name, values := range answer.Headers {
			if strings.Contains(name, "Ratelimit") || name == "Etag" {
				w.Header()[name] = values
			}
		}
		_, _ = io.WriteString(w, answer.Body.String)
	}))
	t.Cleanup(server.Close)
	address, port, _ := net.SplitHostPort(server.Listener.Addr().String())
	return map[string]string{"NUTANIX_ENDPOINT": address, "NUTANIX_PORT": port, "NUTANIX_API_KEY": "none", "NUTANIX_INSECURE": "true"}
}

func TestClientReadsARealPrismCentral(t *testing.T) {
	t.Parallel()
	const a, b, c, d = "NTNX-20SM6K300373-A", "NTNX-20SM6K300373-B", "NTNX-20SM6K300373-C", "NTNX-20SM6K300373-D"
	s := &standing{site: &site{env: replay(t)}}
	s.connect(t, func(name string) string { return s.env[name] })
	ctx := t.Context()

	hosts, err := s.api.Hosts(ctx, "Acme")
	require.NoError(t, err)
	require.Len(t, hosts, 4)
	require.Equal(t, nutanix.Host{ID: "ee6058c6-280b-4d4f-ae77-718158011ead", Name: a, Type: "HYPER_CONVERGED"}, hosts[0])
	s.fleet = hypervisor.Config{
		Settings: map[string]string{"cluster": "000633d6-6577-7490-6614-ac1f6b3d8797", "fleet": "hcilab-0123abcd", "host." + a: hosts[0].ID, "host." + c: hosts[2].ID},
		Storage:  []string{"SelfServiceContainer", "ISO"},
	}
	driver := s.process(t)

	t.Run("health", func(t *testing.T) {
		health := healthOf(t, driver)
		require.Contains(t, health.Unknown, "live resiliency cannot be read", "the recording has no call of Prism Element")
		health.Unknown = ""
		require.Equal(t, hypervisor.Health{Tolerates: 1, Hosts: []hypervisor.HostHealth{{Name: a}, {Name: b}, {Name: c}, {Name: d}}}, health)
	})
	t.Run("survey", func(t *testing.T) {
		survey, err := driver.Survey(ctx)
		require.NoError(t, err)
		at := func(addresses ...string) (parsed []netip.Addr) {
			for _, address := range addresses {
				parsed = append(parsed, netip.MustParseAddr(address))
			}
			return parsed
		}
		// The only serial there is the block's, which all four share.
		require.Equal(t, map[string]hypervisor.Identity{a: {BMCs: at("192.168.10.132")}, c: {BMCs: at("192.168.10.134")}}, survey.Hosts)
		require.Len(t, survey.Guests, 23, "three of the 26 are off, and no controller VM is listed")
		require.Contains(t, survey.Guests, hypervisor.Guest{Name: "Acme-VM2", Node: b, Addresses: at("192.168.2.147", "192.168.2.36")})
		managers := slices.DeleteFunc(survey.Guests, func(g hypervisor.Guest) bool { return !g.Manager })
		require.Equal(t, []hypervisor.Guest{{Name: "PC-NameOption-1", Node: c, Addresses: at("192.168.1.150"), Manager: true}}, managers)
	})
	t.Run("facts", func(t *testing.T) {
		facts, err := driver.Facts(ctx)
		require.NoError(t, err)
		require.Equal(t, "AOS 7.0.1", facts.Version)
		require.Equal(t, record.NodeFacts{
			Name: a, Hypervisor: "AHV 10.0.1", Model: "NX-3060-G7", CPUModel: "Intel(R) Xeon(R) Gold 6230 CPU @ 2.10GHz", Cores: 40, MemoryBytes: 743072333824,
		}, facts.Nodes[0])
		require.Equal(t, []record.StorageFacts{
			{Name: "ISO", Type: "storage container", Replication: "RF2", Compression: "inline", Deduplication: "off"},
			{Name: "SelfServiceContainer", Type: "storage container", Replication: "RF2", Compression: "off", Deduplication: "off"},
		}, facts.Storage)
		require.Contains(t, facts.Unavailable["HA"], "404")
		require.Contains(t, facts.Unavailable[record.ControllerCPU], "404")
	})
	t.Run("a VM", func(t *testing.T) {
		s.fleet.VMs = map[string]string{"PC-NameOption-1": "69a6d1c5-79b6-4178-a529-46238569eeb2"}
		driver := s.process(t)
		nodes, err := driver.Locate(ctx)
		require.NoError(t, err)
		require.Equal(t, map[string]string{"PC-NameOption-1": c}, nodes)
		require.NoError(t, driver.PowerOn(ctx, "PC-NameOption-1"), "it is on, so nothing is sent")
		require.NoError(t, driver.Migrate(ctx, "PC-NameOption-1", c), "it is there")
	})
}
