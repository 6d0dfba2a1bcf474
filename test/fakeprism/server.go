// Package fakeprism is a Prism Central for tests, built on the types of
// Nutanix's own SDK. It is strict wherever a lenient fake would let a wrong
// module pass: it places VMs by policy alone, pages every list, wants If-Match,
// refuses unknown fields, and does a task's work only once the task is polled.
package fakeprism

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	clusterconfig "github.com/nutanix/ntnx-api-golang-clients/clustermgmt-go-client/v4/models/clustermgmt/v4/config"
	protection "github.com/nutanix/ntnx-api-golang-clients/dataprotection-go-client/v4/models/dataprotection/v4/config"
	netconfig "github.com/nutanix/ntnx-api-golang-clients/networking-go-client/v4/models/networking/v4/config"
	prismconfig "github.com/nutanix/ntnx-api-golang-clients/prism-go-client/v4/models/prism/v4/config"
	"github.com/nutanix/ntnx-api-golang-clients/vmm-go-client/v4/models/vmm/v4/ahv/policies"
	"github.com/nutanix/ntnx-api-golang-clients/vmm-go-client/v4/models/vmm/v4/content"
)

// The credentials that the server accepts.
const (
	Username = "bench"
	Password = "prism-password"
	APIKey   = "prism-api-key"
)

// Server is one Prism Central. Its methods are safe while it serves.
type Server struct {
	https *httptest.Server

	mu         sync.Mutex
	clusters   []*clusterconfig.Cluster
	hosts      []*host
	containers []*clusterconfig.StorageContainer
	subnets    []*netconfig.Subnet
	images     []*content.Image
	categories []*prismconfig.Category
	pins       []*policies.VmHostAffinityPolicy
	spreads    []*policies.VmAntiAffinityPolicy
	vms        []*vm
	points     []*protection.RecoveryPoint
	tasks      map[string]*task
	pulled     map[string]string // image name -> SHA-256
	leases     int
	writes     int
	faults     faults
}

// Start serves an empty Prism Central on loopback until the test ends.
func Start(t testing.TB) *Server {
	s := &Server{tasks: map[string]*task{}, pulled: map[string]string{}}
	s.AddCluster("prism-central", 0).Config.ClusterFunction = []clusterconfig.ClusterFunctionRef{clusterconfig.CLUSTERFUNCTIONREF_PRISM_CENTRAL}
	s.https = httptest.NewTLSServer(s.routes())
	t.Cleanup(s.https.Close)
	return s
}

// Env is what the provider and hcilab need to reach the server.
func (s *Server) Env() map[string]string {
	address, port, _ := net.SplitHostPort(s.https.Listener.Addr().String())
	return map[string]string{
		"NUTANIX_ENDPOINT": address,
		"NUTANIX_PORT":     port,
		"NUTANIX_USERNAME": Username,
		"NUTANIX_PASSWORD": Password,
		"NUTANIX_API_KEY":  "",
		"NUTANIX_INSECURE": "true",
	}
}

// Certificate is the server's self-signed certificate, in DER.
func (s *Server) Certificate() []byte { return s.https.Certificate().Raw }

// Writes counts the requests that asked for a change.
func (s *Server) Writes() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.writes
}

// handler answers one request, with the server locked.
type handler func(r *http.Request) (reply, error)

type reply struct {
	status int
	body   any
	etag   string
}

func (s *Server) routes() http.Handler {
	const (
		clusters    = "/api/clustermgmt/v4.2/config"
		categories  = "/api/prism/v4.2/config/categories"
		images      = "/api/vmm/v4.2/content/images"
		pins        = "/api/vmm/v4.2/ahv/policies/vm-host-affinity-policies"
		spreads     = "/api/vmm/v4.2/ahv/policies/vm-anti-affinity-policies"
		vms         = "/api/vmm/v4.2/ahv/config/vms"
		points      = "/api/dataprotection/v4.2/config/recovery-points"
		stats       = "/api/clustermgmt/v4.2/stats"
		hostActions = "/api/clustermgmt/v4.2/operations/clusters/{cluster}/hosts/{id}/$actions"
	)
	mux := http.NewServeMux()
	for pattern, h := range map[string]handler{
		"OPTIONS /api/{namespace}/unversioned/info": func(*http.Request) (reply, error) { return found("v4.2", ""), nil },

		"GET " + clusters + "/clusters":           s.listClusters,
		"GET " + clusters + "/hosts":              s.listHosts,
		"GET " + clusters + "/storage-containers": s.listContainers,
		"GET /api/networking/v4.2/config/subnets": s.listSubnets,
		"GET /api/prism/v4.2/config/tasks/{id}":   s.getTask,

		"GET " + categories:              s.listCategories,
		"POST " + categories:             s.createCategory,
		"GET " + categories + "/{id}":    s.getCategory,
		"DELETE " + categories + "/{id}": s.deleteCategory,

		"GET " + images:              s.listImages,
		"POST " + images:             s.createImage,
		"GET " + images + "/{id}":    s.getImage,
		"DELETE " + images + "/{id}": s.deleteImage,

		"GET " + pins:              s.listPins,
		"POST " + pins:             s.createPin,
		"GET " + pins + "/{id}":    s.getPin,
		"DELETE " + pins + "/{id}": s.deletePin,

		"GET " + spreads:              s.listSpreads,
		"POST " + spreads:             s.createSpread,
		"GET " + spreads + "/{id}":    s.getSpread,
		"DELETE " + spreads + "/{id}": s.deleteSpread,

		"GET " + vms:                              s.listVMs,
		"POST " + vms:                             s.createVM,
		"GET " + vms + "/{id}":                    s.getVM,
		"DELETE " + vms + "/{id}":                 s.deleteVM,
		"POST " + vms + "/{id}/$actions/power-on": s.powerOn,

		"POST " + vms + "/{id}/$actions/power-off":               s.powerOff,
		"POST " + vms + "/{id}/$actions/migrate-to-host":         s.migrate,
		"POST " + vms + "/{id}/$actions/associate-categories":    s.associate,
		"POST " + vms + "/{id}/$actions/disassociate-categories": s.disassociate,
		"POST " + hostActions + "/enter-host-maintenance":        s.enterMaintenance,
		"POST " + hostActions + "/exit-host-maintenance":         s.exitMaintenance,

		"GET " + points:              s.listRecoveryPoints,
		"POST " + points:             s.createRecoveryPoint,
		"DELETE " + points + "/{id}": s.deleteRecoveryPoint,

		"GET " + clusters + "/clusters/{id}":                 s.getCluster,
		"GET " + clusters + "/clusters/{cluster}/hosts/{id}": s.getHost,
		"GET " + clusters + "/clusters/{id}/cvms":            s.listControllers,
		"GET " + stats + "/clusters/{cluster}/hosts/{id}":    s.hostStats,
		"GET " + stats + "/storage-containers/{id}":          s.containerStats,
		"GET /api/vmm/v4.2/ahv/stats/vms/{id}":               s.controllerStats,

		"GET /api/nutanix/v3/hosts/{id}": s.getHostV3,
		"PUT /api/nutanix/v3/hosts/{id}": s.putHostV3,
		"GET /api/nutanix/v3/tasks/{id}": s.getTaskV3,

		"/": func(r *http.Request) (reply, error) {
			return reply{}, refuse(http.StatusNotFound, "no endpoint %s %s", r.Method, r.URL.Path)
		},
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, h) })
	}
	return mux
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request, h handler) {
	s.mu.Lock()
	defer s.mu.Unlock()
	answer, err := reply{}, s.admit(r)
	if err == nil {
		answer, err = h(r)
	}
	if err != nil {
		answer = errorReply(r, err)
	}
	w.Header().Set("Date", s.now().UTC().Format(http.TimeFormat))
	if answer.etag != "" {
		w.Header().Set("ETag", answer.etag)
	}
	if answer.body == nil {
		w.WriteHeader(answer.status)
		return
	}
	body, err := json.Marshal(answer.body)
	if err != nil {
		panic(fmt.Sprintf("fakeprism: %s: %v", r.URL.Path, err))
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(answer.status)
	_, _ = w.Write(body) // a client that left needs no answer
}

func (s *Server) admit(r *http.Request) error {
	if s.faults.down > 0 {
		s.faults.down--
		return refuse(http.StatusBadGateway, "Prism Central is starting")
	}
	if part := s.faults.forbidden; part != "" && strings.Contains(r.URL.Path, part) {
		return refuse(http.StatusForbidden, "access denied")
	}
	user, password, _ := r.BasicAuth()
	if (user != Username || password != Password) && r.Header.Get("X-Ntnx-Api-Key") != APIKey {
		return refuse(http.StatusUnauthorized, "authentication failed")
	}
	if s.faults.throttles(r) {
		return refuse(http.StatusTooManyRequests, "rate limit exceeded")
	}
	if r.Method != http.MethodGet && r.Method != http.MethodOptions {
		s.writes++
		if !isV3(r) && r.Header.Get("NTNX-Request-Id") == "" {
			return invalid("the header NTNX-Request-Id is missing")
		}
	}
	return nil
}
