package nutanix

import (
	"context"
	"net/http"
	"net/netip"
	"testing"

	cluster "github.com/nutanix/ntnx-api-golang-clients/clustermgmt-go-client/v4/models/clustermgmt/v4/config"
	"github.com/stretchr/testify/require"

	hypervisor "hcilab/internal/platform"
	"hcilab/internal/platform/nutanix"
	"hcilab/test/fakeprism"
)

// standing is a fleet that was made without Terraform, so its tests need no provider.
type standing struct {
	*site
	fleet hypervisor.Config
}

// newStanding has vm-0 and vm-1 on the first two of four hosts, unless vms says otherwise. The fleet does not use the last host.
func newStanding(t *testing.T, vms map[string]string) *standing {
	t.Helper()
	t.Parallel()
	if vms == nil {
		vms = map[string]string{"vm-0": host(0), "vm-1": host(1)}
	}
	s := &standing{site: untaggedSite(t, 4)}
	s.fleet = s.fake.AddFleet(s.cluster, vms)
	delete(s.fleet.Settings, "host."+host(3))
	delete(s.fleet.Settings, "pin."+host(3))
	return s
}

// process gives a driver that knows nothing of what others did.
func (s *standing) process(t *testing.T) *nutanix.Driver {
	t.Helper()
	d, err := nutanix.NewDriverWith(s.fleet, func(name string) string { return s.env[name] })
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, d.Close()) })
	return d.(*nutanix.Driver)
}

func healthOf(t *testing.T, d hypervisor.Driver) hypervisor.Health {
	t.Helper()
	health, err := d.Health(t.Context())
	require.NoError(t, err)
	return health
}

func TestHealthOfAWholeCluster(t *testing.T) {
	s := newStanding(t, nil)
	s.fake.EditHost(fakeprism.HostName("other", 0), fakeprism.InMaintenance)
	s.fake.EditHost(host(1), func(h *cluster.Host) { h.HostName = new("renamed") })
	s.fake.EditHost(host(2), func(h *cluster.Host) { h.Hypervisor.State = cluster.HYPERVISORSTATE_RESERVED_FOR_HA_FAILOVER.Ref() })
	want := hypervisor.Health{Tolerates: 1, Hosts: []hypervisor.HostHealth{{Name: host(0)}, {Name: host(1)}, {Name: host(2)}, {Name: host(3)}}}
	require.Equal(t, want, healthOf(t, s.process(t)))
}

// Each befalls the host that the fleet does not use, or the whole cluster.
func TestHealthFindsTrouble(t *testing.T) {
	t.Parallel()
	edit := func(change func(*cluster.Host)) func(*standing) {
		return func(s *standing) { s.fake.EditHost(host(3), change) }
	}
	for says, cause := range map[string]func(*standing){
		"lab-003 is disconnected":                                                         func(s *standing) { s.fake.SetPower(host(3), false) },
		"lab-003 has a controller VM that is off":                                         func(s *standing) { s.fake.StopController(host(3), true) },
		"lab-003 is in maintenance":                                                       edit(fakeprism.InMaintenance),
		"lab-003 is marked as degraded":                                                   edit(func(h *cluster.Host) { h.IsDegraded = new(true) }),
		"lab-003 has its controller VM in maintenance":                                    edit(func(h *cluster.Host) { h.ControllerVm.IsInMaintenanceMode = new(true) }),
		"lab-003 is entering or leaving maintenance":                                      edit(func(h *cluster.Host) { h.MaintenanceState = new("entering_maintenance") }),
		"lab-003 has the status TO_BE_REMOVED":                                            edit(func(h *cluster.Host) { h.NodeStatus = cluster.NODESTATUS_TO_BE_REMOVED.Ref() }),
		"lab-003 is in the state HA_HEALING_TARGET":                                       edit(func(h *cluster.Host) { h.Hypervisor.State = cluster.HYPERVISORSTATE_HA_HEALING_TARGET.Ref() }),
		"gone is not among the cluster's hosts":                                           func(s *standing) { s.fleet.Settings["host.gone"] = "its id" },
		"0 node failures in EXTENT_GROUPS, and should tolerate 1: some data lacks a copy": func(s *standing) { s.fake.Degrade(1 << 30) },
		"is rebuilding 1.0 GiB": func(s *standing) { // and can still take a failure
			s.cluster.Config.FaultToleranceState.CurrentMaxFaultTolerance = new(2)
			s.fake.Degrade(1 << 30)
		},
		"0 node failures in STARGATE_HEALTH": func(s *standing) {
			s.fake.StopController(host(3), true)
			s.fake.Forbid("/v1/vms")
		},
		"is read-only":      func(s *standing) { s.cluster.Config.OperationMode = cluster.OPERATIONMODE_READ_ONLY.Ref() },
		"is not available":  func(s *standing) { s.cluster.Config.IsAvailable = new(false) },
		"is being upgraded": func(s *standing) { s.cluster.UpgradeStatus = cluster.UPGRADESTATUS_UPGRADING.Ref() },
	} {
		t.Run(says, func(t *testing.T) {
			s := newStanding(t, nil)
			cause(s)
			require.ErrorContains(t, healthOf(t, s.process(t)).Ready(), says)
		})
	}
}

func TestToleranceIsThatOfTheWeakestContainer(t *testing.T) {
	s := newStanding(t, nil)
	s.cluster.Config.FaultToleranceState.CurrentMaxFaultTolerance = new(2)
	require.Equal(t, 1, healthOf(t, s.process(t)).Tolerates)
}

func TestResiliencyThatCannotBeRead(t *testing.T) {
	s := newStanding(t, nil)
	d := s.process(t)
	for _, status := range []int{http.StatusUnauthorized, http.StatusNotFound, http.StatusInternalServerError} {
		s.fake.Refuse("/PrismGateway/", 1, status, fakeprism.ElementError)
		health := healthOf(t, d)
		require.Contains(t, health.Unknown, fakeprism.Reason)
		require.NoError(t, health.Ready())
	}
	require.Empty(t, healthOf(t, d).Unknown)

	s.fake.Refuse("/PrismGateway/", 1, http.StatusInternalServerError, fakeprism.ElementError)
	_, err := d.Health(t.Context())
	require.ErrorContains(t, err, "does not tell its resiliency", "a cluster that told it before has fallen silent")
}

func TestSurvey(t *testing.T) {
	s := newStanding(t, nil)
	s.fake.EditHost(host(0), fakeprism.WithBMC("192.0.2.10"))
	s.fake.HostCentral(host(1), "192.0.2.50")
	s.fake.AddGuest("dns", host(3), "192.0.2.53")
	s.fake.AddGuest("far", fakeprism.HostName("other", 0), "192.0.2.54")
	s.fake.AddGuest("off", host(2), "192.0.2.55")
	s.fake.SetPower(host(2), false)
	s.fake.SetPower(host(2), true)

	// Each process dials through the book, which looks the name up once.
	asked := 0
	s.env["NUTANIX_ENDPOINT"] = "localhost"
	s.fleet.Book = &hypervisor.AddressBook{Resolve: func(context.Context, string) ([]netip.Addr, error) {
		asked++
		return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
	}}
	at := func(address string) []netip.Addr { return []netip.Addr{netip.MustParseAddr(address)} }
	for range 2 {
		survey, err := s.process(t).Survey(t.Context())
		require.NoError(t, err)
		require.Equal(t, hypervisor.Survey{
			Manager: "localhost",
			Hosts: map[string]hypervisor.Identity{
				host(0): {Serials: []string{"SN-lab-000"}, BMCs: at("192.0.2.10")},
				host(1): {Serials: []string{"SN-lab-001"}},
				host(2): {Serials: []string{"SN-lab-002"}},
			},
			Guests: []hypervisor.Guest{
				{Name: fakeprism.CentralVM, Node: host(1), Addresses: at("192.0.2.50"), Manager: true},
				{Name: "dns", Node: host(3), Addresses: at("192.0.2.53")},
			},
		}, survey)
	}
	require.Equal(t, 1, asked)
}
