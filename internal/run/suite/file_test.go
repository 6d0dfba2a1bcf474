package suite

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const valid = `version: 1
name: poc
sides:
  - name: a
    root: roots/a
    labels: {firmware: 7.10}
    vars: {nodes: [010, b], store: null, ceph: {copies: 3}}
blueprints:
  - {blueprint: oltp, params: {iops: 1e3}}
`

func read(t *testing.T, dir, text string, sides ...string) (*Suite, error) {
	path := filepath.Join(dir, "suite.yaml")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return Read(path, sides)
}

func TestValuesStayAsTheyWereWritten(t *testing.T) {
	dir := t.TempDir()
	s, err := read(t, dir, valid)
	if err != nil {
		t.Fatal(err)
	}
	vars, _ := json.Marshal(s.Sides[0].Vars)
	if string(vars) != `{"ceph":{"copies":"3"},"nodes":["010","b"],"store":null}` || s.Sides[0].Labels["firmware"] != "7.10" || s.Blueprints[0].Params["iops"] != "1e3" {
		t.Errorf("%s, %+v", vars, s)
	}
	if s.Sides[0].Root != filepath.Join(dir, "roots", "a") || *s.Rounds != 1 || !*s.KeepFleet {
		t.Errorf("%+v", s)
	}
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(valid)
	for _, saved := range []string{"\ufeff" + valid, strings.ReplaceAll(valid, "\n", "\r\n"), wide, "---\n" + valid + "---\n"} {
		if again, err := read(t, dir, saved); err != nil || !reflect.DeepEqual(again, s) {
			t.Errorf("%q gives %+v, %v", saved, again, err)
		}
	}
	if s, err = read(t, dir, valid, "x=/x", "y=/y"); err != nil || len(s.Sides) != 2 || s.Sides[1].Root != "/y" {
		t.Errorf("%+v, %v", s, err)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	edited := func(old, text string) string { return strings.Replace(valid, old, text, 1) }
	laughs := "a0: &a0 [x]\n"
	for i := '1'; i <= '9'; i++ {
		laughs += "a" + string(i) + ": &a" + string(i) + " [" + strings.Repeat("*a"+string(i-1)+", ", 9) + "]\n"
	}
	for want, text := range map[string]string{
		"must begin with `version: 1`":                        "",
		"line 10: there is no key round here; use one of":     valid + "round: 3\n",
		"line 10: this must be a whole number":                valid + "rounds: three\n",
		"rounds must be 1 to 100":                             valid + "rounds: 0\n",
		"line 9: this must be a map":                          edited("{blueprint: oltp, params: {iops: 1e3}}", "oltp"),
		"line 3: this must be a list":                         "version: 1\nname: a\nsides: {a: {root: b}}\n",
		`there is no blueprint "olpt"`:                        edited("oltp", "olpt"),
		"each blueprint needs a name of its own, and oltp":    valid + "  - {blueprint: oltp}\n",
		`each side needs a name of up to 40 letters`:          edited("name: a", "name: site a"),
		"sides[0] has no root":                                edited("root: roots/a", "var_files: []"),
		"the suite sets wait itself":                          edited("store: null", "wait: false"),
		"keep one of the two":                                 edited("params:", "small: true, params_file: p.yaml, params:"),
		"indented with spaces":                                edited("    root", "\troot"),
		`mapping key "name" already defined`:                  valid + "name: again\n",
		"second document":                                     valid + "---\n" + valid,
		"larger than the limit":                               valid + strings.Repeat("# more\n", 20_000),
		"excessive aliasing":                                  laughs,
		"params.iops has no value; give it one, or remove it": edited("1e3", ""),
	} {
		if _, err := read(t, t.TempDir(), text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestTheShippedSuitesAreSound(t *testing.T) {
	paths, _ := filepath.Glob("../../../suites/*.yaml")
	if len(paths) < 3 {
		t.Fatal(paths)
	}
	for _, path := range paths {
		s, err := Read(path, nil)
		if err != nil {
			t.Fatal(err)
		}
		for _, side := range s.Sides {
			if _, err := os.Stat(filepath.Join(side.Root, "main.tf")); err != nil {
				t.Error(err)
			}
		}
	}
}
