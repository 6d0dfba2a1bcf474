package nutanix

import (
	"context"
	"net/url"
	"strings"
)

// Reading asks for entities of the v4 API in the shape that the provider's data sources give them:
// attributes are in snake case and never absent, and an object within another is a list of them.
type Reading struct {
	Path  string
	Query map[string]string
	// Single says that the path is one entity's, and no collection.
	Single bool
	// Fields has each attribute with its value when absent, or with the Fields of its own objects.
	// The key "attribute=field" names Prism's field, and the field "." is the object itself.
	Fields map[string]any
}

// Read serves modules/nutanix where the provider cannot speak Prism's version of the API.
func (c *Client) Read(ctx context.Context, r Reading) ([]any, error) {
	query := url.Values{}
	for name, value := range r.Query {
		query.Set(name, value)
	}
	if r.Single {
		entity, _, err := get[map[string]any](ctx, c, r.Path+"?"+query.Encode())
		return shape(entity, r.Fields), err
	}
	entities, err := List[any](ctx, c, r.Path, query)
	return shape(entities, r.Fields), err
}

// shape takes an object, a list of them or nothing.
func shape(found any, fields map[string]any) []any {
	all := []any{}
	switch found := found.(type) {
	case []any:
		for _, item := range found {
			all = append(all, shape(item, fields)...)
		}
	case map[string]any:
		byName, shaped := map[string]any{".": found}, map[string]any{}
		for name, value := range found {
			byName[strings.ToLower(name)] = value
		}
		for key, absent := range fields {
			attribute, field, renamed := strings.Cut(key, "=")
			if !renamed {
				field = strings.ReplaceAll(attribute, "_", "")
			}
			value := byName[strings.ToLower(field)]
			if inner, nested := absent.(map[string]any); nested {
				value = shape(value, inner)
			} else if value == nil {
				value = absent
			}
			shaped[attribute] = value
		}
		all = append(all, shaped)
	}
	return all
}
