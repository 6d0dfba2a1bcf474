package store

import (
	"context"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"
)

// wire is a listener whose connections are in memory, so that a test's clock can be synctest's.
type wire struct {
	conns  chan net.Conn
	closed <-chan struct{}
	stop   func()
}

func (w wire) Accept() (net.Conn, error) {
	select {
	case conn := <-w.conns:
		return conn, nil
	case <-w.closed:
		return nil, net.ErrClosed
	}
}

func (w wire) Close() error { w.stop(); return nil }
func (wire) Addr() net.Addr { return &net.TCPAddr{} }

// served opens a store all of whose connections go to handler, whatever their address. With a certificate they speak TLS.
func served(t *testing.T, open func(Config) (*S3, error), config Config, handler http.HandlerFunc, certificates ...tls.Certificate) (s *S3, dialled *atomic.Value) {
	t.Helper()
	config.Bucket, config.AccessKey, config.SecretKey = "results", "a", "s"
	s, err := open(config)
	if err != nil {
		t.Fatal(err)
	}
	listening, stop := context.WithCancel(context.Background())
	w := wire{make(chan net.Conn), listening.Done(), stop}
	server := &httptest.Server{Listener: w, Config: &http.Server{Handler: handler, ErrorLog: log.New(io.Discard, "", 0)}}
	if certificates == nil {
		server.Start()
	} else {
		server.TLS = &tls.Config{Certificates: certificates}
		server.StartTLS()
	}
	t.Cleanup(func() {
		time.Sleep(2 * time.Minute) // for an estimate of the clock that is under way
		server.Close()
	})
	dialled = new(atomic.Value)
	for _, via := range []*http.Transport{s.transport.requests, s.transport.probes} {
		if s.transport.proxy == nil {
			via.Proxy = nil // the environment's
		}
		via.DialContext = func(_ context.Context, _, address string) (net.Conn, error) {
			dialled.Store(address)
			ours, theirs := net.Pipe()
			w.conns <- theirs
			return ours, nil
		}
	}
	return s, dialled
}
