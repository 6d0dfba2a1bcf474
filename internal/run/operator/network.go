package operator

import (
	"context"
	"net"
	"net/netip"
	"os"
	"regexp"

	"hcilab/internal/platform"
	"hcilab/internal/platform/bmc"
)

// network is how the operator's machine reaches what is around it.
type network interface {
	resolve(ctx context.Context, host string) ([]netip.Addr, error)
	nameservers() []netip.Addr
	// source is the address from which this machine would talk to another.
	source(to netip.Addr) netip.Addr
	openBMC(platform.BMC, *platform.AddressBook) (platform.Switch, error)
}

// machine is the real network.
type machine struct{}

func (machine) resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	return (*platform.AddressBook)(nil).Lookup(ctx, host)
}

func (machine) openBMC(c platform.BMC, book *platform.AddressBook) (platform.Switch, error) {
	return bmc.Open(c, book)
}

// With systemd-resolved, the first file names only its stub, and the second the real servers.
func (machine) nameservers() []netip.Addr {
	return nameserversIn("/etc/resolv.conf", "/run/systemd/resolve/resolv.conf")
}

var nameserverLine = regexp.MustCompile(`(?m)^nameserver[ \t]+([^\s#;]+)`)

func nameserversIn(paths ...string) (servers []netip.Addr) {
	for _, path := range paths {
		text, _ := os.ReadFile(path) // an absent file names none
		for _, line := range nameserverLine.FindAllStringSubmatch(string(text), -1) {
			if address, err := netip.ParseAddr(line[1]); err == nil {
				servers = append(servers, address)
			}
		}
	}
	return servers
}

// source sends nothing: connecting a UDP socket only chooses its route.
func (machine) source(to netip.Addr) netip.Addr {
	conn, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(netip.AddrPortFrom(to, 443)))
	if err != nil {
		return netip.Addr{}
	}
	defer conn.Close() //nolint:errcheck // nothing was written
	local, _ := netip.ParseAddrPort(conn.LocalAddr().String())
	return local.Addr().Unmap()
}
