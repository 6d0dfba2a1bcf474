package operator

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/cenkalti/backoff/v5"

	"hcilab/internal/platform"
)

// service is something that a run depends on, and that may itself run on the cluster.
type service struct {
	// word is its name in allow_outage_of. What has none may never be cut.
	word, what string
	addresses  []netip.Addr
}

func (v service) runsIn(guest platform.Guest) bool {
	return (v.word == "manager" && guest.Manager) ||
		slices.ContainsFunc(guest.Addresses, func(a netip.Addr) bool { return slices.Contains(v.addresses, a) })
}

// survey is empty on a platform that hosts nobody else.
func (s *site) survey(ctx context.Context) (platform.Survey, error) {
	surveyor, ok := s.driver.(platform.Surveyor)
	if !ok {
		return platform.Survey{}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, observeLimit)
	defer cancel()
	return surveyor.Survey(ctx)
}

// addresses leaves out names that do not resolve here, as behind a proxy.
func (s *site) addresses(ctx context.Context, hosts ...string) (all []netip.Addr) {
	for _, host := range without(hosts, "") {
		found, _ := s.config.Book.Lookup(ctx, host)
		all = append(all, found...)
	}
	return all
}

func (s *site) manager(ctx context.Context, survey platform.Survey) service {
	return service{"manager", "the cluster's manager", s.addresses(ctx, survey.Manager)}
}

func (s *site) services(ctx context.Context, survey platform.Survey, storeHosts []string) []service {
	manager := s.manager(ctx, survey)
	var own []netip.Addr
	for _, address := range manager.addresses {
		own = append(own, s.net.source(address))
	}
	// Every machine has a loopback address, so that is nobody's in particular.
	routed := func(all []netip.Addr) []netip.Addr {
		return slices.DeleteFunc(all, func(a netip.Addr) bool { return !a.IsGlobalUnicast() })
	}
	return []service{
		{"", "this machine", routed(own)},
		manager,
		{"dns", "this machine's DNS server", routed(s.net.nameservers())},
		{"store", "the store", routed(s.addresses(ctx, storeHosts...))},
	}
}

// managerPlace says where the manager runs, for the record.
func (s *site) managerPlace(ctx context.Context, survey platform.Survey) string {
	if at := slices.IndexFunc(survey.Guests, s.manager(ctx, survey).runsIn); at >= 0 {
		return fmt.Sprintf("on the cluster under test: %s, on %s", survey.Guests[at].Name, survey.Guests[at].Node)
	}
	return "not among the running VMs of the cluster under test"
}

// spareServices refuses a cut that takes a service with it, unless the operator has allowed that.
// With whole, the cut is more than the cluster tolerates, so VMs on every node lose their disks.
func (o *Operator) spareServices(ctx context.Context, survey platform.Survey, nodes []string, whole bool) error {
	if len(survey.Guests) == 0 {
		return nil
	}
	for _, v := range o.site.services(ctx, survey, o.StoreHosts) {
		for _, guest := range survey.Guests {
			direct := slices.Contains(nodes, guest.Node)
			if !v.runsIn(guest) || (!direct && !whole) || (v.word != "" && slices.Contains(o.site.config.AllowOutageOf, v.word)) {
				continue
			}
			where, fix := "which would be cut", "Move it to a node that stays on"
			if whole {
				where, fix = "and the cut is more than the cluster tolerates", "Move it off the cluster"
			}
			if v.word == "" {
				fix = "Nothing could switch the power on again: run terraform apply elsewhere"
			} else {
				fix += fmt.Sprintf(", or add %q to allow_outage_of", v.word)
			}
			return backoff.Permanent(fmt.Errorf("%s is the VM %q on %s, %s. %s", v.what, guest.Name, guest.Node, where, fix))
		}
	}
	return nil
}
