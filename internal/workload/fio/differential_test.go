package fio

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"hcilab/internal/workload"
	. "hcilab/internal/workload/workloadtest"
)

// machine makes two raw disks and a filesystem, in a folder with a short name so that fio writes each log at once.
func machine(t *testing.T) (root string, volumes []workload.Volume) {
	root, err := os.MkdirTemp("", "")
	Must(t, err)
	t.Cleanup(func() { Must(t, os.RemoveAll(root)) })
	for _, v := range []workload.Volume{{Role: "data"}, {Role: "data", Index: 1}, {Role: "files", Mounted: true}} {
		if v.Path, v.SizeBytes = filepath.Join(root, v.Name()), 1<<20; v.Mounted {
			Must(t, os.Mkdir(v.Path, 0o755))
		} else {
			Must(t, os.WriteFile(v.Path, make([]byte, v.SizeBytes), 0o644))
		}
		volumes = append(volumes, v)
	}
	return root, volumes
}

var loggedIO = regexp.MustCompile(`(?m)(\S+ (?:read|write|trim) \d+ \d+)$`)

// logged counts each operation in the jobs' own logs, as "log file direction offset length".
func logged(t *testing.T, root string) map[string]int {
	counts := map[string]int{}
	for _, pattern := range []string{"*.log", "files_0/*.log"} {
		logs, err := filepath.Glob(filepath.Join(root, pattern))
		Must(t, err)
		for _, log := range logs {
			for _, op := range loggedIO.FindAllString(strings.ReplaceAll(Read(t, log), root, ""), -1) {
				counts[filepath.Base(log)+" "+op]++
			}
		}
	}
	return counts
}

// throughPlainFio gives the operations, and how many of them fio counts under each section's name.
func throughPlainFio(t *testing.T, text string) (ops map[string]int, named map[string]uint64) {
	root, v := machine(t)
	text = strings.NewReplacer("${data_0}", v[0].Path, "/dev/sdb", v[0].Path, "/dev/nvme0n2", v[0].Path,
		"${data_1}", v[1].Path, "/dev/sdd", v[1].Path, "/dev/nvme0n10", v[1].Path, "${files_0}", v[2].Path,
		"group_reporting\n", "").Replace(text) // which would count all under the first name
	fio := func(text string, flags ...string) {
		cmd := exec.CommandContext(t.Context(), "fio", append(flags, "-")...)
		cmd.Dir, cmd.Stdin = root, strings.NewReader(text)
		if said, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("plain fio: %v: %s", err, said)
		}
	}
	// The agent makes such a job's files ahead. fio's reads with holes wrap at the end of the file as each worker found it.
	if strings.Contains(text, "wait_for=") {
		fio(regexp.MustCompile(`(?m)^(wait_for|write_iolog)=.*$`).ReplaceAllString(text, ""), "--create_only=1")
	}
	fio(text, "--output-format=json", "--output=out.json")
	output := Read(t, root, "out.json")
	var d dump
	Must(t, json.Unmarshal([]byte(output[strings.Index(output, "{"):]), &d))
	named = map[string]uint64{}
	for _, j := range d.Jobs {
		section, _, _ := strings.Cut(j.Name, ".")
		for direction, stats := range j.byDirection() {
			if stats.Issued > 0 {
				named[section+" "+directions[direction]] += stats.Issued
			}
		}
	}
	return logged(t, root), named
}

func TestRandomJobFilesDoWhatPlainFioDoes(t *testing.T) {
	Slow(t)
	seeds := uint64(24)
	if os.Getenv("HCILAB_FULL") != "" {
		seeds = 200
	}
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			text, plain := generate(seed)
			defer func() {
				if t.Failed() {
					t.Logf("the job: %q", text)
				}
			}()
			wantOps, wantNamed := throughPlainFio(t, plain)

			spec, root := fileSpec(t, text, 0), ""
			root, spec.Volumes = machine(t)
			_, rec := runCase(t, spec)
			named := map[string]uint64{}
			for _, iv := range rec.Intervals {
				named[iv.Job+" "+iv.Direction] += iv.Ops
			}
			if !maps.Equal(named, wantNamed) {
				t.Errorf("the agent recorded %v, and plain fio did %v", named, wantNamed)
			}
			ops := logged(t, root)
			for _, op := range slices.Concat(slices.Sorted(maps.Keys(wantOps)), slices.Sorted(maps.Keys(ops))) {
				if ops[op] != wantOps[op] {
					t.Fatalf("%s: %d times through the agent, and %d through plain fio", op, ops[op], wantOps[op])
				}
			}
			if len(ops) == 0 {
				t.Error("no operation was logged")
			}
		})
	}
}
