package platform

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strconv"
	"testing"
)

func TestReadyExcusesOnlyWhatTheAwayNodesExplain(t *testing.T) {
	down, drained := HostHealth{Name: "a", Trouble: "is disconnected"}, HostHealth{Name: "b", InMaintenance: true}
	for _, c := range []struct {
		health Health
		away   []string
		want   string
	}{
		{Health{Hosts: []HostHealth{{Name: "a"}}}, nil, ""},
		{Health{Hosts: []HostHealth{down}}, nil, "a is disconnected"},
		{Health{Hosts: []HostHealth{down, drained}}, []string{"a"}, "b is in maintenance"},
		{Health{Hosts: []HostHealth{down, drained}, Degraded: "rebuilding"}, []string{"a", "b"}, ""},
		{Health{Degraded: "rebuilding"}, nil, "rebuilding"},
		{Health{Unavailable: "read-only"}, []string{"a"}, "read-only"},
	} {
		got := ""
		if err := c.health.Ready(c.away...); err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%+v without %q: got %q, want %q", c.health, c.away, got, c.want)
		}
	}
}

func TestABookOutlivesDNSAndItsProcess(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	port := strconv.Itoa(int(netip.MustParseAddrPort(listener.Addr().String()).Port()))

	before := &AddressBook{Resolve: func(context.Context, string) ([]netip.Addr, error) {
		return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
	}}
	if _, err := before.Lookup(t.Context(), "bmc.test"); err != nil {
		t.Fatal(err)
	}
	gone := errors.New("no DNS")
	after := &AddressBook{Resolve: func(context.Context, string) ([]netip.Addr, error) { return nil, gone }}
	after.Add(before.Entries())
	conn, err := after.DialContext(t.Context(), "tcp", "bmc.test:"+port)
	if err != nil {
		t.Fatal(err)
	}
	_ = conn.Close()
	if _, err := after.DialContext(t.Context(), "tcp", "other.test:"+port); !errors.Is(err, gone) {
		t.Errorf("a name that is new to it gave %v", err)
	}
}
