package builtin

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"syscall"
)

const nameAnAddress = `name an address of this machine that the VMs can reach, as store_listen = { address = "10.0.0.5" }, or give a bucket in store`

// toward gives the address from which this machine reaches the manager that an environment variable names.
func toward(ctx context.Context, variable string) (netip.Addr, error) {
	manager := (&url.URL{Host: os.Getenv(variable)}).Hostname()
	if _, err := netip.ParseAddr(os.Getenv(variable)); err == nil {
		manager = os.Getenv(variable) // an IPv6 address without brackets
	}
	if manager == "" {
		return netip.Addr{}, fmt.Errorf("%s is not set, so hcilab cannot tell at which address the VMs would reach its store; export it, or %s", variable, nameAnAddress)
	}
	found, err := net.DefaultResolver.LookupNetIP(ctx, "ip", manager)
	if err != nil {
		return netip.Addr{}, fmt.Errorf("%s has no address here (%w); correct it, or %s", variable, err, nameAnAddress)
	}
	// Guests are likelier to have IPv4.
	target := found[max(slices.IndexFunc(found, func(a netip.Addr) bool { return a.Unmap().Is4() }), 0)].Unmap()
	// This only asks the kernel for the route. Nothing is sent.
	conn, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(netip.AddrPortFrom(target, 443)))
	if err != nil {
		return netip.Addr{}, fmt.Errorf("this machine has no route to %s, which %s names (%w); %s", manager, variable, err, nameAnAddress)
	}
	own := conn.LocalAddr().(*net.UDPAddr).AddrPort().Addr().Unmap()
	if err := conn.Close(); err != nil || !own.IsLoopback() {
		return own, err
	}
	return netip.Addr{}, fmt.Errorf("this machine reaches %s, which %s names, by loopback, as through a tunnel, and no VM can reach a store there; %s", manager, variable, nameAnAddress)
}

// Free ports come from below Linux's ephemeral range, so that no outgoing connection has one while its store is down.
const firstPort, lastPort = 15000, 32000

// listen takes an address's port, or any free one if that is zero.
func listen(at netip.AddrPort) (*net.TCPListener, error) {
	for try := 0; ; try++ {
		port := at.Port()
		if port == 0 {
			port = uint16(firstPort + rand.IntN(lastPort-firstPort))
		}
		l, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.AddrPortFrom(at.Addr(), port)))
		switch taken := errors.Is(err, syscall.EADDRINUSE); {
		case taken && at.Port() == 0 && try < 100:
			continue
		case taken:
			return nil, fmt.Errorf("another program has taken the store's port (%w); stop that program, or change store_listen.port, or destroy and apply again", err)
		case errors.Is(err, syscall.EADDRNOTAVAIL):
			return nil, fmt.Errorf("the store's address, %s, is not one of this machine's now; connect to that network, or change store_listen.address, or destroy and apply again", at.Addr())
		}
		return l, err
	}
}
