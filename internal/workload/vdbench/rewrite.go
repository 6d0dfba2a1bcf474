package vdbench

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"hcilab/internal/workload"
)

// rewrite turns the user's parameter file into the one that this VM runs.
type rewrite struct {
	spec       workload.Spec
	statements []statement
	// format only lays out the files, before the step. It is nil if the file asks for none.
	format []statement
	notes  []string
	// jvms is what a host definition asked for.
	jvms string
	// ramp is how long the warm-up run takes.
	ramp time.Duration
	// roles holds the roles in use.
	roles map[string]bool
}

func (r *rewrite) note(format string, args ...any) {
	r.notes = append(r.notes, fmt.Sprintf(format, args...))
}

func newRewrite(spec workload.Spec) (*rewrite, error) {
	name := spec.Entry.Workload.File
	lines, err := code(spec.Files, name, false)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	// A disk's name stays as it is for now, so that it cannot be taken for a fixed /dev/sdX.
	vars := map[string]string{}
	for _, v := range spec.Volumes {
		vars[v.Role], vars[v.Name()] = "${"+v.Role+"}", "${"+v.Name()+"}"
	}
	for name, value := range spec.Vars {
		vars[name] = binarySize.ReplaceAllStringFunc(value, func(size string) string { return strings.ToLower(strings.TrimSuffix(size, "iB")) })
	}
	text, err := workload.Substitute(strings.Join(lines, "\n"), vars)
	r := &rewrite{spec: spec, roles: map[string]bool{}}
	if err == nil {
		r.statements, err = parse(strings.Split(text, "\n"))
	}
	for _, step := range []func() error{r.dropHosts, r.mapDisks, r.checkReferences, r.takeFormats, r.schedule} {
		if err == nil {
			err = step()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return r, nil
}

// binarySize is a blueprint's spelling of a size. vdbench's own, 32g, means the same.
var binarySize = regexp.MustCompile(`^[0-9.]+[KMGT]iB$`)

// dropHosts makes a file for many hosts a file for one, since each VM runs its own vdbench.
func (r *rewrite) dropHosts() error {
	var kept []statement
	named := map[string]bool{}
	for _, s := range r.statements {
		if s.kind() == "hd" || s.kind() == "host" {
			if jvms, ok := s.get("jvms"); ok {
				r.jvms = jvms
			}
			continue
		}
		for _, keyword := range []string{"host", "hd"} {
			if host, ok := s.get(keyword); ok && !strings.HasSuffix(host, "*") {
				named[host] = true
			}
		}
		kept = append(kept, s.without("host", "hd"))
	}
	if len(named) > 1 {
		return fmt.Errorf("it gives different work to the hosts %s, and every VM runs the whole file; keep one host's lines, and use a group for each kind of host",
			strings.Join(slices.Sorted(maps.Keys(named)), " and "))
	}
	if len(kept) < len(r.statements) {
		r.note("The host definitions are left out: each VM runs its own vdbench.")
	}
	r.statements = kept
	return nil
}

// places says where each kind of definition keeps its path.
var places = map[string]string{"sd": "lun", "fsd": "anchor"}

// mapDisks points every lun and anchor at this VM's volumes. A definition that
// names a whole role becomes one for each of its volumes.
func (r *rewrite) mapDisks() error {
	var luns []string
	for _, s := range r.statements {
		if lun, ok := s.get("lun"); ok && s.kind() == "sd" {
			luns = append(luns, strings.Trim(lun, `"`))
		}
	}
	fixed, notes, err := r.spec.MapDevices(luns)
	if err != nil {
		return err
	}
	r.notes = append(r.notes, notes...)
	var mapped []statement
	copies := map[parameter][]string{}
	for _, s := range r.statements {
		place, isStorage := places[s.kind()]
		if _, counted := s.get("count"); counted && s.kind() == "sd" {
			return fmt.Errorf("sd=%s has count=, whose names cannot be mapped; write lun=${role} for one definition on each disk of a role", s.name())
		}
		if !isStorage || s.name() == "default" {
			mapped = append(mapped, renamed(s, copies))
			continue
		}
		target, _ := s.get(place)
		volumes, below, err := r.resolve(s, strings.Trim(target, `"`), fixed)
		if err != nil {
			return err
		}
		for _, v := range volumes {
			one := s.with(place, v.Path+below)
			if len(volumes) > 1 {
				one[0].value += "_" + strconv.Itoa(v.Index)
				copies[s[0]] = append(copies[s[0]], one.name())
			}
			r.roles[v.Role], mapped = true, append(mapped, one)
		}
	}
	r.statements = mapped
	return nil
}

var diskReference = regexp.MustCompile(`^\$\{(\w+)\}((?:/\w[\w.%$-]*)*)$`)

// resolve gives the volumes that a lun or anchor names, and the path below their mount points.
func (r *rewrite) resolve(s statement, target string, fixed map[string]workload.Volume) (volumes []workload.Volume, below string, err error) {
	what := fmt.Sprintf("%s=%s has %s=%s", s.kind(), s.name(), places[s.kind()], target)
	if v, ok := fixed[target]; ok {
		volumes = []workload.Volume{v}
	} else if m := diskReference.FindStringSubmatch(target); m != nil {
		below = m[2]
		volumes = slices.DeleteFunc(slices.Clone(r.spec.Volumes), func(v workload.Volume) bool { return v.Role != m[1] && v.Name() != m[1] })
	}
	if len(volumes) == 0 {
		return nil, "", fmt.Errorf("%s, which is not one of the VM's data disks; write ${role}, ${role_0} or, for a lun, /dev/sdb and so on", what)
	}
	for _, v := range volumes {
		if s.kind() == "fsd" && !v.Mounted {
			return nil, "", fmt.Errorf("%s, and the %s disks are raw; give that role a filesystem", what, v.Role)
		}
		if s.kind() == "sd" && (v.Mounted || below != "") {
			return nil, "", fmt.Errorf("%s, which is not a raw disk; take the filesystem off the role, or use fsd= with anchor=${%s}", what, v.Role)
		}
	}
	return volumes, below, nil
}

// renamed points a definition's references at the copies that replaced what they named.
func renamed(s statement, copies map[parameter][]string) statement {
	s = slices.Clone(s)
	for i, p := range s {
		var names []string
		for _, name := range items(p.value) {
			if more := copies[parameter{p.key, name}]; i > 0 && more != nil {
				names = append(names, more...)
			} else {
				names = append(names, name)
			}
		}
		if len(names) > len(items(p.value)) {
			s[i].value = "(" + strings.Join(names, ",") + ")"
		}
	}
	return s
}

func (r *rewrite) has(kind string) bool {
	return slices.ContainsFunc(r.statements, func(s statement) bool { return s.kind() == kind && s.name() != "default" })
}

// role is the one role in use, or "" if there are several: vdbench's totals cover them all.
func (r *rewrite) role() string {
	if roles := slices.Collect(maps.Keys(r.roles)); len(roles) == 1 {
		return roles[0]
	}
	return ""
}
