package nutanix

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

const (
	// The pauses double, so that these bridge 16 s. A longer outage is the caller's to wait out.
	outageRetries = 6
	firstPause    = 250 * time.Millisecond
	// These come a second apart, while other clients use up an operation's limit.
	busyRetries = 60

	largestAnswer = 256 << 20
)

// send paces a request, and gives an answer whose body is in memory. It repeats a change only if Prism
// turned it away, so that none is made twice, and a read also if the answer was lost.
func (c *Client) send(via *http.Client, request *retryablehttp.Request) (*http.Response, error) {
	if err := c.pace.wait(request.Request); err != nil {
		return nil, err
	}
	var outages int
	var broken error // from reading the last answer
	client := retryablehttp.Client{
		HTTPClient: via, RetryMax: busyRetries + outageRetries,
		PrepareRetry: c.pace.wait, ErrorHandler: retryablehttp.PassthroughErrorHandler,
		CheckRetry: func(ctx context.Context, response *http.Response, err error) (bool, error) {
			status := 0
			if err == nil {
				c.met.Store(true)
				c.pace.learn(request.Request, response)
				status, err = response.StatusCode, buffer(response)
			}
			if broken = err; ctx.Err() != nil {
				return false, ctx.Err()
			}
			if status == http.StatusTooManyRequests {
				return true, nil
			}
			outages++
			return outages <= outageRetries && c.mayPass(request.Request, status, err), nil
		},
		Backoff: func(_, _ time.Duration, _ int, response *http.Response) time.Duration {
			if response != nil && response.StatusCode == http.StatusTooManyRequests {
				return 0 // the pacer rests
			}
			return firstPause << (outages - 1)
		},
	}
	response, err := client.Do(request)
	if err == nil {
		err = broken
	}
	return response, err
}

// mayPass says whether a request is safe to repeat after this outcome, and may then fare better.
func (c *Client) mayPass(r *http.Request, status int, err error) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case status == http.StatusServiceUnavailable:
		return true
	case r.Method != http.MethodGet || untrusted:
		return false
	case err != nil:
		return c.met.Load() // an address that has never answered is more likely wrong than down
	}
	// Prism Element's API also refuses with 500.
	return isGateway(status) || status == http.StatusInternalServerError && !strings.HasPrefix(r.URL.Path, elementPath)
}

func buffer(response *http.Response) error {
	body, err := io.ReadAll(io.LimitReader(response.Body, largestAnswer))
	_ = response.Body.Close() // only read
	response.Body = io.NopCloser(bytes.NewReader(body))
	return err
}
