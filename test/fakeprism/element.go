package fakeprism

import (
	"net/http"
	"slices"
	"strconv"
	"time"

	clusterconfig "github.com/nutanix/ntnx-api-golang-clients/clustermgmt-go-client/v4/models/clustermgmt/v4/config"
)

// elementPath is the API of a cluster's own Prism Element, which Prism Central passes on.
const elementPath = "/PrismGateway/services/rest/"

func (s *Server) proxy(answer func(*http.Request, *clusterconfig.Cluster, []*host) (any, error)) handler {
	return func(r *http.Request) (reply, error) {
		c, err := byID(s.clusters, "cluster", r.URL.Query().Get("proxyClusterUuid"))
		if err != nil {
			return reply{}, err
		}
		body, err := answer(r, c, slices.DeleteFunc(slices.Clone(s.hosts), func(h *host) bool { return *h.Cluster.Uuid != *c.ExtId }))
		return reply{status: http.StatusOK, body: body}, err
	}
}

// StopController shuts a host's controller VM down, or starts it. Nothing in the v4 API shows it.
func (s *Server) StopController(name string, stopped bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hostNamed(name).stopped = stopped
}

func (h *host) isOff() bool {
	return *h.Hypervisor.AcropolisConnectionState == clusterconfig.ACROPOLISCONNECTIONSTATE_DISCONNECTED
}

func (h *host) servesStorage() bool {
	return !h.stopped && !h.isOff() && *h.Hypervisor.State != clusterconfig.HYPERVISORSTATE_ENTERED_MAINTENANCE_MODE
}

// ResiliencyReads counts how often it has been told.
func (s *Server) ResiliencyReads() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.faults.resiliencyReads
}

// resiliency is that of a cluster in a single block, which can never do without a block.
func (s *Server) resiliency(_ *http.Request, c *clusterconfig.Cluster, hosts []*host) (any, error) {
	s.faults.resiliencyReads++
	part := func(tolerable int, why string) object {
		o := object{"number_of_failures_tolerable": max(0, tolerable), "under_computation": false, "details": nil}
		if tolerable < 1 {
			o["details"] = object{"message": why}
		}
		return o
	}
	built := *c.Config.FaultToleranceState.CurrentMaxFaultTolerance
	services, data := built, built
	for _, h := range hosts {
		if !h.servesStorage() {
			services--
		}
	}
	if s.faults.rebuilding > 0 {
		data--
	}
	domain := func(kind string, parts object) object {
		return object{"domain_type": kind, "component_fault_tolerance_status": parts, "cluster_under_replicated_data_bytes": s.faults.rebuilding}
	}
	extents := part(data, "some data lacks a copy")
	return []object{
		domain("RACKABLE_UNIT", object{"STATIC_CONFIGURATION": part(0, "there is only one block")}),
		domain("NODE", object{"STATIC_CONFIGURATION": part(built, "there are too few nodes"), "EXTENT_GROUPS": extents, "STARGATE_HEALTH": part(services, "a node's storage service is down")}),
		domain("DISK", object{"EXTENT_GROUPS": extents, "METADATA": part(built+1, "")}),
	}, nil
}

func (*Server) getHA(*http.Request, *clusterconfig.Cluster, []*host) (any, error) {
	return object{"failover_enabled": true, "num_host_failures_to_tolerate": 0, "reservation_type": "NoReservations", "ha_state": "BestEffort"}, nil
}

// controllerID is how the v1 API names a VM.
func (h *host) controllerID() string { return *h.Cluster.Uuid + "::" + h.controller }

func (*Server) listControllersV1(r *http.Request, _ *clusterconfig.Cluster, hosts []*host) (any, error) {
	if r.URL.Query().Get("filterCriteria") != "is_cvm==1" {
		return nil, invalid("the simulator lists only controller VMs here")
	}
	var vms []object
	for _, h := range hosts {
		power := map[bool]string{true: "on", false: "off"}[h.servesStorage()]
		vms = append(vms, object{"vmId": h.controllerID(), "controllerVm": true, "hostUuid": *h.ExtId, "powerState": power})
	}
	return object{"entities": vms}, nil
}

func (s *Server) controllerStats(r *http.Request, _ *clusterconfig.Cluster, hosts []*host) (any, error) {
	query := r.URL.Query()
	start, startErr := strconv.ParseInt(query.Get("startTimeInUsecs"), 10, 64)
	end, endErr := strconv.ParseInt(query.Get("endTimeInUsecs"), 10, 64)
	seconds, err := number(query, "intervalInSecs", 0)
	switch {
	case !slices.ContainsFunc(hosts, func(h *host) bool { return h.controllerID() == r.PathValue("id") }):
		return nil, refuse(http.StatusNotFound, "the simulator has statistics of controller VMs only")
	case startErr != nil || endErr != nil || err != nil || seconds < 1 || query.Get("metrics") != "hypervisor_cpu_usage_ppm":
		return nil, invalid("the simulator needs a start, an end, an interval and metrics=hypervisor_cpu_usage_ppm")
	}
	values := []int{}
	for at := time.UnixMicro(start); at.UnixMicro() <= end && !at.After(s.now()) && !s.faults.noStatistics; at = at.Add(time.Duration(seconds) * time.Second) {
		values = append(values, ControllerCPUppm)
	}
	return object{"statsSpecificResponses": []object{{"successful": true, "metric": query.Get("metrics"), "startTimeInUsecs": start, "intervalInSecs": seconds, "values": values}}}, nil
}
