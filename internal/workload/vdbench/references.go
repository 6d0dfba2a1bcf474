package vdbench

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// checkReferences refuses a definition that names one which the file lacks.
func (r *rewrite) checkReferences() error {
	for _, s := range r.statements {
		for _, p := range s[1:] {
			if !slices.Contains([]string{"sd", "wd", "fsd", "fwd"}, p.key) {
				continue
			}
			for _, name := range items(p.value) {
				defines := func(d statement) bool {
					fits, _ := path.Match(strings.ToLower(name), strings.ToLower(d.name()))
					return d.kind() == p.key && fits
				}
				// A range such as sd1-sd4, and the names that count= makes, are left to vdbench.
				counted := func(d statement) bool { _, ok := d.get("count"); return ok }
				if !slices.ContainsFunc(r.statements, defines) && !strings.Contains(name, "-") && !slices.ContainsFunc(r.statements, counted) && !chosen(name) {
					return fmt.Errorf("%s=%s names %s=%s, which the file does not define; correct the name", s.kind(), s.name(), p.key, name)
				}
			}
		}
	}
	return nil
}

// chosen reports whether a name is one of vdbench's words for sets of disks, such as sd=single or sd=setsof4.
func chosen(name string) bool {
	return name == "single" || name == "range" || name == "each" || strings.HasPrefix(name, "setsof")
}
