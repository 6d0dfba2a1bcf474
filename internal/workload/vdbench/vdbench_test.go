package vdbench

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/workload"
	. "hcilab/internal/workload/workloadtest"
)

const simple = "sd=sd1,lun=${data}\nwd=wd1,sd=sd1\nrd=rd1,wd=wd1,iorate=max\n"

const tree = "fsd=f,anchor=${files}/t\nfwd=w,fsd=f\n"

const mappedTree = "fsd=f,anchor=/mnt/files-0/t\nfwd=w,fsd=f\n"

func specFor(source string) workload.Spec {
	return workload.Spec{
		VM: plan.VM{Group: "vms"}, Duration: time.Minute, Vars: map[string]string{"block": "8KiB"},
		Entry: plan.Entry{Workload: plan.Workload{Tool: "vdbench", File: "jobs/a.vdb"}},
		Files: map[string]string{"jobs/a.vdb": source, "jobs/disks.vdb": "sd=a,lun=/dev/sdaa\nsd=b,lun=\"/dev/sdc\"\n"},
		Volumes: []workload.Volume{
			{Role: "data", Path: "/dev/sdd"}, {Role: "data", Index: 1, Path: "/dev/sda"}, {Role: "files", Path: "/mnt/files-0", Mounted: true},
		},
	}
}

func TestParameterFilesAreFittedToTheVM(t *testing.T) {
	for name, c := range map[string]struct {
		source, want string
		change       func(*workload.Spec)
	}{
		"as people write them": {
			source: "\ufeff* ${nothing}\r\ncompratio=2,dedupratio=1\r\nhd=default,user=root\r\nhd=one,system=a\r\ninclude=disks.vdb\r\n" +
				"wd=w,sd=(a,b),host=one,\r\n  xfersize=(${block},90,32k,10)   the mix\r\nrdpct=70\r\nrd=r,wd=w,iorate=50,el=10h,in=30\r\neof\r\nrd=never",
			want: "compratio=2\ndedupratio=1\nsd=a,lun=/dev/sda\nsd=b,lun=/dev/sdd\nwd=w,sd=(a,b),xfersize=(8k,90,32k,10),rdpct=70\n" +
				"rd=r,wd=w,iorate=50,interval=1,elapsed=60,warmup=0,pause=0\n",
		},
		"a role, a rate and a warm-up": {
			source: simple, change: func(s *workload.Spec) { s.Warmup, s.Entry.Rate = 10*time.Second, 4000 },
			want: "sd=sd1_0,lun=/dev/sdd\nsd=sd1_1,lun=/dev/sda\nwd=wd1,sd=(sd1_0,sd1_1)\n" +
				"rd=warmup_for_rd1,wd=wd1,interval=1,iorate=4000,warmup=0,pause=0,elapsed=8\nrd=rd1,wd=wd1,interval=1,iorate=4000,elapsed=50,warmup=0,pause=0\n",
		},
		"five runs share the duration": {
			source: "sd=s,lun=${data_1}\nrd=a,sd=s,iorate=(1,2),forthreads=(1,8)\nrd=b,sd=s,iorate=max,format=yes",
			want: "sd=s,lun=/dev/sda\nrd=a,sd=s,iorate=(1,2),forthreads=(1,8),interval=1,elapsed=10,warmup=0,pause=0\n" +
				"rd=b,sd=s,iorate=max,format=yes,interval=1,elapsed=10,warmup=0,pause=0\n",
		},
		"no duration keeps the file's own": {
			source: "sd=s,lun=/dev/sda\nrd=a,sd=s,iorate=curve,elapsed=300",
			change: func(s *workload.Spec) { s.Duration, s.Entry.Workload.SdaIsData = 0, true },
			want:   "sd=s,lun=/dev/sdd\nrd=a,sd=s,iorate=curve,elapsed=300,interval=1\n",
		},
		"a run that only formats is not measured": {
			source: tree + "rd=make,fwd=w,fwdrate=max,format=only\nrd=measure,fwd=w,fwdrate=max,format=no,elapsed=60\nrd=tidy,fwd=w,format=clean",
			change: func(s *workload.Spec) { s.Entry.Rate = 5 },
			want: mappedTree + "rd=make,fwd=w,fwdrate=max,interval=1,format=only\n" +
				mappedTree + "rd=measure,fwd=w,interval=1,fwdrate=5,elapsed=60,warmup=0,pause=0\n",
		},
		"a default format reaches its runs, and restart keeps the files": {
			source: tree + "rd=wipe,fwd=w,format=(clean,only)\nrd=default,format=restart\nrd=r,fwd=w", change: func(s *workload.Spec) { s.Duration = 0 },
			want: mappedTree + "rd=wipe,fwd=w,interval=1,format=(clean,only)\nrd=default\nrd=r,fwd=w,interval=1,format=(restart,only)\n" +
				mappedTree + "rd=default,interval=1\nrd=r,fwd=w,interval=1\n",
		},
		"after a reboot no file is deleted": {
			source: tree + "rd=wipe,fwd=w,format=clean\nrd=r,fwd=w,format=yes", change: func(s *workload.Spec) { s.Duration, s.Attempt = 0, 2 },
			want: mappedTree + "rd=r,fwd=w,interval=1,format=(restart,only)\n" + mappedTree + "rd=r,fwd=w,interval=1\n",
		},
		"a list of file workloads is one run": {
			source: tree + "fwd=x,fsd=f\nrd=r,fwd=(w,x)",
			want:   mappedTree + "fwd=x,fsd=f\nrd=r,fwd=(w,x),interval=1,elapsed=60,warmup=0,pause=0\n",
		},
		"NVMe names from HCIBench": {
			source: "sd=a,lun=/dev/nvme0n10\nsd=b,lun=/dev/nvme0n9\nrd=r,sd=*", change: func(s *workload.Spec) { s.Duration = 0 },
			want: "sd=a,lun=/dev/sda\nsd=b,lun=/dev/sdd\nrd=r,sd=*,interval=1\n",
		},
		"files are formatted first": {
			source: "fsd=f,anchor=${files}/t\nfwd=w,fsd=f\nrd=r,fwd=w,format=yes", change: func(s *workload.Spec) { s.Duration = 0 },
			want: "fsd=f,anchor=/mnt/files-0/t\nfwd=w,fsd=f\nrd=r,fwd=w,interval=1,format=only\n" + "fsd=f,anchor=/mnt/files-0/t\nfwd=w,fsd=f\nrd=r,fwd=w,interval=1\n",
		},
	} {
		spec := specFor(c.source)
		if c.change != nil {
			c.change(&spec)
		}
		r, err := newRewrite(spec)
		Must(t, err)
		if got := render(r.format) + render(r.statements); got != c.want {
			t.Errorf("%s: got\n%swant\n%s", name, got, c.want)
		}
	}
}

func TestMistakesAreRefused(t *testing.T) {
	for source, says := range map[string]string{
		"sd=s,lun=/dev/sda\nrd=r":                                   "the boot disk",
		"sd=s,lun=/dev/nvme0n1p1\nrd=r":                             "not one of the VM's data disks",
		"fsd=f,anchor=/\nrd=r":                                      "not one of the VM's data disks",
		"fsd=f,anchor=${files}/../..":                               "not one of the VM's data disks",
		"fsd=f,anchor=${data}\nrd=r":                                "give that role a filesystem",
		"sd=s,lun=${files}\nrd=r":                                   "not a raw disk",
		"sd=s,lun=${dta}\nrd=r":                                     "${dta} is not a param",
		"sd=s,lun=/dev/sd,count=(1,4)":                              "count=",
		"sd=s,lun=${data}\nwd=w,sd=t\nrd=r,wd=w":                    "wd=w names sd=t",
		"sd=s,lun=${data}\nwd=w,sd=s\nrd=r,wd=x*":                   "rd=r names wd=x*",
		tree + "rd=make,fwd=w,format=only":                          "only makes or deletes files",
		tree + "rd=a,fwd=w\nrd=again,fwd=w,format=only\nrd=b,fwd=w": "between two measured runs",
		"sd=s,lun=${data}":                                          "no run definition",
		"include=gone.vdb":                                          `no file "jobs/gone.vdb"`,
		simple + "forthreads=(1-64,d)":                              "list the values",
		simple + "threads=(1,2":                                     "unmatched parenthesis",
		simple + "rdpct=5, threads=8":                               `take "threads=8" for a comment`,
		simple + "rdpct=(1,2,3,4),threads=(1,2,3,4)":                "16 runs need a duration of at least 62s",
		"sd=a,hd=one,lun=/dev/sdb\nsd=b,hd=two,lun=/dev/sdb\nrd=r":  "hosts one and two",
	} {
		_, err := newRewrite(specFor(source))
		Fails(t, err, "jobs/a.vdb", says)
	}
	_, err := Tool{Program: "/nowhere/vdbench"}.Prepare(t.Context(), specFor(simple))
	Fails(t, err, "no vdbench", "scripts/build-image --vdbench ZIP")
}

// standIn takes vdbench's place. It obeys startcmd, and replays recorded output
// with the present time of day. The rest of the script follows.
func standIn(t *testing.T, rest string) Tool {
	recorded, err := filepath.Abs("testdata/mixed")
	Must(t, err)
	script := fmt.Sprintf(`#!/bin/sh -e
echo "Vdbench distribution: stand-in" >"$4/logfile.html"
: >"$4/flatfile.html"
sh -c "$(sed -n 's/^startcmd="\(.*\)"$/\1/p' "$2")"
cp '%[1]s/histogram.html' "$4"
sed "s/^[0-9:]*\./$(date +%%T)./" '%[1]s/flatfile.html' >>"$4/flatfile.html"
%[2]s`, recorded, rest)
	return Tool{Program: filepath.Join(Folder(t, map[string]string{"vdbench": script}), "vdbench")}
}

func TestTheRunnerWithAReplayingStandIn(t *testing.T) {
	spec, rec := specFor(simple), &Recorder{}
	spec.RawDir = t.TempDir()
	job, err := standIn(t, "").Prepare(t.Context(), spec)
	Must(t, err)
	defer func() { Must(t, job.Close()) }()
	if early := Read(t, spec.RawDir, flatName); early != "" {
		t.Fatalf("the load began before its release: %s", early)
	}
	rec.Start = time.Now()
	outcome, err := job.Run(t.Context(), rec)
	Must(t, err)
	var got []string
	for _, i := range rec.Intervals {
		got = append(got, fmt.Sprint(i.Direction, (i.StartMs-rec.Intervals[0].StartMs+500)/1000, ":", i.Ops))
	}
	if want := "read0:84 write0:37 read1:130 write1:51 read2:150 write2:49 read3:154 write3:56"; strings.Join(got, " ") != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if o := outcome; o.Version != "stand-in" || o.Ended.Sub(o.Began) != 4*time.Second || len(o.Totals) != 2 || o.Totals[0].Role != "data" ||
		counted(o.Totals[0]) != 518 || o.Loads[0].RateOps != 200 {
		t.Errorf("got %+v", o)
	}
}

func TestAStopIsAskedForThroughTheMonitorFile(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	rec := &Recorder{OnLine: func(record.Line) { stop() }}
	spec := specFor(simple)
	spec.RawDir = t.TempDir()
	tool := standIn(t, `until grep -qs end_vdbench "$(sed -n 's/^monitor=//p' "$2")"; do sleep 0.1; done; echo asked >"$4/ended"`)
	if outcome, err := rec.Run(ctx, t, tool, spec); err != nil || len(outcome.Totals) != 2 || Read(t, spec.RawDir, "ended") != "asked\n" {
		t.Errorf("got %+v and %v", outcome, err)
	}
}

func TestAFailureCarriesVdbenchsMessage(t *testing.T) {
	rec := &Recorder{}
	_, err := rec.Run(t.Context(), t, standIn(t, "echo Slave aborting; exit 157"), specFor(simple))
	if Fails(t, err, "Slave aborting"); rec.Ops() != 711 {
		t.Errorf("kept %d operations of 711", rec.Ops())
	}
	early := Tool{Program: filepath.Join(Folder(t, map[string]string{"vdbench": "#!/bin/sh\necho Unknown keyword: rdcpt; exit 157"}), "vdbench")}
	_, err = early.Prepare(t.Context(), specFor(simple))
	Fails(t, err, "before its first run", "Unknown keyword: rdcpt")
}
