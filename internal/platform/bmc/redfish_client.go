package bmc

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"hcilab/internal/platform"
)

const (
	largestReply  = 4 << 20
	mostRedirects = 5
)

// redfishClient makes requests of one BMC, and of no other host that a reply may name.
type redfishClient struct {
	login
	address
	transport *http.Transport
}

func newTransport(insecure bool, book *platform.AddressBook) *http.Transport {
	config := &tls.Config{InsecureSkipVerify: insecure, ClientSessionCache: tls.NewLRUClientSessionCache(1)}
	if insecure {
		// Older BMCs have only RSA key exchange. Where the peer is not verified, it gives away little more.
		for _, suite := range tls.CipherSuites() {
			config.CipherSuites = append(config.CipherSuites, suite.ID)
		}
		config.CipherSuites = append(config.CipherSuites, tls.TLS_RSA_WITH_AES_128_GCM_SHA256, tls.TLS_RSA_WITH_AES_256_GCM_SHA384,
			tls.TLS_RSA_WITH_AES_128_CBC_SHA, tls.TLS_RSA_WITH_AES_256_CBC_SHA)
	}
	return &http.Transport{Proxy: http.ProxyFromEnvironment, DialContext: book.DialContext, TLSClientConfig: config, IdleConnTimeout: 2 * time.Minute}
}

func (c redfishClient) get(ctx context.Context, link string) (resource, error) {
	var peer atomic.Value
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) { peer.Store(info.Conn.RemoteAddr().String()) }})
	reply, err := c.do(ctx, http.MethodGet, link, "", "")
	if err != nil {
		return resource{}, err
	}
	var object map[string]any
	if json.Unmarshal(reply.body, &object) != nil {
		return resource{}, fmt.Errorf("its answer to GET %q is not Redfish's JSON; check that the address is a BMC's, and that Redfish is enabled", link)
	}
	r := resource{value: object, path: link, etag: reply.etag}
	r.from, _ = netip.ParseAddr(c.host) // a name gives no address
	if proxy, _ := c.transport.Proxy(reply.request); proxy == nil {
		at, _ := netip.ParseAddrPort(fmt.Sprint(peer.Load()))
		r.from = at.Addr()
	}
	return r, nil
}

// getIfThere gives an empty resource for one that is not linked, or that the BMC does not have or show.
func (c redfishClient) getIfThere(ctx context.Context, link string) (resource, error) {
	if link == "" {
		return resource{}, nil
	}
	r, err := c.get(ctx, link)
	if hasStatus(err, http.StatusNotFound) || hasStatus(err, http.StatusForbidden) {
		return r, nil
	}
	return r, err
}

func (c redfishClient) post(ctx context.Context, link, body, etag string) error {
	_, err := c.do(ctx, http.MethodPost, link, body, etag)
	return err
}

// answer is a reply that says success, read to its end.
type answer struct {
	request *http.Request
	etag    string
	body    []byte
}

func (c redfishClient) do(ctx context.Context, method, link, body, etag string) (*answer, error) {
	linked, err := url.Parse(link)
	if err != nil {
		return nil, fmt.Errorf("it gives the link %q, which is not valid; update its firmware, or use ipmi", link)
	}
	target := url.URL{Scheme: "https", Host: strings.TrimSuffix(c.String(), ":443"), Path: linked.Path, RawPath: linked.RawPath, RawQuery: linked.RawQuery}
	request, err := http.NewRequestWithContext(ctx, method, target.String(), strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	if c.username != "" {
		request.SetBasicAuth(c.username, c.password)
	}
	request.Header.Set("Accept", "application/json")
	request.Header["OData-Version"] = []string{"4.0"}
	if body != "" {
		request.Header.Set("Content-Type", "application/json")
		// This is not sent. It lets net/http send the request again if the BMC has just closed an idle connection.
		request.Header["Idempotency-Key"] = nil
	}
	if etag != "" {
		request.Header.Set("If-Match", etag)
	}
	reply, err := (&http.Client{Transport: c.transport, CheckRedirect: sameRequest}).Do(request)
	if err != nil {
		return nil, c.explain(err)
	}
	defer reply.Body.Close() //nolint:errcheck // it is only read
	text, err := io.ReadAll(io.LimitReader(reply.Body, largestReply))
	switch {
	case reply.StatusCode/100 == 2:
		return &answer{reply.Request, reply.Header.Get("ETag"), text}, err
	case reply.StatusCode == http.StatusUnauthorized:
		return nil, fmt.Errorf("%w (HTTP 401%s)", errRefused, reason(text))
	}
	err = &statusError{reply.StatusCode, method + " " + target.EscapedPath(), reason(text)}
	if reply.StatusCode == http.StatusForbidden && method == http.MethodGet {
		// Every role may read, so this is about the account.
		err = fmt.Errorf("%w (%w)", errRefused, err)
	}
	return nil, err
}

// sameRequest follows no redirect to another host, nor one that would turn a reset into a GET, which succeeds.
func sameRequest(next *http.Request, via []*http.Request) error {
	first := via[0]
	if next.URL.Scheme != "https" || next.URL.Hostname() != first.URL.Hostname() || cmp.Or(next.URL.Port(), "443") != cmp.Or(first.URL.Port(), "443") {
		return fmt.Errorf("it redirects to %s://%s; if that is the BMC, give that address in bmcs", next.URL.Scheme, next.URL.Host)
	}
	if next.Method != first.Method || len(via) > mostRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}

// explain names the cause of a request that got no reply.
func (c redfishClient) explain(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	network, _ := errors.AsType[*net.OpError](err)
	switch {
	case untrusted:
		return fmt.Errorf("%w; trust its CA on this machine, or set insecure = true in bmcs", err)
	case notTLS || errors.Is(err, http.ErrSchemeMismatch):
		return fmt.Errorf("port %d does not speak HTTPS; give the port that does", c.port)
	case says(err, "protocol version"):
		return fmt.Errorf("it has no TLS 1.2 or later; update its firmware, or use ipmi (%w)", err)
	case says(err, "handshake failure") && !c.transport.TLSClientConfig.InsecureSkipVerify:
		return fmt.Errorf("it shares no TLS cipher with hcilab, as when it has only RSA key exchange; "+
			"enable ECDHE on it, or set insecure = true in bmcs, which allows RSA (%w)", err)
	case says(err, "tls: "):
		return fmt.Errorf("TLS with it fails; update its firmware or its certificate, or use ipmi (%w)", err)
	case network != nil && network.Op == "dial":
		return fmt.Errorf("%w; check its address, and the way to it from this machine", err)
	}
	return err
}

type statusError struct {
	status          int
	request, reason string
}

func (e *statusError) Error() string {
	text := fmt.Sprintf("%s gave HTTP %d%s", e.request, e.status, e.reason)
	if e.status == http.StatusForbidden {
		text += "; its user needs the operator role, and the BMC may need a licence for Redfish"
	}
	return text
}

func hasStatus(err error, status int) bool {
	e, ok := errors.AsType[*statusError](err)
	return ok && e.status == status
}

// reason is the BMC's own word on an error, to follow the status.
func reason(body []byte) string {
	var r resource
	_ = json.Unmarshal(body, &r.value) // any other body has no reason
	messages := []string{r.text("error", "message")}
	for _, info := range r.list("error", "@Message.ExtendedInfo") {
		messages = append(messages, cmp.Or(info.text("Message"), info.text("MessageId")))
	}
	if text := strings.TrimSpace(strings.Join(slices.Compact(messages), " ")); text != "" {
		return fmt.Sprintf(": %.400q", text)
	}
	return ""
}
