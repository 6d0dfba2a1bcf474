package fio

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/workload"
)

// guestSpec has disks whose kernel names are out of order, and one filesystem.
func guestSpec(text string) workload.Spec {
	return workload.Spec{
		VM: plan.VM{Group: "vms"}, Duration: time.Minute, Seed: 7, CPUs: 2,
		Entry: plan.Entry{Workload: plan.Workload{File: "jobs/a.fio"}},
		Files: map[string]string{"jobs/a.fio": text, "jobs/common.inc": "bs=8k\ninclude ../deep.inc\n", "deep.inc": "iodepth=4", "jobs/loop": "include loop"},
		Vars:  map[string]string{"span": "512MiB", "decimal": "1GB", "long": "1h30m", "dev": "/dev/sdb", "evil": "1\nfilename=/dev/vda"},
		Volumes: []workload.Volume{
			{Role: "data", Index: 0, Path: "/dev/sdc", SizeBytes: 1 << 30},
			{Role: "data", Index: 1, Path: "/dev/sda", SizeBytes: 1 << 30},
			{Role: "files", Index: 0, Path: "/mnt/files-0", SizeBytes: 1 << 30, Mounted: true},
		},
	}
}

func mustBuild(t *testing.T, spec workload.Spec) *builder {
	t.Helper()
	b, err := build(spec)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func each(b *builder, key string) (values []string) {
	for _, j := range b.jobs {
		values = append(values, j.get(key))
	}
	return values
}

func TestOptionsAsRun(t *testing.T) {
	for name, c := range map[string]struct {
		text   string
		change func(*workload.Spec)
		want   map[string][]string
		note   string
	}{
		"a role runs once for each disk": {text: "[j]\nfilename=${data}", want: map[string][]string{"filename": {"/dev/sdc", "/dev/sda"}}},
		"fixed names go by their order, not the guest's": {
			text: "[x]\nfilename=/dev/sdg\n[y]\nfilename=${dev}", note: "/dev/sdg is disk data_1",
			want: map[string][]string{"filename": {"/dev/sda", "/dev/sdc"}},
		},
		"a file from HCIBench": {
			text:   "[global]\nbuffered=0\nreadwrite=randrw\nramp_time=300\nruntime=600\n[job0]\nfilename=/dev/sda:/dev/sdb\nsize=50%\n[cpu]\nioengine=cpuio\ncpuload=50",
			change: func(s *workload.Spec) { s.Entry.Workload.SdaIsData = true }, note: "runtime=600 gave way",
			want: map[string][]string{"filename": {"/dev/sdc:/dev/sda", ""}, "direct": {"1", "1"}, "runtime": {"60s", "60s"}, "ramp_time": {"", ""}},
		},
		"Windows, comments and includes": {
			text: "\ufeff; note ${nothing}\r\n[global] # all\r\n  include common.inc\r\n[j]\r\nfilename = ${data_0} ; first\r\nblocksize=16k\r\n",
			want: map[string][]string{"bs": {"16k"}, "iodepth": {"4"}, "filename": {"/dev/sdc"}},
		},
		"a later global reaches later jobs only": {
			text: "[a]\nfilename=${data_0}\n[global]\nbs=1M\n[b]\nfilename=${data_0}", want: map[string][]string{"bs": {"", "1M"}},
		},
		"params keep the blueprint's units": {
			text: "[j]\nfilename=${data_0}\nsize=${span}\nrate=${decimal}\nthinktime=${long}",
			want: map[string][]string{"size": {"512M"}, "rate": {"1000000000"}, "thinktime": {"5400s"}},
		},
		"stonewalls share the duration": {
			text:   "[a]\nfilename=${data}\n[b]\nstonewall\nfilename=${data}",
			change: func(s *workload.Spec) { s.Warmup = 10 * time.Second }, note: "2 stonewalled stages",
			want: map[string][]string{"runtime": {"35s", "35s", "25s", "25s"}},
		},
		"without a duration the file's own times hold": {
			text: "[a]\nfilename=${data_0}\nruntime=5m\nramp_time=30\ntime_based", change: func(s *workload.Spec) { s.Duration = 0 },
			want: map[string][]string{"runtime": {"5m"}, "ramp_time": {"30"}},
		},
		"startdelay comes off the runtime": {text: "[a]\nfilename=${data_0}\nstartdelay=20", want: map[string][]string{"runtime": {"40s"}}},
		"a rate is divided by workers and mix": {
			text: "[a]\nfilename=${data}\nrw=randrw\nrwmixwrite=30\nnumjobs=2\nbssplit=8k/90:32k/10", change: func(s *workload.Spec) { s.Entry.Rate = 4000 },
			want: map[string][]string{"rate_iops": {"700,300,0", "700,300,0"}, "rate_process": {"poisson", "poisson"}},
		},
		"rounding does not lose a small rate": {
			text: "[a]\nfilename=${data}\nrw=rw", change: func(s *workload.Spec) { s.Entry.Rate = 9 },
			want: map[string][]string{"rate": {"9216,9216,0", "9216,9216,0"}},
		},
		"a filesystem gets a file that is written beforehand": {
			text: "[a]\nfilename=${files}\n[b]\nfilename=${files}/b\nsize=50%",
			want: map[string][]string{"filename": {"/mnt/files-0/fio.data", "/mnt/files-0/b"}, "size": {"768M", "384M"}, "overwrite": {"1", "1"}},
		},
		"NVMe and virtio names go by their order": {
			text: "[x]\nfilename=/dev/nvme0n10\n[/dev/nvme0n9]", want: map[string][]string{"filename": {"/dev/sda", "/dev/sdc"}},
		},
		"exitall in one job keeps all to their stage": {
			text: "[global]\nfilename=${data_0}\n[a]\nexitall\n[b]\n[c]\nstonewall", want: map[string][]string{"exit_what": {"stonewall", "stonewall", "stonewall"}},
		},
		"each link of wait_for gets the whole rate": {
			text: "[a]\nfilename=${data}\n[b]\nfilename=${data}\nwait_for=a", change: func(s *workload.Spec) { s.Duration, s.Entry.Rate = 0, 100 },
			want: map[string][]string{"rate_iops": {"50,0,0", "50,0,0", "50,0,0", "50,0,0"}, "wait_for": {"", "", "a.data_0", "a.data_1"}},
		},
		"no test for a steady state ends a phase early": {
			text: "[a]\nfilename=${data_0}\nss=iops:1%\nss_dur=10", want: map[string][]string{"steadystate": {""}, "steadystate_duration": {""}},
		},
		"a log needs no name":          {text: "[a]\nfilename=${data_0}\nwrite_bw_log\nbs=8k", want: map[string][]string{"bs": {"8k"}}},
		"latency cannot be turned off": {text: "[a]\nfilename=${data_0}\ngtod_reduce=1", want: map[string][]string{"gtod_reduce": {""}}, note: "gtod_reduce was dropped"},
	} {
		t.Run(name, func(t *testing.T) {
			spec := guestSpec(c.text)
			if c.change != nil {
				c.change(&spec)
			}
			b := mustBuild(t, spec)
			for key, want := range c.want {
				if got := each(b, key); !slices.Equal(got, want) {
					t.Errorf("%s is %q, want %q", key, got, want)
				}
			}
			if notes := strings.Join(b.notes, "\n"); !strings.Contains(notes, c.note) {
				t.Errorf("the notes lack %q:\n%s", c.note, notes)
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"[j]\nfilename=/dev/sda":                                                          "sda_is_data",
		"[j]\nfilename=/dev/vda":                                                          "may be on the boot disk",
		"[j]\nfilename=/dev/sdb1":                                                         "may be on the boot disk",
		"[j]\nfilename=test.dat":                                                          "may be on the boot disk",
		"[j]\nfilename=${files}/../../etc/x":                                              "may be on the boot disk",
		"[j]\nfilename=${data_0}:/root/x":                                                 "may be on the boot disk",
		"[j]\nsize=1g":                                                                    "names no disk",
		"[j]\ndirectory=/tmp":                                                             "not on a data disk's filesystem",
		"[j]\ndirectory=${data}":                                                          "not on a data disk's filesystem",
		"[j]\ndirectory=${files}\nfilename=../x":                                          "plain name",
		"[j]\ndirectory=${files}\nfilename_format=../x":                                   "filename_format",
		"[j]\nfilename=${data}\nread_iolog=x":                                             "I/O log",
		"[j]\nfilename=/dev/sdb:/dev/sdc:/dev/sdd:/dev/sde":                               "names 4 disks and group vms has 3",
		"[j]\nfilename=${data}\nsize=28G":                                                 "make the disk larger",
		"[j]\nfilename=${data}\nbs=${blocks}":                                             "${blocks} is not a param",
		"[j]\nfilename=${data}\nbs=${evil}":                                               "line break",
		"[j]\nfilename=${data}:${files}":                                                  "a section for each",
		"[j]\nfilename=${data}\nnumjobs=many":                                             "plain number",
		"[j]\nfilename=${data}\nstartdelay=2m":                                            "use `at`",
		"[j]\nfilename=${data}\nIOdepth=4":                                                "did you mean iodepth?",
		"[j]\nfilename=${data}\nfixedbufs":                                                "option of ioengine=io_uring",
		"[j]\nfilename=${data}\nrw=random":                                                "fio knows only read, write",
		"[j]\nfilename=${data}\nrwmixwrite=130":                                           "at most 100",
		"[j]\nfilename=${data}\ndirect=yes":                                               "0 or 1",
		"[j]\nfilename=${data}\nsize=0.5g":                                                "whole number",
		"[j]\nfilename=${data}\nsize=(4*1024)":                                            "no arithmetic",
		"[j]\nfilename=${data}\nioengine=rbd":                                             "cannot measure a VM's disks",
		"[j]\nfilename=${data}\ndirect=1\nbs=4KiB":                                        "multiples of 512",
		"[j]\nfilename=${data}\nbssplit=4k/70:8k/70":                                      "at most 100 percent",
		"[j]\nfilename=${data}\nrate=1m\nrate_iops=5":                                     "not both",
		"[j]\nfilename=${data}\nnumjobs=4\noffset_increment=40%":                          "a worker starts at",
		"[j]\nfilename=${data}\nnumjobs=3000":                                             "fio takes 4096",
		"[j]\nfilename=${data}\nzonemode=none\nzonesize=1m":                               "zonemode=strided",
		"[j]\nfilename=${files}\nrw=trim":                                                 "only a raw disk",
		"[j]\ndirectory=${files}":                                                         "add size=",
		"[j]\ndirectory=${files}\nsize=600m\nnumjobs=2":                                   "make the disk larger",
		"[j]\nfilename=${data}\nwait_for=k\n[k]\nfilename=${data}":                        "no job above it",
		"[j]\nfilename=${data}\n[k]\nfilename=${data_0}\nwait_for=j":                      "use stonewall",
		"[global]\nsize=50%\n[j]\nfilename=${data}\nsize=1m":                              "still apply the earlier size=50%",
		"[global]\nfilename=f\n[j]\ndirectory=${files}\nsize=1m":                          "move filename into the jobs",
		"[j]\nfilename=${data}\nrw=randrw\nverify_pattern=0xab":                           "nothing verified",
		"[j]\nfilename=${data}\nrw=write\n[k]\nstonewall\nfilename=${data_1}\nverify=md5": "sound disks fail",
		"[j]\nfilename=${data}\nzonemode=zbd\nzonesize=1m":                                "read_beyond_wp=1",
		"[j]\nfilename=${data}\nnuma_cpu_nodes=0-1":                                       "only node 0",
		"[j]\nfilename=${data}\nrw=write\natomic=1":                                       "no atomic writes",
		"[j]\nfilename=${data}\nbuffer_pattern='my.bin'":                                  "does not travel",
		"[j]\nfilename=${data}\nverify_state_load=1":                                      "no verify state",
		"[j]\ninclude loop":                                                               "includes itself",
		"[j]\ninclude gone":                                                               "no file jobs/gone",
		"bs=4k\n[j]":                                                                      "before the first section",
		"[global]\nbs=4k":                                                                 "has no job",
	} {
		if _, err := build(guestSpec(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestLoadsSayWhatWasAsked(t *testing.T) {
	b := mustBuild(t, guestSpec(`[global]
direct=1
[db]
filename=${data}
rw=randrw
iodepth=8
numjobs=2
size=50%
rate_iops=500
[backup]
stonewall
directory=${files}
buffered=1
rw=write
size=100M
numjobs=3
rate=,10m
buffer_compress_percentage=50`))
	want := []record.Load{
		{Job: "db", Role: "data", Depth: 32, Reads: true, Writes: true, Uniform: true, Paced: true, RateOps: 4000, WorkingSetBytes: 1 << 30, Incompressible: true},
		{Job: "backup", Role: "files", Stage: 1, Depth: 3, Writes: true, Buffered: true, Paced: true, RateBytes: 30 << 20, WorkingSetBytes: 300 << 20, WritesNulls: true},
	}
	if got := b.loads(); !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}
