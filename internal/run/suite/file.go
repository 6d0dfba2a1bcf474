// Package suite runs several blueprints on several sides, each as a Terraform apply, and writes one document for a decision.
package suite

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"hcilab/internal/plan/export"
	"hcilab/internal/text"
)

// The limits on a suite's file.
const (
	mostBytes                        = 128 << 10
	mostSides, mostItems, mostRounds = 8, 100, 100
)

// Suite is a suite's file, with its paths made absolute.
type Suite struct {
	Version     int
	Name        string
	Description string
	Rounds      *int
	KeepFleet   *bool `yaml:"keep_fleet"`
	Sides       []Side
	Blueprints  []Item
}

// Side is a system under test.
type Side struct {
	Name, Root string
	Vars       map[string]value
	VarFiles   []string `yaml:"var_files"`
	Labels     map[string]string
}

// Item is a blueprint with its params. Blueprint is a folder, or else a name in the catalogue.
type Item struct {
	Name, Blueprint string
	Params          map[string]string
	ParamsFile      string `yaml:"params_file"`
	Small           bool
}

// value is a Terraform input. Its scalars stay as they were written, since Terraform knows their types and YAML makes 7.10 a 7.1.
type value struct{ any }

func (v *value) UnmarshalYAML(node *yaml.Node) (err error) {
	switch node.Kind {
	case yaml.SequenceNode:
		var list []*value
		err, v.any = node.Decode(&list), &list
	case yaml.MappingNode:
		var object map[string]*value
		err, v.any = node.Decode(&object), &object
	default:
		v.any = node.Value
	}
	return err
}

func (v value) MarshalJSON() ([]byte, error) { return json.Marshal(v.any) }

var (
	plainName  = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,39}$`)
	unknownKey = regexp.MustCompile(`field (\S+) not found in type suite\.(\w+)`)
	wrongShape = regexp.MustCompile(`cannot unmarshal .* into (\S+)`)
	keysOf     = map[string]string{
		"Suite": "version, name, description, rounds, keep_fleet, sides, blueprints",
		"Side":  "name, root, vars, var_files, labels",
		"Item":  "blueprint, name, params, params_file, small",
	}
)

// Read reads and checks a suite's file. sides, each NAME=ROOT, take the place of the file's own.
func Read(path string, sides []string) (*Suite, error) {
	s, err := decode(path)
	if err == nil {
		err = s.settle(filepath.Dir(path), sides)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

func decode(path string) (*Suite, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%w; give a suite's YAML file, such as suites/poc.yaml", errors.Unwrap(err))
	}
	defer file.Close() //nolint:errcheck // it was only read
	data, err := io.ReadAll(io.LimitReader(text.NewReader(file), mostBytes+1))
	if err != nil {
		return nil, fmt.Errorf("%w; give a suite's YAML file, such as suites/poc.yaml", errors.Unwrap(err))
	} else if len(data) > mostBytes {
		return nil, fmt.Errorf("it is larger than the limit of %d KiB", mostBytes>>10)
	}
	// Read as a whole first, which is where the library bounds what aliases expand to.
	if err := yaml.Unmarshal(data, new(any)); err != nil {
		return nil, fmt.Errorf("%w; write it as YAML, indented with spaces, and with no tabs, no-break spaces or lines of ```", err)
	}
	var s Suite
	decoder := yaml.NewDecoder(strings.NewReader(string(data)))
	decoder.KnownFields(true)
	if mistakes, ok := errors.AsType[*yaml.TypeError](decoder.Decode(&s)); ok {
		return nil, errors.New(inWords(mistakes.Errors))
	}
	var rest any
	if err := decoder.Decode(&rest); rest != nil || (err != nil && !errors.Is(err, io.EOF)) {
		return nil, errors.New("it has a second document, after ---; keep to one")
	}
	return &s, nil
}

// inWords takes Go's types out of the library's errors.
func inWords(mistakes []string) string {
	for i, mistake := range mistakes {
		if m := unknownKey.FindStringSubmatch(mistake); m != nil {
			mistakes[i] = strings.Replace(mistake, m[0], fmt.Sprintf("there is no key %s here; use one of: %s", m[1], keysOf[m[2]]), 1)
		} else if m := wrongShape.FindStringSubmatch(mistake); m != nil {
			want := cmp.Or(map[string]string{"int": "a whole number, without quotes", "bool": "true or false, without quotes", "string": "a single value"}[m[1]], "a map, such as {key: value}")
			if strings.HasPrefix(m[1], "[]") {
				want = `a list, with "- " before each item`
			}
			mistakes[i] = strings.Replace(mistake, m[0], "this must be "+want, 1)
		}
	}
	return strings.Join(mistakes, "\n")
}

func (s *Suite) settle(dir string, sides []string) error {
	beside := func(path string) string {
		if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path, "~/") {
			path = filepath.Join(home, path[2:])
		} else if !filepath.IsAbs(path) {
			path, _ = filepath.Abs(filepath.Join(dir, path)) // a path that stays relative is reported as missing
		}
		return path
	}
	for i := range s.Sides {
		side := &s.Sides[i]
		if side.Root == "" {
			return fmt.Errorf("sides[%d] has no root; give the folder of a Terraform root, such as ../environments/nutanix", i)
		}
		side.Root = beside(side.Root)
		for k, file := range side.VarFiles {
			side.VarFiles[k] = beside(file)
		}
	}
	if sides != nil {
		s.Sides = nil
	}
	for _, side := range sides {
		name, root, ok := strings.Cut(side, "=")
		root, err := filepath.Abs(root)
		if !ok || err != nil {
			return fmt.Errorf("--side %q names no root; write NAME=ROOT", side)
		}
		s.Sides = append(s.Sides, Side{Name: name, Root: root})
	}
	for i := range s.Blueprints {
		if err := s.Blueprints[i].settle(beside); err != nil {
			return fmt.Errorf("blueprints[%d]: %w", i, err)
		}
	}
	s.Rounds, s.KeepFleet = cmp.Or(s.Rounds, new(1)), cmp.Or(s.KeepFleet, new(true))
	return s.check()
}

func (item *Item) settle(beside func(string) string) error {
	folder := beside(strings.TrimSuffix(item.Blueprint, export.BlueprintFile))
	switch _, err := os.Stat(filepath.Join(folder, export.BlueprintFile)); {
	case item.Blueprint != "" && err == nil:
		item.Blueprint = folder
	case !slices.Contains(export.Catalogue(), item.Blueprint):
		return fmt.Errorf("there is no blueprint %q; give a folder that holds %s, or one of: %s", item.Blueprint, export.BlueprintFile, strings.Join(export.Catalogue(), " "))
	}
	for name, text := range item.Params {
		if text == "" {
			return fmt.Errorf("params.%s has no value; give it one, or remove it", name)
		}
	}
	if item.ParamsFile != "" {
		if item.ParamsFile = beside(item.ParamsFile); item.Small {
			return errors.New("small takes the blueprint's small.yaml as the params_file; keep one of the two")
		}
	}
	item.Name = cmp.Or(item.Name, filepath.Base(item.Blueprint))
	return nil
}

func (s *Suite) check() error {
	switch {
	case s.Version != 1:
		return errors.New("it must begin with `version: 1`, and have a name, sides and blueprints")
	case len(s.Sides) < 1 || len(s.Sides) > mostSides:
		return fmt.Errorf("it needs 1 to %d sides, each with a name and a root", mostSides)
	case len(s.Blueprints) < 1 || len(s.Blueprints) > mostItems:
		return fmt.Errorf("it needs 1 to %d blueprints", mostItems)
	case *s.Rounds < 1 || *s.Rounds > mostRounds:
		return fmt.Errorf("rounds must be 1 to %d", mostRounds)
	}
	var items []string
	for _, item := range s.Blueprints {
		items = append(items, item.Name)
	}
	for _, side := range s.Sides {
		for _, name := range setBySuite {
			if _, set := side.Vars[name]; set {
				return fmt.Errorf("the suite sets %s itself; remove it from the vars of %s", name, side.Name)
			}
		}
	}
	return cmp.Or(checkNames("the suite", []string{s.Name}), checkNames("each side", s.sideNames()), checkNames("each blueprint", items))
}

func checkNames(whose string, names []string) error {
	for i, name := range names {
		if !plainName.MatchString(name) {
			return fmt.Errorf("%s needs a name of up to 40 letters, digits, dots, dashes and underscores, and not %q", whose, name)
		} else if slices.Contains(names[:i], name) {
			return fmt.Errorf("%s needs a name of its own, and %s comes twice", whose, name)
		}
	}
	return nil
}

func (s *Suite) sideNames() (names []string) {
	for _, side := range s.Sides {
		names = append(names, side.Name)
	}
	return names
}
