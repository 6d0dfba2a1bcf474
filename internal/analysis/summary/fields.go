package summary

import (
	"math"
	"reflect"
	"strings"
	"sync"
)

// find follows a path of figure.Fields. It gives the zero Value for what is null or left out.
func find(of any, path string) reflect.Value {
	v := reflect.ValueOf(of).Elem()
	for name := range strings.SplitSeq(path, ".") {
		switch v.Kind() {
		case reflect.Struct:
			v = field(v, name)
		case reflect.Map:
			v = v.MapIndex(reflect.ValueOf(name))
		case reflect.Slice:
			v = element(v, name)
		}
		v = reflect.Indirect(v)
	}
	return v
}

// fieldsByName holds each struct's fields by their names in JSON.
var fieldsByName sync.Map

// field panics for a name that the struct lacks, since only the table of figures spells them.
func field(v reflect.Value, name string) reflect.Value {
	fields, ok := fieldsByName.Load(v.Type())
	if !ok {
		named := map[string]reflect.StructField{}
		for _, f := range reflect.VisibleFields(v.Type()) {
			name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
			named[name] = f
		}
		fields, _ = fieldsByName.LoadOrStore(v.Type(), named)
	}
	f, ok := fields.(map[string]reflect.StructField)[name]
	if !ok {
		panic(v.Type().String() + " has no field " + name)
	}
	if v = v.FieldByIndex(f.Index); v.IsZero() && strings.Contains(string(f.Tag), ",omit") {
		return reflect.Value{}
	}
	return v
}

func element(list reflect.Value, name string) reflect.Value {
	for _, e := range list.Seq2() {
		if e.Field(0).String() == name {
			return e
		}
	}
	return reflect.Value{}
}

func number(v reflect.Value) float64 {
	switch {
	case !v.IsValid():
		return math.NaN()
	case v.Kind() != reflect.Bool:
		return v.Convert(reflect.TypeFor[float64]()).Float()
	case v.Bool():
		return 1
	}
	return 0
}
