package local

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hcilab/internal/action"
	"hcilab/internal/analysis/lists"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/plan"
	"hcilab/internal/record"
)

// description is a blueprint at small size, as its disks should see it.
// A role that no traffic names must be idle throughout a step.
type description struct {
	nodes   int    // 2 unless given
	feature string // of the image
	cluster string
	slow    limit
	// answer is the rate of each VM at which a search must end, to within 5%, if the disks set one.
	answer  float64
	traffic []traffic
}

// traffic is the I/O on one role of each of some VMs, in the steps whose names begin with step.
type traffic struct {
	step, vms, role string
	// from and to are by default a little within the step's measured time.
	from, to moment
	load
}

// load is I/O on all the disks of a role together. A zero is not checked, except that no size means no such I/O.
type load struct {
	readKiB, writeKiB float64 // the mean request
	readShare         float64
	iops              float64
	depth             float64
	// asked is the job files' depth, where a filesystem or a RAID changes what reaches the device.
	asked    float64
	totalMiB float64
	// disks is how many of the role's disks share it evenly, if not all.
	disks int
}

// Sizes that the blueprint does not set, since a filesystem, a RAID or a database lies between.
const (
	some  = -1 // there is such I/O
	maybe = -2 // there may be
)

// mostKiB is the 254 pieces of memory that one request of virtio-scsi can have. The kernel splits a larger one whose pages lie apart.
const mostKiB = 254 * 4

var idle = load{}

// moment is a time in a step, in seconds.
type moment func(summary.Step) float64

func at(s float64) moment { return func(summary.Step) float64 { return s } }

func beforeEnd(s float64) moment { return func(step summary.Step) float64 { return step.Seconds - s } }

func actionNamed(step summary.Step, name string) summary.Action {
	return step.Actions[slices.IndexFunc(step.Actions, func(a summary.Action) bool { return a.Name == name })]
}

func began(name string) moment {
	return func(step summary.Step) float64 { return *actionNamed(step, name).BeganS }
}

func ended(name string) moment {
	return func(step summary.Step) float64 { return *actionNamed(step, name).EndedS }
}

// window is a span of one step, and the counters to read in it.
type window struct {
	step     summary.Step
	seen     devices
	from, to float64
}

func (w window) seconds() float64 { return w.to - w.from }

// counts gives what each disk did, and their sum.
func (w window) counts(vm string, disks []plan.Disk) (each []count, sum count) {
	for _, d := range disks {
		c := w.seen.between(vm, d, w.step.StartedAt.Add(plan.Seconds(w.from)), w.step.StartedAt.Add(plan.Seconds(w.to)))
		each, sum = append(each, c), sum.plus(1, c)
	}
	return each, sum
}

func byRole(g plan.Group) map[string][]plan.Disk {
	roles := map[string][]plan.Disk{}
	for _, d := range g.Disks {
		roles[d.Role] = append(roles[d.Role], d)
	}
	return roles
}

// edge is more than a tick, so that a window which is this much wider than a step holds all of its I/O.
const edge = 0.4

// differences says how the disks' counters depart from the description, and from the report.
func (want description) differences(t *testing.T, run *record.Run, s *summary.Summary, seen devices) (all []string) {
	p, asked := run.Plan, askedLoads(t, run, s)
	used := make([]int, len(want.traffic))
	for _, step := range s.Steps {
		planned := p.Steps[step.Index]
		whole := window{step, seen, -edge, step.Seconds + edge}
		for _, vm := range p.VMs() {
			for role, disks := range byRole(p.Groups[vm.Group]) {
				check := func(w window, l load, timed bool) {
					for _, text := range l.differences(w, vm.Name, disks, timed) {
						all = append(all, fmt.Sprintf("%s, %s of %s, %.1f to %.1f s: %s", step.Name, role, vm.Name, w.from, w.to, text))
					}
				}
				described := planned.Prefill != nil && slices.Contains(planned.Prefill.Groups, vm.Group)
				if described {
					check(whole, load{readKiB: maybe, writeKiB: some, totalMiB: float64(int64(len(disks))*disks[0].SizeBytes) / (1 << 20)}, false)
				}
				for i, t := range want.traffic {
					if !strings.HasPrefix(step.Name, t.step) || t.role != role || !slices.Contains(strings.Fields(t.vms), vm.Name) {
						continue
					}
					described, used[i] = true, used[i]+1
					w := whole
					if planned.DurationS > 0 {
						w.from, w.to = max(step.WarmupS, 1), step.WarmupS+planned.DurationS-edge
					}
					if t.from != nil {
						w.from = t.from(step)
					}
					if t.to != nil {
						w.to = t.to(step)
					}
					check(w, t.load, planned.DurationS > 0)
					all = append(all, t.wrongBlocks(rowsOf(s, step, vm), role)...)
					if asked := askedDepth(rowsOf(s, step, vm), asked, role); t.depth+t.asked > 0 && asked != t.depth+t.asked {
						all = append(all, fmt.Sprintf("%s asks %s of %s for a depth of %g, not %g", step.Name, role, vm.Name, asked, t.depth+t.asked))
					}
				}
				if !described && step.Seconds > 1+edge {
					check(window{step, seen, 0, step.Seconds - edge}, idle, true)
				}
			}
		}
	}
	for i, t := range want.traffic {
		if used[i] == 0 || used[i]%len(strings.Fields(t.vms)) != 0 {
			all = append(all, fmt.Sprintf("the run has no step %s, or no %s on %s", t.step, t.role, t.vms))
		}
	}
	return append(all, misreported(p, s, seen)...)
}

// askedLoads gives, by row, what the job asked of its first VM.
func askedLoads(t *testing.T, run *record.Run, s *summary.Summary) map[string][]record.Load {
	asked := map[string][]record.Load{}
	for _, row := range s.Results {
		attempts, err := run.Attempts(t.Context(), row.StepIndex, run.Plan.GroupVMs(row.Group)[0].Name)
		require.NoError(t, err)
		for _, a := range attempts {
			if a.Result == nil {
				continue
			}
			for _, e := range a.Result.Entries {
				if e.Name == row.Entry {
					asked[row.Name] = e.Loads
				}
			}
		}
	}
	return asked
}

// askedDepth is the depth in the job files. A load that a rate holds back never shows all of it at the device.
func askedDepth(rows []summary.Row, asked map[string][]record.Load, role string) (depth float64) {
	for _, row := range rows {
		for _, l := range asked[row.Name] {
			if l.Role == role {
				depth += float64(l.Depth)
			}
		}
	}
	return depth
}

func rowsOf(s *summary.Summary, step summary.Step, vm plan.VM) []summary.Row {
	return lists.Where(s.Results, func(row summary.Row) bool { return row.StepIndex == step.Index && row.Group == vm.Group })
}

// wrongBlocks holds a size that the kernel may split against the tool's own count, which misreported ties to the disks' bytes.
func (want load) wrongBlocks(rows []summary.Row, role string) (all []string) {
	for direction, kib := range map[string]float64{record.Read: want.readKiB, record.Write: want.writeKiB} {
		var ops, bytes float64
		for _, row := range rows {
			f := row.ByRole[role].ByDirection[direction]
			ops, bytes = ops+summary.OrZero(f.IOPS), bytes+summary.OrZero(f.BytesPerS)
		}
		if mean := bytes / ops / 1024; kib > mostKiB && !(math.Abs(mean/kib-1) <= 0.001) {
			all = append(all, fmt.Sprintf("the tool's mean %s on %s is %.1f KiB, not %.1f", direction, role, mean, kib))
		}
	}
	return all
}

// differences allows for chance, at four standard deviations, and for the edges of the window.
func (want load) differences(w window, vm string, disks []plan.Disk, timed bool) (all []string) {
	say := func(format string, args ...any) { all = append(all, fmt.Sprintf(format, args...)) }
	each, got := w.counts(vm, disks)
	if w.seconds() < 1 && timed {
		say("that is too short to tell")
	}
	// A mounted filesystem tidies its log, and udev reads a disk that was written.
	stray := 1<<20 + 0.01*got.bytes()
	pieces := 1.0 // at the device, of each request
	for _, side := range []struct {
		name            string
		kib, ops, bytes float64
	}{{"read", want.readKiB, got.Reads, got.ReadBytes}, {"write", want.writeKiB, got.Writes, got.WriteBytes}} {
		switch mean := side.bytes / side.ops / 1024; {
		case side.kib == 0 && side.bytes > stray:
			say("there are %.0f %ss of %.1f KiB, and should be none", side.ops, side.name, mean)
		case side.kib == 0 || side.kib == maybe:
		case side.ops < 1:
			say("there is no %s", side.name)
		case side.kib > mostKiB && mean >= 0.97*side.kib/2 && mean <= side.kib: // some were split in two; wrongBlocks tells that from a smaller block
			pieces = max(pieces, side.kib/mean)
		case side.kib != some && math.Abs(mean/side.kib-1) > 0.03+4*sizeSpread[side.kib]/math.Sqrt(side.ops):
			say("the mean %s is %.1f KiB, not %.1f", side.name, mean, side.kib)
		}
	}
	chance := 4 / math.Sqrt(got.ops())
	if share := got.Reads / got.ops(); want.readShare > 0 && !(math.Abs(share-want.readShare) <= 0.01+chance/2) {
		say("%.1f%% are reads, not %.0f%%", 100*share, 100*want.readShare)
	}
	if rate := got.ops() / w.seconds(); want.iops > 0 && !(math.Abs(rate/want.iops-1) <= 0.03+4/math.Sqrt(want.iops*w.seconds())) {
		say("the rate is %.1f IOPS, not %g", rate, want.iops)
	}
	if mib := got.bytes() / (1 << 20); want.totalMiB > 0 && !(math.Abs(mib/want.totalMiB-1) <= 0.03) {
		say("the total is %.1f MiB, not %g", mib, want.totalMiB)
	}
	// The guest takes time to replace each request that ends. Work that runs until it is done also drains its queue.
	busy := w.seconds()
	if !timed {
		busy -= 2 * edge
	}
	depth := (got.ReadNs + got.WriteNs) / 1e9 / busy
	if want.depth > 0 && (depth > 1.1*want.depth*pieces || (want.iops == 0 && depth < 0.7*want.depth)) {
		say("the depth is %.2f, not %g", depth, want.depth)
	}
	if want.readKiB > 0 || want.writeKiB > 0 || want.totalMiB > 0 {
		sharing := cmp.Or(want.disks, len(disks))
		for i, c := range each[:sharing] {
			if share := c.bytes() / got.bytes() * float64(sharing); math.Abs(share-1) > 0.25+chance*math.Sqrt(float64(sharing)) {
				say("disk %d has %.0f%% of an even share", i, 100*share)
			}
		}
	}
	return all
}

// misreported holds the throughput of each fio row on raw disks against its disks' counters in the row's own window.
func misreported(p *plan.Plan, s *summary.Summary, seen devices) (all []string) {
	for _, row := range s.Results {
		planned := p.Steps[row.StepIndex]
		if row.Tool != "fio" || len(planned.Layouts[row.Group]) > 0 || row.Window == nil {
			continue
		}
		w := window{s.Steps[row.StepIndex], seen, row.Window.FromS, row.Window.ToS}
		seconds := w.seconds()
		reboots := slices.ContainsFunc(planned.Actions, func(a plan.Action) bool { return a.Kind().Has(action.CutsPower) })
		if row.FinishS != nil {
			w.from, w.to = w.from-edge, w.to+edge
		}
		for role, part := range row.ByRole {
			disks := byRole(p.Groups[row.Group])[role]
			var sum count
			for _, vm := range row.ByVM {
				_, c := w.counts(vm.VM, disks)
				sum = sum.plus(1, c)
			}
			for direction, f := range part.ByDirection {
				counted := map[string]float64{record.Read: sum.ReadBytes, record.Write: sum.WriteBytes}[direction]
				// Both sides divide a tick at each end of the window, and the tool's is a second long.
				reported, slack := *f.BytesPerS*seconds, counted*(0.02+0.3/seconds)
				if reboots && direction == record.Read {
					slack += float64(row.VMs * len(disks) * probeBytes)
				}
				if !(math.Abs(reported-counted) <= slack) {
					all = append(all, fmt.Sprintf("%s reports %.1f%% of the bytes that its %s disks counted as %ss", row.Name, 100*reported/counted, role, direction))
				}
			}
		}
	}
	return all
}

// probeBytes bounds what a guest reads of each disk as it boots, in looking for what is on it.
const probeBytes = 8 << 20
