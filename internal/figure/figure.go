// Package figure is the one table of what hcilab measures. Expectations,
// headlines, comparisons, CSV and JUnit all take their figures from it, and the
// blueprint schema, the planner's list and the docs' table are generated from it.
//
// To add a figure, give it an entry in table.go that says where summary.json has it, or
// what it is computed from, and run `make generate`.
package figure

import (
	"slices"
	"strings"

	"hcilab/internal/figure/unit"
)

// Figure is one thing that is measured.
type Figure struct {
	// Name is the one in plans, comparisons and CSV. Aliases serve wherever a user names a figure.
	Name    string
	Aliases []string
	// LoadName is set if summary.json has another name for it in a row than after an action.
	LoadName string
	// Label names it in a sentence, and Head over a column.
	Label, Head string
	// Meaning is its line in the docs.
	Meaning string

	Unit   Unit
	Better Better
	Of     Scope
	// Calm says that it describes a constant load, and so none that an action or a later load disturbs.
	Calm bool
	// Needs is what a tool must report to have it.
	Needs Source

	// From gives its value, unless that is the field of its own name.
	From func(Fields) float64
	// NotReached tells whether the moment that it times had not come when the load ended, and Moot whether there was nothing to time.
	NotReached, Moot func(Fields) bool
	// Clock and Stat place a latency: whose time it is, and its field there.
	Clock Clock
	Stat  string
	// Direction is set on a figure of only the reads, or only the writes. Whole is then its name for both.
	Direction, Whole string

	// Compared says that a comparison takes it without being asked.
	Compared bool
	// Resolution is the share, and Grain the amount, by which two equal systems can
	// differ through the measurement alone. Without them, repeats that all fall in
	// one histogram bucket or one second would look infinitely precise.
	Resolution, Grain float64
}

// Fields gives a number by its path in summary.json, such as "verified.blocks", from the work, row, impact or action that a
// figure is of. True is 1, and what is null or left out is NaN. In a list, a name picks the element that begins with it. A row
// also has its "step", and its value in a "sweep".
type Fields func(path string) float64

// Unit is what a figure counts.
type Unit string

// The units. That of PerS is the load's own, and that of Own the reporter's.
const (
	PerS      Unit = "1/s"
	BytesPerS Unit = "bytes/s"
	Ms        Unit = "ms"
	Seconds   Unit = "s"
	Percent   Unit = "%"
	Count     Unit = "count"
	Own       Unit = "own"
)

// Better is the way in which a figure improves.
type Better int

// A figure is better Neither way if it only describes the load, or if hcilab cannot know.
const (
	Neither Better = 0
	Higher  Better = 1
	Lower   Better = -1
)

// BetterIn is the way in which a figure with a unit of a reporter's choosing improves: a time is better lower, and a rate higher.
func BetterIn(unit string) Better {
	times := []string{"ns", "us", "µs", "ms", "s", "sec", "second", "seconds", "min", "minute", "minutes", "h", "hour", "hours"}
	unit = strings.ToLower(strings.ReplaceAll(unit, " ", ""))
	above, below, _ := strings.Cut(unit, "/")
	switch {
	case slices.Contains(times, above):
		return Lower
	case slices.Contains(times, below) || slices.Contains([]string{"iops", "tps", "tpm", "qps"}, unit):
		return Higher
	}
	return Neither
}

// Scope is the set of things that have a figure.
type Scope int

const (
	// Work is any VMs, disks and time.
	Work Scope = 1 << iota
	// Load is a whole row.
	Load
	// Impact is one side of a load's VMs after an action.
	Impact
	// Action is an action, whatever the loads.
	Action
	// Search is the load whose rate a search has found.
	Search
)

// Has reports whether the scopes share anything.
func (s Scope) Has(o Scope) bool { return s&o != 0 }

// Clock says from when to when a latency runs. Its value is its name in summary.json.
type Clock string

// The clocks.
const (
	Response Clock = "latency_ms"
	Service  Clock = "service_ms"
	Flush    Clock = "flush_ms"
)

// MetricPrefix comes before the name of a script's or tool's own figure.
const MetricPrefix = "metric:"

// Names in a headline that stand for a chart, and are no figure.
const (
	Scalability = "scalability"
	DiskIO      = "disk_io"
)

// All gives the table. It leaves out the metrics, which runs name for themselves.
func All() []Figure { return slices.Clone(table) }

var byName = func() map[string]Figure {
	index := map[string]Figure{}
	for _, f := range table {
		for _, name := range f.Names() {
			index[name] = f
		}
	}
	return index
}()

// Find gives the figure with a name or an alias.
func Find(name string) (Figure, bool) {
	if own, ok := strings.CutPrefix(name, MetricPrefix); ok && own != "" {
		return Metric(own), true
	}
	f, ok := byName[name]
	return f, ok
}

// Named is Find for a name that the program itself spells.
func Named(name string) Figure {
	f, ok := Find(name)
	if !ok {
		panic("there is no figure " + name)
	}
	return f
}

// Metric is a figure that a script or a tool reports under a name of its own.
func Metric(name string) Figure {
	return Figure{
		Name: MetricPrefix + name, Label: name, Head: name, Unit: Own, Of: Load, Resolution: clockResolution,
		Needs: Metrics, Meaning: "A script's or pgbench's own figure",
	}
}

// Metric gives the reporter's own name for the figure, if it is such a one.
func (f Figure) Metric() (name string, ok bool) { return strings.CutPrefix(f.Name, MetricPrefix) }

// Names gives the name, and then every other that Find takes for it.
func (f Figure) Names() []string {
	names := []string{f.Name}
	if f.LoadName != "" {
		names = append(names, f.LoadName)
	}
	return append(names, f.Aliases...)
}

// IsRate reports whether it is work done in a second.
func (f Figure) IsRate() bool { return f.Unit == PerS || f.Unit == BytesPerS }

// Format writes a value for people.
func (f Figure) Format(x float64) string {
	switch f.Unit {
	case BytesPerS:
		return unit.BytesPerS(x)
	case Ms:
		return unit.Ms(x)
	case Seconds:
		return unit.Seconds(x)
	case Percent:
		return unit.Percent(x)
	default:
		return unit.Count(x)
	}
}
