package bmc

import (
	"context"
	"errors"
	"fmt"

	"github.com/bougou/go-ipmi/pkg/command/chassis"
	"github.com/bougou/go-ipmi/pkg/types"

	"hcilab/internal/platform"
)

func (i *ipmi) State(ctx context.Context) (platform.Power, error) {
	s, err := i.logIn(ctx)
	if err != nil {
		return 0, err
	}
	defer s.Close()
	return s.state(ctx)
}

func (s *ipmiSession) state(ctx context.Context) (platform.Power, error) {
	status, err := s.client.GetChassisStatus(ctx)
	switch {
	case err != nil:
		return 0, fmt.Errorf("reading its power state: %w", err)
	case status.PowerIsOn:
		return platform.PowerOn, nil
	}
	return platform.PowerOff, nil
}

func (i *ipmi) Identify(ctx context.Context) (platform.Identity, error) {
	s, err := i.logIn(ctx)
	if err != nil {
		return platform.Identity{}, err
	}
	defer s.Close()
	// What a BMC lacks is left out. What got lost on the way is not, since it might have spoken against a match.
	var id platform.Identity
	if reply, err := s.client.GetSystemGUID(ctx); err == nil {
		id.UUID = swapFields(reply.GUID).String() // most makers send SMBIOS's bytes, and Match takes the other orders too
	} else if unanswered(err) {
		return id, fmt.Errorf("reading its system GUID: %w", err)
	}
	if id.Serials, err = s.serials(ctx); err != nil {
		return id, fmt.Errorf("reading its FRU inventory: %w", err)
	}
	id.BMCs = append(id.BMCs, s.at)
	return telling(id), nil
}

// serials reads the product's and the board's, each by itself so that one damaged area does not hide the other.
func (s *ipmiSession) serials(ctx context.Context) (serials []string, err error) {
	const builtIn = 0
	var header types.FRUCommonHeader
	reply, err := s.client.ReadFRUData(ctx, builtIn, 0, types.FRUCommonHeaderSize)
	if unanswered(err) {
		return nil, err
	}
	if readable := err == nil && header.Unpack(reply.Data) == nil && header.FormatVersion == types.FRUFormatVersion; !readable {
		return nil, nil
	}
	if header.ProductOffset8B > 0 {
		if area, err := s.client.GetFRUAreaProduct(ctx, builtIn, 8*uint16(header.ProductOffset8B)); err == nil && area != nil {
			serials = append(serials, types.FRUFieldString(area.SerialNumberTypeLength, area.SerialNumber))
		} else if unanswered(err) {
			return nil, err
		}
	}
	if header.BoardOffset8B > 0 {
		if area, err := s.client.GetFRUAreaBoard(ctx, builtIn, 8*uint16(header.BoardOffset8B)); err == nil && area != nil {
			serials = append(serials, types.FRUFieldString(area.SerialNumberTypeLength, area.SerialNumber))
		} else if unanswered(err) {
			return nil, err
		}
	}
	return serials, nil
}

func (i *ipmi) Arm(ctx context.Context, to platform.Power) (platform.Trigger, error) {
	s, err := i.logIn(ctx)
	if err != nil {
		return nil, err
	}
	go s.keepAlive()
	return ipmiTrigger{s, to}, nil
}

// ipmiTrigger is an open session.
type ipmiTrigger struct {
	*ipmiSession
	to platform.Power
}

func (t ipmiTrigger) Fire(ctx context.Context) error {
	control := chassis.ChassisControlPowerDown
	if t.to == platform.PowerOn {
		control = chassis.ChassisControlPowerUp
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.open.Err() != nil {
		return errors.New("its session has been closed")
	}
	_, err := t.client.ChassisControl(ctx, control)
	if err == nil {
		return nil
	} else if unanswered(err) {
		return fmt.Errorf("it did not answer the request to switch the power, and may still act on it: %w", err)
	}
	// Some refuse a request for the present state.
	if state, _ := t.state(ctx); state == t.to {
		return nil
	}
	return fmt.Errorf("it refuses to switch the power: %w", err)
}
