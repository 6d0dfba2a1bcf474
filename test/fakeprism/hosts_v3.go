package fakeprism

import (
	"encoding/json"
	"maps"
	"net/http"
	"reflect"
)

// The v3 API is the only one that puts a category on a host. The SDK does not cover it.

func (s *Server) mapping(h *host) map[string][]string {
	mapping := map[string][]string{}
	for _, id := range h.categories {
		c, err := byID(s.categories, "category", id)
		must(err)
		mapping[*c.Key] = append(mapping[*c.Key], *c.Value)
	}
	return mapping
}

func (h *host) spec() object {
	return object{"name": *h.HostName, "resources": object{"controller_vm": object{"ip": "192.0.2.1"}}}
}

func (s *Server) getHostV3(r *http.Request) (reply, error) {
	h, err := byID(s.hosts, "host", r.PathValue("id"))
	if err != nil {
		return reply{}, err
	}
	return reply{status: http.StatusOK, body: s.hostV3(h, object{"state": "COMPLETE"})}, nil
}

func (s *Server) hostV3(h *host, status object) object {
	maps.Copy(status, h.spec())
	mapping, single := s.mapping(h), map[string]string{}
	for key, values := range mapping {
		single[key] = values[0]
	}
	return object{
		"api_version": "3.1",
		"metadata":    object{"kind": "host", "uuid": *h.ExtId, "spec_version": h.specVersion, "categories": single, "categories_mapping": mapping},
		"spec":        h.spec(),
		"status":      status,
	}
}

type hostIntent struct {
	APIVersion string `json:"api_version"`
	Spec       object `json:"spec"`
	Metadata   struct {
		Kind        string              `json:"kind"`
		UUID        string              `json:"uuid"`
		SpecVersion int                 `json:"spec_version"`
		Categories  map[string]string   `json:"categories"`
		Mapping     map[string][]string `json:"categories_mapping"`
		UseMapping  bool                `json:"use_categories_mapping"`
	} `json:"metadata"`
}

// putHostV3 replaces all of a host's categories with those in the request.
func (s *Server) putHostV3(r *http.Request) (reply, error) {
	h, err := byID(s.hosts, "host", r.PathValue("id"))
	if err != nil {
		return reply{}, err
	}
	var intent hostIntent
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields() // "status" above all
	if err := decoder.Decode(&intent); err != nil {
		return reply{}, refuse(http.StatusUnprocessableEntity, "%v", err)
	}
	if intent.Metadata.Kind != "host" || !reflect.DeepEqual(intent.Spec, h.spec()) {
		return reply{}, refuse(http.StatusUnprocessableEntity, "the kind and the spec must come back as they were read")
	}
	if s.faults.restless > 0 {
		s.faults.restless--
		h.specVersion++
	}
	if intent.Metadata.SpecVersion != h.specVersion {
		why := object{"reason": "CONCURRENT_REQUESTS_NOT_ALLOWED", "message": "spec version mismatch"}
		return reply{status: http.StatusConflict, body: object{"state": "ERROR", "code": http.StatusConflict, "message_list": []object{why}}}, nil
	}
	mapping := intent.Metadata.Mapping
	if !intent.Metadata.UseMapping {
		mapping = map[string][]string{}
		for key, v := range intent.Metadata.Categories {
			mapping[key] = []string{v}
		}
	}
	var categories []string
	for key, values := range mapping {
		for _, v := range values {
			c := s.category(key, v)
			if c == nil {
				return reply{}, refuse(http.StatusUnprocessableEntity, "there is no category %s:%s", key, v)
			}
			categories = append(categories, *c.ExtId)
		}
	}
	id := s.queue(UpdateHost, entity{name: *h.HostName}, func() error {
		h.categories = categories
		h.specVersion++
		return nil
	})
	return reply{status: http.StatusAccepted, body: s.hostV3(h, object{"state": "PENDING", "execution_context": object{"task_uuid": id}})}, nil
}
