package nutanix

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	cluster "github.com/nutanix/ntnx-api-golang-clients/clustermgmt-go-client/v4/models/clustermgmt/v4/config"

	"hcilab/internal/action"
	"hcilab/internal/checkup"
	"hcilab/internal/figure/unit"
	"hcilab/internal/platform"
)

// inspection holds a Prism Central against an order.
type inspection struct {
	*Driver
	platform.Order
}

// Probes gives the checks that only Nutanix needs.
func (d *Driver) Probes(o platform.Order) []checkup.Probe {
	i := inspection{d, o}
	return []checkup.Probe{
		{Name: "versions", Look: i.versions}, {Name: "privileges", Look: i.privileges},
		{Name: "host-tags", Look: i.tags}, {Name: "copies", Look: i.copies}, {Name: "image", Look: i.image},
	}
}

// versions leaves the floors to the plan, which has refused what is too old.
func (i inspection) versions(ctx context.Context, n *checkup.Notes) error {
	clusters, err := List[cluster.Cluster](ctx, i.api, clustersPath, nil)
	if err != nil {
		return err
	}
	for _, c := range clusters {
		config := value(c.Config)
		version := cmp.Or(versionOf(value(config.BuildInfo)), "of a version that it does not tell")
		if slices.Contains(config.ClusterFunction, cluster.CLUSTERFUNCTIONREF_PRISM_CENTRAL) {
			n.Well("Prism Central %s", version)
		} else if value(c.ExtId) == i.cluster {
			n.Well("AOS %s", version)
		}
	}
	hosts, err := i.hosts(ctx)
	var releases []string
	for _, node := range i.nodes() {
		releases = append(releases, value(value(hosts[i.hostIDs[node]].Hypervisor).FullName))
	}
	releases = slices.Compact(slices.Sorted(slices.Values(slices.DeleteFunc(releases, func(name string) bool { return name == "" }))))
	if len(releases) > 1 {
		n.Add(checkup.Warning, "the hosts run different releases: "+strings.Join(releases, ", "), "Finish the upgrade, or the nodes' figures are not alike.")
	} else if len(releases) == 1 {
		n.Well("%s", releases[0])
	}
	return err
}

func (i inspection) tags(_ context.Context, n *checkup.Notes) error {
	switch {
	case len(i.Pinned) == 0:
		n.Well("no VM is pinned, so no host needs one")
	case len(i.Untagged) > 0:
		n.Well("apply will give %s the category %s", unit.Names(i.Untagged), HostKey)
	default:
		n.Well("the category %s is on %s", HostKey, unit.Names(i.Pinned))
	}
	return nil
}

func (i inspection) copies(ctx context.Context, n *checkup.Notes) error {
	containers, err := List[cluster.StorageContainer](ctx, i.api, containersPath, Where("clusterExtId", i.cluster))
	for _, c := range containers {
		name, copies := value(c.Name), value(c.ReplicationFactor)
		used := slices.Contains(i.Driver.Storage, name)
		switch {
		case used && copies == 0:
			n.Add(checkup.Unknown, "Prism does not tell the replication factor of "+name, "See it in Prism's console.")
		case used && copies == 1:
			n.Add(checkup.Warning, fmt.Sprintf("the container %q keeps one copy, so its figures leave out replication", name), "Name a container with RF2 or more in storage.")
		case used:
			n.Well("%q keeps %d copies", name, copies)
		case copies == 1 && i.Does(action.NodePowerOff, action.NodeEnterMaintenance):
			n.Add(checkup.Warning, fmt.Sprintf("the container %q keeps one copy, so its data goes with each node that is taken away", name), "Shut down the VMs that use it.")
		}
	}
	return err
}

func (i inspection) image(ctx context.Context, n *checkup.Notes) error {
	const upload = "Give the qcow2 file as image.source."
	switch source := i.Image.Source; {
	case source == "" || i.Image.Item != "":
		image, _, err := get[listedImage](ctx, i.api, imagesPath+"/"+cmp.Or(i.Image.Item, i.Image.ID))
		if err == nil && image.SizeBytes <= 0 {
			n.Add(checkup.Warning, fmt.Sprintf("the image %q is empty, as after an upload that was cut off", image.Name), upload)
		}
		n.Well("Prism Central has %q, of %s", image.Name, unit.Bytes(float64(image.SizeBytes)))
		return err
	case !i.Image.IsURL():
		file, err := OpenImage(source)
		if err != nil {
			n.Add(checkup.Failed, err.Error(), "Correct image.source.")
			return nil
		}
		n.Well("%s is a qcow2 of %s that stands alone", source, unit.Bytes(float64(file.Size)))
		return file.Close()
	case strings.HasPrefix(source, "nfs:"):
		n.Add(checkup.Unknown, "image.source is on NFS, which only Prism reads", "Prove it with `hcilab doctor --canary`.")
		return nil
	}
	// Prism has its own route and its own trust, and may have pulled the image already.
	if magic, err := i.Image.Peek(ctx, http.MethodGet, 4); err != nil {
		n.Add(checkup.Warning, "this machine cannot get image.source: "+err.Error(), "Make sure that Prism can, and that a signed URL has not expired. "+upload)
	} else if !bytes.Equal(magic, []byte("QFI\xfb")) {
		n.Add(checkup.Warning, "what image.source gives is not a qcow2", "Correct the URL. "+upload)
	} else if _, err := i.Image.Peek(ctx, http.MethodHead, 0); err != nil {
		n.Add(checkup.Warning, "image.source answers GET but not HEAD, which Prism may send first", upload)
	}
	n.Well("image.source gives this machine a qcow2")
	return nil
}
