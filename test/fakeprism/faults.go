package fakeprism

import (
	"errors"
	"net/http"
	"strings"
	"time"
)

type failure struct {
	operation       Operation
	suffix, message string
}

type faults struct {
	failures       []failure
	refusedVM      string
	ignorePolicies bool
	uncountedHosts bool
	noAddresses    bool
	down           int
	forbidden      string
	withheld       string
	badLogins      int
	ahead          time.Duration
	restless       int
	held           Operation
	hostLag        time.Duration
	rebuilding     int64
	headFirst      bool
	noStatistics   bool
	canned         canned

	limits
	resiliencyReads int
}

func (s *Server) set(change func(f *faults)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.faults)
}

// Fail makes every such task fail whose entity's name ends in suffix.
func (s *Server) Fail(operation Operation, suffix, message string) {
	s.set(func(f *faults) { f.failures = append(f.failures, failure{operation, suffix, message}) })
}

// RefuseVM answers 400 to the creation of a VM whose name ends in suffix.
func (s *Server) RefuseVM(suffix string) { s.set(func(f *faults) { f.refusedVM = suffix }) }

// IgnorePolicies makes the scheduler place VMs as if there were none.
func (s *Server) IgnorePolicies() { s.set(func(f *faults) { f.ignorePolicies = true }) }

// EmptyPolicies makes host affinity policies find no host, as when tags go between plan and apply.
func (s *Server) EmptyPolicies() { s.set(func(f *faults) { f.uncountedHosts = true }) }

// HideAddresses keeps Prism from learning any guest's address.
func (s *Server) HideAddresses() { s.set(func(f *faults) { f.noAddresses = true }) }

// Down answers 502 to so many requests.
func (s *Server) Down(requests int) { s.set(func(f *faults) { f.down = requests }) }

// Restless changes a VM under each of the next so many tasks, which then fail for their stale ETag.
func (s *Server) Restless(tasks int) { s.set(func(f *faults) { f.restless = tasks }) }

// Hold keeps every such task running, with nothing done yet.
func (s *Server) Hold(operation Operation) { s.set(func(f *faults) { f.held = operation }) }

// LagHosts makes a host's maintenance show only so long after its task.
func (s *Server) LagHosts(by time.Duration) { s.set(func(f *faults) { f.hostLag = by }) }

// Degrade leaves so many bytes short of a copy. As on a real cluster, nothing in the v4 API shows it.
func (s *Server) Degrade(bytes int64) { s.set(func(f *faults) { f.rebuilding = bytes }) }

// HideControllerStatistics answers for a controller VM with no values.
func (s *Server) HideControllerStatistics() { s.set(func(f *faults) { f.noStatistics = true }) }

// AskSizeFirst sends a HEAD before it pulls an image, and gives up if that is refused.
func (s *Server) AskSizeFirst() { s.set(func(f *faults) { f.headFirst = true }) }

// Forbid answers 403 wherever the path holds part, as for a user without a privilege.
func (s *Server) Forbid(part string) { s.set(func(f *faults) { f.forbidden = part }) }

// SetClock puts the server's clock ahead of this machine's.
func (s *Server) SetClock(ahead time.Duration) { s.set(func(f *faults) { f.ahead = ahead }) }

func (s *Server) now() time.Time { return time.Now().Add(s.faults.ahead) }

// Heal ends every fault.
func (s *Server) Heal() { s.set(func(f *faults) { *f = faults{} }) }

func (f *faults) failure(operation Operation, name string) error {
	for _, rule := range f.failures {
		if rule.operation == operation && strings.HasSuffix(name, rule.suffix) {
			return errors.New(rule.message)
		}
	}
	return nil
}

// admit decides whether a request is served at all. What it puts in the header goes with any answer.
func (s *Server) admit(r *http.Request, header http.Header) error {
	if s.centralIsDown() {
		return canned{shape: Dropped}
	}
	if c := &s.faults.canned; c.left > 0 && strings.Contains(r.URL.Path, c.part) {
		c.left--
		return *c
	}
	if s.faults.down > 0 {
		s.faults.down--
		return refuse(http.StatusBadGateway, "Prism Central is starting")
	}
	if part := s.faults.forbidden; part != "" && strings.Contains(r.URL.Path, part) {
		return refuse(http.StatusForbidden, "access denied")
	}
	user, password, _ := r.BasicAuth()
	if (user != Username || password != Password) && r.Header.Get("X-Ntnx-Api-Key") != APIKey {
		s.faults.badLogins++
		return refuse(http.StatusUnauthorized, "authentication failed")
	}
	if s.faults.throttles(r, header) {
		return refuse(http.StatusTooManyRequests, "rate limit exceeded")
	}
	if r.Method != http.MethodGet && r.Method != http.MethodOptions && !strings.HasSuffix(r.URL.Path, "/list") {
		s.writes++
		if !isV3(r) && r.Header.Get("NTNX-Request-Id") == "" {
			return invalid("the header NTNX-Request-Id is missing")
		}
	}
	return nil
}
