package doctor

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hcilab/internal/platform"
	"hcilab/internal/platform/bmc"
	"hcilab/internal/platform/bmc/ipmisim"
	"hcilab/test/fakeprism"
)

// redfish is the BMC of the node that is cut.
type redfish struct {
	serial, power, resets string
	systems               int
	slow                  bool
	badLogins, reads      atomic.Int32
}

func (b *redfish) serve(t *testing.T) platform.BMC {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, http.MethodGet, r.Method, "the doctor switches nothing")
		switch _, password, _ := r.BasicAuth(); {
		case r.URL.Path == "/redfish/v1/":
			fmt.Fprint(w, `{}`)
		case password != ipmisim.Password:
			b.badLogins.Add(1)
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprintf(w, `{"error": {"message": "wrong password %s"}}`, password)
		case r.URL.Path == "/redfish/v1/Systems":
			fmt.Fprintf(w, `{"Members": [%s]}`, strings.Repeat(`,{"@odata.id": "/system"}`, b.systems)[1:])
		default:
			if b.slow && b.reads.Add(1) <= 2 {
				time.Sleep(2 * time.Second)
			}
			fmt.Fprintf(w, `{"SerialNumber": %q, "PowerState": %q, "Actions": {"#ComputerSystem.Reset": {"target": "/reset", "ResetType@Redfish.AllowableValues": [%s]}}}`,
				b.serial, b.power, b.resets)
		}
	}))
	t.Cleanup(server.Close)
	return platform.BMC{Protocol: "redfish", Address: server.Listener.Addr().String(), Insecure: true}
}

func cutThrough(t *testing.T, controller platform.BMC) *prism {
	t.Setenv(bmc.UsernameVariable, ipmisim.Username)
	t.Setenv(bmc.PasswordVariable, ipmisim.Password)
	p := newPrism(t)
	p.cuts()
	p.Order.Config.BMCs = map[string]platform.BMC{host(2): controller}
	return p
}

func soundRedfish() *redfish {
	return &redfish{serial: fakeprism.HostSerial(host(2)), power: "On", resets: `"On", "ForceOff"`, systems: 1}
}

func TestRedfish(t *testing.T) {
	for _, c := range []struct {
		spoil func(*redfish)
		wants []want
	}{
		{func(*redfish) {}, []want{{"bmc-login", ok, ""}, {"bmc-identity", ok, ""}, {"bmc-reset", ok, ""}, {"actions", ok, ""}}},
		{func(b *redfish) { b.serial = fakeprism.HostSerial(host(1)) }, []want{{"bmc-identity", failed, "another machine's"}, {"bmc-login", ok, ""}}},
		{func(b *redfish) { b.power = "Off" }, []want{{"bmc-identity", failed, "off already"}}},
		{func(b *redfish) { b.systems = 4 }, []want{{"bmc-login", failed, "manages 4 systems"}, {"bmc-identity", unknown, ""}, {"bmc-speed", unknown, ""}}},
		{func(b *redfish) { b.resets = `"On", "GracefulShutdown"` }, []want{{"bmc-reset", failed, "does not allow ForceOff"}}},
		{func(b *redfish) { b.slow = true }, []want{{"bmc-speed", warning, "a request takes"}}},
	} {
		b := soundRedfish()
		c.spoil(b)
		cutThrough(t, b.serve(t)).expect(c.wants...)
	}
}

func TestAWrongPasswordIsTriedOnceAndNotShown(t *testing.T) {
	b := soundRedfish()
	p := cutThrough(t, b.serve(t))
	t.Setenv(bmc.PasswordVariable, "mis&typed/1")
	checks := p.check()
	require.EqualValues(t, 1, b.badLogins.Load())
	require.Equal(t, failed, checks["bmc-login"].Outcome)
	require.Contains(t, checks["bmc-login"].Seen, "wrong password (hidden)")
	require.Equal(t, unknown, checks["bmc-reset"].Outcome)
}

func TestIPMI(t *testing.T) {
	sim := ipmisim.StartWith(t, platform.Identity{Serials: []string{fakeprism.HostSerial(host(2))}})
	cutThrough(t, platform.BMC{Protocol: "ipmi", Address: sim.Address}).expect(want{"bmc-login", ok, ""}, want{"bmc-identity", ok, ""}, want{"bmc-reset", ok, ""})
	require.Empty(t, sim.Requests())
}
