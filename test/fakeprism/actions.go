package fakeprism

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/google/uuid"
	clusterconfig "github.com/nutanix/ntnx-api-golang-clients/clustermgmt-go-client/v4/models/clustermgmt/v4/config"
	"github.com/nutanix/ntnx-api-golang-clients/clustermgmt-go-client/v4/models/clustermgmt/v4/operations"
	protection "github.com/nutanix/ntnx-api-golang-clients/dataprotection-go-client/v4/models/dataprotection/v4/config"
	"github.com/nutanix/ntnx-api-golang-clients/vmm-go-client/v4/models/vmm/v4/ahv/config"
)

const (
	relHost          = "clustermgmt:config:host"
	relRecoveryPoint = "dataprotection:config:recovery-point"
)

// clusterRoutes are the inventory, images, tasks, statistics and what a run's actions call.
func (s *Server) clusterRoutes() map[string]handler {
	const (
		images      = "/api/vmm/v4.2/content/images"
		points      = "/api/dataprotection/v4.2/config/recovery-points"
		stats       = "/api/clustermgmt/v4.2/stats"
		hostActions = "/api/clustermgmt/v4.2/operations/clusters/{cluster}/hosts/{id}/$actions"
	)
	return map[string]handler{
		"GET " + clustersPath + "/clusters":           s.listClusters,
		"GET " + clustersPath + "/hosts":              s.listHosts,
		"GET " + clustersPath + "/storage-containers": s.listContainers,
		"GET /api/networking/v4.2/config/subnets":     s.listSubnets,
		"GET /api/prism/v4.2/config/tasks/{id}":       s.getTask,
		"GET /api/prism/v4.2/config/tasks":            s.listTasks,
		"GET /api/nutanix/v3/tasks/{id}":              s.getTaskV3,

		"GET " + images:              s.listImages,
		"POST " + images:             s.createImage,
		"GET " + images + "/{id}":    s.getImage,
		"DELETE " + images + "/{id}": s.deleteImage,

		"POST /api/nutanix/v3/images":          s.createImageV3,
		"GET /api/nutanix/v3/images/{id}":      s.getImageV3,
		"PUT /api/nutanix/v3/images/{id}/file": s.uploadImage,

		"POST " + vmsPath + "/{id}/$actions/power-off":               s.powerOff,
		"POST " + vmsPath + "/{id}/$actions/migrate-to-host":         s.migrate,
		"POST " + vmsPath + "/{id}/$actions/associate-categories":    s.associate,
		"POST " + vmsPath + "/{id}/$actions/disassociate-categories": s.disassociate,
		"POST " + hostActions + "/enter-host-maintenance":            s.enterMaintenance,
		"POST " + hostActions + "/exit-host-maintenance":             s.exitMaintenance,

		"GET " + points:              s.listRecoveryPoints,
		"POST " + points:             s.createRecoveryPoint,
		"DELETE " + points + "/{id}": s.deleteRecoveryPoint,

		"GET " + clustersPath + "/clusters/{id}":                 s.getCluster,
		"GET " + clustersPath + "/clusters/{cluster}/hosts/{id}": s.getHost,
		"GET " + stats + "/clusters/{cluster}/hosts/{id}":        s.hostStats,
		"GET " + stats + "/storage-containers/{id}":              s.containerStats,

		"GET /api/vmm/v4.2/ahv/policies/vm-host-affinity-policies/{id}/vm-compliance-states": s.listCompliance,

		"GET " + elementPath + "v2.0/cluster/domain_fault_tolerance_status/{$}": s.proxy(s.resiliency),
		"GET " + elementPath + "v2.0/ha/{$}":                                    s.proxy(s.getHA),
		"GET " + elementPath + "v1/vms":                                         s.proxy(s.listControllersV1),
		"GET " + elementPath + "v1/vms/{id}/stats/{$}":                          s.proxy(s.controllerStats),
	}
}

// vmTask accepts an action on a VM whatever its ETag, and fails the task if that is stale by the time it runs.
func (s *Server) vmTask(r *http.Request, operation Operation, work func(*vm) error) (reply, error) {
	v, err := byID(s.vms, "VM", r.PathValue("id"))
	if err != nil {
		return reply{}, err
	}
	seen := r.Header.Get("If-Match")
	if seen == "" {
		return reply{}, checkETag(r, etag(*v.ExtId, v.version))
	}
	return s.accept(operation, entity{relVM, *v.ExtId, *v.Name}, func() error {
		if seen != etag(*v.ExtId, v.version) {
			return errStale
		}
		v.version++
		return work(v)
	})
}

func (s *Server) powerOff(r *http.Request) (reply, error) {
	return s.vmTask(r, ChangeVM, func(v *vm) error {
		if v.on == nil {
			return errors.New("the VM is already off")
		}
		v.stop()
		return nil
	})
}

func (v *vm) stop() {
	v.on, v.PowerState, v.Host = nil, config.POWERSTATE_OFF.Ref(), nil
	v.version++
}

// vmAction serves an action on a VM whose body is a T.
func vmAction[T any](s *Server, r *http.Request, operation Operation, work func(*vm, *T) error) (reply, error) {
	params, err := decode[T](r)
	if err != nil {
		return reply{}, err
	}
	return s.vmTask(r, operation, func(v *vm) error { return work(v, params) })
}

func (s *Server) migrate(r *http.Request) (reply, error) {
	return vmAction(s, r, MigrateVM, func(v *vm, params *config.VmMigrateToHostParams) error {
		to, err := byID(s.hosts, "host", value(value(params.Host).ExtId))
		switch pin := s.pinOf(v); {
		case err != nil:
			return err
		case v.on == nil || v.on == to:
			return errors.New("the VM is off, or on that host already")
		case !to.runsVMs() || *to.Cluster.Uuid != *v.Cluster.ExtId:
			return errors.New("that host cannot take the VM")
		case pin != nil && !s.allows(pin, to):
			return errors.New("the VM's affinity policy forbids that host")
		}
		v.runOn(to)
		return nil
	})
}

func (s *Server) associate(r *http.Request) (reply, error) {
	return vmAction(s, r, ChangeVM, func(v *vm, params *config.AssociateVmCategoriesParams) error {
		err := s.checkCategories(ids(params.Categories))
		if err == nil {
			v.recategorize()
			v.Categories = append(v.Categories, params.Categories...)
		}
		return err
	})
}

func (s *Server) disassociate(r *http.Request) (reply, error) {
	return vmAction(s, r, ChangeVM, func(v *vm, params *config.DisassociateVmCategoriesParams) error {
		had := len(v.Categories)
		v.recategorize()
		v.Categories = slices.DeleteFunc(v.Categories, func(c config.CategoryReference) bool { return slices.Contains(ids(params.Categories), *c.ExtId) })
		if had-len(v.Categories) != len(params.Categories) {
			return errors.New("the VM does not have that category")
		}
		return nil
	})
}

// enterMaintenance moves a host's VMs away, and fails if a policy holds one there.
func (s *Server) enterMaintenance(r *http.Request) (reply, error) {
	h, err := s.hostAt(r)
	if err != nil {
		return reply{}, err
	}
	spec, err := decode[operations.EnterHostMaintenanceSpec](r)
	if err != nil {
		return reply{}, err
	}
	if value(spec.ShouldShutdownNonMigratableUvms) {
		return reply{}, invalid("the simulator will not shut down other people's VMs")
	}
	return s.accept(Maintenance, entity{relHost, *h.ExtId, *h.HostName}, func() error {
		if !h.runsVMs() {
			return errors.New("the host is in maintenance already")
		}
		s.lag(h)
		InMaintenance(&h.Host)
		for _, v := range s.vms {
			if v.on != h {
				continue
			}
			to, err := s.place(v)
			if err != nil {
				outOfMaintenance(&h.Host)
				return fmt.Errorf("%s cannot migrate: %w", *v.Name, err)
			}
			v.runOn(to)
		}
		return nil
	})
}

func outOfMaintenance(h *clusterconfig.Host) {
	h.MaintenanceState, h.Hypervisor.State = new("normal"), clusterconfig.HYPERVISORSTATE_ACROPOLIS_NORMAL.Ref()
}

// exitMaintenance brings no VM back, so that no client counts on that.
func (s *Server) exitMaintenance(r *http.Request) (reply, error) {
	h, err := s.hostAt(r)
	if err == nil {
		_, err = decode[operations.HostMaintenanceCommonSpec](r)
	}
	if err != nil {
		return reply{}, err
	}
	return s.accept(Maintenance, entity{relHost, *h.ExtId, *h.HostName}, func() error {
		if h.runsVMs() {
			return errors.New("the host is not in maintenance")
		}
		s.lag(h)
		outOfMaintenance(&h.Host)
		return nil
	})
}

// AddRecoveryPoint registers one of somebody else's.
func (s *Server) AddRecoveryPoint(name string) {
	point := protection.NewRecoveryPoint()
	point.ExtId, point.Name = new(uuid.NewString()), &name
	s.mu.Lock()
	defer s.mu.Unlock()
	s.points = append(s.points, point)
}

func (s *Server) listRecoveryPoints(r *http.Request) (reply, error) {
	return list(r, s.points, "extId", "name")
}

// createRecoveryPoint makes one that outlives its VM. Names may repeat.
func (s *Server) createRecoveryPoint(r *http.Request) (reply, error) {
	point, err := decode[protection.RecoveryPoint](r)
	if err != nil {
		return reply{}, err
	}
	if len(point.VmRecoveryPoints) != 1 {
		return reply{}, invalid("the simulator takes one VM in a recovery point")
	}
	if _, err := byID(s.vms, "VM", value(point.VmRecoveryPoints[0].VmExtId)); err != nil {
		return reply{}, err
	}
	point.ExtId = new(uuid.NewString())
	return s.accept(Protect, entity{relRecoveryPoint, *point.ExtId, value(point.Name)}, func() error {
		s.points = append(s.points, point)
		return nil
	})
}

func (s *Server) deleteRecoveryPoint(r *http.Request) (reply, error) {
	point, err := byID(s.points, "recovery point", r.PathValue("id"))
	if err != nil {
		return reply{}, err
	}
	return s.accept(Protect, entity{relRecoveryPoint, *point.ExtId, value(point.Name)}, func() error {
		s.points = without(s.points, point)
		return nil
	})
}
