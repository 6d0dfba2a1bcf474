package nutanix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	cluster "github.com/nutanix/ntnx-api-golang-clients/clustermgmt-go-client/v4/models/clustermgmt/v4/config"
	"github.com/nutanix/ntnx-api-golang-clients/clustermgmt-go-client/v4/models/clustermgmt/v4/stats"
	commonstats "github.com/nutanix/ntnx-api-golang-clients/clustermgmt-go-client/v4/models/common/v1/stats"

	"hcilab/internal/record"
)

const (
	sampling = 30 * time.Second

	ppmPerPercent = 10_000
	usPerMs       = 1000

	containerStatsPath = "clustermgmt/v4.2/stats/storage-containers/"
)

func (d *Driver) Facts(ctx context.Context) (record.PlatformFacts, error) {
	facts := record.PlatformFacts{Unavailable: map[string]string{"storage policy": "a Nutanix container has none"}}
	found, _, err := get[cluster.Cluster](ctx, d.api, clustersPath+"/"+d.cluster)
	if err != nil {
		return facts, err
	}
	if version := versionOf(value(value(found.Config).BuildInfo)); version != "" {
		facts.Version = "AOS " + version
	}
	hosts, err := d.hosts(ctx)
	if err != nil {
		facts.Unavailable["nodes"] = err.Error()
	}
	for _, node := range d.nodes() {
		h := hosts[d.hostIDs[node]]
		facts.Nodes = append(facts.Nodes, record.NodeFacts{
			Name: node, Hypervisor: value(value(h.Hypervisor).FullName), Model: value(h.BlockModel),
			CPUModel: value(h.CpuModel), Cores: int(value(h.NumberOfCpuCores)), MemoryBytes: value(h.MemorySizeBytes),
		})
	}
	containers, err := d.containers(ctx)
	if err != nil {
		facts.Unavailable["storage"] = err.Error()
	}
	for _, container := range containers {
		facts.Storage = append(facts.Storage, describe(container))
	}
	if facts.HA, err = d.ha(ctx); err != nil {
		facts.Unavailable["HA"] = err.Error()
	}
	// The other series may come while this one is refused, and its absence then needs a reason.
	now := time.Now()
	probe := &window{from: now.Add(-10 * sampling), to: now, ahead: time.Duration(d.api.ahead.Load())}
	if err := d.sampleControllers(ctx, probe); len(probe.samples) == 0 && !isOutage(err) {
		facts.Unavailable[record.ControllerCPU] = cmp.Or(err, errors.New("the cluster's Prism Element has no statistics of its controller VMs")).Error()
	}
	return facts, nil
}

// versionOf takes the patch level, which the short version may leave out, from the name of the build.
func versionOf(build cluster.BuildReference) string {
	short := value(build.Version)
	for part := range strings.SplitSeq(value(build.FullVersion), "-") {
		if strings.HasPrefix(part, short+".") {
			return part
		}
	}
	return short
}

func describe(c cluster.StorageContainer) record.StorageFacts {
	facts := record.StorageFacts{Name: value(c.Name), Type: "storage container"}
	if c.ReplicationFactor != nil {
		facts.Replication = fmt.Sprintf("RF%d", *c.ReplicationFactor)
	}
	if value(c.ErasureCode) == cluster.ERASURECODESTATUS_ON {
		facts.Replication = strings.TrimSpace(facts.Replication + " with erasure coding")
	}
	switch delay := value(c.CompressionDelaySecs); {
	case c.IsCompressionEnabled == nil:
	case !*c.IsCompressionEnabled:
		facts.Compression = "off"
	case delay > 0:
		facts.Compression = fmt.Sprintf("after %d s", delay)
	default:
		facts.Compression = "inline"
	}
	facts.Deduplication = map[cluster.OnDiskDedup]string{
		cluster.ONDISKDEDUP_NONE: "off", cluster.ONDISKDEDUP_OFF: "off", cluster.ONDISKDEDUP_POST_PROCESS: "post-process",
	}[value(c.OnDiskDedup)]
	return facts
}

// containers reads those that the run uses, sorted by name.
func (d *Driver) containers(ctx context.Context) ([]cluster.StorageContainer, error) {
	all, err := List[cluster.StorageContainer](ctx, d.api, containersPath, Where("clusterExtId", d.cluster))
	all = slices.DeleteFunc(all, func(s cluster.StorageContainer) bool { return !slices.Contains(d.Storage, value(s.Name)) })
	slices.SortFunc(all, func(a, b cluster.StorageContainer) int { return strings.Compare(value(a.Name), value(b.Name)) })
	return all, err
}

// window collects the samples of one call of Samples.
type window struct {
	from, to time.Time
	ahead    time.Duration // of Prism's clock
	samples  []record.PlatformSample
}

// span is by Prism's clock, and of whole intervals, so that no mean is of a part of one.
func (w *window) span() (start, end time.Time) {
	return w.from.Add(w.ahead - sampling).Truncate(sampling).UTC(), w.to.Add(w.ahead + sampling).Truncate(sampling).UTC()
}

func (w *window) query(fields string) string {
	start, end := w.span()
	q := url.Values{
		"$startTime":        {start.Format(time.RFC3339)},
		"$endTime":          {end.Format(time.RFC3339)},
		"$samplingInterval": {strconv.Itoa(int(sampling.Seconds()))},
		"$statType":         {commonstats.DOWNSAMPLINGOPERATOR_AVG.GetName()},
	}
	if fields != "" {
		q.Set("$select", fields)
	}
	return "?" + q.Encode()
}

// add leaves out what Prism did not measure, for which it sends nothing or -1.
func (w *window) add(metric, of string, at *time.Time, raw *int64, perUnit float64) {
	if at == nil || raw == nil || *raw < 0 {
		return
	}
	if end := at.Add(-w.ahead); end.After(w.from) && !end.After(w.to) {
		w.samples = append(w.samples, record.PlatformSample{Metric: metric, Of: of, At: end, Seconds: sampling.Seconds(), Value: float64(*raw) / perUnit})
	}
}

// Samples makes its requests one at a time, so that an action never queues behind them.
func (d *Driver) Samples(ctx context.Context, from, to time.Time) ([]record.PlatformSample, error) {
	containers, err := d.containers(ctx) // which also reads Prism's clock
	if err != nil && (statusOf(err) == 0 || isOutage(err)) {
		return nil, err
	}
	w := &window{from: from, to: to, ahead: time.Duration(d.api.ahead.Load())}
	err = errors.Join(
		about("storage", errors.Join(err, d.sampleStorage(ctx, w, containers))),
		about(record.NodeCPU, d.sampleNodes(ctx, w)),
		about(record.ControllerCPU, d.sampleControllers(ctx, w)),
	)
	slices.SortStableFunc(w.samples, func(a, b record.PlatformSample) int { return a.At.Compare(b.At) })
	return w.samples, err
}

func about(what string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", what, err)
}

// Each of these goes on past an entity that fails, though not past an outage, and gives the first error.

func (d *Driver) sampleStorage(ctx context.Context, w *window, containers []cluster.StorageContainer) (first error) {
	for _, container := range containers {
		s, _, err := get[stats.StorageContainerStats](ctx, d.api, containerStatsPath+cmp.Or(value(container.ContainerExtId), value(container.ExtId))+w.query(""))
		if first = cmp.Or(first, err); isOutage(err) {
			break
		}
		for _, p := range s.ControllerNumIops {
			w.add(record.StorageIOPS, value(container.Name), p.Timestamp, p.Value, 1)
		}
		for _, p := range s.ControllerAvgIoLatencyuSecs {
			w.add(record.StorageLatency, value(container.Name), p.Timestamp, p.Value, usPerMs)
		}
	}
	return first
}

func (d *Driver) hostStatsPath(node string) string {
	return "clustermgmt/v4.2/stats/clusters/" + d.cluster + "/hosts/" + d.hostIDs[node]
}

func (d *Driver) sampleNodes(ctx context.Context, w *window) (first error) {
	for _, node := range d.nodes() {
		s, _, err := get[stats.HostStats](ctx, d.api, d.hostStatsPath(node)+w.query("hypervisorCpuUsagePpm"))
		if first = cmp.Or(first, err); isOutage(err) {
			break
		}
		for _, p := range s.HypervisorCpuUsagePpm {
			w.add(record.NodeCPU, node, p.Timestamp, p.Value, ppmPerPercent)
		}
	}
	return first
}

// sampleControllers asks Prism Element, since the v4 API has no controller VM among its VMs.
func (d *Driver) sampleControllers(ctx context.Context, w *window) error {
	controllers, first := d.controllers(ctx)
	if first == nil && len(controllers) == 0 {
		return errors.New("the cluster's Prism Element lists no controller VM")
	}
	start, end := w.span()
	for _, node := range d.nodes() {
		controller, ok := controllers[d.hostIDs[node]]
		if !ok {
			continue // a compute-only host has none
		}
		s, err := d.controllerCPU(ctx, controller, start, end)
		if first = cmp.Or(first, err); isOutage(err) {
			break
		}
		for i, ppm := range s.Values {
			w.add(record.ControllerCPU, node, new(time.UnixMicro(s.StartTimeInUsecs).UTC().Add(time.Duration(i)*sampling)), ppm, ppmPerPercent)
		}
	}
	return first
}
