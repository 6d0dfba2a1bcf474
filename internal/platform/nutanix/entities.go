package nutanix

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// get reads one v4 entity, and gives its ETag.
func get[T any](ctx context.Context, c *Client, path string) (T, string, error) {
	var answer struct{ Data T }
	etag, err := c.exchange(ctx, http.MethodGet, path, "", nil, &answer)
	return answer.Data, etag, err
}

// List reads every page of a v4 collection, such as clustermgmt/v4.2/config/hosts.
func List[T any](ctx context.Context, c *Client, path string, query url.Values) ([]T, error) {
	const limit = 100 // the most that Prism gives
	var all []T
	paged := url.Values{"$limit": {strconv.Itoa(limit)}}
	maps.Copy(paged, query)
	for page := 0; ; page++ {
		paged.Set("$page", strconv.Itoa(page))
		var answer struct {
			Data     []T
			Metadata struct{ TotalAvailableResults int }
		}
		if err := c.call(ctx, http.MethodGet, path+"?"+strings.ReplaceAll(paged.Encode(), "+", "%20"), nil, &answer); err != nil {
			return nil, err
		}
		if all = append(all, answer.Data...); len(answer.Data) == 0 || len(answer.Data) < limit && len(all) >= answer.Metadata.TotalAvailableResults {
			return all, nil
		}
	}
}

// Where is a query for the entities whose field has a value.
func Where(field, value string) url.Values {
	return url.Values{"$filter": {fmt.Sprintf("%s eq '%s'", field, strings.ReplaceAll(value, "'", "''"))}}
}

// namedFrom is a query for the entities whose names begin with a prefix that holds no quote.
func namedFrom(prefix string) url.Values {
	return url.Values{"$filter": {"startswith(name,'" + prefix + "')"}}
}

// value is what an optional field of the SDK holds, or the zero value.
func value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}
