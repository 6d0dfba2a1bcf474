package prismspec

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/dlclark/regexp2"
	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
)

// ErrNotCovered is for an operation that no file at hand describes, though a missing one may.
var ErrNotCovered = errors.New("no OpenAPI file covers it")

// Exchange is a request and its reply.
type Exchange struct {
	Request     *http.Request
	RequestBody []byte
	Status      int
	Header      http.Header
	Body        []byte
}

func init() {
	openapi3.DefineStringFormatValidator("uuid", openapi3.NewRegexpFormatValidator(`^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`))
}

// Check says how an exchange departs from its namespace's file.
func (s Set) Check(e Exchange) error {
	// /api/NAMESPACE/VERSION/...
	parts := strings.Split(strings.TrimPrefix(e.Request.URL.Path, "/api/"), "/")
	file := s[parts[0]]
	if file == nil || len(parts) < 3 || parts[1] == "unversioned" {
		return ErrNotCovered
	}
	routes, err := file.routes()
	if err != nil {
		return err
	}
	whole := parts[1] == file.Version && parts[0] != V3
	parts[1] = file.Version
	for _, r := range routes {
		if params, ok := r.match(e.Request.Method, parts); ok {
			return r.check(e, params)
		}
	}
	if whole {
		return fmt.Errorf("%s %s has no such operation", parts[0], file.Version)
	}
	return ErrNotCovered
}

type route struct {
	routers.Route
	parts []string
}

// routesOf puts /vms/$actions/x before /vms/{id}/x.
func routesOf(document *openapi3.T) []route {
	var routes []route
	for path, item := range document.Paths.Map() {
		for method, operation := range item.Operations() {
			r := routers.Route{Spec: document, Path: path, PathItem: item, Method: method, Operation: operation}
			routes = append(routes, route{r, strings.Split(strings.TrimPrefix(path, "/"), "/")})
		}
	}
	slices.SortFunc(routes, func(a, b route) int { return cmp.Compare(a.Path, b.Path) })
	return routes
}

func (r route) match(method string, parts []string) (params map[string]string, ok bool) {
	if method != r.Method || len(parts) != len(r.parts) {
		return nil, false
	}
	params = map[string]string{}
	for i, part := range r.parts {
		if strings.HasPrefix(part, "{") {
			params[strings.Trim(part, "{}")] = parts[i]
		} else if part != parts[i] {
			return nil, false
		}
	}
	return params, true
}

// fromGateway are the statuses of the proxy in front of the services, whose bodies no file describes.
var fromGateway = []int{http.StatusUnauthorized, http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}

func (r route) check(e Exchange, params map[string]string) error {
	options := &openapi3filter.Options{
		AuthenticationFunc:      openapi3filter.NoopAuthenticationFunc,
		IncludeResponseStatus:   true,
		MultiError:              true,
		SkipSettingDefaults:     true,
		RegexCompiler:           compile,
		SchemaValidationOptions: []openapi3.SchemaValidationOption{openapi3.EnableFormatValidation(), openapi3.DisableSchemaErrorDetails()},
	}
	// A v3 update sends back all that was read.
	options.ExcludeReadOnlyValidations = r.parts[0] == V3
	request := e.Request.Clone(e.Request.Context())
	request.Body = io.NopCloser(bytes.NewReader(e.RequestBody))
	asked := &openapi3filter.RequestValidationInput{Request: request, PathParams: params, Route: &r.Route, Options: options}
	err := errors.Join(openapi3filter.ValidateRequest(request.Context(), asked), r.checkQuery(request))
	if err != nil {
		return fmt.Errorf("the request: %w", err)
	}
	if slices.Contains(fromGateway, e.Status) {
		return nil
	}
	answered := &openapi3filter.ResponseValidationInput{RequestValidationInput: asked, Status: e.Status, Header: e.Header, Options: options}
	if err := openapi3filter.ValidateResponse(request.Context(), answered.SetBodyBytes(e.Body)); err != nil {
		return fmt.Errorf("the reply %d: %w", e.Status, err)
	}
	return nil
}

// Some patterns look ahead, which Go's own cannot.
type pattern struct{ *regexp2.Regexp }

func compile(expression string) (openapi3.RegexMatcher, error) {
	compiled, err := regexp2.Compile(expression, regexp2.ECMAScript)
	return pattern{compiled}, err
}

func (p pattern) MatchString(text string) bool {
	matches, err := p.Regexp.MatchString(text)
	return err == nil && matches
}

var (
	listedField = regexp.MustCompile(`(?m)^- (\S+)$`)
	// In OData, what is neither a literal, a function nor one of these words is a field.
	notAField = regexp.MustCompile(`[\w.]*'[^']*'|\w+\(|\b(and|or|not|eq|ne|gt|ge|lt|le|in|asc|desc|true|false|null|\d[\w:.+-]*)\b`)
	fieldName = regexp.MustCompile(`[\w/]+`)
)

// checkQuery refuses unknown parameters, and the fields that an OData parameter does not list as its own.
func (r route) checkQuery(request *http.Request) error {
	var problems []error
	for name, values := range request.URL.Query() {
		parameter := r.Operation.Parameters.GetByInAndName(openapi3.ParameterInQuery, name)
		if parameter == nil {
			problems = append(problems, fmt.Errorf("there is no parameter %s", name))
			continue
		}
		listed := odataFields(parameter)
		if listed == nil {
			continue
		}
		for _, field := range fieldName.FindAllString(notAField.ReplaceAllString(strings.Join(values, " "), " "), -1) {
			if !slices.ContainsFunc(listed, func(l string) bool { return field == l || strings.HasPrefix(field, l+"/") }) {
				problems = append(problems, fmt.Errorf("%s does not take the field %s", name, field))
			}
		}
	}
	return errors.Join(problems...)
}

// odataFields are in an extension or, in older files, in the description.
func odataFields(parameter *openapi3.Parameter) (fields []string) {
	if !slices.Contains([]string{"$filter", "$orderby", "$select", "$expand"}, parameter.Name) {
		return nil
	}
	extension, _ := parameter.Extensions["x-odata-fields"].([]any)
	for _, entry := range extension {
		field, _ := entry.(object)
		fields = append(fields, fmt.Sprint(field["name"]))
	}
	for _, match := range listedField.FindAllStringSubmatch(parameter.Description, -1) {
		fields = append(fields, match[1])
	}
	return fields
}
