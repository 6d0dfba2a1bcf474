package fio

import (
	"context"
	"fmt"
	"strings"

	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/workload"
)

// filler is the compressible part of prefilled data. It is not zeros, which
// many systems drop before they compress.
const filler = "0x6863696c61622021"

// Prefill prepares a job that writes every block of spec's volumes, which are raw disks.
func (t Tool) Prefill(ctx context.Context, spec workload.Spec, p plan.Prefill) (workload.Job, error) {
	var b strings.Builder
	b.WriteString("[global]\nioengine=libaio\ndirect=1\nrw=write\nbs=1M\niodepth=8\nend_fsync=1\nscramble_buffers=0\n")
	switch p.Data {
	case record.Zeros:
		b.WriteString("zero_buffers\n")
	case record.Pattern:
		fmt.Fprintf(&b, "buffer_pattern=%s\n", p.Pattern)
	case record.Random:
		b.WriteString("refill_buffers\nrandom_generator=tausworthe64\n")
		if p.CompressPercent > 0 {
			fmt.Fprintf(&b, "buffer_compress_percentage=%d\nbuffer_compress_chunk=4k\nbuffer_pattern=%s\n", p.CompressPercent, filler)
		}
		if p.DedupePercent > 0 {
			fmt.Fprintf(&b, "dedupe_percentage=%d\n", p.DedupePercent)
		}
	default:
		return nil, fmt.Errorf("a prefill cannot write %q; use random, zeros or pattern", p.Data)
	}
	job := prefill{}
	for _, v := range spec.Volumes {
		if job.bytes += v.SizeBytes; v.Index == 0 {
			fmt.Fprintf(&b, "[%s]\nfilename=${%s}\n", v.Role, v.Role)
		}
	}
	spec.Entry.Workload = plan.Workload{Tool: "fio", File: "prefill.fio"}
	spec.Files, spec.Vars, spec.Duration = map[string]string{"prefill.fio": b.String()}, nil, 0
	var err error
	if job.Job, err = t.Prepare(ctx, spec); err != nil {
		return nil, err
	}
	return job, nil
}

type prefill struct {
	workload.Job
	bytes int64
}

// Run also checks that no block was left out: a hole reads faster than the device can.
func (p prefill) Run(ctx context.Context, rec workload.Recorder) (record.Outcome, error) {
	out, err := p.Job.Run(ctx, rec)
	var blocks uint64
	for _, t := range out.Totals {
		blocks += t.Ops
	}
	if want := uint64(p.bytes >> 20); err == nil && ctx.Err() == nil && (blocks != want || p.bytes%(1<<20) != 0) {
		err = fmt.Errorf("the prefill wrote %d MiB of %d bytes, so some blocks are unwritten; disks must be whole MiB", blocks, p.bytes)
	}
	return out, err
}
