package vsphere

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	hypervisor "hcilab/internal/platform"
	"hcilab/internal/platform/vsphere"
	"hcilab/test/vcsim"
)

func ask(t *testing.T, d *vsphere.Driver) error {
	_, err := d.Locate(t.Context())
	return err
}

func TestDriverCredentials(t *testing.T) {
	b := newBench(t)
	t.Setenv("VSPHERE_PASSWORD", "")
	require.ErrorContains(t, ask(t, b.driver()), "needs VSPHERE_SERVER, VSPHERE_USER and VSPHERE_PASSWORD")

	t.Setenv("VSPHERE_PASSWORD", "mistyped")
	err := ask(t, b.driver())
	require.ErrorContains(t, err, "check VSPHERE_USER and VSPHERE_PASSWORD")
	require.NotContains(t, err.Error(), "mistyped")

	t.Setenv("VSPHERE_ALLOW_UNVERIFIED_SSL", "")
	require.ErrorContains(t, ask(t, b.driver()), "certificate")
}

func TestARefusedLoginIsTriedAgainSlowly(t *testing.T) {
	b := newBench(t)
	d, now := b.driver(), time.Now()
	d.Now = func() time.Time { return now }
	// tries asks every 15 s for a while, and gives the minutes at which a login was tried: each has an error of its own.
	tries := func(span time.Duration) (minutes []float64) {
		var last error
		for since := time.Duration(0); since < span; since, now = since+15*time.Second, now.Add(15*time.Second) {
			err := ask(t, d)
			require.ErrorContains(t, err, "unless vCenter is starting")
			if !errors.Is(err, last) {
				minutes = append(minutes, since.Minutes())
			}
			last = err
		}
		return minutes
	}
	b.Set(vcsim.State{Starting: true})
	require.Equal(t, []float64{0, 1, 3, 7, 15, 31, 47}, tries(63*time.Minute), "the password may be wrong")
	b.Set(vcsim.State{})
	require.NoError(t, ask(t, d))

	b.Restart(t)
	b.Set(vcsim.State{Starting: true})
	require.Equal(t, []float64{0, 1, 2, 3}, tries(4*time.Minute), "the password has worked")
	b.Set(vcsim.State{})
	require.NoError(t, ask(t, d))
}

func TestVCenterIsReachedWithoutDNS(t *testing.T) {
	b := newBench(t)
	b.MakeVSAN()
	address, port, err := net.SplitHostPort(b.Env["VSPHERE_SERVER"])
	require.NoError(t, err)
	const name = "vcenter.localhost"
	t.Setenv("VSPHERE_SERVER", net.JoinHostPort(name, port))
	b.config.Book = &hypervisor.AddressBook{Resolve: func(context.Context, string) ([]netip.Addr, error) { return nil, errors.New("DNS is gone") }}
	require.ErrorContains(t, ask(t, b.driver()), "DNS is gone")

	b.config.Book.Add(map[string][]netip.Addr{name: {netip.MustParseAddr(address)}})
	d := b.driver()
	require.NoError(t, health(t, d).Ready())
	require.Equal(t, vcsim.Policy, facts(t, d).Storage[0].Policy)
	survey, err := d.Survey(t.Context())
	require.NoError(t, err)
	require.Equal(t, name, survey.Manager)
}
