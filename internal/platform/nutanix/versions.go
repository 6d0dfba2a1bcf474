package nutanix

import (
	"context"
	"net/http"
	"strings"
)

// current is the version of the v4 API in this package's paths and in the SDK's types.
const current = "v4.2"

// exchange is call with ETags: it sends ifMatch, unless that is empty, and gives the answer's.
// A path that is not absolute lies under /api.
//
// A Prism Central before 7.5 answers 404 to the current version, having done nothing. It is then asked for its own.
func (c *Client) exchange(ctx context.Context, method, path, ifMatch string, body, result any) (etag string, err error) {
	namespace, rest, versioned := strings.Cut(path, "/"+current+"/")
	if !versioned {
		return c.exchangeAt(ctx, method, path, ifMatch, body, result)
	}
	version, known := c.versions.Load(namespace)
	if !known {
		if etag, err = c.exchangeAt(ctx, method, path, ifMatch, body, result); statusOf(err) != http.StatusNotFound {
			return etag, err
		}
		var info struct{ Data string }
		if _, unasked := c.exchangeAt(ctx, http.MethodOptions, namespace+"/unversioned/info", "", nil, &info); unasked != nil || (info.Data != "v4.0" && info.Data != "v4.1") {
			return etag, err
		}
		version = info.Data
		c.versions.Store(namespace, version)
	}
	return c.exchangeAt(ctx, method, namespace+"/"+version.(string)+"/"+rest, ifMatch, body, result)
}
