package bmc

import "net/netip"

// resource is a Redfish reply, or a part of one. It is decoded into no schema, since BMCs give many fields
// another type than the standard's. A field of the wrong type reads as absent.
type resource struct {
	value      any
	path, etag string
	// from is the address that answered, if it is known.
	from netip.Addr
}

func (r resource) at(keys ...string) any {
	value := r.value
	for _, key := range keys {
		object, _ := value.(map[string]any)
		value = object[key]
	}
	return value
}

func (r resource) text(keys ...string) string {
	text, _ := r.at(keys...).(string)
	return text
}

func (r resource) list(keys ...string) (list []resource) {
	values, _ := r.at(keys...).([]any)
	for _, value := range values {
		list = append(list, resource{value: value})
	}
	return list
}

func (r resource) texts(keys ...string) (texts []string) {
	for _, item := range r.list(keys...) {
		texts = append(texts, item.text())
	}
	return texts
}
