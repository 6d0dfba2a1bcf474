package verify

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/workload"
	. "hcilab/internal/workload/workloadtest"
)

// rig is a VM with two disks, whose files a test changes behind the tool's back.
type rig struct {
	*testing.T
	spec workload.Spec
}

const testBlocks = 300

func TestMain(m *testing.M) { Main(m) }

func newRig(t *testing.T) *rig {
	r := &rig{t, workload.Spec{VM: plan.VM{Name: "vm-0"}, Shelf: store.Dir(t.TempDir()), Attempt: 1}}
	for i := range 2 {
		path := filepath.Join(t.TempDir(), "disk")
		Must(t, os.WriteFile(path, make([]byte, testBlocks*blockBytes), 0o644))
		r.spec.Volumes = append(r.spec.Volumes, workload.Volume{Role: "data", Index: i, Path: path, SizeBytes: testBlocks * blockBytes})
	}
	return r
}

func (r *rig) run(mode string, length time.Duration) (*Recorder, record.Outcome, error) {
	r.spec.Seed++
	r.spec.Entry.Workload, r.spec.Duration = plan.Workload{Mode: mode, Disks: "data"}, length
	rec := &Recorder{}
	outcome, err := rec.Run(r.Context(), r, New(), r.spec)
	return rec, outcome, err
}

// runPaced writes 100 blocks in each second of a clock that moves only while the writers sleep.
func (r *rig) runPaced(length time.Duration) (rec *Recorder, outcome record.Outcome, err error) {
	synctest.Test(r.T, func(t *testing.T) {
		paced := &rig{t, r.spec}
		paced.spec.Entry.Rate = 100
		rec, outcome, err = paced.run(writes, length)
	})
	r.spec.Seed++
	return rec, outcome, err
}

// change edits one block of the second disk.
func (r *rig) change(block uint64, edit func(data, disk []byte)) {
	disk := []byte(Read(r, r.spec.Volumes[1].Path))
	edit(disk[block*blockBytes:][:blockBytes], disk)
	Must(r, os.WriteFile(r.spec.Volumes[1].Path, disk, 0o644))
}

func (r *rig) wantMismatch(outcome record.Outcome, err error, block uint64, kind string) {
	r.Helper()
	if kind == "" {
		Must(r, err)
		return
	}
	Fails(r, err, fmt.Sprintf("disk data_1 at offset %d is %s", block*blockBytes, kind))
	if v := outcome.Verified; v.Mismatched != 1 || !reflect.DeepEqual(v.Mismatches, []record.Mismatch{{Disk: "data_1", Offset: int64(block * blockBytes), Kind: kind}}) {
		r.Errorf("got %+v", v)
	}
}

func TestAPatternIsReadBack(t *testing.T) {
	const block = 277
	var earlier []byte
	for name, c := range map[string]struct {
		edit func(data, disk []byte)
		kind string
	}{
		"untouched":          {func(_, _ []byte) {}, ""},
		"a flipped bit":      {func(data, _ []byte) { data[2000] ^= 4 }, corrupt},
		"a flip in the key":  {func(data, _ []byte) { data[8] ^= 1 }, corrupt},
		"zeros":              {func(data, _ []byte) { clear(data) }, lost},
		"the pattern before": {func(data, _ []byte) { copy(data, earlier[block*blockBytes:]) }, lost},
		"another block":      {func(data, disk []byte) { copy(data, disk) }, misplaced},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			for range 2 {
				earlier = []byte(Read(t, r.spec.Volumes[1].Path))
				_, _, err := r.run(writePattern, 0)
				Must(t, err)
			}
			r.change(block, c.edit)
			// A reboot in the writing step must not mend the damage.
			r.spec.Attempt = 2
			_, _, err := r.run(writePattern, time.Millisecond)
			Must(t, err)
			r.spec.Attempt = 1
			rec, outcome, err := r.run(readPattern, 0)
			r.wantMismatch(outcome, err, block, c.kind)
			if outcome.Verified.Blocks != 2*testBlocks || rec.Ops() != 4 {
				t.Errorf("checked %d blocks in %d reads", outcome.Verified.Blocks, rec.Ops())
			}
		})
	}
}

// crashAfter leaves the rig as a power cut would: each disk has taken some
// writes, a millisecond apart, and the bucket has heard of fewer.
func (r *rig) crashAfter(written, watermark uint64) *disk {
	var d *disk
	for _, v := range r.spec.Volumes {
		var err error
		d, err = openDisk("vm-0", v, os.O_RDWR)
		Must(r, err)
		d.key = 99
		image := []byte(Read(r, v.Path))
		for n := range written {
			s := d.stamp(d.place(n))
			s.number, s.ms = n, n
			s.fill(image[s.offset:])
		}
		Must(r, errors.Join(d.close(), os.WriteFile(v.Path, image, 0o644)))
	}
	Must(r, store.PutJSON(r.Context(), r.spec.Shelf, "verify/data.json", ledger{Mode: writes, Key: 99, Acknowledged: []uint64{watermark, watermark}, AtMs: int64(watermark)}))
	r.spec.Attempt = 2
	return d
}

func TestWritesAreCheckedAfterAPowerCut(t *testing.T) {
	// Writes go round the 300 blocks, so write n replaced write n-300.
	undo := func(d *disk, n uint64, data []byte) {
		s := d.stamp(d.place(n))
		s.number = n - testBlocks
		if s.fill(data); n < testBlocks {
			clear(data)
		}
	}
	flip := func(_ *disk, _ uint64, data []byte) { data[4000] ^= 0x80 }
	for name, c := range map[string]struct {
		written, watermark, victim uint64
		edit                       func(d *disk, n uint64, data []byte)
		kind                       string
	}{
		"a lost write":                             {100, 90, 50, undo, lost},
		"a lost overwrite":                         {500, 490, 400, undo, lost},
		"the last write before the watermark":      {490, 490, 489, undo, lost},
		"a gap after the watermark":                {500, 490, 495, undo, lost},
		"a flipped block":                          {500, 490, 201, flip, corrupt},
		"the last write, never known to be acked":  {500, 490, 499, undo, ""},
		"a torn write that was never acknowledged": {500, 490, 500, flip, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			d := r.crashAfter(c.written, c.watermark)
			r.change(d.place(c.victim), func(data, _ []byte) { c.edit(d, c.victim, data) })
			rec, outcome, err := r.run(writes, time.Millisecond)
			if r.wantMismatch(outcome, err, d.place(c.victim), c.kind); rec.Ops() != 0 || !outcome.Verified.AfterReboot {
				t.Errorf("wrote %d blocks after the step's end; got %+v", rec.Ops(), outcome.Verified)
			}
		})
	}
}

func TestWritingResumesAndTheUncheckedWindowIsGiven(t *testing.T) {
	r := newRig(t)
	r.crashAfter(500, 490)
	rec, outcome, err := r.runPaced(2 * time.Second)
	Must(t, err)
	if want := (record.Verified{Blocks: 4 * testBlocks, BlockBytes: blockBytes, AfterReboot: true, UncheckedWrites: 20, UncheckedMs: 9}); !reflect.DeepEqual(*outcome.Verified, want) {
		t.Errorf("got %+v, want %+v", *outcome.Verified, want)
	}
	stored, err := store.GetJSON[ledger](t.Context(), r.spec.Shelf, "verify/data.json")
	if err != nil || rec.Ops() == 0 || stored.Acknowledged[0]+stored.Acknowledged[1] != 1000+rec.Ops() || outcome.Totals[0].Ops != rec.Ops() {
		t.Errorf("after %d more writes the ledger is %+v (%v)", rec.Ops(), stored, err)
	}
	// Other steps then overwrite the disks, and the VM reboots before the next one begins.
	r.change(0, func(_, disk []byte) { clear(disk) })
	if _, outcome, err = r.run(writes, 100*time.Millisecond); err != nil || outcome.Verified.AfterReboot {
		t.Errorf("got %v and %+v from a ledger that was done with", err, outcome.Verified)
	}
}

// failing is a store that takes so many writes, and then goes down.
type failing struct {
	store.Store
	left *atomic.Int64
}

func (f failing) Put(ctx context.Context, key string, data []byte) error {
	if f.left.Add(-1) < 0 {
		return errors.New("down")
	}
	return f.Store.Put(ctx, key, data)
}

func TestWritesGoOnWithoutTheStore(t *testing.T) {
	r := newRig(t)
	r.crashAfter(500, 490) // an earlier step's, which this one must not take for its own
	shelf := failing{r.spec.Shelf, new(atomic.Int64)}
	shelf.left.Store(1)
	r.spec.Shelf, r.spec.Attempt = shelf, 1
	rec, outcome, err := r.runPaced(1500 * time.Millisecond)
	if err != nil || outcome.Verified.AfterReboot || outcome.Verified.Blocks != rec.Ops() || rec.Ops() < 150 || rec.Ops() > 152 {
		t.Fatalf("got %v and %+v after %d writes", err, outcome.Verified, rec.Ops())
	}
	r.spec.Attempt = 2
	if _, outcome, err = r.run(writes, time.Millisecond); err != nil || outcome.Verified.UncheckedWrites != rec.Ops() {
		t.Errorf("got %v and %+v; none of the %d writes had a watermark", err, outcome.Verified, rec.Ops())
	}
}

func TestMistakesAreRefused(t *testing.T) {
	r := newRig(t)
	_, _, err := r.run(readPattern, 0)
	Fails(t, err, "no whole pattern")
	_, _, err = r.run(writes, 0)
	Fails(t, err, "give the phase a duration")
	_, _, err = r.run("all", 0)
	Fails(t, err, `no mode "all"`)
	r.spec.Volumes[0].Mounted = true
	_, _, err = r.run(writePattern, 0)
	Fails(t, err, "needs raw disks")
}
