package record

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hcilab/internal/plan"
	"hcilab/internal/record/hist"
	"hcilab/internal/store"
)

func zipped(t *testing.T, text string) []byte {
	var b bytes.Buffer
	zw := gzip.NewWriter(&b)
	if _, err := zw.Write([]byte(text)); errors.Join(err, zw.Close()) != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

func series(t *testing.T, chunks ...[]byte) (lines int, err error) {
	run, a := Run{Store: store.Dir(t.TempDir())}, Attempt{}
	for i, chunk := range chunks {
		if a.Series = append(a.Series, SeriesName(i)); run.Store.Put(t.Context(), SeriesName(i), chunk) != nil {
			t.Fatal("cannot store a chunk")
		}
	}
	err = run.Lines(t.Context(), a, func(Line) { lines++ })
	return lines, err
}

func refused(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("got %v, want %q", err, word)
		}
	}
}

func TestASeriesPastALimitIsRefusedByName(t *testing.T) {
	wrapped := hist.Histogram{}
	wrapped.Add(1, 1<<63)
	wrapped.Add(2, 1<<63)
	text, _ := wrapped.MarshalText()
	for line, want := range map[string]string{
		`{"io": {"t1": 9000000000000000}}`:                            "t1 is 9000000000000000, and the limit is 90 days",
		`{"guest": {"t0": -9000000000000000}}`:                        "t0",
		`{"event": {"began_within": [0, 100000000000]}}`:              "began_within",
		`{"io": {"lat_max_ns": 18446744073709551615}}`:                "lat_max_ns",
		`{"io": {"lat_sum_ns": -1}}`:                                  "lat_sum_ns",
		`{"io": {"ops": 18446744073709551615}}`:                       "ops",
		`{"io": {"lat": "` + string(text) + `"}}`:                     "histogram",
		`{"metric": {"value": 1e308}}`:                                "value is 1e+308",
		strings.Repeat(`{"io": {"ops": 900000000000000}}`+"\n", 2):    "1e+15 operations",
		`{"event": {"text": "` + strings.Repeat("x", maxLine) + `"}}`: "1 MiB",
	} {
		_, err := series(t, zipped(t, "{}\n"), zipped(t, line))
		refused(t, err, SeriesName(1), want)
	}
	refused(t, Check(Metric{Value: math.NaN()}), "NaN")
}

func TestASeriesThatExpandsHugelyIsRefused(t *testing.T) {
	if testing.Short() {
		t.Skip("it expands a series to the limit")
	}
	mib := zipped(t, strings.Repeat(strings.Repeat(" ", 1021)+"{}\n", 1024))
	lines, err := series(t, bytes.Repeat(mib, 6<<10))
	if refused(t, err, SeriesName(0), "expands"); lines > 0 {
		t.Errorf("%d lines were decoded first", lines)
	}
	some := bytes.Repeat(mib, 45)
	if lines, err := series(t, some); err != nil || lines != 45<<10 {
		t.Errorf("within the limit: %d lines (%v)", lines, err)
	}
	_, err = series(t, some, some, some)
	refused(t, err, SeriesName(1), "expands")
	_, err = plan.Parse(bytes.Repeat(mib, 6<<10))
	refused(t, err, "limit of 64 MiB")
}

func TestARecordPastALimitIsRefusedByName(t *testing.T) {
	dir := store.Dir(t.TempDir())
	put := func(text string) string {
		if err := dir.Put(t.Context(), "x.json", []byte(text)); err != nil {
			t.Fatal(err)
		}
		return "x.json"
	}
	_, err := Get[Start](t.Context(), dir, put(`{"at": "9999-01-01T00:00:00Z"}`))
	refused(t, err, "x.json", "1970 to 2200")
	for text, want := range map[string]string{
		`{"entries": [{"end_ms": 1000000000000}]}`:            "end_ms",
		`{"entries": [{"values": {"a": 1e308}}]}`:             "values",
		`{"entries": [{"totals": [{"seconds": 1e12}]}]}`:      "seconds",
		`{"entries": [{"loads": [{"depth": 900000000000}]}]}`: "depth",
		`{"entries": [{}` + strings.Repeat(",{}", 3e6) + `]}`: "2000000 values",
	} {
		_, err := Get[Result](t.Context(), dir, put(text))
		refused(t, err, "x.json", want)
	}
	if _, err := Get[Result](t.Context(), dir, put(`{"clock": {"offset_ms": -1.8e12}}`)); err != nil {
		t.Errorf("a guest that booted in 1970: %v", err)
	}
	if err := os.Truncate(filepath.Join(string(dir), "x.json"), 6<<30); err != nil {
		t.Fatal(err)
	}
	_, err = Get[Result](t.Context(), dir, "x.json")
	refused(t, err, "x.json", "128 MiB")
}

func TestNoCutOrDamagedChunkPassesThatTheStandardLibraryRefuses(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	var text []byte
	for range 5 {
		text = append(append(text, written(t, random)...), '\n')
	}
	whole := slices.Concat(zipped(t, string(text)), zipped(t, "{}\n"))
	var c chunk
	if err := c.expand(whole); err != nil || c.head.String() != string(text)+"{}\n" {
		t.Fatalf("the sound chunk: %v", err)
	}
	for at := range whole {
		flipped := slices.Clone(whole)
		flipped[at] ^= 1 << random.IntN(8)
		for _, stored := range [][]byte{whole[:at], flipped} {
			zr, want := gzip.NewReader(bytes.NewReader(stored))
			var expanded []byte
			if want == nil {
				expanded, want = io.ReadAll(zr)
			}
			if got := c.expand(stored); got == nil && (want != nil || !bytes.Equal(c.head.Bytes(), expanded)) {
				t.Fatalf("at byte %d of %d: got %v, want %v", at, len(stored), got, want)
			}
		}
	}
}
