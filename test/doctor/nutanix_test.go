package doctor

import (
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"time"

	cluster "github.com/nutanix/ntnx-api-golang-clients/clustermgmt-go-client/v4/models/clustermgmt/v4/config"
	"github.com/nutanix/ntnx-api-golang-clients/vmm-go-client/v4/models/vmm/v4/content"
	"github.com/stretchr/testify/require"

	"hcilab/internal/action"
	"hcilab/internal/platform"
	"hcilab/internal/platform/nutanix"
	"hcilab/test/fakeprism"
)

type prism struct {
	*site
	*fakeprism.Server
	cluster *cluster.Cluster
	env     map[string]string
}

func host(index int) string { return fakeprism.HostName("lab", index) }

func newPrism(t *testing.T) *prism {
	p := &prism{site: newSite(t, "nutanix", host(0), host(1), host(2)), Server: fakeprism.Start(t)}
	p.cluster, p.env = p.AddCluster("lab", 3), p.Env()
	p.AddSubnet(p.cluster, "bench", "")
	p.AddContainer(p.cluster, "fast")
	p.AddImage("golden", content.IMAGETYPE_DISK_IMAGE)
	getenv := func(name string) string { return p.env[name] }
	p.newDriver = func(c platform.Config) (platform.Driver, error) { return nutanix.NewDriverWith(c, getenv) }

	config, err := nutanix.FromEnvironment(getenv)
	require.NoError(t, err)
	api, err := nutanix.NewClient(config)
	require.NoError(t, err)
	named := func(path, field, name string) platform.Named {
		found, err := nutanix.List[struct{ ExtID, ContainerExtID string }](t.Context(), api, path, nutanix.Where(field, name))
		require.NoError(t, err)
		return platform.Named{ID: found[0].ExtID + found[0].ContainerExtID, Name: name}
	}
	o := &p.Order
	o.Config.Settings["cluster"], o.Config.Storage, o.ControllerBytes = *p.cluster.ExtId, []string{"fast"}, 32*gib
	for _, node := range o.Plan.Nodes {
		o.Config.Settings["host."+node] = named("clustermgmt/v4.2/config/hosts", "hostName", node).ID
	}
	o.Network, o.Image.Named = named("networking/v4.2/config/subnets", "name", "bench"), named("vmm/v4.2/content/images", "name", "golden")
	o.Storage = map[string]platform.Storage{"default": {Named: named("clustermgmt/v4.2/config/storage-containers", "name", "fast"), Bytes: 100 * gib}}
	t.Cleanup(func() { require.Zero(t, p.Writes(), "the doctor changes nothing") })
	return p
}

var qcow2 = []byte("QFI\xfb\x00\x00\x00\x03" + strings.Repeat("\x00", 100))

// serve gives a signed URL with this content, which refuses the other methods.
func serve(t *testing.T, content []byte, methods string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(methods, r.Method) {
			w.WriteHeader(http.StatusForbidden)
		}
		_, _ = w.Write(content)
	}))
	t.Cleanup(server.Close)
	return server.URL + "/image?X-Amz-Signature=5ec2e75ec2e7"
}

func TestASoundNutanix(t *testing.T) {
	t.Parallel()
	p := newPrism(t)
	p.Order.Apart = true
	for _, kind := range []string{action.VMSnapshot, action.VMPowerOff} {
		p.does(kind)
	}
	p.does(action.NodeEnterMaintenance, 2)
	p.expectWell("login", "clock", "versions", "privileges", "host-tags", "copies", "image", "hosts", "resiliency",
		"memory", "space", "addresses", "leftovers", "services", "tolerance", "neighbours", "actions")
	p.expect(want{"versions", ok, "Prism Central 7.5; AOS 7.5; AHV 11.0"}, want{"tls", warning, "NUTANIX_INSECURE"})

}

func TestNutanix(t *testing.T) {
	t.Parallel()
	static := netip.MustParseAddr("192.0.2.20")
	for name, provoke := range map[string]func(*prism) []want{
		"a certificate that is not trusted": func(p *prism) []want {
			p.env["NUTANIX_INSECURE"] = ""
			return []want{{"tls", warning, "SSL_CERT_FILE"}, {"login", warning, "not trusted"}, {"hosts", unknown, "Mend login"}}
		},
		"no login, which a run without actions can do without": func(p *prism) []want {
			clear(p.env)
			return []want{{"login", warning, "NUTANIX_ENDPOINT"}, {"tls", unknown, ""}, {"privileges", unknown, ""}, {"clock", unknown, ""}}
		},
		"a wrong password, which actions need": func(p *prism) []want {
			p.env["NUTANIX_PASSWORD"] = "mistyped"
			p.does(action.VMSnapshot)
			p.t.Cleanup(func() { require.Equal(p.t, 1, p.BadLogins()) })
			return []want{{"login", failed, "401"}, {"actions", ok, ""}}
		},
		"a clock": func(p *prism) []want {
			p.SetClock(-10 * time.Minute)
			return []want{{"clock", warning, "behind this machine"}, {"space", ok, ""}}
		},
		"hosts of two releases": func(p *prism) []want {
			p.EditHost(host(1), func(h *cluster.Host) { h.Hypervisor.FullName = new("AHV 10.3") })
			return []want{{"versions", warning, "AHV 10.3, AHV 11.0"}}
		},
		"a read that the blueprint needs": func(p *prism) []want {
			p.Forbid("recovery-points")
			p.does(action.VMSnapshot)
			return []want{{"privileges", failed, "View_Recovery_Point"}}
		},
		"a read that it does not need": func(p *prism) []want {
			p.Forbid("recovery-points")
			p.Withhold("Update_Host")
			return []want{{"privileges", ok, ""}}
		},
		"no statistics": func(p *prism) []want {
			p.Forbid("/stats/")
			return []want{{"privileges", warning, "View_Host_Stats"}, {"space", unknown, "403"}}
		},
		"a host that apply may not tag": func(p *prism) []want {
			p.Withhold("Update_Host")
			p.Order.Untagged = []string{host(1)}
			return []want{{"privileges", warning, "Update_Host"}, {"host-tags", ok, "apply will give lab-001"}}
		},
		"roles that cannot be read": func(p *prism) []want {
			p.Forbid("/iam/")
			return []want{{"privileges", unknown, "Create_New_Virtual_Machine"}}
		},
		"a node in maintenance": func(p *prism) []want {
			p.EditHost(host(0), fakeprism.InMaintenance)
			return []want{{"hosts", failed, "lab-000 is in maintenance"}}
		},
		"a host that is down and gets no VM": func(p *prism) []want {
			p.SetPower(host(2), false)
			return []want{{"hosts", warning, "lab-002 is disconnected"}, {"resiliency", warning, "storage service is down"}}
		},
		"a rebuild before a node action": func(p *prism) []want {
			p.Degrade(gib)
			p.does(action.NodeEnterMaintenance, 2)
			return []want{{"resiliency", failed, "lacks a copy"}, {"hosts", ok, ""}}
		},
		"resiliency that is not told, and two node actions": func(p *prism) []want {
			p.Forbid("PrismGateway")
			p.does(action.NodeEnterMaintenance, 1)
			p.does(action.NodeEnterMaintenance, 2)
			return []want{{"resiliency", unknown, "cannot be read"}, {"tolerance", failed, "only once"}}
		},
		"too many nodes in maintenance": func(p *prism) []want {
			p.does(action.NodeEnterMaintenance, 1, 2)
			return []want{{"tolerance", failed, "Take fewer at a time"}}
		},
		"too many nodes cut, with no BMC": func(p *prism) []want {
			p.does(action.NodePowerOff, 1, 2)
			return []want{{"tolerance", warning, "tolerates the loss of 1"}, {"actions", failed, "add it to bmcs"}}
		},
		"a hook with no program": func(p *prism) []want {
			p.does(action.Hook)
			p.Order.Config.Hooks = map[string][]string{"mark": {"./no-such-hook"}}
			return []want{{"actions", failed, "no-such-hook"}}
		},
		"memory that other VMs have": func(p *prism) []want {
			p.Order.ControllerBytes = 510.5 * gib
			p.AddGuest("theirs", host(1), "")
			return []want{{"memory", warning, "lab-001 need 1 GiB, and it has 512 MiB"}}
		},
		"memory that no host has": func(p *prism) []want {
			p.Order.ControllerBytes = 511.5 * gib
			return []want{{"memory", failed, "lab-000"}}
		},
		"a standing fleet": func(p *prism) []want {
			p.Order.ControllerBytes, p.Order.FleetID, p.Order.FirstAddress = 510.5*gib, ownFleet, static
			p.AddGuest("bench-"+ownFleet+"-vm-1", host(2), static.String())
			p.AddGuest("bench-"+ownFleet+"-vm-0", host(0), "")
			p.does(action.NodeEnterMaintenance, 2)
			return []want{{"memory", ok, ""}, {"leftovers", ok, ""}, {"addresses", ok, ""}, {"neighbours", ok, ""}}
		},
		"a full pool": func(p *prism) []want {
			p.Fill(99 * gib)
			return []want{{"space", failed, `100 GiB of "fast" with their copies, and 99 GiB`}}
		},
		"Prism Central on the cluster": func(p *prism) []want {
			p.HostCentral(host(2), "192.0.2.9")
			return []want{{"services", warning, fakeprism.CentralVM}}
		},
		"Prism Central on a node that is cut": func(p *prism) []want {
			p.HostCentral(host(2), "192.0.2.9")
			p.cuts()
			return []want{{"services", failed, `add "manager" to allow_outage_of`}, {"neighbours", warning, "lab-002 loses its power, and runs " + fakeprism.CentralVM}}
		},
		"a static address in use": func(p *prism) []want {
			p.Order.FirstAddress = static
			p.AddGuest("theirs", host(2), "192.0.2.21")
			return []want{{"addresses", failed, `"theirs" has 192.0.2.21`}}
		},
		"a static address in use on another network": func(p *prism) []want {
			p.Order.FirstAddress, p.Order.Network.ID = static, "another"
			p.AddGuest("theirs", host(2), "192.0.2.21")
			return []want{{"addresses", warning, "192.0.2.21"}}
		},
		"the addresses around the fleet's in use": func(p *prism) []want {
			p.Order.FirstAddress = static
			p.AddGuest("below", host(2), "192.0.2.19")
			p.AddGuest("above", host(2), "192.0.2.22")
			return []want{{"addresses", ok, "192.0.2.20 to 192.0.2.21"}}
		},
		"an old fleet": func(p *prism) []want {
			old := p.AddFleet(p.cluster, map[string]string{"vm-0": host(0)})
			return []want{{"leftovers", warning, old.Settings["fleet"] + " has 1 VM and 3 rules"}}
		},
		"one copy": func(p *prism) []want {
			p.SetCopies("fast", 1)
			return []want{{"copies", warning, `"fast" keeps one copy`}}
		},
		"one copy of other people's data": func(p *prism) []want {
			p.SetCopies(fakeprism.ImageContainer, 1)
			p.cuts()
			return []want{{"copies", warning, "its data goes with each node"}}
		},
		"a qcow2 file": func(p *prism) []want {
			p.Order.Image = platform.Image{Source: file(p.t, "image", qcow2)}
			return []want{{"image", ok, "stands alone"}}
		},
		"another file": func(p *prism) []want {
			p.Order.Image = platform.Image{Source: file(p.t, "image", []byte("an OVA, perhaps"))}
			return []want{{"image", failed, "not a qcow2"}}
		},
		"a URL": func(p *prism) []want {
			p.Order.Image = platform.Image{Source: serve(p.t, qcow2, "GET HEAD")}
			return []want{{"image", ok, "gives this machine a qcow2"}}
		},
		"a URL for GET alone": func(p *prism) []want {
			p.Order.Image = platform.Image{Source: serve(p.t, qcow2, "GET")}
			return []want{{"image", warning, "not HEAD"}}
		},
		"a URL that has expired": func(p *prism) []want {
			p.Order.Image = platform.Image{Source: serve(p.t, qcow2, "")}
			return []want{{"image", warning, "403"}}
		},
		"a URL of a page": func(p *prism) []want {
			p.Order.Image = platform.Image{Source: serve(p.t, []byte("<html>"), "GET HEAD")}
			return []want{{"image", warning, "not a qcow2"}}
		},
		"BMC addresses": func(p *prism) []want {
			p.EditHost(host(0), fakeprism.WithBMC("192.0.2.30"))
			p.EditHost(host(1), fakeprism.WithBMC("192.0.2.31"))
			// No action uses them, so nothing is sent there.
			p.Order.Config.BMCs = map[string]platform.BMC{host(0): {Address: "192.0.2.30:623"}}
			p.expect(want{"bmc-addresses", ok, ""})
			p.Order.Config.BMCs[host(2)] = platform.BMC{Address: "192.0.2.32"}
			p.expect(want{"bmc-addresses", unknown, "lab-002"})
			p.Order.Config.BMCs[host(1)] = platform.BMC{Address: "192.0.2.13"}
			return []want{{"bmc-addresses", warning, "gives lab-001 the address 192.0.2.13, and the platform has 192.0.2.31"}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPrism(t)
			p.expect(provoke(p)...)
		})
	}
}

func TestAFailureCanBeOverruled(t *testing.T) {
	p := newPrism(t)
	p.Fill(gib)
	p.EditHost(host(0), fakeprism.InMaintenance)
	t.Setenv("HCILAB_OVERRULE", "memory, space")
	p.expect(want{"space", warning, "overruled"}, want{"hosts", failed, ""})
}
