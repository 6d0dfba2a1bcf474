package pgbench

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "hcilab/internal/workload/workloadtest"
)

// One thread's whole log arrives before the other's, as when their buffers fill at different times.
func TestEachSecondIsRecordedOnceOverAllThreads(t *testing.T) {
	start := time.Now().Add(-time.Hour).Truncate(time.Second)
	rec := &Recorder{Start: start}
	s := &series{rec: rec, start: start, seconds: map[int64]*tally{}, reached: make([]int64, 2)}
	line := func(latency string, second int64) string {
		return fmt.Sprintf("0 1 %s 0 %d 500000\n", latency, start.Unix()+second)
	}
	s.read(0, strings.NewReader(line("1000", 0)+line("2000", 1)+line("3000000", 4)+"0 4 17"))
	if len(rec.Intervals) != 0 {
		t.Fatalf("recorded %+v before the second thread was heard", rec.Intervals)
	}
	s.read(1, strings.NewReader(line("100000", 0)+line("failed", 1)+line("skipped", 1)))
	Must(t, s.err)
	var got []string
	for _, i := range rec.Intervals {
		got = append(got, fmt.Sprint(i.StartMs, i.EndMs, i.Ops, i.Errors, i.LatencySumNs/1e6, i.LatencyMaxNs/1e6, i.Latency.Count()))
	}
	if want := "400 1000 2 0 101 100 2; 1000 2000 1 1 2 2 1; 4000 5000 1 0 3000 3000 1"; strings.Join(got, "; ") != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func BenchmarkFold(b *testing.B) {
	log, err := newFIFO(filepath.Join(b.TempDir(), "log"))
	Must(b, err)
	defer log.close()
	start := time.Now()
	s := fold([]*fifo{log}, &Recorder{Start: start}, start)
	block := strings.Repeat(fmt.Sprintf("12 345678 1234 0 %d 123456\n", start.Unix()+1), 120)
	for n := 0; n < b.N; n += 120 {
		_, _ = io.WriteString(log.keeper, block)
	}
	_, _, err = s.finish()
	Must(b, err)
}

func TestHugePagesAreCountedFromTheMemoryMap(t *testing.T) {
	const smaps = "55d0-55d1 r-xp 00000000 08:01 12 /usr/bin/postgres\nSize:               9000 kB\nKernelPageSize:        4 kB\n" +
		"7f00-7f09 rw-s 00000000 00:0f 34 /anon_hugepage (deleted)\nSize:             147456 kB\nKernelPageSize:     2048 kB\nMMUPageSize:        2048 kB\n"
	if pages, err := countPages(smaps, 2<<20, 128<<20); pages != 72 || err != nil {
		t.Errorf("got %d pages and %v, want 72", pages, err)
	}
	_, err := countPages(smaps, 2<<20, 256<<20)
	Fails(t, err, "only 144 MiB")
	_, err = countPages(strings.ReplaceAll(smaps, "2048 kB", "4 kB"), 2<<20, 128<<20)
	Fails(t, err, "only 0 MiB")
	for _, asked := range []int64{0, 1 << 30} {
		_, err = countPages(smaps, asked, 128<<20)
		Fails(t, err, "huge pages of 2 MiB, which the workload did not ask for")
	}
}
