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
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
)

// transport makes requests work from a machine whose clock is hours off: it
// signs them and checks certificates by the store's time. minio-go can only
// sign with the local time, so its signature is replaced here.
type transport struct {
	endpoint *url.URL
	config   Config
	clock    *clock
	signer   *v4.Signer
	requests *http.Transport
	probes   *http.Transport
}

func newTransport(endpoint *url.URL, config Config) (*transport, error) {
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if config.CAPEM != "" && !roots.AppendCertsFromPEM([]byte(config.CAPEM)) {
		return nil, errors.New("the store's ca_pem holds no certificate; give the PEM text, not a path")
	}
	t := &transport{endpoint: endpoint, config: config, clock: newClock()}
	t.signer = v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping = true })
	t.requests = &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		DialContext:           (&net.Dialer{Timeout: 15 * time.Second}).DialContext,
		TLSClientConfig:       &tls.Config{RootCAs: roots, Time: t.clock.now, MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout:   30 * time.Second,
		ResponseHeaderTimeout: time.Minute,
		IdleConnTimeout:       time.Minute,
		MaxIdleConnsPerHost:   16,
		DisableCompression:    true,
	}
	// A probe carries no credentials and runs before the time is known. It
	// checks the chain and the name, at a date that the certificates allow.
	t.probes = t.requests.Clone()
	t.probes.TLSClientConfig.InsecureSkipVerify = true
	t.probes.TLSClientConfig.VerifyConnection = func(s tls.ConnectionState) error {
		options := x509.VerifyOptions{Roots: roots, DNSName: endpoint.Hostname(), Intermediates: x509.NewCertPool()}
		leaf := s.PeerCertificates[0]
		for _, c := range s.PeerCertificates[1:] {
			options.Intermediates.AddCert(c)
		}
		var err error
		for _, options.CurrentTime = range []time.Time{leaf.NotBefore, time.Now(), leaf.NotAfter} {
			if _, err = leaf.Verify(options); err == nil {
				return nil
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
		t.clock.observe(*seen)
	}
	return resp, seen, nil
}

func (t *transport) probe(ctx context.Context) (bounds, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodHead, t.endpoint.JoinPath(t.config.Bucket).String(), nil)
	if err != nil {
		return bounds{}, err
	}
	resp, seen, err := t.send(t.probes, req)
	if err != nil {
		return bounds{}, err
	}
	defer resp.Body.Close()
	if seen == nil {
		return bounds{}, fmt.Errorf("the answer (%s) has no Date header, from which the fleet takes its time", resp.Status)
	}
	return *seen, nil
}

// RoundTrip signs req again at the store's time and sends it.
func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if _, known := t.clock.estimate(); !known {
		if _, err := t.probe(req.Context()); err != nil {
			return nil, err
		}
	}
	// A streamed body chains its own signatures to the first one, which must then stay.
	if payload := req.Header.Get("X-Amz-Content-Sha256"); req.Header.Get("Authorization") != "" && !strings.HasPrefix(payload, "STREAMING-") {
		req = req.Clone(req.Context())
		req.Header.Del("Authorization")
		key := aws.Credentials{AccessKeyID: t.config.AccessKey, SecretAccessKey: t.config.SecretKey, SessionToken: t.config.SessionToken}
		if err := t.signer.SignHTTP(req.Context(), key, req, payload, "s3", t.config.Region, t.clock.now()); err != nil {
			return nil, err
		}
	}
	resp, _, err := t.send(t.requests, req)
	return resp, err
}
