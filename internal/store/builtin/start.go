package builtin

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strings"
	"syscall"

	"hcilab/internal/store"
)

// Options is what a start may change. What is left out stays as it was, and a new store is on loopback.
type Options struct {
	// SecretKey is the operator's. A new store without one generates it.
	SecretKey string
	// Address is one of this machine's. Without it, Manager names the environment variable
	// that names a cluster's manager, and the store takes the address by which this machine reaches that.
	Address, Manager string
	Port             uint16
	// GuestAddress is one more name or address that the certificate must cover.
	GuestAddress string
}

// Start returns once the store serves. It does so until Stop, whatever becomes of ctx or the caller.
// A store that already serves as asked is left alone. The caller holds the folder against other starts and stops.
func (f Folder) Start(ctx context.Context, o Options) (store.Config, error) {
	was, err := f.Config()
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return was, err
	}
	scheme, address, _ := strings.Cut(was.Endpoint, "://")
	last, _ := netip.ParseAddrPort(address) // a new store has none
	at, err := o.place(ctx, last)
	if err != nil {
		return was, err
	}
	config := was
	config.Bucket, config.Region, config.AccessKey = "hcilab", "us-east-1", "hcilab"
	config.SecretKey = cmp.Or(o.SecretKey, was.SecretKey, rand.Text())
	hosts := append([]string{at.Addr().String()}, strings.Fields(o.GuestAddress)...)
	// The guests of a migrated store have no CA. That one stays as it was, on loopback.
	plain := scheme == "http" && at.Addr().IsLoopback() && o.GuestAddress == ""
	certified := plain || f.covers(was.CAPEM, hosts)
	if at == last && config == was && certified && f.serving() {
		return config, f.Want()
	}
	if !certified && at == last && len(f.Keys()) > 0 && o.GuestAddress == "" {
		return was, fmt.Errorf("%s is lost or damaged, and the fleet trusts no other; put it back, or destroy and apply again", f.Path(CertificateFile))
	}
	if f.serving() {
		if err := f.Stop(ctx); err != nil {
			return was, err
		}
	}

	listener, err := listen(at)
	// Only a store that no fleet can be looking for may move unasked.
	if errors.Is(err, syscall.EADDRINUSE) && o.Port == 0 && !f.Wanted() && len(f.Keys()) == 0 {
		listener, err = listen(netip.AddrPortFrom(at.Addr(), 0))
	}
	if err != nil {
		return was, err
	}
	defer func() { _ = listener.Close() }() // the server has its own copy
	config.Endpoint = "https://" + listener.Addr().String()
	if plain {
		config.Endpoint = "http://" + listener.Addr().String()
	} else if !certified {
		if config.CAPEM, err = f.certify(hosts); err != nil {
			return was, err
		}
	}
	if err := errors.Join(os.MkdirAll(f.Path(Objects, config.Bucket), 0o700), f.write(ConfigFile, config), f.Want()); err != nil {
		return was, err
	}
	return config, f.launch(listener)
}

// place gives where to listen, with the port zero if any will do.
func (o Options) place(ctx context.Context, last netip.AddrPort) (netip.AddrPort, error) {
	address := cmp.Or(last.Addr(), netip.AddrFrom4([4]byte{127, 0, 0, 1}))
	var err error
	if o.Address != "" {
		if address, err = netip.ParseAddr(o.Address); err != nil || address.IsUnspecified() || address.Zone() != "" {
			err = fmt.Errorf("the store cannot listen on %q; give one IP address of this machine, such as 10.0.0.5", o.Address)
		}
	} else if o.Manager != "" {
		address, err = toward(ctx, o.Manager)
	}
	return netip.AddrPortFrom(address.Unmap(), cmp.Or(o.Port, last.Port())), err
}
