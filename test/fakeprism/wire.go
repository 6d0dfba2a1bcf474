package fakeprism

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
)

// refusal is an error with an HTTP status.
type refusal struct {
	status  int
	message string
	code    string
}

func (r refusal) Error() string { return r.message }

func refuse(status int, format string, args ...any) error {
	return refusal{status: status, message: fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) error { return refuse(http.StatusBadRequest, format, args...) }

func isV3(r *http.Request) bool { return strings.HasPrefix(r.URL.Path, "/api/nutanix/v3/") }

type object = map[string]any

func errorReply(r *http.Request, err error) reply {
	why := refusal{status: http.StatusInternalServerError, message: err.Error()}
	errors.As(err, &why)
	if isV3(r) {
		return reply{status: why.status, body: object{"state": "ERROR", "code": why.status, "message_list": []object{{"message": why.message}}}}
	}
	namespace, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/api/"), "/")
	message := object{"$objectType": namespace + ".v4.error.AppMessage", "severity": "ERROR", "message": why.message}
	if why.code != "" {
		message["code"] = why.code
	}
	return reply{status: why.status, body: envelope(object{"$objectType": namespace + ".v4.error.ErrorResponse", "error": []object{message}})}
}

// envelope wraps data. The SDK keeps an ETag only if it finds $reserved here and in data.
func envelope(data any) object { return object{"$reserved": object{"$fv": "v4.r2"}, "data": data} }

func found(data any, etag string) reply {
	return reply{status: http.StatusOK, body: envelope(data), etag: etag}
}

func etag(id string, version int) string { return fmt.Sprintf("%s-%d", id, version) }

func checkETag(r *http.Request, want string) error {
	switch got := r.Header.Get("If-Match"); got {
	case want:
		return nil
	case "":
		return refuse(http.StatusPreconditionRequired, "the header If-Match is missing")
	default:
		return refuse(http.StatusPreconditionFailed, "the ETag %s is stale", got)
	}
}

// decode reads a request into an SDK type, and refuses the fields that the SDK does not know.
func decode[T any](r *http.Request) (*T, error) {
	body := new(T)
	if err := json.NewDecoder(r.Body).Decode(body); err != nil {
		return nil, invalid("the body does not fit the schema: %v", err)
	}
	if name := unknownField(reflect.ValueOf(body)); name != "" {
		return nil, invalid("the schema has no field %q", name)
	}
	return body, nil
}

func unknownField(v reflect.Value) string {
	var parts []reflect.Value
	switch v.Kind() {
	case reflect.Pointer:
		parts = append(parts, v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			parts = append(parts, v.Index(i))
		}
	case reflect.Struct:
		if unknown := v.FieldByName("UnknownFields_"); unknown.IsValid() && unknown.Len() > 0 {
			return unknown.MapKeys()[0].String()
		}
		if !strings.Contains(v.Type().PkgPath(), "nutanix") {
			return ""
		}
		for i := range v.NumField() {
			parts = append(parts, v.Field(i))
		}
	}
	for _, part := range parts {
		if name := unknownField(part); name != "" {
			return name
		}
	}
	return ""
}

// recode copies a value into another type, or deeply into its own, through JSON.
func recode[T any](from any) *T {
	to := new(T)
	data, err := json.Marshal(from)
	if err == nil {
		err = json.Unmarshal(data, to)
	}
	must(err)
	return to
}

// must is for the SDK's setters, which fail only on a value of the wrong type.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

func value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}

func field(entity any, name string) string {
	return value(reflect.ValueOf(entity).Elem().FieldByName(name).Interface().(*string))
}

// byID finds an entity by its ExtId.
func byID[T any](entities []*T, kind, id string) (*T, error) {
	for _, e := range entities {
		if field(e, "ExtId") == id {
			return e, nil
		}
	}
	return nil, refuse(http.StatusNotFound, "no %s has the id %q", kind, id)
}

func without[T any](entities []*T, gone *T) []*T {
	return slices.DeleteFunc(entities, func(e *T) bool { return e == gone })
}

func checkName(kind string, name *string, most int) error {
	if n := len(value(name)); n == 0 || n > most {
		return invalid("the %s %q must have 1 to %d characters", kind, value(name), most)
	}
	return nil
}
