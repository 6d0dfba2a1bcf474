package fio

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	. "hcilab/internal/workload/workloadtest"
)

// forSeries keeps the fields of a dump that are read while fio runs.
func forSeries(d *dump) *dump {
	if d == nil {
		return nil
	}
	direction := func(d *directionStats) *directionStats {
		if d == nil {
			return nil
		}
		l := latencyStats{Max: d.Latency.Max, Mean: d.Latency.Mean, Bins: append(bins{}, d.Latency.Bins...)}
		return &directionStats{Bytes: d.Bytes, RuntimeMs: d.RuntimeMs, Issued: d.Issued, Latency: l}
	}
	kept := &dump{TimestampMs: d.TimestampMs}
	for _, j := range d.Jobs {
		kept.Jobs = append(kept.Jobs, jobStats{
			Name: j.Name, Errors: j.Errors, StartMs: j.StartMs,
			Read: direction(j.Read), Write: direction(j.Write), Trim: direction(j.Trim), Mixed: direction(j.Mixed), Sync: direction(j.Sync),
		})
	}
	return kept
}

// randomDump has fio's layout, and every field that the scanner takes.
func randomDump(r *rand.Rand) string {
	number := func() uint64 { return r.Uint64N(1 << (1 + r.IntN(56))) }
	var jobs []string
	for i := range r.IntN(3) {
		job := fmt.Sprintf("{\n \"jobname\" : \"j%d\",\n \"total_err\" : %d,\n \"job_start\" : %d,\n \"other\" : [-1.5, {}, []]", i, number(), number())
		for _, direction := range []string{"read", "write", "trim", "mixed", "sync"} {
			var all []string
			for ns := number(); r.IntN(4) > 0; ns += 1 + number() {
				all = append(all, fmt.Sprintf("\n   \"%d\" : %d", ns, number()))
			}
			if r.IntN(2) == 0 {
				job += fmt.Sprintf(",\n %q : {\n  \"io_bytes\" : %d,\n  \"runtime\" : %d,\n  \"total_ios\" : %d,\n  \"lat_ns\" : {\"max\" : %d, \"mean\" : %f, \"bins\" : {%s\n  }}\n }",
					direction, number(), number(), number(), number(), r.Float64()*float64(number()), strings.Join(all, ","))
			}
		}
		jobs = append(jobs, job+"\n }")
	}
	return fmt.Sprintf("{\n \"time\" : \"Tue 1:02\",\n \"timestamp_ms\" : %d,\n \"jobs\" : [%s]\n}\n", number(), strings.Join(jobs, ",\n "))
}

// agree holds the scanner to encoding/json, and reports whether it managed alone.
func agree(t *testing.T, s *scanner, document string) bool {
	t.Helper()
	want := new(dump)
	if json.Unmarshal([]byte(document), want) != nil {
		want = nil
	}
	if got := s.status([]byte(document)); !reflect.DeepEqual(forSeries(got), forSeries(want)) {
		t.Fatalf("got %+v, and encoding/json %+v, from %s", got, want, document)
	}
	return !s.gaveUp
}

func TestScannerAgreesWithEncodingJSON(t *testing.T) {
	damage := []string{"", "", "0", "7", "99999999999999999999", "-", ".", "e3", ",", ":", `"`, `\`, `\n`, "{", "}", "[", "]", " ", "\t", "\x00", "é", "\xff", "null", "nan", "\nfio: terminating on signal 2\n"}
	r, s := rand.New(rand.NewPCG(1, 2)), &scanner{}
	for range 300 {
		document := randomDump(r)
		if !agree(t, s, document) {
			t.Fatalf("the scanner gave up on %s", document)
		}
		agree(t, s, document[:r.IntN(len(document))])
		for range 20 {
			at := 1 + r.IntN(len(document)-1)
			agree(t, s, document[:at]+damage[r.IntN(len(damage))]+document[at+r.IntN(2):])
		}
	}
	agree(t, s, `{"jobs": [{"read": {"lat_ns": {"bins": {"5": 1, "3": 2, "5": 4}}}}]}`)
}

func TestScannerManagesThisFiosDumps(t *testing.T) {
	t.Parallel()
	document := runFio(t, "[a]\nioengine=null\nsize=1m\nrw=randrw\nfsync=4\nlat_percentiles=1\ncontinue_on_error=all", "--output-format=json+")
	if document = document[strings.Index(document, "{"):]; !agree(t, &scanner{}, document) || len(decode([]byte(document)).Jobs[0].Read.Latency.Bins) == 0 {
		t.Errorf("the scanner gave up on, or there are no bins in, %s", document)
	}
}

func TestOutputIsSplitIntoDumpsAndNotices(t *testing.T) {
	stamped := func(ms int, rest string) string { return fmt.Sprintf("{\n \"timestamp_ms\" : %d%s\n}\n", ms, rest) }
	last := stamped(4, ",\n \"long\" : \""+strings.Repeat("x", 100<<10)+"\"")
	r := &run{dumps: make(chan *dump, 8)}
	Must(t, r.split(iotest.HalfReader(strings.NewReader(
		"note: {one}\n"+stamped(1, "")+"\n"+stamped(2, "\nfio: torn")+"a.prerun.txt\n{\n \"unended\" : {\n"+stamped(3, "")+last+"two\n{\n \"cut"))))
	close(r.dumps)
	var stamps []int64
	for d := range r.dumps {
		if d == nil {
			d = &dump{}
		}
		stamps = append(stamps, d.TimestampMs)
	}
	if !slices.Equal(stamps, []int64{1, 0, 3, 4}) || string(r.last) != last || r.said.String() != "note: {one}\ntwo" {
		t.Errorf("the dumps are %v, the last has %d bytes, and the notices are %q", stamps, len(r.last), r.said.String())
	}
}

func TestAStallDoesNotHoldBackTheDumpBeforeIt(t *testing.T) {
	for name, c := range map[string]struct {
		left    time.Duration
		stopped bool
		want    uint64
	}{"in the middle": {time.Minute, false, 7}, "near the end": {1500 * time.Millisecond, false, 0}, "with no duration": {0, false, 0}, "after a stop": {time.Minute, true, 0}} {
		synctest.Test(t, func(t *testing.T) {
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			if c.stopped {
				stop()
			}
			r, rec := &run{dumps: make(chan *dump)}, &Recorder{Start: time.Now()}
			go r.follow(ctx, newReducer(rec, []*job{{name: "a"}}, rec.Start), turns{}, rec.Start.Add(c.left))
			defer close(r.dumps)
			time.Sleep(time.Second)
			r.dumps <- &dump{TimestampMs: time.Now().UnixMilli(), Jobs: []jobStats{{Name: "a", Read: &directionStats{Issued: 7, Latency: latencyStats{Bins: bins{{1000, 7}}}}}}}
			time.Sleep(time.Second)
			if synctest.Wait(); rec.Ops() != c.want {
				t.Errorf("%s: %d operations are recorded, want %d", name, rec.Ops(), c.want)
			}
		})
	}
}
