package fakeprism

import (
	"net/http"
	"time"

	clusterconfig "github.com/nutanix/ntnx-api-golang-clients/clustermgmt-go-client/v4/models/clustermgmt/v4/config"
	"github.com/nutanix/ntnx-api-golang-clients/vmm-go-client/v4/models/vmm/v4/ahv/policies"
)

// policyLag is how long after a change of a VM's categories the host affinity policies follow.
// It outlasts the next task of a client that does not wait.
const policyLag = 1200 * time.Millisecond

// lateCategories are those that the policies still go by.
type lateCategories struct {
	ids   []string
	until time.Time
}

func (v *vm) pending() bool { return time.Now().Before(v.late.until) }

func (v *vm) enforced() []string {
	if v.pending() {
		return v.late.ids
	}
	return ids(v.Categories)
}

// recategorize comes before a change of a VM's categories.
func (v *vm) recategorize() { v.late = lateCategories{v.enforced(), time.Now().Add(policyLag)} }

func (s *Server) listCompliance(r *http.Request) (reply, error) {
	p, err := byID(s.pins, "policy", r.PathValue("id"))
	if err != nil {
		return reply{}, err
	}
	var states []*policies.VmHostAffinityPolicyVmComplianceState
	for _, v := range s.vms {
		state := policies.NewVmHostAffinityPolicyVmComplianceState()
		state.ExtId, state.AssociatedCategories = v.ExtId, p.VmCategories
		switch {
		case !share(v.enforced(), p.VmCategories) && !share(ids(v.Categories), p.VmCategories):
			continue
		case v.pending():
			must(state.SetComplianceStatus(*policies.NewPendingVmHostAffinityPolicy()))
		case s.pinOf(v) == p && (v.on == nil || s.allows(p, v.on)):
			must(state.SetComplianceStatus(*policies.NewCompliantVmHostAffinityPolicy()))
		default:
			status := policies.NewNonCompliantVmHostAffinityPolicy()
			must(status.SetNonComplianceReason(*policies.NewOtherVmHostAffinityPolicyVmNonComplianceReason()))
			must(state.SetComplianceStatus(*status))
		}
		states = append(states, state)
	}
	return list(r, states)
}

// lag comes before a change of a host.
func (s *Server) lag(h *host) {
	h.shown, h.shownUntil = *recode[clusterconfig.Host](h.view()), time.Now().Add(s.faults.hostLag)
}

func (h *host) view() *clusterconfig.Host {
	if time.Now().Before(h.shownUntil) {
		return &h.shown
	}
	return &h.Host
}
