package store

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
)

// transport makes requests work from a machine whose clock is hours off: it
// signs them and checks certificates by the store's time. minio-go can only
// sign with the local time, so its signature is replaced here.
type transport struct {
	endpoint *url.URL
	proxy    *url.URL // nil leaves it to the environment
	config   Config
	clock    *clock
	signer   *v4.Signer
	requests *http.Transport
	probes   *http.Transport

	// marks says that the store's answers to probes carry a request id.
	marks atomic.Bool
	// resyncing is set while an answer's Date is being looked into, and for a while after.
	resyncing atomic.Bool
}

func newTransport(endpoint, proxy *url.URL, config Config) (*transport, error) {
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if config.CAPEM != "" && !roots.AppendCertsFromPEM([]byte(config.CAPEM)) {
		return nil, errors.New("the store's ca_pem holds no certificate; give the PEM text, not a path")
	}
	t := &transport{endpoint: endpoint, proxy: proxy, config: config, clock: newClock()}
	t.signer = v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping = true })
	t.requests = &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		DialContext:           (&net.Dialer{Timeout: 15 * time.Second}).DialContext,
		TLSClientConfig:       &tls.Config{RootCAs: roots, Time: t.clock.now, MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout:   30 * time.Second,
		ResponseHeaderTimeout: time.Minute,
		IdleConnTimeout:       time.Minute,
		MaxIdleConnsPerHost:   Parallel,
		DisableCompression:    true,
	}
	if config.Dir != "" {
		t.requests.Proxy, t.requests.DialContext = nil, reviving(t.requests.DialContext, config)
	}
	names := []string{endpoint.Hostname()}
	if proxy != nil {
		t.requests.Proxy = http.ProxyURL(proxy)
		if proxy.Scheme == "https" {
			names = append(names, proxy.Hostname())
		}
	}
	// A probe carries no credentials and runs before the time is known. It
	// checks the chain and the name, at a date that the certificates allow.
	t.probes = t.requests.Clone()
	t.probes.TLSClientConfig.InsecureSkipVerify = true
	t.probes.TLSClientConfig.VerifyConnection = func(s tls.ConnectionState) error {
		options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
		leaf := s.PeerCertificates[0]
		for _, c := range s.PeerCertificates[1:] {
			options.Intermediates.AddCert(c)
		}
		var err error
		for _, options.DNSName = range names {
			for _, options.CurrentTime = range []time.Time{leaf.NotBefore, time.Now(), leaf.NotAfter} {
				if _, err = leaf.Verify(options); err == nil {
					return nil
				}
			}
		}
		return &tls.CertificateVerificationError{UnverifiedCertificates: s.PeerCertificates, Err: err}
	}
	return t, nil
}

// send makes a request and gives what its answer shows of the store's clock, if anything.
func (t *transport) send(via *http.Transport, req *http.Request) (*http.Response, *bounds, error) {
	sent := time.Now()
	resp, err := via.RoundTrip(req)
	if err != nil {
		return nil, nil, err
	}
	var seen *bounds
	if date, err := http.ParseTime(resp.Header.Get("Date")); err == nil {
		seen = new(t.clock.boundsOf(sent, time.Now(), date))
	}
	return resp, seen, nil
}

// own reports whether the answer to a probe is the store's. A proxy or a balancer
// that answers in its place does so by a clock of its own.
func (t *transport) own(resp *http.Response) bool {
	if resp.Header.Get("X-Amz-Request-Id") != "" {
		t.marks.Store(true)
		return true
	}
	status := resp.StatusCode
	return !t.marks.Load() && status < http.StatusInternalServerError && status != http.StatusProxyAuthRequired && status != http.StatusTooManyRequests
}

func (t *transport) probe(ctx context.Context) (b bounds, err error) {
	err = t.call(ctx, func(ctx context.Context) error {
		req, err := http.NewRequestWithContext(ctx, http.MethodHead, t.endpoint.JoinPath(t.config.Bucket).String(), nil)
		if err != nil {
			return err
		}
		resp, seen, err := t.send(t.probes, req)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		switch {
		case !t.own(resp):
			return fmt.Errorf("the answer (%s) is from something in front of the store, or the store is not ready", resp.Status)
		case seen == nil:
			return fmt.Errorf("the answer (%s) has no Date header, from which the fleet takes its time", resp.Status)
		}
		b = *seen
		t.clock.begin(b)
		return nil
	})
	return b, err
}

// observe sets off a fresh estimate if an answer's Date is far out, as after a
// pause. The slack allows for stores whose Date is cached or rounded.
func (t *transport) observe(seen bounds) {
	const slack, limit, rest = 2 * time.Second, time.Minute, 10 * time.Second
	if t.resyncing.Load() || !t.clock.doubts(seen, slack) || t.resyncing.Swap(true) {
		return
	}
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), limit)
		defer cancel()
		_ = t.clock.sync(ctx, t.probe) // the last estimate stands, and the next such answer tries again
		time.AfterFunc(rest, func() { t.resyncing.Store(false) })
	}()
}

// RoundTrip signs req again at the store's time and sends it.
func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx := req.Context()
	if _, known := t.clock.estimate(); !known {
		if _, err := t.probe(ctx); err != nil {
			return nil, err
		}
	}
	req = req.Clone(ctx)
	// A streamed body chains its own signatures to the first one, which must then stay.
	if payload := req.Header.Get("X-Amz-Content-Sha256"); !strings.HasPrefix(payload, "STREAMING-") {
		// minio-go swaps Amazon's hosts for others, which a firewall or a private route may not cover.
		req.URL.Host, req.Host = t.endpoint.Host, t.endpoint.Host
		if req.Header.Get("Authorization") != "" {
			req.Header.Del("Authorization")
			key := aws.Credentials{AccessKeyID: t.config.AccessKey, SecretAccessKey: t.config.SecretKey, SessionToken: t.config.SessionToken}
			if err := t.signer.SignHTTP(ctx, key, req, payload, "s3", t.config.Region, t.clock.now()); err != nil {
				return nil, err
			}
		}
	}
	if req.ContentLength > 0 {
		req.Body = watched(ctx, req.Body)
	}
	resp, seen, err := t.send(t.requests, req)
	if err != nil {
		return nil, err
	}
	if seen != nil && resp.StatusCode < http.StatusInternalServerError {
		t.observe(*seen)
	}
	resp.Body = watched(ctx, resp.Body)
	return resp, nil
}
