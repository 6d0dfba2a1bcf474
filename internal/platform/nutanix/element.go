package nutanix

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
)

// elementPath is the API of Prism Element, the cluster's own manager. It alone tells live resiliency, HA and
// how the controller VMs are. Prism Central passes a request on to the cluster that proxyClusterUuid names.
const elementPath = "/PrismGateway/services/rest/"

func (d *Driver) element(ctx context.Context, path string, query url.Values, result any) error {
	proxied := url.Values{"proxyClusterUuid": {d.cluster}}
	maps.Copy(proxied, query)
	err := d.api.call(ctx, http.MethodGet, elementPath+path+"?"+proxied.Encode(), nil, result)
	if refused, ok := errors.AsType[*apiError](err); ok && !isOutage(err) {
		refused.fix = "Prism Central must pass this on to Prism Element, for a user who may view the cluster there; an API key may not do"
	}
	return err
}

// domain is how many failures of one kind, such as a node's or a disk's, each part of the storage could take now.
type domain struct {
	Type       string `json:"domain_type"`
	Components map[string]struct {
		Tolerable *int `json:"number_of_failures_tolerable"`
		Computing bool `json:"under_computation"`
		Details   struct{ Message string }
	} `json:"component_fault_tolerance_status"`
	UnderReplicated int64 `json:"cluster_under_replicated_data_bytes"`
}

// shortfall says why the cluster could not now take so many failures, or is "" if it could. Blocks and racks
// do not count: a cluster in a single block is whole, and yet tolerates the loss of none.
func (d *Driver) shortfall(ctx context.Context, failures int) (string, error) {
	var domains []domain
	if err := d.element(ctx, "v2.0/cluster/domain_fault_tolerance_status/", nil, &domains); err != nil {
		return "", err
	}
	told := false
	for _, domain := range domains {
		kind, counts := map[string]string{"NODE": "node", "DISK": "disk"}[domain.Type]
		if !counts {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(domain.Components)) {
			switch part := domain.Components[name]; {
			case part.Computing:
				return fmt.Sprintf("the cluster is still working out the resiliency of %s", name), nil
			case part.Tolerable == nil:
			case *part.Tolerable < failures:
				text := fmt.Sprintf("the cluster can now tolerate %d %s failures in %s, and should tolerate %d", *part.Tolerable, kind, name, failures)
				if part.Details.Message != "" {
					text += ": " + part.Details.Message
				}
				return text, nil
			case kind == "node":
				told = true
			}
		}
		if domain.UnderReplicated > 0 {
			return fmt.Sprintf("the cluster is rebuilding %s of data", humanize.IBytes(uint64(domain.UnderReplicated))), nil
		}
	}
	if !told {
		return "", errors.New("the answer says nothing of the failure of a node")
	}
	return "", nil
}

// controller is a host's controller VM.
type controller struct {
	VMID         string
	HostUUID     string
	PowerState   string
	ControllerVM bool
}

// controllers gives them by their hosts' ids.
func (d *Driver) controllers(ctx context.Context) (map[string]controller, error) {
	var answer struct{ Entities []controller }
	err := d.element(ctx, "v1/vms", url.Values{"filterCriteria": {"is_cvm==1"}}, &answer)
	byHost := map[string]controller{}
	for _, vm := range answer.Entities {
		if vm.ControllerVM {
			byHost[vm.HostUUID] = vm
		}
	}
	return byHost, err
}

// series is one statistic of the v1 API, at even steps from its start.
type series struct {
	Successful       bool
	Message          string
	StartTimeInUsecs int64
	IntervalInSecs   float64
	Values           []*int64
}

func (d *Driver) controllerCPU(ctx context.Context, of controller, start, end time.Time) (series, error) {
	var answer struct{ StatsSpecificResponses []series }
	err := d.element(ctx, "v1/vms/"+url.PathEscape(of.VMID)+"/stats/", url.Values{
		"metrics":          {"hypervisor_cpu_usage_ppm"},
		"startTimeInUsecs": {strconv.FormatInt(start.UnixMicro(), 10)},
		"endTimeInUsecs":   {strconv.FormatInt(end.UnixMicro(), 10)},
		"intervalInSecs":   {strconv.Itoa(int(sampling.Seconds()))},
	}, &answer)
	if err != nil || len(answer.StatsSpecificResponses) == 0 {
		return series{}, err
	}
	s := answer.StatsSpecificResponses[0]
	switch {
	case !s.Successful:
		return series{}, fmt.Errorf("the cluster's Prism Element has no statistics of a controller VM: %s", s.Message)
	case len(s.Values) > 0 && s.IntervalInSecs != sampling.Seconds():
		return series{}, fmt.Errorf("the cluster's Prism Element gave means over %g s, not %g s", s.IntervalInSecs, sampling.Seconds())
	}
	return s, nil
}

// ha says how the cluster restarts a failed host's VMs.
func (d *Driver) ha(ctx context.Context) (string, error) {
	var ha struct {
		Enabled     *bool  `json:"failover_enabled"`
		Failures    int    `json:"num_host_failures_to_tolerate"`
		Reservation string `json:"reservation_type"`
	}
	switch err := d.element(ctx, "v2.0/ha/", nil, &ha); {
	case err != nil:
		return "", err
	case ha.Enabled == nil:
		return "", errors.New("the cluster's Prism Element does not say whether failover is on")
	case !*ha.Enabled:
		return "off", nil
	case ha.Failures == 0:
		return "best effort", nil
	}
	return fmt.Sprintf("guaranteed for %d of its hosts (%s)", ha.Failures, ha.Reservation), nil
}
