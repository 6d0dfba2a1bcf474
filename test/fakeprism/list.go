package fakeprism

import (
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	defaultLimit = 50
	maxLimit     = 100
)

// list answers with one page of entities. fields are those that Prism can filter and sort them by.
func list[T any](r *http.Request, entities []*T, fields ...string) (reply, error) {
	query := r.URL.Query()
	limit, err := number(query, "$limit", defaultLimit)
	if err != nil || limit < 1 || limit > maxLimit {
		return reply{}, invalid("$limit must be from 1 to %d", maxLimit)
	}
	page, err := number(query, "$page", 0)
	if err != nil || page < 0 {
		return reply{}, invalid("$page must be 0 or more")
	}
	conditions, err := parseFilter(query.Get("$filter"), fields)
	if err != nil {
		return reply{}, err
	}
	var matches []object
	for _, entity := range entities {
		e := *recode[object](entity)
		if !slices.ContainsFunc(conditions, func(c condition) bool { return !c.holds(at(e, c.path)) }) {
			matches = append(matches, e)
		}
	}
	if order := query.Get("$orderby"); order != "" {
		if !slices.Contains(fields, order) {
			return reply{}, invalid("cannot sort by %q", order)
		}
		slices.SortStableFunc(matches, func(a, b object) int { return strings.Compare(at(a, order), at(b, order)) })
	}
	for _, e := range matches {
		project(e, query.Get("$select"))
	}
	body := envelope(matches[min(page*limit, len(matches)):min((page+1)*limit, len(matches))])
	if page*limit >= len(matches) {
		delete(body, "data")
	}
	body["metadata"] = object{"$objectType": "common.v1.response.ApiResponseMetadata", "totalAvailableResults": len(matches)}
	return reply{status: http.StatusOK, body: body}, nil
}

// project leaves an entity with the fields that $select names, or names a part of.
func project(e object, selection string) {
	maps.DeleteFunc(e, func(name string, _ any) bool {
		named := func(path string) bool { return strings.HasPrefix(path+"/", name+"/") }
		return selection != "" && name[0] != '$' && !slices.ContainsFunc(strings.Split(selection, ","), named)
	})
}

func number(query url.Values, name string, otherwise int) (int, error) {
	if !query.Has(name) {
		return otherwise, nil
	}
	return strconv.Atoi(query.Get(name))
}

type condition struct {
	path, value string
	prefix      bool
}

func (c condition) holds(text string) bool {
	return text == c.value || c.prefix && strings.HasPrefix(text, c.value)
}

// These are the parts of OData that hcilab uses. A quote in a string is doubled.
var (
	comparison = regexp.MustCompile(`^([\w/]+) eq '((?:[^']|'')*)'(?: and |$)`)
	startsWith = regexp.MustCompile(`^startswith\(([\w/]+), ?'((?:[^']|'')*)'\)(?: and |$)`)
)

func parseFilter(filter string, fields []string) ([]condition, error) {
	var conditions []condition
	for rest := filter; rest != ""; {
		m, prefix := comparison.FindStringSubmatch(rest), false
		if m == nil {
			m, prefix = startsWith.FindStringSubmatch(rest), true
		}
		if m == nil {
			return nil, invalid("cannot parse $filter=%s", filter)
		}
		if !slices.Contains(fields, m[1]) {
			return nil, invalid("cannot filter by %q", m[1])
		}
		conditions = append(conditions, condition{m[1], strings.ReplaceAll(m[2], "''", "'"), prefix})
		rest = rest[len(m[0]):]
	}
	return conditions, nil
}

// at is the string at a path such as cluster/uuid.
func at(e object, path string) string {
	if first, rest, nested := strings.Cut(path, "/"); nested {
		inner, _ := e[first].(object)
		return at(inner, rest)
	}
	s, _ := e[path].(string)
	return s
}
