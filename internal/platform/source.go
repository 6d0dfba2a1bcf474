package platform

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"
)

// IsURL reports whether the image's source is no file.
func (i Image) IsURL() bool {
	u, err := url.Parse(i.Source)
	return err == nil && u.Host != ""
}

// Peek asks for the image's URL, and gives up to so many of its first bytes. Its error leaves the URL out.
func (i Image) Peek(ctx context.Context, method string, bytes int64) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, i.Source, nil)
	if err != nil {
		return nil, errors.New("it is not a valid URL")
	}
	client := http.Client{Timeout: 15 * time.Second, Transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: i.Insecure},
	}}
	response, err := client.Do(request)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answers %s", request.URL.Host, response.Status)
	}
	return io.ReadAll(io.LimitReader(response.Body, bytes))
}
