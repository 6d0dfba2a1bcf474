package vsphere

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vmware/govmomi"
	"github.com/vmware/govmomi/fault"
	"github.com/vmware/govmomi/performance"
	vimsession "github.com/vmware/govmomi/session"
	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
)

// A vCenter that is starting refuses a right password, so a refused login is tried again. But by default five
// refusals within three minutes lock an account, and a directory behind vCenter may be stricter. So the pause
// doubles, for a password that has never worked.
const (
	loginPause        = time.Minute
	longestLoginPause = 16 * time.Minute
)

// session is one login.
type session struct {
	*govmomi.Client
	// ahead is vCenter's clock minus this machine's. It is measured once, so that successive time windows meet exactly.
	ahead time.Duration
	// performance fetches the list of vCenter's counters, which is long, only once.
	performance *performance.Manager
	// vms caches references by UUID.
	vms       sync.Map
	indexed   atomic.Bool
	tolerates atomic.Int32
}

func (s *session) now() time.Time { return time.Now().Add(s.ahead) }

// refusal is the last login's InvalidLogin, which stands for every login until its pause is over.
type refusal struct {
	err   error
	at    time.Time
	pause time.Duration
}

func loggedOut(err error) bool { return fault.Is(err, &types.NotAuthenticated{}) }

// do runs work in a session, and once more in a new one if vCenter has forgotten the first.
func (d *Driver) do(ctx context.Context, work func(*session) error) error {
	s, err := d.session(ctx, nil)
	if err != nil {
		return err
	}
	if err = work(s); !loggedOut(err) {
		return err
	}
	if s, err = d.session(ctx, s); err != nil {
		return err
	}
	return work(s)
}

func (d *Driver) session(ctx context.Context, stale *session) (*session, error) {
	if d.turn.Acquire(ctx, 1) != nil {
		return nil, context.Cause(ctx)
	}
	defer d.turn.Release(1)
	if d.current != nil && d.current != stale {
		return d.current, nil
	}
	if d.Now().Sub(d.refused.at) < d.refused.pause {
		return nil, d.refused.err
	}
	var err error
	d.current, err = d.login(ctx)
	switch {
	case err == nil:
		d.loggedIn, d.refused = true, refusal{}
	case fault.Is(err, &types.InvalidLogin{}):
		pause := loginPause
		if !d.loggedIn {
			pause = min(max(2*d.refused.pause, loginPause), longestLoginPause)
		}
		err = fmt.Errorf("%w; unless vCenter is starting, check VSPHERE_USER and VSPHERE_PASSWORD (the next try is %d min after this one)", err, pause/time.Minute)
		d.refused = refusal{err, d.Now(), pause}
	}
	return d.current, err
}

const insecureVariable = "VSPHERE_ALLOW_UNVERIFIED_SSL"

func insecure() bool {
	yes, _ := strconv.ParseBool(os.Getenv(insecureVariable))
	return yes
}

func serverHost() string { return (&url.URL{Host: os.Getenv("VSPHERE_SERVER")}).Hostname() }

// login reads the variables that the provider reads.
func (d *Driver) login(ctx context.Context) (*session, error) {
	server, user, password := os.Getenv("VSPHERE_SERVER"), os.Getenv("VSPHERE_USER"), os.Getenv("VSPHERE_PASSWORD")
	if server == "" || user == "" || password == "" {
		return nil, errors.New("hcilab needs VSPHERE_SERVER, VSPHERE_USER and VSPHERE_PASSWORD in its environment to reach vCenter")
	}
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	transport := soap.NewClient(&url.URL{Scheme: "https", Host: server, Path: vim25.Path}, insecure())
	// govmomi's own TLS dialer would ask DNS, and heed no deadline.
	transport.DefaultTransport().DialTLSContext, transport.DefaultTransport().DialContext = nil, d.book.DialContext
	vim, err := vim25.NewClient(ctx, transport)
	if err != nil {
		return nil, fmt.Errorf("reaching vCenter: %w", err)
	}
	client := &govmomi.Client{Client: vim, SessionManager: vimsession.NewManager(vim)}
	if err := client.Login(ctx, url.UserPassword(user, password)); err != nil {
		return nil, fmt.Errorf("logging in to %s: %w", server, err)
	}
	asked := time.Now()
	now, err := methods.GetCurrentTime(ctx, client)
	if err != nil {
		return nil, fmt.Errorf("reading vCenter's clock: %w", err)
	}
	return &session{Client: client, ahead: now.Sub(asked) - time.Since(asked)/2, performance: performance.NewManager(vim)}, nil
}

// Close logs out. A session that cannot be ended expires by itself, so that is no error.
func (d *Driver) Close() error {
	_ = d.turn.Acquire(context.Background(), 1) // which never ends
	defer d.turn.Release(1)
	if d.current != nil {
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		defer cancel()
		_ = d.current.Logout(ctx)
		d.current = nil
	}
	return nil
}
