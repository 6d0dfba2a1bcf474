package check_test

import (
	"strings"
	"testing"

	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/testenv"
	"hcilab/internal/workload/check"
	"hcilab/internal/workload/tools"
	. "hcilab/internal/workload/workloadtest"
)

func planOf(job string, change func(*plan.Step)) *plan.Plan {
	first, last := testenv.FioStep("first", "sound", 2, 10), testenv.FioStep("last", "job", 2, 10)
	change(&last)
	again := last
	again.Repeat = 2
	return testenv.Plan(2, map[string]string{"sound": "[a]\nfilename=${data}", "job": job}, testenv.PrefillStep(), first, last, again)
}

func layout(l plan.Layout) func(*plan.Step) {
	return func(s *plan.Step) { s.Layouts = map[string]map[string]plan.Layout{"vm": {"data": l}} }
}

func using(tool string) func(*plan.Step) {
	return func(s *plan.Step) { s.Run[0].Workload.Tool = tool }
}

func TestEveryStepIsCheckedAsItsVMsWillSeeIt(t *testing.T) {
	for name, c := range map[string]struct {
		job    string
		change func(*plan.Step)
		says   string
	}{
		"a sweep value":    {"[a]\nfilename=${data}\nrw=${how}", func(s *plan.Step) { s.Values = map[string]string{"how": "raed"} }, "rw=raed"},
		"the last VM":      {"[a]\nfilename=${data}\nstartdelay=5", func(s *plan.Step) { s.Run[0].StaggerS = 6 }, "startdelay=5"},
		"the group's CPUs": {"[a]\nfilename=${data}\ncpus_allowed=1", using("fio"), "more cpus"},
		"a stripe":         {"[a]\nfilename=${data}\nsize=30m", layout(plan.Layout{RAID: "raid0"}), ""},
		"a mirror":         {"[a]\nfilename=${data}\nsize=30m", layout(plan.Layout{RAID: "raid1"}), "make the disk larger"},
		"a filesystem":     {"[a]\ndirectory=${data}\nsize=8m", layout(plan.Layout{Filesystem: "xfs"}), ""},
		"a full one":       {"[a]\ndirectory=${data}\nsize=16m", layout(plan.Layout{Filesystem: "xfs"}), "make the disk larger"},
		"vdbench":          {"fsd=f,anchor=${data}\nrd=r", using("vdbench"), "give that role a filesystem"},
		"pgbench":          {"", using("pgbench"), "needs a mounted filesystem"},
		"verify":           {"", using("verify"), "no disk role"},
		"a script":         {"#!/opt/in-the-image-only", using("script"), ""},
	} {
		t.Run(name, func(t *testing.T) {
			err := check.Plan(planOf(c.job, c.change), tools.New())
			if c.says == "" {
				Must(t, err)
			} else if Fails(t, err, "load, in step last", c.says); err != nil && strings.Contains(err.Error(), "\n") {
				t.Errorf("one mistake is told twice: %v", err)
			}
		})
	}
}

// refusedInAGuest has a job of each of two tools, and a word of what is wrong with it.
var refusedInAGuest = map[string][2]string{"fio": {"[a]\nfilename=${data}\niodepht=4", "iodepht"}, "script": {"#!/no/such/shell", "/no/such/shell"}}

func TestAGuestChecksEveryStep(t *testing.T) {
	for tool, c := range refusedInAGuest {
		p := planOf(c[0], using(tool))
		Fails(t, check.Guest(t.Context(), p, p.VMs()[0], tools.New()), "in step last", c[1])
	}
}

func TestAGuestRefusesALaterStepBeforeThePrefill(t *testing.T) {
	Slow(t)
	for tool, c := range refusedInAGuest {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			p := planOf(c[0], using(tool))
			lab := testenv.NewLab(t, p)
			lab.Start()
			status := lab.Wait()
			if status.State != record.Failed || status.Started != 0 || !strings.Contains(status.Failures[0].Message, c[1]) {
				t.Errorf("the run is %s after %d steps: %+v", status.State, status.Started, status.Failures)
			}
			if strings.Trim(Read(t, lab.Disk("vm-0", p.Groups["vm"].Disks[0])), "\x00") != "" {
				t.Error("the disk was written")
			}
		})
	}
}

func TestZFSMirrorsAreStripedPairs(t *testing.T) {
	p := planOf("[a]\ndirectory=${data}\nsize=30m", layout(plan.Layout{Filesystem: "zfs", RAID: "mirror"}))
	g := p.Groups["vm"]
	g.Disks = append(g.Disks, plan.Disk{Role: "data", Index: 2, SizeBytes: testenv.DiskBytes}, plan.Disk{Role: "data", Index: 3, SizeBytes: testenv.DiskBytes})
	p.Groups["vm"] = g
	Must(t, check.Plan(p, tools.New()))
}
