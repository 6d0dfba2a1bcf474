package report_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"

	"hcilab/internal/analysis/compare"
	sim "hcilab/internal/analysis/simulate"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/render/report"
)

// checkPlain fails for whatever in a type JSON would not carry.
func checkPlain(t *testing.T, path string, typ reflect.Type) {
	switch typ.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		checkPlain(t, path, typ.Elem())
	case reflect.Struct:
		if typ == reflect.TypeFor[time.Time]() {
			return
		}
		for f := range typ.Fields() {
			if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); !f.IsExported() || name == "-" || (name == "" && !f.Anonymous) {
				t.Errorf("%s.%s has no name in JSON", path, f.Name)
			} else {
				checkPlain(t, path+"."+f.Name, f.Type)
			}
		}
	case reflect.Interface, reflect.Func, reflect.Chan:
		t.Errorf("%s is no data", path)
	default:
	}
}

func TestResultsHaveNoHiddenField(t *testing.T) {
	checkPlain(t, "Summary", reflect.TypeFor[summary.Summary]())
	checkPlain(t, "Comparison", reflect.TypeFor[compare.Comparison]())
}

func TestEveryFormatIsTheSameFromWhatJSONHolds(t *testing.T) {
	t.Parallel()
	for _, s := range []*summary.Summary{format1Summary(t), analyzer(t)(sim.Showcase(t, " <&\"\n1,")), analyzer(t)(sim.NodeFailure(t))} {
		var read summary.Summary
		if err := json.Unmarshal([]byte(written(t, report.JSON, s)), &read); err != nil {
			t.Fatal(err)
		}
		for name, write := range formats {
			if written(t, write, &read) != written(t, write, s) {
				t.Errorf("the %s of %s differs after a trip through JSON", name, s.Name)
			}
		}
	}
}
