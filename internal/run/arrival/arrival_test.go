package arrival

import (
	"context"
	"errors"
	"net/url"
	"strings"
	"testing"
	"time"

	"hcilab/internal/plan"
	"hcilab/internal/platform"
	"hcilab/internal/testenv"
)

func TestLimitFollowsTheArrivalTimeout(t *testing.T) {
	for arrival, want := range map[time.Duration]time.Duration{
		10 * time.Second: 10 * time.Second, 8 * time.Minute: 5 * time.Minute, 20 * time.Minute: 5 * time.Minute, time.Hour: 15 * time.Minute,
	} {
		if got := Limit(&plan.Plan{Timeouts: plan.Timeouts{ArrivalS: arrival.Seconds()}}); got != want {
			t.Errorf("for %s: %s, want %s", arrival, got, want)
		}
	}
}

func TestClockCountsNeitherProgressNorOutages(t *testing.T) {
	var clock Clock
	now := time.Now()
	for i, look := range []struct{ after, joined, want int }{{0, 0, 0}, {30, 0, 30}, {600, 0, 30}, {5, 0, 35}, {5, 1, 0}, {7, 1, 7}} {
		now = now.Add(time.Duration(look.after) * time.Second)
		if got := clock.Waited(now, look.joined); got != time.Duration(look.want)*time.Second {
			t.Errorf("look %d: %s, want %d s", i, got, look.want)
		}
	}
}

func TestExplainNamesTheLikelyCause(t *testing.T) {
	p := testenv.Plan(2, nil)
	guest := func(name string, addresses ...string) []platform.Guest {
		return []platform.Guest{{Name: name, Addresses: platform.ParseAddresses(addresses...)}}
	}
	for name, c := range map[string]struct {
		host      string
		guests    []platform.Guest
		err       error
		others    bool
		want, not string
	}{
		"no DHCP":       {guests: guest("lab-0a1b2c3d-vm-1", "fe80::1", "169.254.3.4"), want: "probably has no DHCP", not: "firewall"},
		"a firewall":    {guests: guest("lab-0a1b2c3d-vm-1", "fe80::1", "10.0.40.7"), want: "vm-1 has the address 10.0.40.7, so the likely cause is a firewall", not: "DNS"},
		"a name":        {host: "s3.example.com", guests: guest("lab-0a1b2c3d-vm-1", "10.0.40.7"), want: "does not know s3.example.com", not: "DHCP"},
		"another fleet": {guests: guest("lab-ffffffff-vm-1", "10.0.40.7"), want: "none of them running", not: "10.0.40.7"},
		"no platform":   {err: errors.ErrUnsupported, want: "Likely causes are", not: "Other VMs"},
		"one node":      {others: true, guests: guest("lab-0a1b2c3d-vm-1"), want: "VLAN reaches node-b,", not: "node-a"},
	} {
		site := Site{Plan: p, Store: &url.URL{Scheme: "https", Host: "10.0.0.5:9000"}, Guests: func(context.Context) ([]platform.Guest, error) { return c.guests, c.err }}
		if c.host != "" {
			site.Store.Host = c.host
		}
		got := site.Explain(t.Context(), p.VMs()[1:], c.others)
		if !strings.HasPrefix(got, "vm-1 did not reach the store at https://"+site.Store.Host+" within 2m0s.") || !strings.Contains(got, c.want) || strings.Contains(got, c.not) {
			t.Errorf("%s: %s", name, got)
		}
	}
}
