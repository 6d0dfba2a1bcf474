package fakeprism

import (
	"net/http"
	"strconv"
	"strings"
	"time"
)

type limits struct {
	perSecond    int
	perOperation bool
	second       time.Time
	served       map[string]int // in that second, by route, and in all under ""
	attempts     map[string]int
	throttled    int
}

// Limit answers 429 beyond so many requests a second. So that a slow machine
// meets the limit too, every 25th request is also refused once.
func (s *Server) Limit(perSecond int) {
	s.set(func(f *faults) { f.perSecond, f.attempts = perSecond, map[string]int{} })
}

// LimitOperations gives each operation of the v4 API the limit that it has on the smallest Prism Central.
func (s *Server) LimitOperations() { s.set(func(f *faults) { f.perOperation = true }) }

// Throttled counts the answers of 429.
func (s *Server) Throttled() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.faults.throttled
}

// operationLimit follows x-rate-limit in the OpenAPI files of vmm and clustermgmt, and treats the other namespaces alike.
func operationLimit(r *http.Request) int {
	path, read := r.URL.Path, r.Method == http.MethodGet
	switch {
	case strings.HasSuffix(path, "-host-maintenance"):
		return 1
	case strings.Contains(path, "/ahv/policies/") && (!read || !strings.HasSuffix(r.Pattern, "{id}")), read && path == vmsPath:
		return 2
	case !read, strings.Contains(path, "/stats/storage-containers/"):
		return 5
	}
	return 10
}

func (l *limits) throttles(r *http.Request, header http.Header) bool {
	if now := time.Now(); now.Sub(l.second) >= time.Second {
		l.second, l.served = now, map[string]int{}
	}
	over := false
	state := func(prefix string, limit, served int) {
		over = over || served >= limit
		header.Set(prefix+"Limit", strconv.Itoa(limit))
		header.Set(prefix+"Remaining", strconv.Itoa(max(0, limit-served-1)))
		header.Set(prefix+"Reset", "0")
	}
	if l.perSecond > 0 {
		state("X-Ratelimit-", l.perSecond, l.served[""])
		id := r.Header.Get("NTNX-Request-Id")
		l.attempts[id]++
		over = over || l.attempts[id] == 1 && len(l.attempts)%25 == 0
	}
	if l.perOperation && strings.Contains(r.URL.Path, "/v4.") {
		state("X-Api-Ratelimit-", operationLimit(r), l.served[r.Pattern])
		header.Set("X-Api-Ratelimit-Refresh-Period-Seconds", "1")
	}
	if over {
		l.throttled++
		return true
	}
	l.served[""]++
	l.served[r.Pattern]++
	return false
}
