package fakeprism

import (
	"errors"
	"net/http"
	"strings"

	"github.com/google/uuid"
	"github.com/nutanix/ntnx-api-golang-clients/vmm-go-client/v4/models/vmm/v4/ahv/config"
)

const relVM = "vmm:ahv:config:vm"

type vm struct {
	config.Vm // as a GET shows it
	received  Received
	on        *host
	version   int
	late      lateCategories
	intent    object // its spec, if the v3 API made it
}

// Received is a VM as the request to create it described it.
type Received struct {
	Spec               *config.Vm
	UserData, Metadata []byte // the files of its config drive
}

// Received gives what a VM was created from, which the API never shows again.
func (s *Server) Received(name string) (Received, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, v := range s.vms {
		if *v.Name == name {
			return v.received, true
		}
	}
	return Received{}, false
}

// RemoveVM deletes a VM behind Terraform's back.
func (s *Server) RemoveVM(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	v, err := byID(s.vms, "VM", id)
	must(err)
	s.vms = without(s.vms, v)
}

// FailOver is HA after the loss of a host: each of its VMs that a policy lets go starts on another.
func (s *Server) FailOver(from, to string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, v := range s.vms {
		if pin, h := s.pinOf(v), s.hostNamed(to); v.on == s.hostNamed(from) && (pin == nil || s.allows(pin, h)) {
			v.runOn(h)
		}
	}
}

func (s *Server) listVMs(r *http.Request) (reply, error) {
	return list(r, s.vms, "extId", "name", "cluster/extId")
}

func (s *Server) getVM(r *http.Request) (reply, error) {
	v, err := byID(s.vms, "VM", r.PathValue("id"))
	if err != nil {
		return reply{}, err
	}
	v.stirDisks()
	return found(v, etag(*v.ExtId, v.version)), nil
}

// newVM checks a request, and gives the VM that its task will add.
func (s *Server) newVM(spec *config.Vm) (v *vm, err error) {
	if err := s.checkVM(spec); err != nil {
		return nil, err
	}
	if suffix := s.faults.refusedVM; suffix != "" && strings.HasSuffix(*spec.Name, suffix) {
		return nil, invalid("the VM %s is refused", *spec.Name)
	}
	v = &vm{Vm: *recode[config.Vm](spec), received: Received{Spec: spec}}
	// The request's host is not a placement, and its customization is never shown again.
	v.ExtId, v.PowerState, v.Host, v.GuestCustomization = new(uuid.NewString()), config.POWERSTATE_OFF.Ref(), nil, nil
	v.received.UserData, v.received.Metadata, err = configDrive(spec)
	return v, err
}

func (s *Server) createVM(r *http.Request) (reply, error) {
	spec, err := decode[config.Vm](r)
	if err != nil {
		return reply{}, err
	}
	v, err := s.newVM(spec)
	if err != nil {
		return reply{}, err
	}
	return s.accept(CreateVM, entity{relVM, *v.ExtId, *v.Name}, func() error {
		if err := s.createDevices(v); err != nil {
			return err
		}
		s.vms = append(s.vms, v)
		return nil
	})
}

// currentVM is the VM that a change names, if the client has seen its latest version.
func (s *Server) currentVM(r *http.Request) (*vm, error) {
	v, err := byID(s.vms, "VM", r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	return v, checkETag(r, etag(*v.ExtId, v.version))
}

func (s *Server) powerOn(r *http.Request) (reply, error) {
	v, err := s.currentVM(r)
	if err != nil {
		return reply{}, err
	}
	return s.accept(PowerOn, entity{relVM, *v.ExtId, *v.Name}, func() error {
		if v.on != nil {
			return errors.New("the VM is already on")
		}
		h, err := s.place(v)
		if err != nil {
			return err
		}
		v.runOn(h)
		s.learnAddresses(v)
		return nil
	})
}

func (v *vm) runOn(h *host) {
	v.on, v.PowerState, v.Host = h, config.POWERSTATE_ON.Ref(), config.NewHostReference()
	v.Host.ExtId = h.ExtId
	v.version++
}

func (s *Server) deleteVM(r *http.Request) (reply, error) {
	v, err := s.currentVM(r)
	if err != nil {
		return reply{}, err
	}
	return s.accept(DeleteVM, entity{relVM, *v.ExtId, *v.Name}, func() error {
		s.vms = without(s.vms, v)
		return nil
	})
}

func (s *Server) checkVM(spec *config.Vm) error {
	if err := checkName("VM name", spec.Name, 80); err != nil {
		return err
	}
	if spec.Cluster == nil || value(spec.NumSockets) < 1 || value(spec.MemorySizeBytes) < 1 {
		return invalid("a VM needs a cluster, numSockets and memorySizeBytes")
	}
	if _, err := byID(s.clusters, "cluster", value(spec.Cluster.ExtId)); err != nil {
		return err
	}
	return s.checkCategories(ids(spec.Categories))
}
