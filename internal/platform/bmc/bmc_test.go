package bmc

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"hcilab/internal/platform"
	"hcilab/internal/platform/bmc/ipmisim"
)

const wrongPassword = "hunter2"

var loopback = []netip.Addr{netip.MustParseAddr("127.0.0.1")}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fails wants an error that says each of want, and that blames the login only if want does.
func fails(t *testing.T, err error, want ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want %q", want)
	}
	for _, text := range want {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("%v; want %q", err, text)
		}
	}
	if says(err, wrongPassword) || says(err, ipmisim.Password) || says(err, PasswordVariable) != strings.Contains(strings.Join(want, " "), PasswordVariable) {
		t.Errorf("%v; it gives the password away, or is wrong about it", err)
	}
}

func openAs(t *testing.T, c platform.BMC, book *platform.AddressBook, username, password string) platform.Switch {
	t.Helper()
	t.Setenv(UsernameVariable, username)
	t.Setenv(PasswordVariable, password)
	s, err := Open(c, book)
	must(t, err)
	return s
}

func open(t *testing.T, c platform.BMC) platform.Switch {
	t.Helper()
	return openAs(t, c, nil, ipmisim.Username, ipmisim.Password)
}

func arm(t *testing.T, s platform.Switch, to platform.Power) platform.Trigger {
	t.Helper()
	armed, err := s.Arm(t.Context(), to)
	must(t, err)
	t.Cleanup(armed.Close)
	return armed
}

// set arms and fires.
func set(t *testing.T, s platform.Switch, to platform.Power) error {
	armed, err := s.Arm(t.Context(), to)
	if err != nil {
		return err
	}
	defer armed.Close()
	return armed.Fire(t.Context())
}

func wantState(t *testing.T, s platform.Switch, want platform.Power) {
	t.Helper()
	if got, err := s.State(t.Context()); err != nil || got != want {
		t.Fatalf("the state is %v, %v; want %v", got, err, want)
	}
}

func awaitState(t *testing.T, s platform.Switch, want platform.Power) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(250 * time.Millisecond) {
		if got, _ := s.State(t.Context()); got == want {
			return
		}
	}
	wantState(t, s, want)
}

// insist makes every kind of call, side by side and then again, and wants ErrLogin of each.
func insist(t *testing.T, s platform.Switch, want string) {
	t.Helper()
	for range 2 {
		errs := make([]error, 3)
		var calls sync.WaitGroup
		calls.Go(func() { _, errs[0] = s.State(t.Context()) })
		calls.Go(func() { _, errs[1] = s.Identify(t.Context()) })
		calls.Go(func() { errs[2] = set(t, s, platform.PowerOff) })
		calls.Wait()
		for _, err := range errs {
			if fails(t, err, want, PasswordVariable); !errors.Is(err, ErrLogin) {
				t.Errorf("%v is not ErrLogin", err)
			}
		}
	}
}

// cycleWithoutDNS reaches a BMC on loopback by a name that only a journal's address book knows.
func cycleWithoutDNS(t *testing.T, c platform.BMC) {
	t.Helper()
	_, port, err := net.SplitHostPort(c.Address)
	must(t, err)
	c.Address = "bmc.invalid:" + port
	book := &platform.AddressBook{Resolve: func(context.Context, string) ([]netip.Addr, error) { return nil, errors.New("DNS is gone") }}
	s := openAs(t, c, book, ipmisim.Username, ipmisim.Password)
	_, err = s.State(t.Context())
	fails(t, err, "DNS is gone")

	// Nothing listens at the first address.
	book.Add(map[string][]netip.Addr{"bmc.invalid": {netip.MustParseAddr("127.0.0.2"), loopback[0]}})
	id, err := s.Identify(t.Context())
	must(t, err)
	must(t, Match(c, id, platform.Identity{BMCs: loopback}))
	for _, to := range []platform.Power{platform.PowerOff, platform.PowerOn} {
		must(t, set(t, s, to))
		awaitState(t, s, to)
	}
}

func TestAddresses(t *testing.T) {
	for text, want := range map[string]address{"bmc": {"bmc", 623}, "127.0.0.1:9": {"127.0.0.1", 9}, "::1": {"::1", 623}, "[::1]:9": {"::1", 9}} {
		if got, err := parseAddress(text, 623); err != nil || got != want {
			t.Errorf("%s: %v, %v", text, got, err)
		}
	}
}

func TestOpenRefusesBadSettings(t *testing.T) {
	refused := func(c platform.BMC, password string, want ...string) {
		t.Helper()
		t.Setenv(UsernameVariable, ipmisim.Username)
		t.Setenv(PasswordVariable, password)
		_, err := Open(c, nil)
		fails(t, err, want...)
	}
	for _, text := range []string{"", "https://bmc", "root:" + wrongPassword + "@bmc", "bmc/redfish", "bmc:99999", "bmc:0"} {
		refused(platform.BMC{Protocol: "redfish", Address: text}, "x", "address")
	}
	refused(platform.BMC{Protocol: "ssh", Address: "bmc"}, "x", "ipmi or redfish")
	refused(platform.BMC{Protocol: "ipmi", Address: "bmc"}, "", PasswordVariable)
	refused(platform.BMC{Protocol: "ipmi", Address: "bmc"}, strings.Repeat(wrongPassword, 3), "20 in "+PasswordVariable)
	refused(platform.BMC{Protocol: "ipmi", Address: "bmc", Identity: "Default string"}, "x", "many machines")
}
