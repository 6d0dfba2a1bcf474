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

	"hcilab/internal/action"
	"hcilab/internal/platform"
	"hcilab/internal/platform/bmc"
	"hcilab/internal/store"
)

const (
	bootTime       = 3 * time.Minute
	rebuildTime    = 2 * time.Minute
	evacuationTime = time.Minute
)

var (
	worldNodes = []string{"a", "b", "c", "d"}
	hosts      = map[string]netip.Addr{
		"manager.test": netip.MustParseAddr("192.0.2.1"), "store.test": netip.MustParseAddr("192.0.2.2"),
		"dns.test": netip.MustParseAddr("192.0.2.3"), "operator.test": netip.MustParseAddr("192.0.2.4"),
		"a.bmc.test": netip.MustParseAddr("192.0.2.11"), "b.bmc.test": netip.MustParseAddr("192.0.2.12"),
		"c.bmc.test": netip.MustParseAddr("192.0.2.13"), "d.bmc.test": netip.MustParseAddr("192.0.2.14"),
	}
)

// span is a time since the world began.
type span struct{ from, until time.Duration }

type host struct {
	off, entering, inMaintenance bool
	offAt, upAt                  time.Time
	// cut and drained say that hcilab has asked for the node, and has not yet been told that it is back.
	cut, drained bool
}

// world is a cluster of four nodes with BMCs, at its worst. It knows the truth, and notes each harm that is done to it.
// Whatever was requested happens, whatever becomes of the process that asked.
type world struct {
	sync.Mutex
	began time.Time

	tolerates int
	// unknown makes a platform that cannot see a rebuild.
	unknown bool
	// late is how long after it was sent a request takes effect, and slow how long each exchange takes.
	late, slow time.Duration
	// migration is how long a VM takes to move.
	migration time.Duration
	// lag is how long the manager takes to notice a dead host.
	lag time.Duration
	// lostReplies makes each request to a BMC give an error, though it acts.
	lostReplies bool
	// guests gives the node of each of hosts that is a VM on the cluster.
	guests map[string]string
	// wiring gives the node that a BMC really switches, where that is not its own.
	wiring map[string]string
	// The manager or DNS is gone, data is degraded by a dead disk, and node d is down, each for a reason of its own.
	noManager, noDNS, deadDisk, deadNode span
	// noLogin is when the BMCs refuse the password.
	noLogin span

	nodes   map[string]*host
	rebuilt time.Time
	where   map[string]string
	events  []string
	harms   []string
	pending sync.WaitGroup
}

func newWorld() *world {
	w := &world{began: time.Now(), tolerates: 1, nodes: map[string]*host{}, where: map[string]string{}}
	for i, node := range worldNodes {
		w.nodes[node], w.where[fmt.Sprintf("vm-%d", i)] = &host{}, node
	}
	return w
}

func (w *world) within(s span) bool {
	now := time.Since(w.began)
	return s.from <= now && now < s.until
}

func (w *world) log(format string, args ...any) {
	w.events = append(w.events, fmt.Sprintf("%04.0f ", time.Since(w.began).Seconds())+fmt.Sprintf(format, args...))
}

func (w *world) after(d time.Duration, do func()) {
	w.pending.Go(func() {
		time.Sleep(d)
		w.Lock()
		defer w.Unlock()
		do()
	})
}

func (w *world) soon(do func()) {
	if w.late == 0 {
		do()
	} else {
		w.after(w.late, do)
	}
}

func (w *world) down(node string) bool {
	return w.nodes[node].off || time.Now().Before(w.nodes[node].upAt) || (node == "d" && w.within(w.deadNode))
}

func (w *world) serves(name string, gone span) bool {
	node, inside := w.guests[name]
	return !w.within(gone) && (!inside || !w.down(node))
}

// rebuilding is true for a while after a node has booted, or left maintenance.
func (w *world) rebuilding() bool {
	return time.Now().Before(w.rebuilt) || slices.ContainsFunc(worldNodes, func(node string) bool {
		up := time.Since(w.nodes[node].upAt)
		return 0 <= up && up < rebuildTime
	})
}

func (w *world) degraded() bool { return w.within(w.deadDisk) || w.rebuilding() }

// begin notes the harm, if any, of a node action that begins now.
func (w *world) begin(what, node string, maintenance bool) {
	w.log("%s %s", what, node)
	harm := func(why string) { w.harms = append(w.harms, w.events[len(w.events)-1]+": "+why) }
	taken := 0
	for name, h := range w.nodes {
		if h.cut || h.drained {
			taken++
		} else if w.down(name) || h.inMaintenance {
			harm(name + " was away")
		}
	}
	if w.rebuilding() || (taken == 0 && w.degraded()) {
		harm("data was degraded")
	}
	if maintenance && taken >= w.tolerates {
		harm("no node could be spared")
	}
}

func (w *world) setPower(node string, on bool) {
	h := w.nodes[node]
	if h.off != on {
		return
	}
	if h.off = !on; on {
		h.upAt = time.Now().Add(bootTime)
		w.log("%s is on", node)
	} else {
		h.offAt = time.Now()
		w.log("%s is off", node)
	}
}

func (w *world) health() platform.Health {
	health := platform.Health{Tolerates: w.tolerates}
	degraded := w.degraded()
	for _, node := range worldNodes {
		h := w.nodes[node]
		seen := platform.HostHealth{Name: node, InMaintenance: h.inMaintenance}
		if w.down(node) && time.Since(h.offAt) >= w.lag {
			seen.Trouble = "is disconnected"
		} else if h.entering {
			seen.Trouble = "is entering maintenance"
		}
		degraded = degraded || seen.Trouble != "" || seen.InMaintenance
		health.Hosts = append(health.Hosts, seen)
	}
	if w.unknown {
		health.Unknown = "no resiliency is reported"
	} else if degraded {
		health.Degraded = "data lacks a copy"
	}
	return health
}

func identityOf(node string) platform.Identity {
	return platform.Identity{UUID: "4c4c4544-0051-3510-8054-b7c04f56390" + node}
}

// left lists what is not as it was found.
func (w *world) left(vms bool) (left []string) {
	for i, node := range worldNodes {
		if h := w.nodes[node]; h.off || h.entering || h.inMaintenance {
			left = append(left, fmt.Sprintf("%s: %+v", node, *h))
		}
		if vm := fmt.Sprintf("vm-%d", i); vms && w.where[vm] != node {
			left = append(left, vm+" is on "+w.where[vm])
		}
	}
	return left
}

// told gives the events that contain a word.
func (w *world) told(word string) []string {
	w.Lock()
	defer w.Unlock()
	return slices.DeleteFunc(slices.Sorted(slices.Values(w.events)), func(e string) bool { return !strings.Contains(e, word) })
}

// manager is the world's Driver, as one process has it.
type manager struct {
	*process
	book *platform.AddressBook
}

func (m manager) ask(ctx context.Context, kind string, do func() error) error {
	return m.exchange(ctx, m.book, "manager.test", kind, func() error {
		if !m.serves("manager.test", m.noManager) {
			return errDown
		}
		return do()
	})
}

func (m manager) Actions() platform.Actions {
	return platform.Actions{
		action.VMMigrate:            m.Migrate,
		action.NodeEnterMaintenance: platform.Plain(m.EnterMaintenance),
		action.NodeExitMaintenance:  platform.Plain(m.ExitMaintenance),
	}
}

func (manager) Close() error { return nil }

func (m manager) Migrate(ctx context.Context, vm, node string) error {
	if err := store.Sleep(ctx, m.migration); err != nil {
		return err
	}
	return m.ask(ctx, "migrate", func() error {
		if m.down(node) || m.nodes[node].inMaintenance {
			return errors.New("the host takes no VMs")
		}
		m.where[vm] = node
		m.log("move %s to %s", vm, node)
		return nil
	})
}

func (m manager) EnterMaintenance(ctx context.Context, node string) error {
	h := m.nodes[node]
	err := m.ask(ctx, "enter", func() error {
		m.begin("drain", node, true)
		h.drained = true
		m.soon(func() {
			h.entering = true
			m.after(evacuationTime, func() {
				if h.inMaintenance, h.entering = h.entering, false; h.inMaintenance {
					m.evacuate(node)
				}
			})
		})
		return nil
	})
	for done := false; err == nil && !done; {
		time.Sleep(5 * time.Second)
		err = m.ask(ctx, "task", func() error {
			done = h.inMaintenance
			return nil
		})
	}
	return err
}

func (w *world) evacuate(node string) {
	to := worldNodes[slices.IndexFunc(worldNodes, func(n string) bool { return !w.nodes[n].inMaintenance })]
	for vm, at := range w.where {
		if at == node {
			w.where[vm] = to
		}
	}
}

func (m manager) ExitMaintenance(ctx context.Context, node string) error {
	return m.ask(ctx, "exit", func() error {
		h := m.nodes[node]
		if m.down(node) {
			return errors.New("the host is disconnected")
		}
		if h.inMaintenance {
			m.rebuilt = time.Now().Add(rebuildTime)
			m.log("return %s", node)
		}
		h.entering, h.inMaintenance, h.drained = false, false, false
		return nil
	})
}

func (m manager) Health(ctx context.Context) (health platform.Health, err error) {
	err = m.ask(ctx, "health", func() error {
		health = m.health()
		return nil
	})
	return health, err
}

func (m manager) Locate(ctx context.Context) (where map[string]string, err error) {
	err = m.ask(ctx, "locate", func() error {
		where = maps.Clone(m.where)
		return nil
	})
	return where, err
}

func (m manager) Survey(ctx context.Context) (platform.Survey, error) {
	survey := platform.Survey{Manager: "manager.test", Hosts: map[string]platform.Identity{}}
	err := m.ask(ctx, "survey", func() error {
		for _, node := range worldNodes {
			survey.Hosts[node] = identityOf(node)
		}
		for name, node := range m.guests {
			survey.Guests = append(survey.Guests, platform.Guest{Name: name, Node: node, Addresses: []netip.Addr{hosts[name]}})
		}
		return nil
	})
	return survey, err
}

// controller is one BMC, as one process has it, and also a request that is armed on it.
type controller struct {
	*process
	book *platform.AddressBook
	name string
	to   platform.Power
}

func (c controller) ask(ctx context.Context, kind string, do func(node string)) error {
	return c.exchange(ctx, c.book, c.name, kind, func() error {
		node := c.name[:1]
		if c.within(c.noLogin) {
			c.log("refused")
			return bmc.ErrLogin
		}
		if other, miswired := c.wiring[node]; miswired {
			node = other
		}
		do(node)
		return nil
	})
}

func (c controller) Identify(ctx context.Context) (id platform.Identity, err error) {
	err = c.ask(ctx, "identify", func(node string) { id = identityOf(node) })
	return id, err
}

func (c controller) State(ctx context.Context) (state platform.Power, err error) {
	err = c.ask(ctx, "state", func(node string) {
		h := c.nodes[node]
		if state = platform.PowerOff; !h.off {
			state, h.cut = platform.PowerOn, h.cut && !c.down(node)
		}
	})
	return state, err
}

// Arm takes the six exchanges of a Redfish login and discovery.
func (c controller) Arm(ctx context.Context, to platform.Power) (platform.Trigger, error) {
	for range 6 {
		if err := c.ask(ctx, "arm", func(string) {}); err != nil {
			return nil, err
		}
	}
	c.to = to
	return c, nil
}

func (controller) Close() {}

func (c controller) Fire(ctx context.Context) error {
	on, kind := c.to == platform.PowerOn, "off"
	if on {
		kind = "on"
	}
	err := c.ask(ctx, kind, func(node string) {
		if !on {
			c.begin("cut", node, false)
			c.nodes[node].cut = true
		}
		c.soon(func() { c.setPower(node, on) })
	})
	if err == nil && c.lostReplies {
		return errors.New("no reply")
	}
	return err
}
