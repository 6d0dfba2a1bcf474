package doctor

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"

	"hcilab/internal/checkup"
	"hcilab/internal/figure/unit"
	"hcilab/internal/plan"
	"hcilab/internal/platform"
	"hcilab/internal/run/operator"
	"hcilab/internal/store"
)

// clockSlack is an offset that no clock on NTP has.
const clockSlack = 30 * time.Second

// cluster has the checks that every shared platform gets.
type cluster struct {
	platform.Order
	manager  platform.Manager
	exam     *operator.Examination
	census   func(context.Context) (platform.Census, error)
	greeting platform.Greeting
}

// driver stands a name in for the fleet's, which has none before apply.
func (s *Site) driver(newDriver operator.NewDriver) (platform.Driver, error) {
	config := s.Order.Config
	config.Settings = map[string]string{"fleet": s.Order.NamePrefix + "-00000000"}
	maps.Copy(config.Settings, s.Order.Config.Settings)
	return newDriver(config)
}

// checkPlatform sends the manager's host, if there is one, as soon as it is known.
func (s *Site) checkPlatform(ctx context.Context, newDriver operator.NewDriver, host chan<- string) []checkup.Check {
	driver, err := s.driver(newDriver)
	if err != nil {
		return checkup.Skip(err.Error(), "Use an hcilab from the modules' release.", checkup.Probe{Name: "platform"})
	}
	defer driver.Close() //nolint:errcheck // a session that is not closed expires
	var storeHosts []string
	if s.Store != nil {
		if bucket, err := store.NewS3(*s.Store); err == nil {
			storeHosts = bucket.Hosts()
		}
	}
	c := &cluster{Order: s.Order, exam: operator.Examine(s.Order, driver, storeHosts)}
	var own []checkup.Probe
	if inspector, ok := driver.(platform.Inspector); ok {
		own = inspector.Probes(s.Order)
	}
	var shared bool
	if c.manager, shared = driver.(platform.Manager); !shared {
		return checkup.Run(ctx, slices.Concat(own, c.exam.Actions())...)
	}
	c.census = checkup.Once(func(ctx context.Context) (platform.Census, error) { return c.manager.Census(ctx, s.Order) })
	probes := slices.Concat([]checkup.Probe{{Name: "clock", Look: c.clock}}, own, []checkup.Probe{
		{Name: "hosts", Look: c.hosts}, {Name: "resiliency", Look: c.resiliency}, {Name: "memory", Look: c.memory},
		{Name: "space", Look: c.space}, {Name: "addresses", Look: c.addresses}, {Name: "leftovers", Look: c.leftovers},
	}, c.exam.Cluster())

	var refused error
	checks := checkup.Run(ctx, checkup.Probe{Name: "login", Look: func(ctx context.Context, n *checkup.Notes) error {
		c.greeting, refused = c.manager.Greet(ctx)
		c.login(refused, n)
		return nil
	}}, checkup.Probe{Name: "tls", Look: func(_ context.Context, n *checkup.Notes) error { return c.tls(refused, n) }})
	host <- c.greeting.Host
	// More requests with a wrong password would lock the account.
	if refused != nil {
		checks = append(checks, checkup.Skip("hcilab cannot use "+c.greeting.Product, "Mend login first.", probes...)...)
	} else {
		checks = append(checks, checkup.Run(ctx, probes...)...)
	}
	return append(checks, checkup.Run(ctx, c.exam.Actions()...)...)
}

// needsLogin says that the run cannot do without. Otherwise only its record of the storage side is lost.
func (c *cluster) needsLogin() bool {
	return c.NeedsLogin || operator.Needs(c.Plan, operator.NeedsPlatform)
}

func (c *cluster) takesNodes() bool {
	return operator.Needs(c.Plan, func(a plan.Action) bool { return a.Kind().TakesNodes() })
}

func (c *cluster) login(refused error, n *checkup.Notes) {
	if n.Well("%s at %s takes hcilab's login", c.greeting.Product, c.greeting.Host); refused != nil {
		n.Add(checkup.FailedIf(c.needsLogin()), refused.Error(),
			"hcilab takes its login from the provider's environment variables, and needs it for actions and to record the storage side.")
	}
}

func (c *cluster) tls(refused error, n *checkup.Notes) error {
	switch {
	case untrusted(refused):
		n.Add(checkup.FailedIf(c.needsLogin()), "this machine does not trust the certificate of "+c.greeting.Host, "Name its CA's file in SSL_CERT_FILE, and use a name that the certificate covers.")
	case c.greeting.Unverified != "":
		n.Add(checkup.Warning, c.greeting.Unverified+" is set, so the password goes to whoever answers at "+c.greeting.Host, "Name the CA's file in SSL_CERT_FILE, and unset that.")
	case refused != nil:
		n.Add(checkup.Unknown, "hcilab cannot use "+c.greeting.Product, "Mend login first.")
	}
	n.Well("the certificate of %s is trusted", c.greeting.Host)
	return nil
}

func untrusted(err error) bool {
	return errors.As(err, &x509.UnknownAuthorityError{}) || errors.As(err, &x509.HostnameError{}) || errors.As(err, &x509.CertificateInvalidError{})
}

func (c *cluster) clock(_ context.Context, n *checkup.Notes) error {
	noteOffset(n, c.greeting.Product, c.greeting.Ahead)
	return nil
}

func noteOffset(n *checkup.Notes, whose string, ahead time.Duration) {
	if n.Well("%s is within %s of this machine's clock", whose, clockSlack); ahead.Abs() > clockSlack {
		side := map[bool]string{true: "ahead of", false: "behind"}[ahead > 0]
		n.Add(checkup.Warning, fmt.Sprintf("%s is %s %s this machine's clock", whose, ahead.Abs().Round(time.Second), side), "Put both on NTP.")
	}
}

func (c *cluster) hosts(ctx context.Context, n *checkup.Notes) error {
	health, err := c.exam.Health(ctx)
	if err != nil {
		return err
	}
	used := c.Memory()
	for _, host := range health.Hosts {
		if err := (platform.Health{Hosts: []platform.HostHealth{host}}).Ready(); err != nil {
			n.Add(checkup.FailedIf(c.takesNodes() || host.Down() && used[host.Name] > 0), err.Error(),
				"Bring the host back, or the run is of a cluster that is not whole. `hcilab restore` undoes what an earlier run has left.")
		}
	}
	n.Well("%s, all connected and out of maintenance", unit.Plural(len(health.Hosts), "host"))
	return nil
}

func (c *cluster) resiliency(ctx context.Context, n *checkup.Notes) error {
	health, err := c.exam.Health(ctx)
	if err != nil {
		return err
	}
	health.Hosts = nil
	if err := health.Ready(); err != nil && (c.takesNodes() || err.Error() != health.Unknown) {
		n.Add(checkup.FailedIf(c.takesNodes()), err.Error(), "Wait until the cluster is whole: it is slower until then, and taking a node away would be a second failure.")
	} else if health.Unknown != "" {
		n.Add(checkup.Unknown, health.Unknown, "See in the platform's console that no data is being rebuilt.")
	}
	n.Well("no data lacks a copy, and the cluster can do without %s", unit.Plural(health.Tolerates, "node"))
	return nil
}

// stands says that the VMs exist and stay, so that they need no more room.
func (c *cluster) stands(census platform.Census) bool {
	return c.Stays && slices.ContainsFunc(census.Residents, func(r platform.Resident) bool { return c.Owns(r.Name) })
}

// memory fails only what an empty host could not hold, since a scheduler may move other VMs away.
func (c *cluster) memory(ctx context.Context, n *checkup.Notes) error {
	census, err := c.census(ctx)
	if err != nil {
		return err
	}
	free := maps.Clone(census.Memory)
	for _, vm := range census.Residents {
		if !c.Owns(vm.Name) {
			free[vm.Node] -= vm.Memory
		}
	}
	needs, tightest := c.Memory(), ""
	said := func(node string) string {
		return fmt.Sprintf("the VMs on %s need %s, and it has %s beside other VMs", node, unit.Bytes(float64(needs[node])), unit.Bytes(float64(max(0, free[node]))))
	}
	for _, node := range slices.Sorted(maps.Keys(needs)) {
		if whole, told := census.Memory[node]; !told {
			n.Add(checkup.Unknown, "the platform does not tell the memory of "+node, "See it in the platform's console.")
		} else if needs[node] > free[node] {
			n.Add(checkup.FailedIf(c.ReserveMemory && needs[node] > whole && !c.stands(census)), said(node), "Use fewer or smaller VMs, or move other VMs away.")
		}
		if tightest == "" || free[node]-needs[node] < free[tightest]-needs[tightest] {
			tightest = node
		}
	}
	n.Well("where it is tightest, %s", said(tightest))
	return nil
}

func (c *cluster) space(ctx context.Context, n *checkup.Notes) error {
	census, err := c.census(ctx)
	if err != nil {
		return err
	}
	for _, of := range c.Stores() {
		free, err := c.manager.FreeSpace(ctx, c.Order, of)
		if err != nil {
			return err
		}
		seen := fmt.Sprintf("the full disks take %s of %q with their copies, and %s are free for them", unit.Bytes(of.Bytes), of.Name, unit.Bytes(free))
		if n.Well("%s", seen); of.Bytes > free {
			n.Add(checkup.FailedIf(!c.stands(census)), seen, "Use fewer or smaller disks, or free some space.")
		}
	}
	return nil
}

// addresses sends nothing to them: silence would prove nothing, and a scan may set off alarms.
func (c *cluster) addresses(ctx context.Context, n *checkup.Notes) error {
	if !c.FirstAddress.IsValid() {
		n.Well("the VMs ask DHCP, so none is taken in advance")
		return nil
	}
	last := c.FirstAddress
	for range len(c.Plan.VMs()) - 1 {
		last = last.Next()
	}
	taken := func(a netip.Addr) bool { return a.Compare(c.FirstAddress) >= 0 && a.Compare(last) <= 0 }
	const fix = "Move addresses.first to a free range."
	census, err := c.census(ctx)
	for _, vm := range census.Residents {
		if at := slices.IndexFunc(vm.Addresses, taken); at >= 0 && !c.Owns(vm.Name) {
			// On another network the same address may be another's, and a VM that is off uses none.
			n.Add(checkup.FailedIf(vm.OnNetwork && vm.Node != ""), fmt.Sprintf("the VM %q has %s", vm.Name, vm.Addresses[at]), fix)
		}
	}
	landmarks := c.exam.Landmarks(ctx)
	for _, address := range slices.SortedFunc(maps.Keys(landmarks), netip.Addr.Compare) {
		if taken(address) {
			n.Add(checkup.Warning, fmt.Sprintf("%s has %s", landmarks[address], address), fix)
		}
	}
	n.Well("no VM on the cluster is known to have any of %s to %s; machines outside it are not seen", c.FirstAddress, last)
	return err
}

func (c *cluster) leftovers(ctx context.Context, n *checkup.Notes) error {
	census, err := c.census(ctx)
	if err != nil {
		return err
	}
	fleetOf := regexp.MustCompile(`^((?:hcilab|` + regexp.QuoteMeta(c.NamePrefix) + `)-[0-9a-f]{8})-`)
	parts := map[string][]string{}
	count := func(kind string, names []string) {
		counts := map[string]int{}
		for _, name := range names {
			if match := fleetOf.FindStringSubmatch(name); match != nil && !c.Owns(name) {
				counts[match[1]]++
			}
		}
		for fleet, count := range counts {
			parts[fleet] = append(parts[fleet], unit.Plural(count, kind))
		}
	}
	var names []string
	for _, vm := range census.Residents {
		names = append(names, vm.Name)
	}
	count("VM", names)
	count("rule", census.Rules)
	for _, fleet := range slices.Sorted(maps.Keys(parts)) {
		n.Add(checkup.Warning, fmt.Sprintf("the fleet %s has %s", fleet, strings.Join(parts[fleet], " and ")),
			"Destroy it from its own root, or by hand if its state is lost. A fleet that runs takes a share of the cluster's performance.")
	}
	n.Well("no other fleet has VMs or rules here")
	return nil
}
