// Package gateway serves a built-in store: Versity Gateway on plain files, behind net/http.
package gateway

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"time"

	"github.com/versity/versitygw/s3api"
	"github.com/versity/versitygw/s3api/middlewares"

	"hcilab/internal/store"
	"hcilab/internal/store/builtin"
)

// The process works in the folder of objects, since Versity wants that. So the store's folder can have
// a path too long for a socket, and can be moved.
const (
	folder = builtin.Folder("..")
	socket = "../gateway.sock"
)

// Serve is the process that builtin starts. It returns when the store is no longer wanted, or its folder is gone.
func Serve(ctx context.Context, dir builtin.Folder) error {
	listener, err := net.FileListener(os.NewFile(builtin.ListenerFD, "listener"))
	if err != nil {
		return fmt.Errorf("this command is for `hcilab local store start`: %w", err)
	}
	config, err := dir.Config()
	if err != nil {
		return err
	}
	if config.CAPEM != "" {
		pair, err := tls.LoadX509KeyPair(dir.Path(builtin.CertificateFile), dir.Path(builtin.CertificateFile))
		if err != nil {
			return err
		}
		listener = tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12})
	}
	files, err := openFiles(dir.Path(builtin.Objects), config.Bucket)
	if err != nil {
		return err
	}
	front, ended := newFront(), make(chan error, 2)
	const ample = 1 << 16
	api, err := s3api.New(files, middlewares.RootUserConfig{Access: config.AccessKey, Secret: config.SecretKey}, config.Region, accounts{}, nil, nil, nil, nil,
		s3api.WithQuiet(), s3api.WithKeepAlive(), s3api.WithDisableACL(), s3api.WithConcurrencyLimiter(ample, ample),
		s3api.WithOnListen(func() {
			go func() { ended <- front.Serve(listener) }()
			_, _ = os.NewFile(builtin.ReadyFD, "ready").Write([]byte{1}) // whoever started the store may have gone
		}))
	if err != nil {
		return err
	}
	go func() { ended <- api.ServeMultiPort([]string{socket}) }()
	log.Printf("serving at %s", config.Endpoint)
	for folder.Has(builtin.WantedFile) && ctx.Err() == nil {
		select {
		case err := <-ended:
			return err
		case <-time.After(200 * time.Millisecond):
		}
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	_ = front.Shutdown(grace) // what has not been answered by then, its client sends again
	if err := os.Remove(socket); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}

// newFront is what clients talk to. Versity's HTTP server sends a cached Date, up to a second late, and
// lets no handler replace it. Fleets take their time from that header, so it comes from net/http.
func newFront() *http.Server {
	return &http.Server{
		ReadHeaderTimeout: store.StallLimit, ReadTimeout: 10 * time.Minute, IdleTimeout: 2 * time.Minute,
		Handler: &httputil.ReverseProxy{
			// The host stays the client's, which it has signed.
			Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", "gateway" },
			Transport: &http.Transport{
				DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
					return new(net.Dialer).DialContext(ctx, "unix", socket)
				},
				MaxIdleConnsPerHost: 256, DisableCompression: true,
			},
			ModifyResponse: func(answer *http.Response) error {
				answer.Header.Del("Date")
				return nil
			},
		},
	}
}
