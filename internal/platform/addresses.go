package platform

import (
	"context"
	"errors"
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"
)

// dialLimit bounds the attempt to connect to one address.
const dialLimit = 10 * time.Second

// AddressBook keeps the addresses that host names had before a fault, since the fault may take DNS with it.
// A nil one knows no name.
type AddressBook struct {
	// Resolve looks a name up. Nil is the system's resolver.
	Resolve func(ctx context.Context, host string) ([]netip.Addr, error)

	mu    sync.Mutex
	known map[string][]netip.Addr
}

// Add takes in what Entries gave.
func (b *AddressBook) Add(entries map[string][]netip.Addr) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.known == nil {
		b.known = map[string][]netip.Addr{}
	}
	maps.Copy(b.known, entries)
}

// Entries gives all that it knows.
func (b *AddressBook) Entries() map[string][]netip.Addr {
	if b == nil {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return maps.Clone(b.known)
}

// Lookup gives a host's addresses. It asks DNS only for a name that is new to it, and keeps the answer.
func (b *AddressBook) Lookup(ctx context.Context, host string) ([]netip.Addr, error) {
	if address, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{address.Unmap()}, nil
	}
	if known := b.Entries()[host]; len(known) > 0 {
		return known, nil
	}
	resolve := systemResolve
	if b != nil && b.Resolve != nil {
		resolve = b.Resolve
	}
	found, err := resolve(ctx, host)
	if err == nil && b != nil {
		b.Add(map[string][]netip.Addr{host: found})
	}
	return found, err
}

func systemResolve(ctx context.Context, host string) ([]netip.Addr, error) {
	found, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	for i := range found {
		found[i] = found[i].Unmap()
	}
	return slices.Compact(found), err
}

// DialContext is for http.Transport, which still checks a certificate against the name.
func (b *AddressBook) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	found, failures := b.Lookup(ctx, host)
	for _, ip := range found {
		conn, err := (&net.Dialer{Timeout: dialLimit}).DialContext(ctx, network, net.JoinHostPort(ip.String(), port))
		if err == nil {
			return conn, nil
		}
		failures = errors.Join(failures, err)
	}
	if failures == nil {
		failures = &net.DNSError{Err: "no address", Name: host, IsNotFound: true}
	}
	return nil, failures
}
