package tools_test

import (
	"fmt"
	"go/scanner"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"hcilab/internal/figure"
	"hcilab/internal/record"
	"hcilab/internal/testenv/generated"
	"hcilab/internal/workload"
	"hcilab/internal/workload/tools"
	. "hcilab/internal/workload/workloadtest"
)

// mayName are the list, and the packages that make plans for tests.
var mayName = []string{"internal/workload/tools", "internal/testenv", "internal/analysis/simulate"}

// literals gives a file's strings, among which are its imports.
func literals(source []byte) (all []string) {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(source)), source, nil, 0)
	for _, kind, text := s.Scan(); kind != token.EOF; _, kind, text = s.Scan() {
		if value, err := strconv.Unquote(text); kind == token.STRING && err == nil {
			all = append(all, value)
		}
	}
	return all
}

func TestOnlyTheListNamesATool(t *testing.T) {
	root, files := os.DirFS(generated.Path(".")), 0
	visit := func(file string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(file) != ".go" || strings.HasSuffix(file, "_test.go") || slices.Contains(mayName, path.Dir(file)) {
			return err
		}
		source, err := fs.ReadFile(root, file)
		files++
		for _, literal := range literals(source) {
			// A tool may have an option of another's name, as fio has verify.
			name := strings.TrimPrefix(literal, "hcilab/internal/workload/")
			inTool := slices.Contains(tools.Names(), strings.TrimPrefix(path.Dir(file), "internal/workload/"))
			if slices.Contains(tools.Names(), name) && (!inTool || name != literal) {
				t.Errorf("%s has %q; ask tools.Traits for what it needs to know", file, literal)
			}
		}
		return err
	}
	for _, folder := range []string{"cmd", "internal"} {
		Must(t, fs.WalkDir(root, folder, visit))
	}
	if files < 100 {
		t.Errorf("only %d files were read", files)
	}
}

func TestTheSchemaHasEachToolAndNoOther(t *testing.T) {
	schema := Read(t, generated.Path("blueprints/schema.json"))
	_, choice, _ := strings.Cut(schema, "\n    \"workload\": {\n")
	choice, _, _ = strings.Cut(choice, "]")
	for _, name := range tools.Names() {
		if !strings.Contains(choice, fmt.Sprintf(`"#/$defs/%s"`, name)) || !strings.Contains(schema, fmt.Sprintf(`"tool": {"const": %q}`, name)) {
			t.Errorf("blueprints/schema.json lacks %s; define its keys under $defs, and add it to the oneOf of workload", name)
		}
	}
	if n := strings.Count(choice, "$ref"); n != len(tools.Names()) {
		t.Errorf("blueprints/schema.json has %d tools, and the list has %d", n, len(tools.Names()))
	}
}

func TestTraitsAreWhole(t *testing.T) {
	for _, name := range tools.Names() {
		traits := tools.Traits(name)
		if rate, ok := figure.Find(traits.Rate); !ok || rate.Unit != figure.PerS || !traits.Reports.Gives(rate) {
			t.Errorf("%s counts its operations in %q, which is no rate that it reports", name, traits.Rate)
		}
	}
	if _, ok := tools.New()[tools.Prefiller].(workload.Prefiller); !ok {
		t.Errorf("%s cannot prefill", tools.Prefiller)
	}
}

func TestOnlyVdbenchHasCoarseBuckets(t *testing.T) {
	for name, output := range map[string]string{"fio": "../outputs/testdata/fdatasync.json", "pgbench": "../pgbench/testdata/15", "vdbench": "../vdbench/testdata/mixed"} {
		totals, err := tools.New()[name].Parse(output)
		Must(t, err)
		if coarse := slices.ContainsFunc(totals, func(t record.Total) bool { return t.Buckets != nil }); coarse != (name == "vdbench") {
			t.Errorf("%s has coarse buckets: %v", name, coarse)
		}
	}
}
