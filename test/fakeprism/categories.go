package fakeprism

import (
	"net/http"
	"slices"
	"strings"

	"github.com/google/uuid"
	prismconfig "github.com/nutanix/ntnx-api-golang-clients/prism-go-client/v4/models/prism/v4/config"
)

const notInCategories = `/,!"#%'()*+:;=?\|[]^&`

// TagHost puts a category on a host, as Prism's console would.
func (s *Server) TagHost(name, key, value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.category(key, value)
	if c == nil {
		c = s.addCategory(key, value)
	}
	h := s.hostNamed(name)
	h.categories = append(h.categories, *c.ExtId)
	h.specVersion++
}

// HostTags gives a host's categories as key:value, sorted.
func (s *Server) HostTags(name string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var tags []string
	for key, values := range s.mapping(s.hostNamed(name)) {
		for _, v := range values {
			tags = append(tags, key+":"+v)
		}
	}
	slices.Sort(tags)
	return tags
}

func (s *Server) category(key, value string) *prismconfig.Category {
	for _, c := range s.categories {
		if *c.Key == key && *c.Value == value {
			return c
		}
	}
	return nil
}

func (s *Server) addCategory(key, value string) *prismconfig.Category {
	c := prismconfig.NewCategory()
	c.ExtId, c.Key, c.Value, c.Type = new(uuid.NewString()), &key, &value, prismconfig.CATEGORYTYPE_USER.Ref()
	s.categories = append(s.categories, c)
	return c
}

// associations is everything that has or names a category.
func (s *Server) associations(id string) []prismconfig.AssociationDetail {
	var all []prismconfig.AssociationDetail
	add := func(categories []string, group prismconfig.ResourceGroup, kind prismconfig.ResourceType, resource *string) {
		if slices.Contains(categories, id) {
			a := prismconfig.NewAssociationDetail()
			a.CategoryId, a.ResourceGroup, a.ResourceType, a.ResourceId = &id, &group, &kind, resource
			all = append(all, *a)
		}
	}
	for _, p := range s.pins {
		add(ids(slices.Concat(p.HostCategories, p.VmCategories)), prismconfig.RESOURCEGROUP_POLICY, prismconfig.RESOURCETYPE_VM_HOST_AFFINITY_POLICY, p.ExtId)
	}
	for _, p := range s.spreads {
		add(ids(p.Categories), prismconfig.RESOURCEGROUP_POLICY, prismconfig.RESOURCETYPE_VM_VM_ANTI_AFFINITY_POLICY, p.ExtId)
	}
	for _, h := range s.hosts {
		add(h.categories, prismconfig.RESOURCEGROUP_ENTITY, prismconfig.RESOURCETYPE_HOST, h.ExtId)
	}
	for _, v := range s.vms {
		add(ids(v.Categories), prismconfig.RESOURCEGROUP_ENTITY, prismconfig.RESOURCETYPE_VM, v.ExtId)
	}
	return all
}

func ids[T any](references []T) []string {
	var all []string
	for i := range references {
		all = append(all, field(&references[i], "ExtId"))
	}
	return all
}

func (s *Server) checkCategories(categories []string) error {
	for _, id := range categories {
		if _, err := byID(s.categories, "category", id); err != nil {
			return err
		}
	}
	return nil
}

// ExpandLists lets a list of categories show their associations, as no real Prism Central does.
func (s *Server) ExpandLists(allowed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expandsLists = allowed
}

func expands(r *http.Request) bool {
	return strings.Contains(r.URL.Query().Get("$expand"), "detailedAssociations")
}

func (s *Server) viewCategory(r *http.Request, c *prismconfig.Category) *prismconfig.Category {
	view := *c
	if expands(r) {
		view.DetailedAssociations = s.associations(*c.ExtId)
	}
	return &view
}

func (s *Server) listCategories(r *http.Request) (reply, error) {
	if expands(r) && !s.expandsLists {
		return reply{}, refusal{http.StatusBadRequest, "$expand with detailedAssociations is not supported for a list of categories", "CTGRS-50033"}
	}
	var views []*prismconfig.Category
	for _, c := range s.categories {
		views = append(views, s.viewCategory(r, c))
	}
	return list(r, views, "extId", "key", "value")
}

func (s *Server) createCategory(r *http.Request) (reply, error) {
	asked, err := decode[prismconfig.Category](r)
	if err != nil {
		return reply{}, err
	}
	for _, part := range []*string{asked.Key, asked.Value} {
		if err := checkName("key or value", part, 64); err != nil {
			return reply{}, err
		}
		if strings.HasPrefix(*part, "$") || strings.ContainsAny(*part, notInCategories) {
			return reply{}, invalid("%q starts with $ or holds one of %s", *part, notInCategories)
		}
	}
	if s.category(*asked.Key, *asked.Value) != nil {
		return reply{}, refuse(http.StatusConflict, "the category %s:%s exists", *asked.Key, *asked.Value)
	}
	c := s.addCategory(*asked.Key, *asked.Value)
	c.Description = asked.Description
	return reply{status: http.StatusCreated, body: envelope(c)}, nil
}

func (s *Server) getCategory(r *http.Request) (reply, error) {
	c, err := byID(s.categories, "category", r.PathValue("id"))
	if err != nil {
		return reply{}, err
	}
	return found(s.viewCategory(r, c), etag(*c.ExtId, 0)), nil
}

func (s *Server) deleteCategory(r *http.Request) (reply, error) {
	c, err := byID(s.categories, "category", r.PathValue("id"))
	if err != nil {
		return reply{}, err
	}
	if users := s.associations(*c.ExtId); len(users) > 0 {
		return reply{}, invalid("the category %s:%s is in use by a %s", *c.Key, *c.Value, users[0].ResourceType.GetName())
	}
	s.categories = without(s.categories, c)
	return reply{status: http.StatusNoContent}, nil
}
