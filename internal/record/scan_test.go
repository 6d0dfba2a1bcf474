package record

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"hcilab/internal/record/hist"
)

// fill sets every field of a value, or with gaps only some, so that a new field is in the tests at once.
func fill(v reflect.Value, random *rand.Rand, gaps bool) {
	if h, ok := v.Addr().Interface().(*hist.Histogram); ok {
		for range random.IntN(20) {
			h.Add(uint64(1e6*math.Exp(random.NormFloat64())), random.Uint64N(300))
		}
		return
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), random, gaps)
	case reflect.Struct:
		for field, value := range v.Fields() {
			if !gaps || !strings.Contains(field.Tag.Get("json"), "omit") || random.IntN(2) == 0 {
				fill(value, random, gaps)
			}
		}
	case reflect.Slice:
		n := 1 + random.IntN(3)
		v.Set(reflect.MakeSlice(v.Type(), n, n))
		for i := range n {
			fill(v.Index(i), random, gaps)
		}
	case reflect.String:
		v.SetString([]string{"data", "log", "read", "żółw", "a b"}[random.IntN(5)])
	case reflect.Float64:
		v.SetFloat(float64(1+random.Uint64N(1<<(1+random.IntN(59)))) / []float64{1, 3, 10}[random.IntN(3)])
	case reflect.Uint64:
		v.SetUint(1 + random.Uint64N(1e12))
	default:
		v.SetInt(1 + random.Int64N(1e6))
	}
}

// written is a line as an agent writes it.
func written(t testing.TB, random *rand.Rand) []byte {
	var line Line
	fill(reflect.ValueOf([]any{&line.Interval, &line.Sample, &line.Metric}[random.IntN(3)]).Elem(), random, random.IntN(2) == 0)
	text, err := json.Marshal(line)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// agree fails if the scanner takes a line that Decode refuses, or reads otherwise.
func agree(t *testing.T, s *scanner, text []byte) (taken bool) {
	t.Helper()
	got, taken := s.scan(text)
	if !taken {
		return false
	}
	if want, err := Decode[Line](text); err != nil || !reflect.DeepEqual(got, want) {
		read, _ := json.Marshal(got)
		t.Fatalf("%q was read as %s; Decode's error is %v", text, read, err)
	}
	return true
}

func TestTheScannerTakesEveryFieldThatAgentsWrite(t *testing.T) {
	random, s := rand.New(rand.NewPCG(1, 2)), newScanner()
	for range 1000 {
		if text := written(t, random); !agree(t, s, text) {
			t.Fatalf("%s is left to the slow decoder", text)
		}
	}
}

// oddValues are on either side of each limit, and of each rule of JSON.
var oddValues = append(strings.Fields(`0 00 01 -0 -1 1. .5 1.50 1.0 1e3 1E+3 1e31 +1 0x1 1_0 null true [] [1,] {} "" "1" NaN
	10000000 10000001 7776000000 7776000001 7776000000000000 7776000000000001 1000000000000000 1000000000000001
	1000000000000000000 1100000000000000000 9007199254740993 9999999999999999999 18446744073709551617 1000000000000000000000000000000000.5
	"a\"b" "a\\" "a\" "\u0041" "AQE" "AQE=" "AQ" "//8DAQ" "mBgB" "AYGAmqbqr+MB" "AYCAgICAgICAgAEBgICAgICAgICAAQ"`),
	"", " 1", "\"a\tb\"", "\"AQ\rE\"", "\"\xff\"")

func TestTheScannerAgreesWithDecodeOnOddValues(t *testing.T) {
	random, s := rand.New(rand.NewPCG(3, 4)), newScanner()
	values := regexp.MustCompile(`[:\[,]([0-9.]+)|:("[^"]*")`)
	for range 30 {
		text := written(t, random)
		for _, at := range values.FindAllIndex(text, -1) {
			for _, value := range oddValues {
				agree(t, s, slices.Concat(text[:at[0]+1], []byte(value), text[at[1]:]))
			}
		}
	}
	disks := func(n int) []byte {
		return []byte(`{"guest":{"t0":0,"disks":[{"role":""}` + strings.Repeat(`,{"role":""}`, n-1) + `]}}`)
	}
	if !agree(t, s, disks(maxRanges)) || agree(t, s, disks(maxRanges+1)) {
		t.Error("the limit on disks is not that of Decode")
	}
}

func TestTheScannerAgreesWithDecodeOnDamagedLines(t *testing.T) {
	random, s := rand.New(rand.NewPCG(5, 6)), newScanner()
	const marks = "{}[],:\"\\ \r.-0e"
	for range 200 {
		text := written(t, random)
		for range 100 {
			from := random.IntN(len(text))
			to, other := min(from+random.IntN(1<<random.IntN(6)+1), len(text)), random.IntN(len(text))
			put := [][]byte{nil, {marks[random.IntN(len(marks))]}, text[other:min(other+random.IntN(20), len(text))]}[random.IntN(3)]
			agree(t, s, slices.Concat(text[:from], put, text[to:]))
		}
	}
}

func FuzzScanner(f *testing.F) {
	random := rand.New(rand.NewPCG(7, 8))
	for range 12 {
		f.Add(written(f, random))
	}
	f.Fuzz(func(t *testing.T, text []byte) { agree(t, newScanner(), text) })
}
