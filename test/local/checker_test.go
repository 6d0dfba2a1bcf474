package local

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/plan"
)

func TestAnotherLoadThanTheOneDescribedIsCaught(t *testing.T) {
	began := time.Now()
	// Over 100 s, each of two disks does 300 reads of 8 KiB and 200 writes of 32 KiB a second, at a depth of 4.
	one := count{30_000, 20_000, 30_000 * 8192, 20_000 * 32768, 300e9, 100e9}
	seen := devices{"vm": {{began, began.Add(100 * time.Second), map[string]count{"disk-0-1": one, "disk-0-2": one}}}}
	w, disks := window{summary.Step{StartedAt: began}, seen, 10, 60}, []plan.Disk{{Target: 1}, {Target: 2}, {Target: 3}}
	for want, change := range map[string]func(*load){
		"":                               func(*load) {},
		"the mean read is 8.0 KiB":       func(l *load) { l.readKiB = 9 },
		"writes of 32.0 KiB, and":        func(l *load) { l.writeKiB = 0 },
		"60.0% are reads":                func(l *load) { l.readShare = 0.65 },
		"the rate is 1000.0 IOPS":        func(l *load) { l.iops = 1100 },
		"the depth is 8.00, not 16":      func(l *load) { l.depth = 16 },
		"the depth is 8.00, not 4":       func(l *load) { l.depth, l.iops = 4, 1000 },
		"the total is 859.4 MiB":         func(l *load) { l.totalMiB = 800 },
		"disk 2 has 0% of an even share": func(l *load) { l.disks = 3 },
	} {
		l := load{readKiB: 8, writeKiB: 32, readShare: 0.6, depth: 8, totalMiB: 860, disks: 2}
		change(&l)
		said := strings.Join(l.differences(w, "vm", disks, true), "; ")
		assert.Contains(t, said, want)
		assert.Equal(t, want == "", said == "", said)
	}
	assert.NotEmpty(t, idle.differences(w, "vm", disks, true))
	assert.Empty(t, idle.differences(w, "another", disks, true))
	assert.Contains(t, oltpLog.differences(w, "another", disks, true), "there is no write")
}

func TestALargeBlockIsToldFromItsPieces(t *testing.T) {
	began := time.Now()
	// One of two buffers of 1 MiB is split, so that 2,000 reads reach the disk as 3,000, and both halves wait there together.
	seen := devices{"vm": {{began, began.Add(100 * time.Second), map[string]count{"disk-0-1": {Reads: 3000, ReadBytes: 2000 << 20, ReadNs: 300e9}}}}}
	w, disks, want := window{summary.Step{StartedAt: began}, seen, 10, 60}, []plan.Disk{{Target: 1}}, load{readKiB: 1024, depth: 2}
	assert.Empty(t, want.differences(w, "vm", disks, true))
	assert.Equal(t, []string{"the depth is 3.00, not 1.5"}, load{readKiB: 1024, depth: 1.5}.differences(w, "vm", disks, true))
	assert.Contains(t, load{readKiB: 2048}.differences(w, "vm", disks, true), "the mean read is 682.7 KiB, not 2048.0")

	reads := func(kib float64) []summary.Row {
		f := summary.Figures{IOPS: new(20.0), BytesPerS: new(20 * kib * 1024)}
		return []summary.Row{{ByRole: map[string]summary.Part{"data": {ByDirection: map[string]summary.Figures{summary.Read: f}}}}}
	}
	assert.Empty(t, want.wrongBlocks(reads(1024), "data"))
	assert.Equal(t, []string{"the tool's mean read on data is 512.0 KiB, not 1024.0"}, want.wrongBlocks(reads(512), "data"))
	assert.NotEmpty(t, want.wrongBlocks(reads(1024), "log"))
}
