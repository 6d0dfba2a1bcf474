package labstore

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"hcilab/internal/platform/local/here"
)

const relayLog = "relay.log"

// Relay carries a guest's connections to the store, and to nothing else. QEMU
// starts one process for each. The guest speaks plain HTTP, which never leaves
// this machine; the relay adds TLS, and so checks the store's true name.
type Relay struct {
	// Program is the absolute path of hcilab.
	Program string `json:"program"`
	// Endpoint is the store's URL from this machine.
	Endpoint string `json:"endpoint"`
	CAPEM    string `json:"ca_pem,omitempty"`
	// GuestPort is the port of qemu.RelayAddress; that of qemu.GuestEndpoint if zero.
	GuestPort int `json:"guest_port,omitempty"`
}

// ServeRelay carries one connection, as the Relay in a file says. QEMU hands
// standard error to the guest too, so errors go to a log beside that file.
func ServeRelay(ctx context.Context, path string, from io.Reader, to io.Writer) {
	r, err := here.ReadJSON[Relay](path)
	if err == nil {
		err = r.serve(ctx, from, to)
	}
	if err == nil {
		return
	}
	if log, openErr := os.OpenFile(filepath.Join(filepath.Dir(path), relayLog), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600); openErr == nil {
		fmt.Fprintln(log, time.Now().UTC().Format(time.RFC3339), err)
		_ = log.Close()
	}
}

func (r Relay) serve(ctx context.Context, from io.Reader, to io.Writer) error {
	conn, err := r.dial(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	// HTTP clients never half-close, so the end of either side ends both. No
	// relay then outlives its QEMU.
	ended := make(chan error, 2)
	pump := func(dst io.Writer, src io.Reader) {
		_, err := io.Copy(dst, src)
		ended <- err
	}
	go pump(conn, from)
	go pump(to, conn)
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
		return nil
	}
}

func (r Relay) dial(ctx context.Context) (net.Conn, error) {
	u, err := url.Parse(r.Endpoint)
	if err != nil {
		return nil, err
	}
	dialer := &net.Dialer{Timeout: 30 * time.Second}
	if u.Scheme != "https" {
		return dialer.DialContext(ctx, "tcp", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "80")))
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	if r.CAPEM != "" && !roots.AppendCertsFromPEM([]byte(r.CAPEM)) {
		return nil, errors.New("the store's ca_pem holds no certificate")
	}
	secure := tls.Dialer{NetDialer: dialer, Config: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}}
	return secure.DialContext(ctx, "tcp", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "443")))
}
