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
	ahead          time.Duration

	perSecond int
	second    time.Time
	served    int
	attempts  map[string]int
	throttled int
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

// Forbid answers 403 wherever the path holds part, as for a user without a privilege.
func (s *Server) Forbid(part string) { s.set(func(f *faults) { f.forbidden = part }) }

// SetClock puts the server's clock ahead of this machine's.
func (s *Server) SetClock(ahead time.Duration) { s.set(func(f *faults) { f.ahead = ahead }) }

func (s *Server) now() time.Time { return time.Now().Add(s.faults.ahead) }

// Heal ends every fault.
func (s *Server) Heal() { s.set(func(f *faults) { *f = faults{} }) }

// Limit answers 429 beyond so many requests a second. So that a slow machine
// meets the limit too, every 25th request is also refused once.
func (s *Server) Limit(perSecond int) {
	s.set(func(f *faults) { f.perSecond, f.attempts = perSecond, map[string]int{} })
}

// Throttled counts the answers of 429.
func (s *Server) Throttled() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.faults.throttled
}

func (f *faults) throttles(r *http.Request) bool {
	if f.perSecond == 0 {
		return false
	}
	if now := time.Now(); now.Sub(f.second) >= time.Second {
		f.second, f.served = now, 0
	}
	id := r.Header.Get("NTNX-Request-Id")
	f.attempts[id]++
	if f.served >= f.perSecond || (f.attempts[id] == 1 && len(f.attempts)%25 == 0) {
		f.throttled++
		return true
	}
	f.served++
	return false
}

func (f *faults) failure(operation Operation, name string) error {
	for _, rule := range f.failures {
		if rule.operation == operation && strings.HasSuffix(name, rule.suffix) {
			return errors.New(rule.message)
		}
	}
	return nil
}

// admit decides whether a request is served at all. What it puts in the header goes with any answer.
func (s *Server) admit(r *http.Request, _ http.Header) error {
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
