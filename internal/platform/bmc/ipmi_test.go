package bmc

import (
	"context"
	"net"
	"reflect"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/bougou/go-ipmi/pkg/types"

	"hcilab/internal/platform"
	"hcilab/internal/platform/bmc/ipmisim"
	"hcilab/internal/testenv"
)

func overIPMI(address string) platform.BMC { return platform.BMC{Protocol: "ipmi", Address: address} }

// The payload types of RMCP+.
const (
	command     = 0x00
	openSession = 0x10
	rakp1       = 0x12
	rakp2       = 0x13
)

// tap passes packets to a BMC and back, and counts those of RMCP+ by their payload's type.
type tap struct {
	address string
	mu      sync.Mutex
	sent    map[byte]int
}

// newTap lets alter change each of those, whichever way it goes.
func newTap(t *testing.T, bmc string, alter func(packet []byte)) *tap {
	front, err := net.ListenPacket("udp", "127.0.0.1:0")
	must(t, err)
	p := &tap{address: front.LocalAddr().String(), sent: map[byte]int{}}
	t.Cleanup(func() { _ = front.Close() })
	to, err := net.ResolveUDPAddr("udp", bmc)
	must(t, err)
	go func() {
		var console net.Addr
		for packet := make([]byte, 1500); ; {
			n, from, err := front.ReadFrom(packet)
			if err != nil {
				return
			}
			plus := packet[4] == 6
			if plus && alter != nil {
				alter(packet[:n])
			}
			if from.String() == bmc {
				_, _ = front.WriteTo(packet[:n], console) // a loss fails the test
				continue
			}
			if console = from; plus {
				p.mu.Lock()
				p.sent[packet[5]&0x3f]++
				p.mu.Unlock()
			}
			_, _ = front.WriteTo(packet[:n], to)
		}
	}()
	return p
}

// take gives the counts since it was last called.
func (p *tap) take() (sent map[byte]int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	sent, p.sent = p.sent, map[byte]int{}
	return sent
}

func TestIPMIFiresInOneExchangeAndDoesNotWait(t *testing.T) {
	sim := ipmisim.Start(t)
	wire := newTap(t, sim.Address, nil)
	s := open(t, overIPMI(wire.address))
	sim.Delay(t, time.Hour)
	armed := arm(t, s, platform.PowerOff)
	if wire.take(); len(sim.Requests()) > 0 {
		t.Fatalf("Arm asked for %q", sim.Requests())
	}
	must(t, armed.Fire(t.Context()))
	if sent := wire.take(); !reflect.DeepEqual(sent, map[byte]int{command: 1}) || !slices.Equal(sim.Requests(), []string{"off"}) {
		t.Errorf("Fire sent %v, which asked for %q", sent, sim.Requests())
	}
	wantState(t, s, platform.PowerOn)
}

func TestIPMIThatActsLate(t *testing.T) {
	sim := ipmisim.Start(t)
	s := open(t, overIPMI(sim.Address))
	sim.Delay(t, 500*time.Millisecond)
	for _, to := range []platform.Power{platform.PowerOn, platform.PowerOff} {
		must(t, set(t, s, to))
	}
	awaitState(t, s, platform.PowerOff)
	if !slices.Equal(sim.Requests(), []string{"on", "off"}) || !slices.Equal(sim.Switches(), []string{"off"}) {
		t.Errorf("it was asked for %q, and switched %q", sim.Requests(), sim.Switches())
	}
}

func TestIPMIWithoutDNS(t *testing.T) { cycleWithoutDNS(t, overIPMI(ipmisim.Start(t).Address)) }

func TestIPMIIdentity(t *testing.T) {
	for _, want := range []platform.Identity{machine(ourUUID, "PRODUCT1", "BOARD1"), machine(ourUUID), machine("PRODUCT1")} {
		c := overIPMI(ipmisim.StartWith(t, want).Address)
		got, err := open(t, c).Identify(t.Context())
		must(t, err)
		must(t, Match(c, got, want))
		fails(t, Match(c, got, machine(otherUUID, "PRODUCT2")), "another machine's")
		if want.BMCs = loopback; !reflect.DeepEqual(got, want) {
			t.Errorf("%+v; want %+v", got, want)
		}
	}
}

// ipmi_sim has only cipher suite 3, so the tap passes a request for 17 off as one for that.
func offerBothSuites(packet []byte) {
	if packet[5]&0x3f == openSession {
		packet[28], packet[36] = 1, 1
	}
}

// ipmi_sim grants any role.
func refuseRole(packet []byte) {
	if packet[5]&0x3f == rakp2 {
		packet[17] = byte(types.RmcpStatusCodeUnauthorizedRoleOfPriLevel)
	}
}

func TestIPMITriesABadLoginOnce(t *testing.T) {
	for _, c := range []struct {
		username, password string
		alter              func([]byte)
		want               string
	}{
		{ipmisim.Username, wrongPassword, offerBothSuites, "wrong password"},
		{"nobody", ipmisim.Password, offerBothSuites, "no such user"},
		{ipmisim.Username, ipmisim.Password, refuseRole, "operator role"},
	} {
		t.Run(c.want, func(t *testing.T) {
			sim := ipmisim.Start(t)
			wire := newTap(t, sim.Address, c.alter)
			insist(t, openAs(t, overIPMI(wire.address), nil, c.username, c.password), c.want)
			if attempts := wire.take()[rakp1]; attempts != 1 || len(sim.Requests()) > 0 {
				t.Errorf("%d attempts, and the requests %q", attempts, sim.Requests())
			}
		})
	}
}

func TestIPMINamesWhyItHasNoSession(t *testing.T) {
	unknownSuite := func(packet []byte) {
		if packet[5]&0x3f == openSession {
			packet[28] = 0x3f
		}
	}
	_, err := open(t, overIPMI(newTap(t, ipmisim.Start(t).Address, unknownSuite).address)).State(t.Context())
	fails(t, err, "cipher suite 17 or 3")

	gone, err := net.ListenPacket("udp", "127.0.0.1:0")
	must(t, err)
	must(t, gone.Close())
	_, err = open(t, overIPMI(gone.LocalAddr().String())).State(t.Context())
	fails(t, err, "IPMI over LAN is enabled")
}

func TestIPMILeavesNoSession(t *testing.T) {
	s := open(t, overIPMI(ipmisim.Start(t).Address))
	witness := arm(t, s, platform.PowerOn).(trigger).Trigger.(ipmiTrigger)
	sessions := func() uint8 {
		witness.mu.Lock()
		defer witness.mu.Unlock()
		info, err := witness.client.GetCurrentSessionInfo(t.Context())
		must(t, err)
		return info.CurrentActiveSessions
	}
	before := sessions()
	wantState(t, s, platform.PowerOn)
	_, err := s.Identify(t.Context())
	must(t, err)
	must(t, set(t, s, platform.PowerOff))

	ctx, interrupt := context.WithCancel(t.Context())
	armed, err := s.Arm(ctx, platform.PowerOn)
	must(t, err)
	if interrupt(); sessions() != before+1 {
		t.Errorf("%d sessions with one more armed, and %d before", sessions(), before)
	}
	armed.Close()
	armed.Close()
	fails(t, armed.Fire(t.Context()), "closed")
	if sessions() != before {
		t.Errorf("%d sessions, and %d before", sessions(), before)
	}
}

// ipmi_sim drops a session that has been idle for 30 s.
func TestIPMIStaysArmed(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits out a real session's life")
	}
	s := open(t, overIPMI(ipmisim.Start(t).Address))
	armed := arm(t, s, platform.PowerOff)
	if time.Sleep(35 * time.Second); testenv.Full() {
		time.Sleep(time.Minute)
	}
	must(t, armed.Fire(t.Context()))
	wantState(t, s, platform.PowerOff)
}
