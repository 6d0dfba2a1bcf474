package vcsim

import (
	"maps"
	"slices"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
)

// TestAgent is the user agent of a test's own clients, whose calls are not noted.
const TestAgent = "test"

// noting makes a service note the name of each method that is called.
func (s *Server) noting(registry *simulator.Registry) *simulator.Registry {
	next := registry.Handler
	registry.Handler = func(ctx *simulator.Context, method *simulator.Method) (mo.Reference, types.BaseMethodFault) {
		if ctx.Session != nil && ctx.Session.UserAgent != TestAgent {
			s.mu.Lock()
			s.calls[method.Name] = true
			s.mu.Unlock()
		}
		if next == nil {
			return nil, nil
		}
		return next(ctx, method)
	}
	return registry
}

// Calls lists the SOAP methods that the provider and hcilab have called.
func (s *Server) Calls() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.calls))
}
