// Package fakeprism is a Prism Central for tests, built on the types of
// Nutanix's own SDK. It is strict wherever a lenient fake would let a wrong
// module pass: it places VMs by policy alone, pages every list, wants If-Match,
// refuses unknown fields, and does a task's work only once the task is polled.
// Where Nutanix's OpenAPI files are at hand, every exchange is held against them.
package fakeprism

import (
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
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
	https   *httptest.Server
	referee *referee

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

	release      release
	filled       int64 // of each pool, by other than VMs
	expandsLists bool
}

// Start serves an empty Prism Central on loopback until the test ends.
func Start(t testing.TB) *Server {
	s := &Server{tasks: map[string]*task{}, pulled: map[string]string{}}
	s.AddCluster("prism-central", 0).Config.ClusterFunction = []clusterconfig.ClusterFunctionRef{clusterconfig.CLUSTERFUNCTIONREF_PRISM_CENTRAL}
	s.referee = newReferee(t)
	s.https = httptest.NewTLSServer(s.referee.watch(s.gateway(s.routes())))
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
	header http.Header
}

const (
	clustersPath = "/api/clustermgmt/v4.2/config"
	vmsPath      = "/api/vmm/v4.2/ahv/config/vms"
)

func (s *Server) routes() http.Handler {
	const (
		categories = "/api/prism/v4.2/config/categories"
		pins       = "/api/vmm/v4.2/ahv/policies/vm-host-affinity-policies"
		spreads    = "/api/vmm/v4.2/ahv/policies/vm-anti-affinity-policies"
	)
	routes := map[string]handler{
		"OPTIONS /api/{namespace}/unversioned/info": s.apiVersion,
		"POST /api/nutanix/v3/clusters/list":        s.listClustersV3,

		"GET " + clustersPath + "/storage-containers/{id}": s.getContainer,

		"GET " + categories:              s.listCategories,
		"POST " + categories:             s.createCategory,
		"GET " + categories + "/{id}":    s.getCategory,
		"DELETE " + categories + "/{id}": s.deleteCategory,

		"GET " + pins:              s.listPins,
		"POST " + pins:             s.createPin,
		"GET " + pins + "/{id}":    s.getPin,
		"DELETE " + pins + "/{id}": s.deletePin,

		"GET " + spreads:              s.listSpreads,
		"POST " + spreads:             s.createSpread,
		"GET " + spreads + "/{id}":    s.getSpread,
		"DELETE " + spreads + "/{id}": s.deleteSpread,

		"GET " + vmsPath:                              s.listVMs,
		"POST " + vmsPath:                             s.createVM,
		"GET " + vmsPath + "/{id}":                    s.getVM,
		"DELETE " + vmsPath + "/{id}":                 s.deleteVM,
		"POST " + vmsPath + "/{id}/$actions/power-on": s.powerOn,

		"POST /api/nutanix/v3/vms":        s.createVMV3,
		"GET /api/nutanix/v3/vms/{id}":    s.getVMV3,
		"DELETE /api/nutanix/v3/vms/{id}": s.deleteVMV3,

		"GET /api/nutanix/v3/hosts/{id}": s.getHostV3,
		"PUT /api/nutanix/v3/hosts/{id}": s.putHostV3,

		"/": func(r *http.Request) (reply, error) {
			return reply{}, refuse(http.StatusNotFound, "no endpoint %s %s", r.Method, r.URL.Path)
		},
	}
	maps.Copy(routes, s.clusterRoutes())
	maps.Copy(routes, s.iamRoutes())
	mux := http.NewServeMux()
	for pattern, h := range routes {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, h) })
	}
	return mux
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request, h handler) {
	s.mu.Lock()
	defer s.mu.Unlock()
	answer, err := reply{}, s.admit(r, w.Header())
	if err == nil {
		answer, err = h(r)
	}
	if c, ok := err.(canned); ok { //nolint:errorlint // never wrapped
		c.write(w, r)
		return
	}
	if err != nil {
		answer = errorReply(r, err)
	}
	w.Header().Set("Date", s.now().UTC().Format(http.TimeFormat))
	maps.Copy(w.Header(), answer.header)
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
