package bmc

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bougou/go-ipmi/pkg/client"
	"github.com/bougou/go-ipmi/pkg/types"

	"hcilab/internal/platform"
	"hcilab/internal/store"
)

const (
	// packetLimit is the wait for one answer, and a packet is sent three times.
	packetLimit = 3 * time.Second
	// idleLimit is the longest that an armed session goes unused. The library's own 30 s is when some BMCs drop it.
	idleLimit = 7 * time.Second
	// IPMI 2.0's limits, in bytes.
	longestUsername, longestPassword = 16, 20
)

// cipherSuites both encrypt and authenticate. Naming them also spares a query that some controllers never answer.
var cipherSuites = []types.CipherSuiteID{types.CipherSuiteID17, types.CipherSuiteID3}

// ipmi speaks IPMI 2.0 over the LAN (RMCP+). Each call has a session of its own, since controllers have few.
type ipmi struct {
	login
	address
	book *platform.AddressBook
	// last is the way that last led to a session.
	last atomic.Pointer[ipmiWay]
}

type ipmiWay struct {
	at    netip.Addr
	suite types.CipherSuiteID
}

type ipmiSession struct {
	at   netip.Addr
	conn net.Conn
	// open lasts until Close.
	open context.Context
	end  context.CancelFunc

	mu     sync.Mutex
	client *client.Client
}

func newIPMI(l login, at address, book *platform.AddressBook) (*ipmi, error) {
	if len(l.username) > longestUsername || len(l.password) > longestPassword {
		return nil, fmt.Errorf("IPMI takes at most %d bytes in %s and %d in %s; use a shorter login, or redfish",
			longestUsername, UsernameVariable, longestPassword, PasswordVariable)
	}
	return &ipmi{login: l, address: at, book: book}, nil
}

// The failures that come before the password is used, after which another way may be tried.
var (
	errSilent = errors.New("it does not answer IPMI")
	errSuite  = errors.New("it opens no session with cipher suite 17 or 3; enable one of them, or use redfish")
)

func (i *ipmi) logIn(ctx context.Context) (*ipmiSession, error) {
	addresses, err := i.book.Lookup(ctx, i.host)
	if err != nil {
		return nil, err
	}
	var ways []ipmiWay
	if last := i.last.Load(); last != nil {
		ways = append(ways, *last)
	}
	for _, at := range addresses {
		for _, suite := range cipherSuites {
			if way := (ipmiWay{at, suite}); !slices.Contains(ways, way) {
				ways = append(ways, way)
			}
		}
	}
	err = errSilent
	silent := map[netip.Addr]bool{}
	for _, way := range ways {
		if silent[way.at] {
			continue
		}
		var s *ipmiSession
		if s, err = i.connect(ctx, way); err == nil {
			i.last.Store(&way)
			return s, nil
		}
		if silent[way.at] = errors.Is(err, errSilent); !silent[way.at] && !errors.Is(err, errSuite) {
			break
		}
	}
	return nil, err
}

// connect gives the library one cipher suite, since it would try the password with each of several.
func (i *ipmi) connect(ctx context.Context, way ipmiWay) (*ipmiSession, error) {
	c, err := client.NewClient(way.at.String(), i.port, i.username, i.password)
	if err != nil {
		return nil, err
	}
	conn, err := i.book.DialContext(ctx, "udp", address{way.at.String(), i.port}.String())
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errSilent, err)
	}
	c.WithInterface(client.InterfaceLanplus).WithUDPProxy(dialed{conn}).WithTimeout(packetLimit).WithRetry(2).
		WithMaxPrivilegeLevel(types.PrivilegeLevelOperator).WithCipherSuiteID(way.suite)
	s := &ipmiSession{at: way.at, client: c, conn: conn}
	s.open, s.end = context.WithCancel(context.Background())
	if err = c.Connect(ctx); err == nil {
		return s, nil
	}
	if says(err, stagePrivilege) {
		s.Close() // the login itself went through
	}
	_ = conn.Close() // nothing is buffered
	return nil, i.explain(err)
}

// The library gives the stage and the cause of a failed login only as text.
const (
	stageDiscovery = "Get Channel Authentication Capabilities"
	stageOpen      = "Open Session failed"
	stagePrivilege = "SetSessionPrivilegeLevel"
	stageTransport = "IPMI LAN:"
)

func says(err error, text string) bool { return err != nil && strings.Contains(err.Error(), text) }

func unanswered(err error) bool { return says(err, stageTransport) }

func (i *ipmi) explain(err error) error {
	status := func(codes ...types.RmcpStatusCode) bool {
		return slices.ContainsFunc(codes, func(code types.RmcpStatusCode) bool { return says(err, types.NewRmcpStatusError(code).Error()) })
	}
	detail := strings.Join(strings.Fields(err.Error()), " ")
	switch {
	case says(err, stageDiscovery) && unanswered(err):
		return fmt.Errorf("%w on UDP port %d; check its address, and that IPMI over LAN is enabled (%s)", errSilent, i.port, detail)
	case status(types.RmcpStatusCodeNoResToCreateSess, types.RmcpStatusCodeNoResToCreateSessAtRole):
		return errors.New("it has no session free; close other programs' sessions, or wait a minute for them to expire")
	case says(err, stageOpen):
		return fmt.Errorf("%w (%s)", errSuite, detail)
	case says(err, client.ErrRAKPAuthentication.Error()), status(types.RmcpStatusCodeInvalidIntegrityCheckValue):
		return fmt.Errorf("%w (wrong password)", errRefused)
	case status(types.RmcpStatusCodeUnauthorizedName, types.RmcpStatusCodeInvalidNameLength):
		return fmt.Errorf("%w (no such user, or one without access over the LAN)", errRefused)
	case status(types.RmcpStatusCodeInvalidRole, types.RmcpStatusCodeUnauthorizedRoleOfPriLevel), says(err, stagePrivilege) && !unanswered(err):
		return fmt.Errorf("%w (its user needs the operator role)", errRefused)
	}
	return fmt.Errorf("it opened no session: %s", detail)
}

// keepAlive uses the session until it is closed.
func (s *ipmiSession) keepAlive() {
	for store.Sleep(s.open, idleLimit) == nil {
		s.mu.Lock()
		// A Fire may be waiting, so a lost packet gets little time. The next one makes up for it.
		ctx, cancel := context.WithTimeout(s.open, time.Second)
		_, _ = s.client.GetChassisStatus(ctx)
		cancel()
		s.mu.Unlock()
	}
}

// Close logs out, also when the call that needed the session was cancelled.
func (s *ipmiSession) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open.Err() != nil {
		return
	}
	s.end()
	ctx, cancel := context.WithTimeout(context.Background(), 2*packetLimit)
	defer cancel()
	_ = s.client.Close(ctx) // a session that is not closed expires
	_ = s.conn.Close()      // the library may have closed it
}

// dialed hands the library a connection, so that it resolves no name itself.
type dialed struct{ conn net.Conn }

func (d dialed) Dial(string, string) (net.Conn, error) { return d.conn, nil }
