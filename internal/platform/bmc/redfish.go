package bmc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"hcilab/internal/platform"
)

const serviceRoot = "/redfish/v1/"

// redfish uses basic authentication, which takes none of a controller's few sessions.
type redfish struct {
	client redfishClient
	// path is the system's, once known.
	path atomic.Pointer[string]
}

func newRedfish(l login, at address, insecure bool, book *platform.AddressBook) *redfish {
	return &redfish{client: redfishClient{l, at, newTransport(insecure, book)}}
}

// discover finds the one system that the BMC manages, and reads it.
func (r *redfish) discover(ctx context.Context, c redfishClient) (resource, error) {
	// The root needs no login, and a BMC that let a wrong one pass there might still count it.
	anonymous := c
	anonymous.login = login{}
	root, err := anonymous.get(ctx, serviceRoot)
	if errors.Is(err, errRefused) {
		root, err = c.get(ctx, serviceRoot)
	}
	if hasStatus(err, http.StatusNotFound) {
		return root, fmt.Errorf("it has no Redfish service; enable that, or use ipmi (%w)", err)
	} else if err != nil {
		return root, err
	}
	systems, err := c.get(ctx, cmp.Or(root.text("Systems", "@odata.id"), serviceRoot+"Systems"))
	if err != nil {
		return systems, err
	}
	// Guessing among several could cut the power of a node that nobody named.
	members := systems.list("Members")
	stated, _ := systems.at("Members@odata.count").(float64)
	if n := max(len(members), int(stated)); n != 1 || len(members) != 1 {
		return systems, fmt.Errorf("it manages %d systems, and hcilab needs the BMC of one node; give the node's own BMC, not its chassis's, or use ipmi", n)
	} else if systems.text("Members@odata.nextLink") != "" && stated != 1 {
		return systems, errors.New("it manages more systems than one page holds, and hcilab needs the BMC of one node")
	}
	path := members[0].text("@odata.id")
	if path == "" {
		return systems, errors.New("its list of systems has no link to the system; update its firmware, or use ipmi")
	}
	system, err := c.get(ctx, path)
	if err == nil {
		r.path.Store(&path)
	}
	return system, err
}

func (r *redfish) State(ctx context.Context) (platform.Power, error) {
	if path := r.path.Load(); path != nil {
		if state, err := power(r.client.get(ctx, *path)); !hasStatus(err, http.StatusNotFound) {
			return state, err
		}
	}
	return power(r.discover(ctx, r.client))
}

// power takes the outcome of reading a system.
func power(system resource, err error) (platform.Power, error) {
	if err != nil {
		return 0, err
	}
	switch strings.ToLower(system.text("PowerState")) {
	case "on":
		return platform.PowerOn, nil
	case "off":
		return platform.PowerOff, nil
	case "":
		return 0, errors.New("its system has no PowerState now; if that lasts, use ipmi")
	}
	return 0, nil
}

func (r *redfish) Identify(ctx context.Context) (platform.Identity, error) {
	system, err := r.discover(ctx, r.client)
	if err != nil {
		return platform.Identity{}, err
	}
	id := platform.Identity{UUID: system.text("UUID"), Serials: []string{system.text("SerialNumber")}}
	// Dell's SKU is the service tag, and other makers' is a model. A Dell under another brand still has "DELL" in its UUID.
	if strings.HasPrefix(strings.ToLower(system.text("Manufacturer")), "dell") || strings.HasPrefix(strings.ToLower(id.UUID), "4c4c4544") {
		id.Serials = append(id.Serials, system.text("SKU"))
	}
	// Supermicro gives the board's own serial, which tells the nodes of one enclosure apart, only with the chassis.
	if chassis := system.list("Links", "Chassis"); len(chassis) == 1 && system.at("Oem", "Supermicro") != nil {
		own, err := r.client.getIfThere(ctx, chassis[0].text("@odata.id"))
		if err != nil {
			return platform.Identity{}, err
		}
		id.Serials = append(id.Serials, own.text("Oem", "Supermicro", "BoardSerialNumber"))
	}
	id.BMCs = append(id.BMCs, system.from)
	return telling(id), nil
}

func (r *redfish) Arm(ctx context.Context, to platform.Power) (platform.Trigger, error) {
	// The trigger has connections of its own, so that no other call takes the one that is open.
	t := &redfishTrigger{client: r.client, to: to}
	t.client.transport = r.client.transport.Clone()
	system, err := r.discover(ctx, t.client)
	if err == nil {
		err = t.aim(ctx, system)
	}
	if err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

type redfishTrigger struct {
	client                    redfishClient
	to                        platform.Power
	system, target, resetType string
}

func (t *redfishTrigger) aim(ctx context.Context, system resource) error {
	action := resource{value: system.at("Actions", "#ComputerSystem.Reset")}
	if t.system, t.target = system.path, action.text("target"); t.target == "" {
		return errors.New("its system has no reset action; check that its user has the operator role, or use ipmi")
	}
	allowed, err := t.resetTypes(ctx, action)
	if err != nil {
		return err
	}
	// A BMC that lists nothing allows what the standard has.
	allows := func(resetType string) bool { return len(allowed) == 0 || slices.Contains(allowed, resetType) }
	on := slices.DeleteFunc([]string{"On", "ForceOn"}, func(resetType string) bool { return !allows(resetType) })
	switch {
	case len(on) == 0:
		return fmt.Errorf("it allows neither On nor ForceOn, only %q, so it could not bring the power back; use ipmi", allowed)
	case t.to == platform.PowerOn:
		t.resetType = on[0]
	case allows("ForceOff"):
		t.resetType = "ForceOff"
	default:
		return fmt.Errorf("it does not allow ForceOff, only %q, so it cannot cut the power at once; use ipmi", allowed)
	}
	return nil
}

func (t *redfishTrigger) resetTypes(ctx context.Context, action resource) ([]string, error) {
	allowed := action.texts("ResetType@Redfish.AllowableValues")
	if len(allowed) > 0 {
		return allowed, nil
	}
	info, err := t.client.getIfThere(ctx, action.text("@Redfish.ActionInfo"))
	if err != nil {
		return nil, err
	}
	for _, parameter := range info.list("Parameters") {
		if parameter.text("Name") == "ResetType" {
			allowed = parameter.texts("AllowableValues")
		}
	}
	return allowed, nil
}

func (t *redfishTrigger) Fire(ctx context.Context) error {
	body := fmt.Sprintf(`{"ResetType":%q}`, t.resetType)
	// iDRAC10 refuses an action that has an If-Match, and some others one that has none.
	err := t.client.post(ctx, t.target, body, "")
	if hasStatus(err, http.StatusPreconditionRequired) {
		var system resource
		if system, err = t.client.get(ctx, t.system); err == nil {
			err = t.client.post(ctx, t.target, body, cmp.Or(system.etag, system.text("@odata.etag"), "*"))
		}
	}
	if _, answered := errors.AsType[*statusError](err); !answered || errors.Is(err, errRefused) || hasStatus(err, http.StatusForbidden) {
		return err
	}
	// Some refuse a request for the present state.
	if state, unread := power(t.client.get(ctx, t.system)); unread == nil && state == t.to {
		return nil
	}
	return fmt.Errorf("it refuses %s: %w", t.resetType, err)
}

func (t *redfishTrigger) Close() { t.client.transport.CloseIdleConnections() }
