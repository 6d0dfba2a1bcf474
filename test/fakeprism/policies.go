package fakeprism

import (
	"errors"
	"net/http"
	"slices"

	"github.com/google/uuid"
	"github.com/nutanix/ntnx-api-golang-clients/vmm-go-client/v4/models/vmm/v4/ahv/policies"
)

// A pin is a VM-host affinity policy, and a spread a VM-VM anti-affinity policy.
const (
	relPin    = "vmm:ahv:policies:vm-host-affinity-policy"
	relSpread = "vmm:ahv:policies:vm-anti-affinity-policy"
)

func user() *policies.UserReference {
	u := policies.NewUserReference()
	u.ExtId = new(uuid.Nil.String())
	return u
}

func share(categories []string, references []policies.CategoryReference) bool {
	return slices.ContainsFunc(ids(references), func(id string) bool { return slices.Contains(categories, id) })
}

// pinOf and spreadOf give the policy that applies to a VM: the oldest of those that name it.
func (s *Server) pinOf(v *vm) *policies.VmHostAffinityPolicy {
	for _, p := range s.pins {
		if share(v.enforced(), p.VmCategories) {
			return p
		}
	}
	return nil
}

func (s *Server) spreadOf(v *vm) *policies.VmAntiAffinityPolicy {
	for _, p := range s.spreads {
		if share(ids(v.Categories), p.Categories) {
			return p
		}
	}
	return nil
}

func (s *Server) allows(p *policies.VmHostAffinityPolicy, h *host) bool {
	return !s.faults.uncountedHosts && share(h.categories, p.HostCategories)
}

// crowds says whether another VM under the same anti-affinity policy runs on a host.
func (s *Server) crowds(v *vm, h *host) bool {
	p := s.spreadOf(v)
	return p != nil && slices.ContainsFunc(s.vms, func(other *vm) bool { return other != v && other.on == h && s.spreadOf(other) == p })
}

// place is the scheduler. Host affinity binds it and anti-affinity is a
// preference. Left free, it packs one host, so that a missing policy shows.
func (s *Server) place(v *vm) (*host, error) {
	var fallback *host
	pin := s.pinOf(v)
	for _, h := range s.hosts {
		switch {
		case *h.Cluster.Uuid != *v.Cluster.ExtId || !h.runsVMs():
		case s.faults.ignorePolicies:
			return h, nil
		case pin != nil && !s.allows(pin, h):
		case s.crowds(v, h):
			fallback = h
		default:
			return h, nil
		}
	}
	if fallback == nil {
		return nil, errors.New("no host satisfies the VM's affinity policy")
	}
	return fallback, nil
}

func (s *Server) countPin(p *policies.VmHostAffinityPolicy) *policies.VmHostAffinityPolicy {
	var hosts, vms, compliant int64
	for _, h := range s.hosts {
		if s.allows(p, h) {
			hosts++
		}
	}
	for _, v := range s.vms {
		if share(ids(v.Categories), p.VmCategories) {
			vms++
			if s.pinOf(v) == p && (v.on == nil || s.allows(p, v.on)) {
				compliant++
			}
		}
	}
	p.NumHosts, p.NumVms, p.NumCompliantVms, p.NumNonCompliantVms = &hosts, &vms, &compliant, new(vms-compliant)
	return p
}

func (s *Server) countSpread(p *policies.VmAntiAffinityPolicy) *policies.VmAntiAffinityPolicy {
	var vms, compliant int64
	for _, v := range s.vms {
		if share(ids(v.Categories), p.Categories) {
			vms++
			if s.spreadOf(v) == p && (v.on == nil || !s.crowds(v, v.on)) {
				compliant++
			}
		}
	}
	p.NumCompliantVms, p.NumNonCompliantVms, p.NumPendingVms = &compliant, new(vms-compliant), new(int64(0))
	return p
}

// checkPolicy does not ask that any host have the categories: neither does Prism.
func (s *Server) checkPolicy(name *string, categories ...[]policies.CategoryReference) error {
	for _, references := range categories {
		if len(references) == 0 {
			return invalid("a list of categories is empty")
		}
		if err := s.checkCategories(ids(references)); err != nil {
			return err
		}
	}
	return checkName("policy name", name, 64)
}

func nameTaken[T any](others []*T, name string) error {
	if slices.ContainsFunc(others, func(p *T) bool { return field(p, "Name") == name }) {
		return errors.New("another policy is named " + name)
	}
	return nil
}

func (s *Server) createPin(r *http.Request) (reply, error) {
	p, err := decode[policies.VmHostAffinityPolicy](r)
	if err == nil {
		err = s.checkPolicy(p.Name, p.HostCategories, p.VmCategories)
	}
	if err != nil {
		return reply{}, err
	}
	p.ExtId, p.CreatedBy, p.LastUpdatedBy = new(uuid.NewString()), user(), user()
	return s.accept(CreatePolicy, entity{relPin, *p.ExtId, *p.Name}, func() error {
		err := nameTaken(s.pins, *p.Name)
		if err == nil {
			s.pins = append(s.pins, p)
		}
		return err
	})
}

func (s *Server) createSpread(r *http.Request) (reply, error) {
	p, err := decode[policies.VmAntiAffinityPolicy](r)
	if err == nil {
		err = s.checkPolicy(p.Name, p.Categories)
	}
	if err != nil {
		return reply{}, err
	}
	p.ExtId, p.CreatedBy, p.UpdatedBy = new(uuid.NewString()), user(), user()
	return s.accept(CreatePolicy, entity{relSpread, *p.ExtId, *p.Name}, func() error {
		err := nameTaken(s.spreads, *p.Name)
		if err == nil {
			s.spreads = append(s.spreads, p)
		}
		return err
	})
}

func (s *Server) listPins(r *http.Request) (reply, error) {
	for _, p := range s.pins {
		s.countPin(p)
	}
	return list(r, s.pins, "name")
}

func (s *Server) listSpreads(r *http.Request) (reply, error) {
	for _, p := range s.spreads {
		s.countSpread(p)
	}
	return list(r, s.spreads, "name")
}

func (s *Server) getPin(r *http.Request) (reply, error) {
	p, err := byID(s.pins, "policy", r.PathValue("id"))
	if err != nil {
		return reply{}, err
	}
	return found(s.countPin(p), etag(*p.ExtId, 0)), nil
}

func (s *Server) getSpread(r *http.Request) (reply, error) {
	p, err := byID(s.spreads, "policy", r.PathValue("id"))
	if err != nil {
		return reply{}, err
	}
	return found(s.countSpread(p), etag(*p.ExtId, 0)), nil
}

func (s *Server) deletePin(r *http.Request) (reply, error) {
	return deletePolicy(s, r, &s.pins, relPin)
}

func (s *Server) deleteSpread(r *http.Request) (reply, error) {
	return deletePolicy(s, r, &s.spreads, relSpread)
}

func deletePolicy[T any](s *Server, r *http.Request, all *[]*T, rel string) (reply, error) {
	id := r.PathValue("id")
	p, err := byID(*all, "policy", id)
	if err == nil {
		err = checkETag(r, etag(id, 0))
	}
	if err != nil {
		return reply{}, err
	}
	return s.accept(DeletePolicy, entity{rel, id, field(p, "Name")}, func() error {
		*all = without(*all, p)
		return nil
	})
}
