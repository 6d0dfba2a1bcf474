package fakeprism

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"sync"
	"testing"

	"hcilab/test/prismspec"
)

// specs are Nutanix's OpenAPI files, as near to v4.2 as are at hand.
var specs = sync.OnceValue(func() prismspec.Set { return prismspec.Find(os.Getenv("HCILAB_REFERENCES"), 2) })

// referee keeps a server's exchanges, and fails its test for those that depart from the files.
// It changes no answer, so the server is the same without them.
type referee struct {
	specs prismspec.Set

	mu        sync.Mutex
	exchanges []prismspec.Exchange
}

func newReferee(t testing.TB) *referee {
	ref := &referee{specs: specs()}
	if os.Getenv("REQUIRE_PROVIDERS") == "1" && (ref.specs["vmm"] == nil || ref.specs["clustermgmt"] == nil) {
		t.Fatal("REQUIRE_PROVIDERS=1, and HCILAB_REFERENCES lacks Nutanix's OpenAPI files for vmm and clustermgmt: see docs/contributing.md")
	}
	t.Cleanup(func() {
		for _, violation := range ref.judge(t) {
			t.Errorf("against Nutanix's OpenAPI files: %s", violation)
		}
	})
	return ref
}

// Violations gives how the exchanges so far depart from the files, for a test that
// sends or provokes such things on purpose. They then no longer fail it.
func (s *Server) Violations(t testing.TB) []string { return s.referee.judge(t) }

// judge gives the first violation of each operation, and logs the operations that no file covers.
func (ref *referee) judge(t testing.TB) (violations []string) {
	ref.mu.Lock()
	exchanges := ref.exchanges
	ref.exchanges = nil
	ref.mu.Unlock()
	var uncovered []string
	broken := map[string]bool{}
	for _, e := range exchanges {
		switch err := ref.specs.Check(e); {
		case errors.Is(err, prismspec.ErrNotCovered):
			uncovered = append(uncovered, e.Request.Pattern)
		case err != nil && !broken[e.Request.Pattern]:
			broken[e.Request.Pattern] = true
			violations = append(violations, fmt.Sprintf("%s %s: %v", e.Request.Method, e.Request.URL, err))
		}
	}
	if slices.Sort(uncovered); len(uncovered) > 0 {
		t.Logf("no OpenAPI file covers %q", slices.Compact(uncovered))
	}
	return violations
}

func (ref *referee) watch(next http.Handler) http.Handler {
	if len(ref.specs) == 0 {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // the client left
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		copied := &copier{ResponseWriter: w}
		next.ServeHTTP(copied, r)
		if copied.status == 0 {
			return
		}
		ref.mu.Lock()
		defer ref.mu.Unlock()
		ref.exchanges = append(ref.exchanges, prismspec.Exchange{Request: r, RequestBody: body, Status: copied.status, Header: w.Header().Clone(), Body: copied.body})
	})
}

// copier keeps what a handler writes.
type copier struct {
	http.ResponseWriter
	status int
	body   []byte
}

func (c *copier) WriteHeader(status int) {
	c.status = status
	c.ResponseWriter.WriteHeader(status)
}

func (c *copier) Write(data []byte) (int, error) {
	c.body = append(c.body, data...)
	return c.ResponseWriter.Write(data)
}

func (c *copier) Unwrap() http.ResponseWriter { return c.ResponseWriter }
