// Package vsphere acts on a run's VMs and hosts through vCenter, and observes them.
package vsphere

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vmware/govmomi"
	"github.com/vmware/govmomi/fault"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/types"

	"hcilab/internal/platform"
)

// Keys of platform.Config.Settings. The values are managed object ids.
const (
	clusterSetting = "cluster"
	hostSetting    = "host." // and the node's name
)

// callLimit bounds a call that should answer at once, so that a vCenter or host that hangs reads as one that is down.
const callLimit = time.Minute

type ref = types.ManagedObjectReference

// Driver is a platform.Driver and a platform.Observer.
type Driver struct {
	cluster ref
	hosts   map[string]ref    // by node
	uuids   map[string]string // by VM

	// turn guards current, loggedIn and refused. It is a channel so that a caller can give up waiting.
	turn     chan struct{}
	current  *session
	loggedIn bool
	refused  error

	// leaving holds the nodes that are on their way into maintenance.
	leaving    sync.Map
	evacuation sync.Mutex

	downtime downtime
}

var _ platform.Observer = (*Driver)(nil)

// NewDriver takes the fleet as modules/vsphere describes it. It contacts nothing.
func NewDriver(config platform.Config) (platform.Driver, error) {
	d := &Driver{
		cluster: ref{Type: "ClusterComputeResource", Value: config.Settings[clusterSetting]},
		hosts:   map[string]ref{},
		uuids:   config.VMs,
		turn:    make(chan struct{}, 1),
	}
	for key, id := range config.Settings {
		if node, ok := strings.CutPrefix(key, hostSetting); ok {
			d.hosts[node] = ref{Type: "HostSystem", Value: id}
		}
	}
	if d.cluster.Value == "" || len(d.hosts) == 0 {
		return nil, errors.New("the vSphere settings lack the cluster or its hosts; use an hcilab from the modules' release")
	}
	return d, nil
}

func (d *Driver) nodes() []string { return slices.Sorted(maps.Keys(d.hosts)) }

// session is one login.
type session struct {
	*govmomi.Client
	// ahead is vCenter's clock minus this machine's. It is measured once, so that successive time windows meet exactly.
	ahead time.Duration
	// vms caches references by UUID.
	vms         sync.Map
	counterList atomic.Pointer[map[string]*types.PerfCounterInfo]
}

func (s *session) now() time.Time { return time.Now().Add(s.ahead) }

// do runs work in a session, and once more in a new one if vCenter has forgotten the first.
func (d *Driver) do(ctx context.Context, work func(*session) error) error {
	s, err := d.session(ctx, nil)
	if err != nil {
		return err
	}
	if err = work(s); !fault.Is(err, &types.NotAuthenticated{}) {
		return err
	}
	if s, err = d.session(ctx, s); err != nil {
		return err
	}
	return work(s)
}

func (d *Driver) session(ctx context.Context, stale *session) (*session, error) {
	select {
	case d.turn <- struct{}{}:
		defer func() { <-d.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if d.refused != nil {
		return nil, d.refused
	}
	if d.current != nil && d.current != stale {
		return d.current, nil
	}
	s, err := login(ctx)
	// Repeating a wrong password locks the account. But a vCenter that is starting up refuses a right one too.
	if fault.Is(err, &types.InvalidLogin{}) && !d.loggedIn {
		d.refused = fmt.Errorf("%w; check VSPHERE_USER and VSPHERE_PASSWORD", err)
		return nil, d.refused
	}
	d.current, d.loggedIn = s, d.loggedIn || err == nil
	return s, err
}

// login reads the variables that the provider reads.
func login(ctx context.Context) (*session, error) {
	server, user, password := os.Getenv("VSPHERE_SERVER"), os.Getenv("VSPHERE_USER"), os.Getenv("VSPHERE_PASSWORD")
	if server == "" || user == "" || password == "" {
		return nil, errors.New("hcilab needs VSPHERE_SERVER, VSPHERE_USER and VSPHERE_PASSWORD in its environment to reach vCenter")
	}
	insecure, _ := strconv.ParseBool(os.Getenv("VSPHERE_ALLOW_UNVERIFIED_SSL"))
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	client, err := govmomi.NewClient(ctx, &url.URL{Scheme: "https", Host: server, Path: "/sdk"}, insecure)
	if err != nil {
		return nil, fmt.Errorf("reaching vCenter: %w", err)
	}
	if err := client.Login(ctx, url.UserPassword(user, password)); err != nil {
		return nil, fmt.Errorf("logging in to %s: %w", server, err)
	}
	asked := time.Now()
	now, err := methods.GetCurrentTime(ctx, client)
	if err != nil {
		return nil, fmt.Errorf("reading vCenter's clock: %w", err)
	}
	return &session{Client: client, ahead: now.Sub(asked) - time.Since(asked)/2}, nil
}

// Close logs out. A session that cannot be ended expires by itself, so that is no error.
func (d *Driver) Close() error {
	d.turn <- struct{}{}
	defer func() { <-d.turn }()
	if d.current != nil {
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		defer cancel()
		_ = d.current.Logout(ctx)
		d.current = nil
	}
	return nil
}
