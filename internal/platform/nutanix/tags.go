package nutanix

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"hcilab/internal/platform/retry"
)

// HostKey is the key of the category through which modules/nutanix pins VMs.
// Its value is the host's id, which no other host has and a rename keeps.
const HostKey = "hcilab-host"

// Host is one node of a cluster.
type Host struct {
	ID   string `json:"extId"`
	Name string `json:"hostName"`
	Type string `json:"hostType"`
}

// Hosts gives the hosts of the named cluster that can ever run VMs, sorted by name.
func (c *Client) Hosts(ctx context.Context, cluster string) ([]Host, error) {
	id, err := c.clusterID(ctx, cluster)
	if err != nil {
		return nil, err
	}
	hosts, err := hostsOf[Host](ctx, c, id)
	if err != nil {
		return nil, err
	}
	if hosts = slices.DeleteFunc(hosts, func(h Host) bool { return h.Type == "STORAGE_ONLY" }); len(hosts) == 0 {
		return nil, fmt.Errorf("the cluster %q has no host that can run VMs; name an AHV cluster, not Prism Central itself", cluster)
	}
	slices.SortFunc(hosts, func(a, b Host) int { return strings.Compare(a.Name, b.Name) })
	return hosts, nil
}

func (c *Client) clusterID(ctx context.Context, name string) (string, error) {
	clusters, err := List[struct{ ExtID, Name string }](ctx, c, clustersPath, url.Values{"$orderby": {"extId"}})
	if err != nil {
		return "", err
	}
	var ids, names []string
	for _, cluster := range clusters {
		if names = append(names, cluster.Name); cluster.Name == name {
			ids = append(ids, cluster.ExtID)
		}
	}
	slices.Sort(names)
	switch len(ids) {
	case 0:
		return "", fmt.Errorf("no cluster is named %q; Prism Central has: %s", name, cmp.Or(strings.Join(names, ", "), "none that this user may view"))
	case 1:
		return ids[0], nil
	}
	return "", fmt.Errorf("%d clusters are named %q (%s); rename one", len(ids), name, strings.Join(ids, ", "))
}

// Tagging says what to do to a host.
type Tagging struct {
	Remove bool // take the category off, and do not put it on
	DryRun bool
}

// Tag leaves a host with its own category under HostKey and no other, and
// keeps the rest of its categories. It reports whether that took a change.
func (c *Client) Tag(ctx context.Context, host Host, how Tagging) (changed bool, err error) {
	// Another experiment may be tagging the same host. Prism refuses whoever comes second, who then reads it again.
	const conflictPatience = 30 * time.Second
	err = retry.Slowing(300*time.Millisecond, 4*time.Second).For(conflictPatience).Do(ctx, func() (err error) {
		if changed, err = c.tag(ctx, host, how); err != nil && statusOf(err) != http.StatusConflict {
			return backoff.Permanent(err)
		}
		return err
	})
	return changed, err
}

func (c *Client) tag(ctx context.Context, host Host, how Tagging) (bool, error) {
	var want []string
	if !how.Remove {
		want = []string{host.ID}
	}
	intent, err := c.readIntent(ctx, host)
	if err != nil || slices.Equal(intent.categories[HostKey], want) {
		return false, err
	}
	if how.DryRun {
		return true, nil
	}
	delete(intent.categories, HostKey)
	if !how.Remove {
		if err := c.ensureCategory(ctx, host); err != nil {
			return false, err
		}
		intent.categories[HostKey] = want
	}
	if err := c.writeIntent(ctx, host, intent); err != nil {
		return false, err
	}
	if intent, err = c.readIntent(ctx, host); err == nil && !slices.Equal(intent.categories[HostKey], want) {
		err = fmt.Errorf("the update succeeded, yet the host's values of %s are %q; set the category %s:%s in Prism's console", HostKey, intent.categories[HostKey], HostKey, host.ID)
	}
	return err == nil, err
}

func (c *Client) ensureCategory(ctx context.Context, host Host) error {
	query := url.Values{"$filter": {Where("key", HostKey).Get("$filter") + " and " + Where("value", host.ID).Get("$filter")}}
	if existing, err := List[struct{}](ctx, c, categoriesPath, query); err != nil || len(existing) > 0 {
		return err
	}
	category := map[string]string{"key": HostKey, "value": host.ID, "description": "Lets hcilab pin VMs to " + host.Name}
	err := c.call(ctx, http.MethodPost, categoriesPath, category, &struct{}{})
	if err != nil {
		if meanwhile, _ := List[struct{}](ctx, c, categoriesPath, query); len(meanwhile) > 0 {
			return nil
		}
	}
	return err
}

// intent is a host in the v3 API, the only one that can put a category on it.
// A PUT replaces all of it, so whatever was read goes back as it came.
type intent struct {
	APIVersion string                     `json:"api_version,omitempty"`
	Metadata   map[string]json.RawMessage `json:"metadata"`
	Spec       json.RawMessage            `json:"spec"`

	categories map[string][]string
}

func (c *Client) readIntent(ctx context.Context, host Host) (intent, error) {
	var in intent
	var raw json.RawMessage
	var listed struct {
		Metadata struct {
			Single  map[string]string   `json:"categories"`
			Mapping map[string][]string `json:"categories_mapping"`
		}
	}
	if err := c.call(ctx, http.MethodGet, "nutanix/v3/hosts/"+host.ID, nil, &raw); err != nil {
		return in, err
	}
	if err := errors.Join(json.Unmarshal(raw, &in), json.Unmarshal(raw, &listed)); err != nil || in.Metadata == nil {
		return in, errors.Join(errors.New("the v3 API's answer is not a host"), err)
	}
	in.categories = map[string][]string{}
	for key, value := range listed.Metadata.Single {
		in.categories[key] = []string{value}
	}
	maps.Copy(in.categories, listed.Metadata.Mapping) // only this form shows every value of a key
	return in, nil
}

func (c *Client) writeIntent(ctx context.Context, host Host, in intent) (err error) {
	delete(in.Metadata, "categories")
	in.Metadata["use_categories_mapping"] = json.RawMessage("true")
	if in.Metadata["categories_mapping"], err = json.Marshal(in.categories); err != nil {
		return err
	}
	_, err = c.doV3(ctx, http.MethodPut, "nutanix/v3/hosts/"+host.ID, in)
	return err
}
