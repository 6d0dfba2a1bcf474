package fio

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hcilab/internal/workload"
	"hcilab/internal/workload/process"
)

// Validate refuses what Prepare would, as far as that can be told without fio.
func (Tool) Validate(spec workload.Spec) error {
	_, err := build(spec)
	return err
}

// Probe has this machine's fio parse the job, which opens no disk.
func (Tool) Probe(ctx context.Context, spec workload.Spec) error {
	b, err := build(spec)
	if err != nil {
		return err
	}
	later := []string{"opendir", "directory"} // what an earlier step may yet make
	for _, j := range b.jobs {
		later = append(later, j.patternFiles()...)
	}
	return b.rehearse(ctx, "--parse-only", later...)
}

// layOut has fio make the jobs' files, with none of their delays, commands or logs.
func (b *builder) layOut(ctx context.Context) error {
	return b.rehearse(ctx, "--create_only=1", "startdelay", "wait_for", "stonewall", "exec_prerun", "exec_postrun", "unlink", "write_iolog")
}

// rehearse runs fio with a flag that keeps it from all I/O, on the jobs without some of their options.
func (b *builder) rehearse(ctx context.Context, flag string, without ...string) error {
	folder, err := os.MkdirTemp("", "hcilab-fio-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(folder) }()
	jobs := slices.Clone(b.jobs)
	for i, j := range jobs {
		jobs[i] = &job{name: j.name, options: j.without(without...)}
	}
	path := filepath.Join(folder, jobName)
	if err := os.WriteFile(path, []byte(render(jobs)), 0o600); err != nil {
		return err
	}
	_, err = process.Output(ctx, "fio", flag, "--aux-path="+folder, path)
	return err
}

// makeFolders makes each directory that a job names below a mount point, since fio does not.
func (b *builder) makeFolders() error {
	for _, j := range b.jobs {
		for folder := range strings.FieldsFuncSeq(j.get("directory"), func(r rune) bool { return r == ':' }) {
			if err := os.MkdirAll(folder, 0o755); err != nil {
				return err
			}
		}
	}
	return nil
}
