package bmc

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"hcilab/internal/platform"
	"hcilab/internal/platform/bmc/ipmisim"
)

const (
	systemsPath = "/redfish/v1/Systems"
	systemPath  = systemsPath + "/1"
	resetPath   = systemPath + "/Actions/ComputerSystem.Reset"
	mockETag    = `W/"7"`
)

// mock is a Redfish service that serves pages as they are, and takes any reset.
type mock struct {
	platform.BMC
	server *httptest.Server

	mu    sync.Mutex
	pages map[string]string
	// quirk answers in the mock's place if it gives a status.
	quirk func(http.ResponseWriter, *http.Request) int
	// seen has each connection and request, resets each reset that was taken.
	seen, resets []string
	badLogins    int
}

func system(state, action, more string) string {
	return fmt.Sprintf(`{"UUID": %q, "PowerState": %q, "Actions": {"#ComputerSystem.Reset": {"target": %q %s}} %s}`, ourUUID, state, resetPath, action, more)
}

func allowing(resetTypes string) string {
	return `, "ResetType@Redfish.AllowableValues": [` + resetTypes + `]`
}

func newMock(t *testing.T, config *tls.Config) *mock {
	m := &mock{pages: map[string]string{
		serviceRoot: `{"Systems": {"@odata.id": "` + systemsPath + `"}}`,
		systemsPath: `{"Members": [{"@odata.id": "` + systemPath + `"}]}`,
		systemPath:  system("On", allowing(`"On", "ForceOff", "GracefulShutdown"`), ""),
	}}
	m.server = httptest.NewUnstartedServer(m)
	m.server.TLS, m.server.Config.ErrorLog = config, log.New(io.Discard, "", 0)
	m.server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			m.with(func() { m.seen = append(m.seen, "connect") })
		}
	}
	m.server.StartTLS()
	t.Cleanup(m.server.Close)
	m.BMC = platform.BMC{Protocol: "redfish", Address: m.server.Listener.Addr().String(), Insecure: true}
	return m
}

func (m *mock) with(do func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	do()
}

func (m *mock) serve(path, page string) { m.with(func() { m.pages[path] = page }) }

func (m *mock) behave(quirk func(http.ResponseWriter, *http.Request) int) {
	m.with(func() { m.quirk = quirk })
}

// take gives what the mock has seen since it was last called.
func (m *mock) take() (seen []string) {
	m.with(func() { seen, m.seen = m.seen, nil })
	return seen
}

func (m *mock) wantResets(t *testing.T, want ...string) {
	t.Helper()
	m.mu.Lock()
	defer m.mu.Unlock()
	if !slices.Equal(m.resets, want) {
		t.Errorf("the node got %q; want %q", m.resets, want)
	}
}

func (m *mock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.seen = append(m.seen, r.Method+" "+r.URL.Path)
	user, password, given := r.BasicAuth()
	known := user == ipmisim.Username && password == ipmisim.Password
	if given && !known {
		m.badLogins++
	}
	status := 0
	if m.quirk != nil {
		status = m.quirk(w, r)
	}
	var reset struct{ ResetType string }
	switch page, found := m.pages[r.URL.Path]; {
	case status != 0:
		w.WriteHeader(status)
		fmt.Fprint(w, `{"error": {"message": "See ExtendedInfo", "@Message.ExtendedInfo": [{"Message": "the mock's reason"}]}}`)
	case !known && r.URL.Path != serviceRoot:
		w.WriteHeader(http.StatusUnauthorized)
	case r.Method == http.MethodPost && json.NewDecoder(r.Body).Decode(&reset) == nil && r.Header.Get("Content-Type") == "application/json":
		m.resets = append(m.resets, reset.ResetType)
		w.WriteHeader(http.StatusNoContent)
	case r.Method == http.MethodGet && found:
		w.Header().Set("ETag", mockETag)
		fmt.Fprint(w, page)
	default:
		w.WriteHeader(http.StatusNotFound)
	}
}

// when is a quirk that gives a status to the requests that meet a condition.
func when(status int, condition func(*http.Request) bool) func(http.ResponseWriter, *http.Request) int {
	return func(_ http.ResponseWriter, r *http.Request) int {
		if condition(r) {
			return status
		}
		return 0
	}
}

func isReset(r *http.Request) bool { return r.Method == http.MethodPost }
