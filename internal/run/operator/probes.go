package operator

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"hcilab/internal/checkup"
	"hcilab/internal/figure/unit"
	"hcilab/internal/plan"
	"hcilab/internal/platform"
	"hcilab/internal/platform/bmc"
	"hcilab/internal/record"
)

// slowBMC is the time for a request beyond which the moments of a cut are too vague for its figures.
const slowBMC = 2 * time.Second

// Examination asks, before any VM exists, what an Operator will ask again before its run.
type Examination struct {
	o      *Operator
	order  platform.Order
	survey func(context.Context) (platform.Survey, error)
	// Health is read once.
	Health func(context.Context) (platform.Health, error)
}

// Examine contacts nothing. The driver stays the caller's to close.
func Examine(order platform.Order, driver platform.Driver, storeHosts []string) *Examination {
	o := &Operator{Options: Options{Run: &record.Run{Plan: order.Plan}, Platform: &order.Config, StoreHosts: storeHosts}}
	o.site = newSite(order.Config, nil, func(platform.Config) (platform.Driver, error) { return driver, nil }, nil)
	return &Examination{o: o, order: order, Health: checkup.Once(driver.Health), survey: checkup.Once(func(ctx context.Context) (platform.Survey, error) {
		survey, err := o.site.survey(ctx)
		survey.Guests = slices.DeleteFunc(survey.Guests, func(g platform.Guest) bool { return order.Owns(g.Name) })
		return survey, err
	})}
}

func (e *Examination) taking() []plan.Action {
	return slices.DeleteFunc(ownActions(e.order.Plan.Steps...), func(a plan.Action) bool { return !takesNodes(a) })
}

// Actions looks at the settings that the plan's actions need, if it has any. It contacts nothing.
func (e *Examination) Actions() []checkup.Probe {
	actions := ownActions(e.order.Plan.Steps...)
	if len(actions) == 0 {
		return nil
	}
	return []checkup.Probe{{Name: "actions", Look: func(_ context.Context, n *checkup.Notes) error {
		for _, a := range actions {
			if err := e.o.checkSettings(a); err != nil {
				n.Add(checkup.Failed, err.Error(), "Give the actions what they need; docs/faults.md lists it.")
			}
		}
		n.Well("the inputs allow the blueprint's %s", unit.Plural(len(actions), "action"))
		return nil
	}}}
}

// Cluster gives the checks of what else lives on the cluster, and of the way to the nodes' power.
func (e *Examination) Cluster() []checkup.Probe {
	probes := []checkup.Probe{{Name: "services", Look: e.services}}
	if len(e.taking()) > 0 {
		probes = append(probes, checkup.Probe{Name: "tolerance", Look: e.tolerance}, checkup.Probe{Name: "neighbours", Look: e.neighbours})
	}
	if len(e.order.Config.BMCs) > 0 {
		probes = append(probes, checkup.Probe{Name: "bmc-addresses", Look: e.bmcAddresses})
	}
	return append(probes, e.bmcs()...)
}

// Landmarks names the addresses of the services that the run depends on.
func (e *Examination) Landmarks(ctx context.Context) map[netip.Addr]string {
	survey, _ := e.survey(ctx) // without it, only the manager is missing
	names := map[netip.Addr]string{}
	for _, v := range e.o.site.services(ctx, survey, e.o.StoreHosts) {
		for _, address := range v.addresses {
			names[address] = v.what
		}
	}
	return names
}

func (e *Examination) services(ctx context.Context, n *checkup.Notes) error {
	survey, err := e.survey(ctx)
	if err != nil {
		return err
	}
	for _, v := range e.o.site.services(ctx, survey, e.o.StoreHosts) {
		if at := slices.IndexFunc(survey.Guests, v.runsIn); at >= 0 {
			n.Add(checkup.Warning, fmt.Sprintf("%s is the VM %q on %s", v.what, survey.Guests[at].Name, survey.Guests[at].Node),
				"Move it off the cluster under test, where the load or a fault can stall it.")
		}
	}
	n.Well("no VM on the cluster is known to be its manager, this machine, its DNS server or the store")
	for _, a := range e.taking() {
		if a.Kind().CutsNodes() {
			health, err := e.Health(ctx)
			if err != nil {
				return err
			}
			if err := e.o.canSpare(ctx, a, health, survey, nil); err != nil {
				seen, fix := splitFix(err)
				n.Add(checkup.Failed, seen, fix)
			}
		}
	}
	return nil
}

// splitFix parts one of this package's refusals at its last sentence.
func splitFix(err error) (seen, fix string) {
	text := err.Error()
	at := strings.LastIndex(text, ". ")
	if at < 0 {
		return text, "Mend that."
	}
	return text[:at], text[at+2:] + "."
}

func (e *Examination) tolerance(ctx context.Context, n *checkup.Notes) error {
	health, err := e.Health(ctx)
	if err != nil {
		return err
	}
	if health.Unknown != "" && len(e.taking()) > 1 {
		n.Add(checkup.Failed, onlyOne(health).Error(), "Mend that, or use a blueprint that takes nodes away once.")
	}
	for _, a := range e.taking() {
		if nodes := e.o.nodeNames(a); a.Kind().CutsNodes() && len(nodes) > health.Tolerates {
			n.Add(checkup.Warning, fmt.Sprintf("%s are cut at once, and the cluster tolerates the loss of %d", unit.Names(nodes), health.Tolerates),
				"Go on only if every VM on the cluster may lose its disks meanwhile.")
		} else if a.Kind().CutsNodes() {
			continue
		} else if err := e.o.canSpare(ctx, a, health, platform.Survey{}, nil); err != nil {
			seen, fix := splitFix(err)
			n.Add(checkup.Failed, seen, fix)
		}
	}
	n.Well("no action takes more than the %s that the cluster can do without", unit.Plural(health.Tolerates, "node"))
	return nil
}

func (e *Examination) neighbours(ctx context.Context, n *checkup.Notes) error {
	survey, err := e.survey(ctx)
	for _, a := range e.taking() {
		for _, node := range e.o.nodeNames(a) {
			var names []string
			for _, guest := range survey.Guests {
				if guest.Node == node {
					names = append(names, guest.Name)
				}
			}
			if fate := map[bool]string{true: "loses its power", false: "enters maintenance"}[a.Kind().CutsNodes()]; len(names) > 0 {
				n.Add(checkup.Warning, fmt.Sprintf("%s %s, and runs %s", node, fate, unit.Names(names)), "Move those VMs, or get their owners' consent.")
			}
		}
	}
	n.Well("nobody else's VM runs on a node that the blueprint takes away")
	return err
}

// bmcAddresses only warns: the platform's record may be stale, and a BMC's identity decides.
func (e *Examination) bmcAddresses(ctx context.Context, n *checkup.Notes) error {
	survey, err := e.survey(ctx)
	if err != nil {
		return err
	}
	var unlisted []string
	for _, node := range slices.Sorted(maps.Keys(e.order.Config.BMCs)) {
		given, known := e.order.Config.BMCs[node], survey.Hosts[node].BMCs
		switch {
		case len(known) == 0:
			unlisted = append(unlisted, node)
		case !slices.ContainsFunc(e.o.site.addresses(ctx, bmc.Host(given)), func(a netip.Addr) bool { return slices.Contains(known, a) }):
			n.Add(checkup.Warning, fmt.Sprintf("bmcs gives %s the address %s, and the platform has %s", node, given.Address, known[0]), "Correct whichever is wrong.")
		}
	}
	if len(unlisted) > 0 {
		n.Add(checkup.Unknown, "the platform has no BMC address for "+unit.Names(unlisted), "None is needed: each BMC's identity is compared before a cut.")
	}
	n.Well("each address in bmcs is the one that the platform has for its host")
	return nil
}

// visit is what one node's BMC said. With unreached it said nothing.
type visit struct {
	unreached, stranger, unarmed error
	took                         time.Duration
}

// visitBMC ends at the first call that fails, so a wrong password is tried once.
func (s *site) visitBMC(ctx context.Context, node string, survey platform.Survey) (v visit) {
	power, err := s.bmc(node)
	if err != nil {
		return visit{unreached: err}
	}
	reported, err := power.Identify(ctx)
	if err != nil {
		return visit{unreached: err}
	}
	asked := time.Now()
	state, err := power.State(ctx)
	if err != nil {
		return visit{unreached: err}
	}
	v.took = time.Since(asked)
	if v.stranger = bmc.Match(s.config.BMCs[node], reported, survey.Hosts[node]); v.stranger == nil && state != platform.PowerOn {
		v.stranger = errOffAlready
	}
	v.unarmed = rehearse(ctx, power)
	return v
}

// bmcs asks only those of the nodes that the plan cuts.
func (e *Examination) bmcs() []checkup.Probe {
	nodes := slices.DeleteFunc(e.o.cutNodes(), func(node string) bool { return !e.o.site.hasBMC(node) })
	if len(nodes) == 0 {
		return nil
	}
	visits := checkup.Once(func(ctx context.Context) (map[string]visit, error) {
		survey, err := e.survey(ctx)
		if err != nil {
			return nil, err
		}
		var mu sync.Mutex
		found := map[string]visit{}
		return found, all(ctx, nodes, func(ctx context.Context, node string) error {
			v := e.o.site.visitBMC(ctx, node, survey)
			mu.Lock()
			defer mu.Unlock()
			found[node] = v
			return nil
		})
	})
	const login = "bmc-login"
	probe := func(name, well, fix string, outcome checkup.Outcome, trouble func(visit) error) checkup.Probe {
		return checkup.Probe{Name: name, Look: func(ctx context.Context, n *checkup.Notes) error {
			found, err := visits(ctx)
			for _, node := range nodes {
				if err := trouble(found[node]); err != nil {
					n.Add(outcome, node+": "+err.Error(), fix)
				} else if found[node].unreached != nil {
					n.Add(checkup.Unknown, "the BMC of "+node+" cannot be used", "Mend "+login+" first.")
				}
			}
			n.Well("%s: %s", unit.Names(nodes), well)
			return err
		}}
	}
	return []checkup.Probe{
		probe(login, "the BMC takes the login, and manages one system", "Correct bmcs or the BMC's login. Each BMC had one attempt.",
			checkup.Failed, func(v visit) error { return v.unreached }),
		probe("bmc-identity", "the BMC is the host's own, and its power is on", "Make sure that bmcs gives each node its own BMC.",
			checkup.Failed, func(v visit) error { return v.stranger }),
		probe("bmc-reset", "the BMC offers both to cut the power and to restore it", "Use another protocol or account for that BMC.",
			checkup.Failed, func(v visit) error { return v.unarmed }),
		probe("bmc-speed", "a request takes under "+slowBMC.String(), "Expect the times of a cut to be that vague, or try the BMC's other protocol.",
			checkup.Warning, func(v visit) error {
				if v.took < slowBMC {
					return nil
				}
				return errors.New("a request takes " + v.took.Round(100*time.Millisecond).String())
			}),
	}
}
