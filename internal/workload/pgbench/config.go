package pgbench

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"hcilab/internal/workload"
)

const (
	defaultConnections = 100
	// spareConnections are for the agent, the exporter and pgbench's own set-up.
	spareConnections = 10
)

// config is what a server is started with.
type config struct {
	// data and wal are folders; an empty wal keeps the log with the data.
	data, wal string
	// pageBytes is the size of a huge page, or 0 for none.
	pageBytes int64
	settings  map[string]string
}

var pageSizes = map[string]int64{"": 0, "none": 0, "2MiB": 2 << 20, "1GiB": 1 << 30}

// managed are the settings that a blueprint cannot change, with the reason.
var managed = map[string]string{
	"huge_pages":              "use the workload's own huge_pages key",
	"huge_page_size":          "use the workload's own huge_pages key",
	"data_directory":          "use data_disks",
	"port":                    "the agent connects through its own socket",
	"unix_socket_directories": "the agent connects through its own socket",
	"log_checkpoints":         "checkpoints are read from the server's log",
	"log_destination":         "checkpoints are read from the server's log",
	"logging_collector":       "checkpoints are read from the server's log",
	"lc_messages":             "checkpoints are read from the server's log",
}

var settingName = regexp.MustCompile(`^[a-z_][a-z0-9_.]*$`)

func newConfig(spec workload.Spec) (config, error) {
	w := spec.Entry.Workload
	c := config{settings: map[string]string{}}
	var known bool
	if c.pageBytes, known = pageSizes[w.HugePages]; !known {
		return c, fmt.Errorf("huge_pages is %q; use none, 2MiB or 1GiB", w.HugePages)
	}
	for name, value := range w.Settings {
		name = strings.ToLower(name)
		if why, taken := managed[name]; taken {
			return c, fmt.Errorf("remove %s from settings: %s", name, why)
		}
		if _, twice := c.settings[name]; twice || !settingName.MatchString(name) {
			return c, fmt.Errorf("the setting %q is given twice, or is not a name", name)
		}
		// A value copied from postgresql.conf brings its quotes along.
		if len(value) > 1 && value[0] == '\'' && value[len(value)-1] == '\'' {
			value = strings.ReplaceAll(value[1:len(value)-1], "''", "'")
		}
		c.settings[name] = value
	}
	role := dataRole(spec)
	folder, err := mountOf(spec, "data_disks", role)
	if err != nil {
		return c, err
	}
	c.data = filepath.Join(folder, "postgres")
	if w.WALDisks != "" && w.WALDisks != role {
		folder, err = mountOf(spec, "wal_disks", w.WALDisks)
		c.wal = filepath.Join(folder, "postgres-wal-"+role)
	}
	return c, err
}

// dataRole is data_disks, else the group's only role, else "data".
func dataRole(spec workload.Spec) string {
	only := ""
	if v := spec.Volumes; len(v) > 0 && v[0].Role == v[len(v)-1].Role {
		only = v[0].Role
	}
	return cmp.Or(spec.Entry.Workload.DataDisks, only, "data")
}

func mountOf(spec workload.Spec, key, role string) (string, error) {
	switch volumes := spec.Role(role); {
	case len(volumes) == 0:
		return "", fmt.Errorf("group %s has no disk role %q; name one of its roles in %s", spec.VM.Group, role, key)
	case !volumes[0].Mounted:
		return "", fmt.Errorf("PostgreSQL needs a mounted filesystem, and the %s disks are raw; give that role `filesystem: xfs` or another", role)
	case len(volumes) > 1:
		return "", fmt.Errorf("PostgreSQL would use only one of the %d %s disks; join them with `raid: raid0`, or set `count: 1`", len(volumes), role)
	default:
		return volumes[0].Path, nil
	}
}

var quoted = strings.NewReplacer(`'`, `''`, `\`, `\\`, "\n", `\n`)

// text is the whole postgresql.conf. What it leaves out has PostgreSQL's built-in default.
func (c config) text() string {
	all := map[string]string{"listen_addresses": "", "log_checkpoints": "on", "lc_messages": "C", "huge_pages": "off", "shared_buffers": "128MB"}
	if c.pageBytes > 0 {
		all["huge_pages"], all["huge_page_size"] = "on", fmt.Sprintf("%dkB", c.pageBytes>>10)
	}
	maps.Copy(all, c.settings)
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(all)) {
		fmt.Fprintf(&text, "%s = '%s'\n", name, quoted.Replace(all[name]))
	}
	return text.String()
}

// changed names the settings that differ.
func changed(a, b map[string]string) []string {
	all := maps.Clone(a)
	maps.Copy(all, b)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(name string) bool {
		x, inA := a[name]
		y, inB := b[name]
		return x == y && inA == inB
	})
}
