package record

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"sync"
	"time"

	"hcilab/internal/record/hist"
)

// The limits on a record's numbers. Guests write it, and readers size their
// tables by its times and add up its counts, over thousands of VMs.
const (
	// MaxSpan bounds a time within a step, and a latency.
	MaxSpan = 90 * 24 * time.Hour
	// MaxCount bounds operations and errors, also in their sum over a series.
	MaxCount = 1e15
	// MaxValue bounds a metric, and any other fraction.
	MaxValue = 1e30

	maxBytes = 1e18
	// maxSetting bounds such numbers as a depth or an index.
	maxSetting = 1e7
	lastYear   = 2200
	// maxRanges bounds a coarse histogram's buckets, and a sample's disks.
	maxRanges = 512
)

// Check refuses a record that holds a number past its limit. A field's type
// and name say which limit that is, so that a new field has one at once.
func Check(record any) error {
	v := reflect.ValueOf(record)
	check, ok := checks.Load(v.Type())
	if !ok {
		check, _ = checks.LoadOrStore(v.Type(), checkOf(v.Type(), reflect.StructField{}))
	}
	return check.(checker)(v)
}

type checker func(reflect.Value) error

var checks sync.Map // of checker, by type

// checkOf makes the checker of a field's type, or of a type within that.
func checkOf(t reflect.Type, field reflect.StructField) checker {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	switch t {
	case reflect.TypeFor[time.Time]():
		return func(v reflect.Value) error {
			if at := v.Interface().(time.Time); !at.IsZero() && (at.Unix() < 0 || at.Year() > lastYear) {
				return fmt.Errorf("%s is %s, and the limit is the years 1970 to %d", name, at.Format(time.RFC3339), lastYear)
			}
			return nil
		}
	case reflect.TypeFor[*hist.Histogram]():
		return func(v reflect.Value) error { return checkHistogram(name, v.Interface().(*hist.Histogram)) }
	}
	switch t.Kind() {
	case reflect.Struct:
		return checkOfStruct(t)
	case reflect.Pointer:
		check := checkOf(t.Elem(), field)
		return func(v reflect.Value) error {
			if v.IsNil() {
				return nil
			}
			return check(v.Elem())
		}
	case reflect.Slice, reflect.Array, reflect.Map:
		check := checkOf(t.Elem(), field)
		bounded := t.Elem() == reflect.TypeFor[Bucket]() || t.Elem() == reflect.TypeFor[DiskSample]()
		return func(v reflect.Value) error {
			if bounded && v.Len() > maxRanges {
				return fmt.Errorf("%s has %d elements, and the limit is %d", name, v.Len(), maxRanges)
			}
			for _, element := range v.Seq2() {
				if err := check(element); err != nil {
					return err
				}
			}
			return nil
		}
	case reflect.Int, reflect.Int64, reflect.Uint64, reflect.Float64:
		low, high, words := limitOf(t.Kind(), field.Name)
		return func(v reflect.Value) error {
			if x := number(v); x < low || x > high || math.IsNaN(x) {
				return fmt.Errorf("%s is %v, and the limit is %s", name, v, words)
			}
			return nil
		}
	}
	return func(reflect.Value) error { return nil }
}

func checkOfStruct(t reflect.Type) checker {
	var fields []int
	var own []checker
	for field := range t.Fields() {
		if field.IsExported() && field.Tag.Get("json") != "-" && field.Type.Kind() != reflect.String {
			fields, own = append(fields, field.Index[0]), append(own, checkOf(field.Type, field))
		}
	}
	return func(v reflect.Value) error {
		for i, check := range own {
			if err := check(v.Field(fields[i])); err != nil {
				return err
			}
		}
		return nil
	}
}

func number(v reflect.Value) float64 {
	switch {
	case v.CanInt():
		return float64(v.Int())
	case v.CanUint():
		return float64(v.Uint())
	}
	return v.Float()
}

// SpanText is MaxSpan in words.
var SpanText = fmt.Sprintf("%d days", MaxSpan/(24*time.Hour))

func limitOf(kind reflect.Kind, field string) (low, high float64, words string) {
	ends := func(suffix string) bool { return strings.HasSuffix(field, suffix) }
	switch {
	case kind == reflect.Int64 && (ends("Ms") || field == "BeganWithin"):
		return -float64(MaxSpan.Milliseconds()), float64(MaxSpan.Milliseconds()), SpanText
	case ends("Ns") && !ends("SumNs"):
		return 0, float64(MaxSpan), "0 to " + SpanText
	case field == "Seconds":
		return 0, MaxSpan.Seconds(), "0 to " + SpanText
	case ends("SumNs"), ends("PerS"):
		high = MaxValue
	case kind == reflect.Int:
		low, high = -maxSetting, maxSetting
	case kind == reflect.Int64, strings.Contains(field, "Bytes"):
		high = maxBytes
	case kind == reflect.Uint64, ends("Ops"):
		high = MaxCount
	default:
		low, high = -MaxValue, MaxValue
	}
	return low, high, fmt.Sprintf("%g to %g", low, high)
}

func checkHistogram(name string, h *hist.Histogram) error {
	if h.Count() > MaxCount || h.Top() > uint64(MaxSpan) {
		return fmt.Errorf("the histogram %s is past the limit of %g operations of up to %s", name, MaxCount, SpanText)
	}
	return nil
}
