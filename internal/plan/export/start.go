package export

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"hcilab/blueprints"
	"hcilab/internal/text"
)

const schemaFile = "schema.json"

var (
	nameLine   = regexp.MustCompile(`(?m)^["']?name["']?[ \t]*:[^\r\n]*`)
	schemaLine = regexp.MustCompile(`(?m)^# *yaml-language-server:.*\n`)
)

// Started is a new blueprint.
type Started struct {
	Name   string   `json:"name"`
	Folder string   `json:"folder"`
	Files  []string `json:"files"`
}

// Catalogue names the built-in blueprints.
func Catalogue() []string {
	names, _ := fs.Glob(blueprints.FS, "*/"+BlueprintFile) // the pattern is valid
	for i, name := range names {
		names[i] = path.Dir(name)
	}
	return names
}

// Start copies a blueprint, of the catalogue or from a folder, into dir, and
// names it after dir. It replaces no file.
func Start(dir, from string) (*Started, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	name := filepath.Base(dir)
	schema, err := blueprints.FS.ReadFile(schemaFile)
	if err == nil {
		err = checkName(schema, name)
	}
	if err != nil {
		return nil, err
	}
	files, err := readBlueprint(from)
	if err != nil {
		return nil, err
	}
	yaml := schemaLine.ReplaceAllString(text.Decode(files[BlueprintFile]), "")
	if !nameLine.MatchString(yaml) {
		return nil, fmt.Errorf("the %s of %s has no line that starts with `name:`; copy it by hand", BlueprintFile, from)
	}
	schemaPath := "../" + schemaFile
	// Outside a catalogue, the blueprint gets a schema of its own.
	if beside, _ := os.ReadFile(filepath.Join(dir, schemaPath)); string(beside) != string(schema) {
		schemaPath, files[schemaFile] = schemaFile, string(schema)
	}
	files[BlueprintFile] = "# yaml-language-server: $schema=" + schemaPath + "\n" + nameLine.ReplaceAllLiteralString(yaml, fmt.Sprintf("name: %q", name))
	if err := writeAll(dir, files); err != nil {
		return nil, err
	}
	return &Started{Name: name, Folder: dir, Files: slices.Sorted(maps.Keys(files))}, nil
}

// checkName holds a name against the schema's own rule.
func checkName(schema []byte, name string) error {
	var parsed struct {
		Defs struct {
			Name struct{ Title, Pattern string } `json:"blueprint_name"`
		} `json:"$defs"`
	}
	if err := json.Unmarshal(schema, &parsed); err != nil {
		return err
	}
	if ok, err := regexp.MatchString(parsed.Defs.Name.Pattern, name); !ok || err != nil {
		return fmt.Errorf("%q cannot name a blueprint; use %s", name, parsed.Defs.Name.Title)
	}
	return nil
}

// readBlueprint leaves out hidden files, and the README, which describes the original.
func readBlueprint(from string) (map[string]string, error) {
	source := os.DirFS(from)
	if slices.Contains(Catalogue(), from) {
		source, _ = fs.Sub(blueprints.FS, from) // the name is a valid path
	} else if _, err := fs.Stat(source, BlueprintFile); err != nil {
		return nil, fmt.Errorf("%q is neither a folder with a %s nor in the catalogue: %s", from, BlueprintFile, strings.Join(Catalogue(), ", "))
	}
	files := map[string]string{}
	err := fs.WalkDir(source, ".", func(name string, e fs.DirEntry, err error) error {
		hidden := err == nil && name != "." && strings.HasPrefix(e.Name(), ".")
		switch {
		case hidden && e.IsDir():
			return fs.SkipDir
		case err != nil || hidden || e.IsDir() || name == "README.md" || name == schemaFile:
			return err
		}
		data, err := fs.ReadFile(source, name)
		files[name] = string(data)
		return err
	})
	return files, err
}
