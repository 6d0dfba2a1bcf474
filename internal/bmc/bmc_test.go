package bmc

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"hcilab/internal/bmc/ipmisim"
	"hcilab/internal/platform"
)

func open(t *testing.T, c platform.BMC, password string) *Controller {
	t.Helper()
	t.Setenv(UsernameVariable, ipmisim.Username)
	t.Setenv(PasswordVariable, password)
	controller, err := New(c)
	if err != nil {
		t.Fatal(err)
	}
	return controller
}

// cycle asks for each state twice, of which only one may reach the node.
func cycle(t *testing.T, c *Controller) {
	t.Helper()
	for _, want := range []bool{true, false, false, true} {
		if err := c.Set(t.Context(), want); err != nil {
			t.Fatal(err)
		}
		if on, err := c.IsOn(t.Context()); err != nil || on != want {
			t.Fatalf("on is %v, %v; want %v", on, err, want)
		}
	}
}

func refused(t *testing.T, c *Controller, want string) {
	t.Helper()
	if err := c.Set(t.Context(), false); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("%v; want %q", err, want)
	}
}

func TestIPMI(t *testing.T) {
	sim := ipmisim.Start(t)
	config := platform.BMC{Protocol: "ipmi", Address: sim.Address}
	cycle(t, open(t, config, ipmisim.Password))
	refused(t, open(t, config, "hunter2"), PasswordVariable)
	if got := sim.Switches(); !slices.Equal(got, []string{"off", "on"}) {
		t.Errorf("the node was switched %q", got)
	}
}

// redfishMock passes through PoweringOff and PoweringOn, and refuses a request for the present state.
type redfishMock struct {
	sync.Mutex
	systems int
	states  []string
	resets  []string
}

func (m *redfishMock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.Lock()
	defer m.Unlock()
	const system, reset = "/redfish/v1/Systems/1", "/redfish/v1/Systems/1/Actions/ComputerSystem.Reset"
	switch user, password, _ := r.BasicAuth(); {
	case r.URL.Path == "/redfish/v1/":
		fmt.Fprint(w, `{"@odata.id": "/redfish/v1/", "Systems": {"@odata.id": "/redfish/v1/Systems"}}`)
	case user != ipmisim.Username || password != ipmisim.Password:
		http.Error(w, `{"error": {"code": "Base.1.0.GeneralError", "message": "bad login"}}`, http.StatusUnauthorized)
	case r.URL.Path == "/redfish/v1/Systems":
		members := []string{`{"@odata.id": "` + system + `"}`, `{"@odata.id": "/redfish/v1/Systems/2"}`}[:m.systems]
		fmt.Fprintf(w, `{"Members@odata.count": %d, "Members": [%s]}`, m.systems, strings.Join(members, ","))
	case r.Method == http.MethodGet:
		fmt.Fprintf(w, `{"@odata.id": %q, "PowerState": %q, "Actions": {"#ComputerSystem.Reset": {"target": %q,
			"ResetType@Redfish.AllowableValues": ["On", "ForceOff", "GracefulShutdown"]}}}`, r.URL.Path, m.states[0], reset)
		m.states = m.states[min(1, len(m.states)-1):]
	default:
		var body struct{ ResetType string }
		_ = json.NewDecoder(r.Body).Decode(&body) // an empty type is refused below
		next := map[string][]string{"On": {"PoweringOn", "On"}, "ForceOff": {"PoweringOff", "Off"}}[body.ResetType]
		if r.URL.Path != reset || next == nil || next[1] == m.states[0] {
			w.WriteHeader(http.StatusConflict)
			return
		}
		m.states, m.resets = next, append(m.resets, body.ResetType)
		w.WriteHeader(http.StatusNoContent)
	}
}

func TestRedfish(t *testing.T) {
	mock := &redfishMock{systems: 1, states: []string{"On"}}
	server := httptest.NewUnstartedServer(mock)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	config := platform.BMC{Protocol: "redfish", Address: server.Listener.Addr().String()}
	refused(t, open(t, config, ipmisim.Password), "insecure = true")
	config.Insecure = true
	refused(t, open(t, config, "hunter2"), PasswordVariable)
	cycle(t, open(t, config, ipmisim.Password))
	mock.Lock()
	mock.systems = 2
	mock.Unlock()
	refused(t, open(t, config, ipmisim.Password), "2 systems")
	if !slices.Equal(mock.resets, []string{"ForceOff", "On"}) {
		t.Errorf("the node got %q", mock.resets)
	}
}

func TestAddresses(t *testing.T) {
	for text, want := range map[string]address{"bmc": {"bmc", 623}, "127.0.0.1:9": {"127.0.0.1", 9}, "::1": {"::1", 623}, "[::1]:9": {"::1", 9}} {
		if got, err := parseAddress(text, 623); err != nil || got != want {
			t.Errorf("%s: %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "https://bmc", "root:hunter2@bmc", "bmc/redfish", "bmc:99999"} {
		if _, err := parseAddress(text, 623); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v", text, err)
		}
	}
}
