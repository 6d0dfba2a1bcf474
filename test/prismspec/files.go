// Package prismspec holds exchanges with a Prism Central against Nutanix's
// OpenAPI files. The files are Nutanix's, and stay outside the project.
package prismspec

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/getkin/kin-openapi/openapi2"
	"github.com/getkin/kin-openapi/openapi2conv"
	"github.com/getkin/kin-openapi/openapi3"
	"go.yaml.in/yaml/v3"
)

// V3 is the namespace of the whole v3 API.
const V3 = "nutanix"

// Namespaces are those that the provider and hcilab call.
var Namespaces = []string{"vmm", "clustermgmt", "prism", "networking", "dataprotection", V3}

// File describes one version of a namespace.
type File struct {
	Path, Version string
	routes        func() ([]route, error)
}

// Set is a file for each namespace that has one.
type Set map[string]*File

// Find looks in a folder of public repositories for each namespace's file of
// a version, or failing that of the newest before it. Files are read when first needed.
func Find(references string, minor int) Set {
	set := Set{}
	if references == "" {
		return set
	}
	add := func(namespace, version, path string, parse func([]byte) (*openapi3.T, error)) {
		path = filepath.Join(references, path)
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || set[namespace] != nil {
			return
		}
		set[namespace] = &File{path, version, sync.OnceValues(func() ([]route, error) { return load(path, parse) })}
	}
	add(V3, "v3", "prism-go-client/v3/swagger.json", parseV3)
	for _, namespace := range Namespaces {
		for n := minor; n >= 0; n-- {
			version := fmt.Sprintf("v4.%d", n)
			parse := func(text []byte) (*openapi3.T, error) { return parseV4(text, n == minor) }
			add(namespace, version, fmt.Sprintf("nutsh/specs/%s/%s.yaml", namespace, version), parse)
			add(namespace, version, fmt.Sprintf("nutanix_%s-sdk-ruby/swagger-%[1]s-%s-all.yaml", namespace, version), parse)
		}
	}
	return set
}

func load(path string, parse func([]byte) (*openapi3.T, error)) ([]route, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	document, err := parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return routesOf(document), nil
}

func parseV4(text []byte, exact bool) (*openapi3.T, error) {
	var document object
	if err := yaml.Unmarshal(text, &document); err != nil {
		return nil, err
	}
	toJSONSchema(document, exact)
	text, err := json.Marshal(document)
	if err != nil {
		return nil, err
	}
	return openapi3.NewLoader().LoadFromData(text)
}

// usedOfV3 matches the little that is called. Some of the rest is not valid OpenAPI.
var usedOfV3 = regexp.MustCompile(`^/(hosts|tasks|clusters|prism_central|images|vms)(/[^/]+)?$`)

func parseV3(text []byte) (*openapi3.T, error) {
	var document openapi2.T
	if err := json.Unmarshal(text, &document); err != nil {
		return nil, err
	}
	paths := map[string]*openapi2.PathItem{}
	for path, item := range document.Paths {
		if usedOfV3.MatchString(path) {
			paths[strings.TrimPrefix(document.BasePath, "/api")+path] = item
		}
	}
	document.Paths, document.Consumes = paths, []string{"application/json"}
	return openapi2conv.ToV3(&document)
}
