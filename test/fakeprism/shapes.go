package fakeprism

import (
	"encoding/json"
	"fmt"
	"net/http"
)

// Shape is a form that a failure takes, beside the v4 API's usual list of messages.
type Shape int

// Each that has a body gives Reason in it.
const (
	SchemaError  Shape = iota // from the v4 API's check of a request
	V3Error                   // with the cause in its details
	ElementError              // from the v1 and v2 APIs
	GatewayError              // a bare message from the gateway
	ProxyText                 // plain text from the proxy in front of that
	ProxyPage                 // HTML from somebody's load balancer
	Dropped                   // the connection closes
	CutShort                  // the connection closes within the body
)

// Reason is what a Shape says went wrong.
const Reason = "the reason for it"

// canned is an answer that no handler gives.
type canned struct {
	shape        Shape
	status, left int
	part         string
}

func (canned) Error() string { return Reason }

// Refuse answers so many requests whose path holds part with a status, in a shape.
func (s *Server) Refuse(part string, requests, status int, shape Shape) {
	s.set(func(f *faults) { f.canned = canned{shape, status, requests, part} })
}

func (c canned) write(w http.ResponseWriter, r *http.Request) {
	var body any
	switch c.shape {
	case SchemaError:
		body = envelope(object{"$objectType": "vmm.v4.error.ErrorResponse", "error": object{
			"$objectType": "vmm.v4.error.SchemaValidationError", "statusCode": c.status, "error": http.StatusText(c.status), "path": r.URL.Path,
			"validationErrorMessages": []object{{"location": "body", "attributePath": "/host", "message": Reason}},
		}})
	case V3Error:
		body = object{"state": "ERROR", "code": c.status, "message_list": []object{{"message": "Request could not be processed.", "reason": "INVALID_REQUEST", "details": object{"spec": []string{Reason}}}}}
	case ElementError:
		body = object{"message": Reason, "detailed_message": nil, "error_code": object{"code": 1100}}
	case GatewayError:
		body = object{"error": Reason}
	case ProxyText:
		http.Error(w, Reason, c.status)
		return
	case ProxyPage:
		w.WriteHeader(c.status)
		fmt.Fprintf(w, "<html><body><h1>%s</h1></body></html>", Reason)
		return
	case CutShort:
		w.Header().Set("Content-Length", "1000")
		w.WriteHeader(c.status)
		fmt.Fprint(w, `{"data":`)
		must(http.NewResponseController(w).Flush())
		fallthrough
	case Dropped:
		panic(http.ErrAbortHandler)
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(c.status)
	_ = json.NewEncoder(w).Encode(body) // a client that left needs no answer
}
