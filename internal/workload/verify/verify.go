// Package verify checks that disks give back what they acknowledged.
//
// Every block carries a stamp and a checksum. What was written is kept in the
// bucket, because the boot disk may have lost as much as the disks under test.
package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sys/unix"

	"hcilab/internal/figure/unit"
	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/workload"
	"hcilab/internal/workload/host"
)

// Tool is the verify workload.
type Tool struct{}

// New gives the tool.
func New() workload.Tool { return Tool{} }

// Parse recognizes nothing: verify leaves no raw output.
func (Tool) Parse(path string) ([]record.Total, error) {
	return nil, workload.Foreign(path)
}

// ledger is what the bucket knows of one role's disks.
type ledger struct {
	Mode string `json:"mode"`
	Key  uint64 `json:"key"`
	// Acknowledged is the watermark of each disk, as of AtMs in the step.
	Acknowledged []uint64 `json:"acknowledged,omitempty"`
	AtMs         int64    `json:"at_ms,omitempty"`
	// Whole says that a pattern was written to the end.
	Whole bool `json:"whole,omitempty"`
	// Checked says that all of it has been read back. A VM that reboots just before a later step does not resume it.
	Checked bool `json:"checked,omitempty"`
}

// Modes.
const (
	writes       = "writes"
	writePattern = "write_pattern"
	readPattern  = "read_pattern"
)

type job struct {
	spec   workload.Spec
	mode   string
	disks  []*disk
	ledger ledger
	// resumed says that the ledger is from an earlier attempt at this step.
	resumed bool

	mu       sync.Mutex
	verified record.Verified
	outcome  record.Outcome
}

// Validate refuses a mode that the disks or the phase rule out.
func (Tool) Validate(spec workload.Spec) error {
	w := spec.Entry.Workload
	mode, volumes := cmp.Or(w.Mode, writes), spec.Role(w.Disks)
	switch {
	case !slices.Contains([]string{writes, writePattern, readPattern}, mode):
		return fmt.Errorf("verify has no mode %q; use writes, write_pattern or read_pattern", w.Mode)
	case len(volumes) == 0:
		return fmt.Errorf("group %s has no disk role %q; name one of its roles in disks", spec.VM.Group, w.Disks)
	case volumes[0].Mounted || volumes[0].SizeBytes < blockBytes:
		return fmt.Errorf("verify needs raw disks; take the filesystem off the %s role", w.Disks)
	case mode == writes && spec.Duration <= 0:
		return errors.New("verify's writes have no end of their own; give the phase a duration")
	}
	return nil
}

// Prepare opens the disks, and finds or starts their ledger.
func (t Tool) Prepare(ctx context.Context, spec workload.Spec) (workload.Job, error) {
	if err := t.Validate(spec); err != nil {
		return nil, err
	}
	w := spec.Entry.Workload
	j := &job{spec: spec, mode: cmp.Or(w.Mode, writes), verified: record.Verified{BlockBytes: blockBytes}}
	flags := map[string]int{writes: os.O_RDWR | unix.O_DSYNC, writePattern: os.O_RDWR, readPattern: os.O_RDONLY}[j.mode]
	volumes := spec.Role(w.Disks)
	if err := j.findLedger(ctx, len(volumes)); err != nil {
		return nil, err
	}
	for _, v := range volumes {
		d, err := openDisk(spec.VM.Name, v, flags)
		if err != nil {
			return nil, errors.Join(err, j.Close())
		}
		d.key, j.disks = j.ledger.Key, append(j.disks, d)
	}
	load := record.Load{Role: w.Disks, Reads: j.mode == readPattern, Writes: j.mode != readPattern, Incompressible: j.mode != readPattern}
	if j.mode == writes {
		if spec.Entry.Rate > 0 {
			load.Paced, load.RateOps, load.Depth = true, spec.Entry.Rate, len(j.disks)
		}
	} else if spec.Entry.Rate > 0 {
		j.note("rate is not applied: a pattern goes as fast as the disks allow.")
	}
	j.outcome.Loads = []record.Load{load}
	return j, nil
}

func (j *job) ledgerKey() string { return "verify/" + j.spec.Entry.Workload.Disks + ".json" }

func (j *job) findLedger(ctx context.Context, disks int) error {
	err := insist(ctx, func() (err error) {
		if j.ledger, err = store.GetJSON[ledger](ctx, j.spec.Shelf, j.ledgerKey()); errors.Is(err, store.ErrNotFound) {
			return nil
		}
		return err
	})
	if err != nil {
		return err
	}
	if j.mode == readPattern {
		if j.ledger.Mode != writePattern || !j.ledger.Whole {
			return fmt.Errorf("the %s disks hold no whole pattern; run write_pattern on this VM in an earlier step", j.spec.Entry.Workload.Disks)
		}
		return nil
	}
	// Half a pattern promises nothing, so it is begun again.
	if j.resumed = j.spec.Attempt > 1 && j.ledger.Mode == j.mode && !j.ledger.Checked && (j.ledger.Whole || len(j.ledger.Acknowledged) == disks); j.resumed {
		return nil
	}
	j.ledger = ledger{Mode: j.mode, Key: j.spec.Seed}
	if j.mode == writes {
		j.ledger.Acknowledged = make([]uint64, disks)
	}
	return insist(ctx, func() error { return j.save(ctx) })
}

func (j *job) save(ctx context.Context) error {
	return store.PutJSON(ctx, j.spec.Shelf, j.ledgerKey(), j.ledger)
}

// trySave is for a change that the load must not wait long for. An older
// ledger is still true: it only widens the unchecked window, which is reported.
func (j *job) trySave(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	_ = j.save(ctx)
}

// storePatience is how long a ledger that is needed waits for the store.
const storePatience = 10 * time.Minute

func insist(ctx context.Context, try func() error) error {
	if err := host.Persist(ctx, time.Second, backoff.WithMaxElapsedTime(storePatience), try); err != nil {
		return fmt.Errorf("verify keeps its record of what was written in the bucket: %w", err)
	}
	return nil
}

func (j *job) note(text string) { j.outcome.Notes = append(j.outcome.Notes, text) }

// Close closes the disks.
func (j *job) Close() (err error) {
	for _, d := range j.disks {
		err = errors.Join(err, d.close())
	}
	j.disks = nil
	return err
}

// Run fails if any block does not hold what was written to it.
func (j *job) Run(ctx context.Context, rec workload.Recorder) (record.Outcome, error) {
	err := map[string]func(context.Context, workload.Recorder) error{writes: j.runWrites, writePattern: j.writePattern, readPattern: j.readPattern}[j.mode](ctx, rec)
	if j.mode != writePattern && err == nil && ctx.Err() == nil && j.verified.Mismatched == 0 {
		j.ledger.Checked = true
		j.trySave(ctx)
	}
	if ctx.Err() != nil && (err == nil || errors.Is(err, ctx.Err())) {
		err = nil
		j.note("It was stopped early, so not all that it wrote may have been checked.")
	}
	if j.mode != writePattern {
		j.outcome.Verified = &j.verified
	}
	if j.verified.Mismatched > 0 {
		var first []string
		for _, m := range j.verified.Mismatches {
			first = append(first, fmt.Sprintf("disk %s at offset %d is %s", m.Disk, m.Offset, m.Kind))
		}
		err = errors.Join(fmt.Errorf("%d of %d blocks do not hold what was written: %s", j.verified.Mismatched, j.verified.Blocks, unit.Names(first)), err)
	}
	return j.outcome, err
}

// eachDisk works on all the disks at once.
func (j *job) eachDisk(work func(index int, d *disk) error) error {
	errs := make([]error, len(j.disks))
	var done sync.WaitGroup
	for i, d := range j.disks {
		done.Go(func() { errs[i] = work(i, d) })
	}
	done.Wait()
	slices.SortStableFunc(j.verified.Mismatches, func(a, b record.Mismatch) int {
		return cmp.Or(strings.Compare(a.Disk, b.Disk), cmp.Compare(a.Offset, b.Offset))
	})
	return errors.Join(errs...)
}

// mostMismatches is how many are listed; the rest are counted.
const mostMismatches = 32

// judge counts one checked block. kind is "" for a good one.
func (j *job) judge(d *disk, block uint64, kind string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	v := &j.verified
	if v.Blocks++; kind == "" {
		return
	}
	if v.Mismatched++; len(v.Mismatches) < mostMismatches {
		v.Mismatches = append(v.Mismatches, record.Mismatch{Disk: d.Name(), Offset: int64(block * blockBytes), Kind: kind})
	}
}
