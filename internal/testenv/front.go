package testenv

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"time"
)

// Front stands between a lab's agents and its store, to count their traffic or to disturb it.
type Front struct {
	Requests, Bytes atomic.Int64
	trouble         atomic.Pointer[Trouble]
	ahead           atomic.Int64
}

// Trouble may delay a request. It returns the status to fail it with, Drop, or 0 to let it through.
type Trouble func(r *http.Request) int

// Drop closes the connection without an answer.
const Drop = -1

// Set changes the trouble; nil ends it.
func (f *Front) Set(trouble Trouble) { f.trouble.Store(&trouble) }

// Skip moves the store's Date forward. To the agents that is a pause in which their clocks stood still.
func (f *Front) Skip(d time.Duration) { f.ahead.Add(int64(d)) }

// Front routes the agents that are started from now on through a Front.
func (l *Lab) Front() *Front {
	l.t.Helper()
	target, err := url.Parse(l.Config.Endpoint)
	l.check(err)
	f := &Front{}
	f.Set(nil)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport = &http.Transport{MaxIdleConnsPerHost: 256, DisableCompression: true}
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	proxy.ModifyResponse = func(resp *http.Response) error {
		if ahead := f.ahead.Load(); ahead != 0 {
			resp.Header.Set("Date", time.Now().Add(time.Duration(ahead)).UTC().Format(http.TimeFormat))
		}
		return nil
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status := 0
		if trouble := *f.trouble.Load(); trouble != nil {
			status = trouble(r)
		}
		switch status {
		case 0:
			f.Requests.Add(1)
			f.Bytes.Add(max(r.ContentLength, 0))
			proxy.ServeHTTP(counter{w, &f.Bytes}, r)
		case Drop:
			panic(http.ErrAbortHandler)
		default:
			w.WriteHeader(status)
		}
	}))
	l.t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	l.Config.Endpoint = server.URL
	return f
}

type counter struct {
	http.ResponseWriter
	bytes *atomic.Int64
}

func (c counter) Write(p []byte) (int, error) {
	c.bytes.Add(int64(len(p)))
	return c.ResponseWriter.Write(p)
}
