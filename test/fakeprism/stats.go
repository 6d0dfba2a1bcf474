package fakeprism

import (
	"net/http"
	"time"

	"github.com/nutanix/ntnx-api-golang-clients/clustermgmt-go-client/v4/models/clustermgmt/v4/stats"
	commonstats "github.com/nutanix/ntnx-api-golang-clients/clustermgmt-go-client/v4/models/common/v1/stats"
)

// What the server measures, always, in Prism's own units.
const (
	HostCPUppm       = 375_000
	ControllerCPUppm = 620_000
	ContainerIOPS    = 12_345
	ContainerLatency = 850 // microseconds
)

// moments gives the times of the samples that a request asks for, newest first. The future has none.
func (s *Server) moments(r *http.Request, field string) ([]time.Time, error) {
	query := r.URL.Query()
	start, startErr := time.Parse(time.RFC3339, query.Get("$startTime"))
	end, endErr := time.Parse(time.RFC3339, query.Get("$endTime"))
	seconds, err := number(query, "$samplingInterval", 0)
	switch {
	case startErr != nil || endErr != nil || !start.Before(end):
		return nil, invalid("$startTime and $endTime must be ISO 8601 times, in that order")
	case err != nil || seconds < 30 || seconds%30 != 0:
		return nil, invalid("$samplingInterval must be a multiple of 30")
	case query.Get("$statType") != "AVG" || query.Get("$select") != field:
		return nil, invalid("the simulator has only $statType=AVG and $select=%s", field)
	}
	var moments []time.Time
	step := time.Duration(seconds) * time.Second
	for at := end.Truncate(step); !at.Before(start); at = at.Add(-step) {
		if !at.After(s.now()) {
			moments = append(moments, at)
		}
	}
	return moments, nil
}

func (s *Server) hostStats(r *http.Request) (reply, error) {
	h, err := s.hostAt(r)
	if err != nil {
		return reply{}, err
	}
	moments, err := s.moments(r, "hypervisorCpuUsagePpm")
	answer := stats.NewHostStats()
	for _, at := range moments {
		p := stats.NewTimeValuePair()
		p.Timestamp, p.Value = &at, new(int64(HostCPUppm))
		if !h.runsVMs() {
			p.Value = new(int64(-1))
		}
		answer.HypervisorCpuUsagePpm = append(answer.HypervisorCpuUsagePpm, *p)
	}
	return found(answer, ""), err
}

func (s *Server) containerStats(r *http.Request) (reply, error) {
	c, err := s.container(r.PathValue("id"))
	if err != nil {
		return reply{}, err
	}
	used, free := s.space(c)
	moments, err := s.moments(r, "")
	series := func(v int64) (pairs []commonstats.TimeIntValuePair) {
		for _, at := range moments {
			p := commonstats.NewTimeIntValuePair()
			p.Timestamp, p.Value = &at, &v
			pairs = append(pairs, *p)
		}
		return pairs
	}
	answer := stats.NewStorageContainerStats()
	answer.ContainerExtId = c.ContainerExtId
	answer.StorageActualPhysicalUsageBytes, answer.StorageFreeBytes, answer.StorageCapacityBytes = series(used), series(free), series(PoolSize)
	answer.ControllerNumIops, answer.ControllerAvgIoLatencyuSecs = series(ContainerIOPS), series(ContainerLatency)
	return found(answer, ""), err
}
