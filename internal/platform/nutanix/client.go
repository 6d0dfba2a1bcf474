// Package nutanix does for Prism Central what the Terraform provider cannot:
// it tags hosts, puts the image where Prism can pull it, carries out a run's
// actions and records the storage side.
//
// It uses the SDK's types, but not the SDK's client, which takes no CA, logs
// every request to standard error and is not safe for concurrent use.
package nutanix

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"github.com/hashicorp/go-retryablehttp"

	"hcilab/internal/platform"
)

// The collections of the v4 API, as of Prism Central 7.5.
const (
	clustersPath       = "clustermgmt/v4.2/config/clusters"
	hostsPath          = "clustermgmt/v4.2/config/hosts"
	containersPath     = "clustermgmt/v4.2/config/storage-containers"
	categoriesPath     = "prism/v4.2/config/categories"
	tasksPath          = "prism/v4.2/config/tasks"
	vmsPath            = "vmm/v4.2/ahv/config/vms"
	imagesPath         = "vmm/v4.2/content/images"
	pinsPath           = "vmm/v4.2/ahv/policies/vm-host-affinity-policies"
	recoveryPointsPath = "dataprotection/v4.2/config/recovery-points"
)

// Config says where Prism Central is and who calls it.
type Config struct {
	Endpoint string // a host name or address
	Port     string
	Username string
	Password string
	APIKey   string // wins over the user name and password
	Insecure bool
	CAPEM    []byte
	// Book has the addresses of Prism Central. Nil asks DNS each time.
	Book *platform.AddressBook
}

// FromEnvironment reads the variables that the Terraform provider reads.
func FromEnvironment(getenv func(string) string) (Config, error) {
	c := Config{
		Endpoint: getenv("NUTANIX_ENDPOINT"),
		Port:     getenv("NUTANIX_PORT"),
		Username: getenv("NUTANIX_USERNAME"),
		Password: getenv("NUTANIX_PASSWORD"),
		APIKey:   getenv("NUTANIX_API_KEY"),
	}
	if text := getenv("NUTANIX_INSECURE"); text != "" {
		var err error
		if c.Insecure, err = strconv.ParseBool(text); err != nil {
			return c, fmt.Errorf("NUTANIX_INSECURE is true or false, not %q", text)
		}
	}
	return c, nil
}

// Client calls one Prism Central.
type Client struct {
	config Config
	base   string
	http   *http.Client
	pace   *pacer
	broken error        // why it could not be made, which is then the answer to every request
	met    atomic.Bool  // whether Prism has ever answered
	ahead  atomic.Int64 // how far Prism's clock is ahead of this machine's, as a time.Duration

	versions sync.Map // by namespace, the version of the v4 API if it is older than the current one
}

// NewClient checks the configuration. It contacts nothing.
func NewClient(config Config) (*Client, error) {
	host := strings.Trim(config.Endpoint, "[]")
	switch {
	case host == "":
		return nil, errors.New("set NUTANIX_ENDPOINT to the name or address of Prism Central")
	case strings.ContainsAny(host, "/:@ ") && net.ParseIP(host) == nil:
		return nil, errors.New("NUTANIX_ENDPOINT must be a bare name or address, such as pc.example.com; a port goes in NUTANIX_PORT")
	case config.APIKey == "" && (config.Username == "" || config.Password == ""):
		return nil, errors.New("set NUTANIX_USERNAME and NUTANIX_PASSWORD, or NUTANIX_API_KEY")
	}
	config.Port = cmp.Or(config.Port, "9440")
	if _, err := strconv.ParseUint(config.Port, 10, 16); err != nil {
		return nil, fmt.Errorf("NUTANIX_PORT must be a port number, not %q", config.Port)
	}
	trust := &tls.Config{InsecureSkipVerify: config.Insecure, MinVersion: tls.VersionTLS12}
	if config.CAPEM != nil {
		if trust.RootCAs = x509.NewCertPool(); !trust.RootCAs.AppendCertsFromPEM(config.CAPEM) {
			return nil, errors.New("the CA file holds no PEM certificate")
		}
	}
	client := &http.Client{
		Timeout: 2 * time.Minute,
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, DialContext: config.Book.DialContext, TLSClientConfig: trust,
			TLSHandshakeTimeout: 20 * time.Second, IdleConnTimeout: time.Minute, MaxIdleConnsPerHost: overallLimit,
		},
		// A redirect would take the API key along to wherever it points.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return &Client{config: config, base: "https://" + net.JoinHostPort(host, config.Port), http: client, pace: newPacer()}, nil
}

// call sends body, unless it is nil, and decodes the answer into result, unless that is. An *Image goes as its bytes.
func (c *Client) call(ctx context.Context, method, path string, body, result any) error {
	_, err := c.exchange(ctx, method, path, "", body, result)
	return err
}

// exchangeAt is exchange with the path's version as it stands.
func (c *Client) exchangeAt(ctx context.Context, method, path, ifMatch string, body, result any) (etag string, err error) {
	if c.broken != nil {
		return "", c.broken
	}
	if !strings.HasPrefix(path, "/") {
		path = "/api/" + path
	}
	var payload any
	file, isFile := body.(*Image)
	if isFile {
		payload = retryablehttp.ReaderFunc(func() (io.Reader, error) { return io.NewSectionReader(file.file, 0, file.Size), nil })
	} else if body != nil {
		if payload, err = json.Marshal(body); err != nil {
			return "", err
		}
	}
	request, err := retryablehttp.NewRequestWithContext(ctx, method, c.base+path, payload)
	if err != nil {
		return "", err
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("NTNX-Request-Id", uuid.NewString())
	via := *c.http
	if isFile {
		via.Timeout, request.ContentLength = uploadLimit, file.Size
		request.Header.Set("Content-Type", "application/octet-stream")
		request.Header.Set("X-Nutanix-Checksum-Type", "SHA_256")
		request.Header.Set("X-Nutanix-Checksum-Bytes", file.SHA256)
	}
	if ifMatch != "" {
		request.Header.Set("If-Match", ifMatch)
	}
	if c.config.APIKey != "" {
		request.Header.Set("X-Ntnx-Api-Key", c.config.APIKey)
	} else {
		request.SetBasicAuth(c.config.Username, c.config.Password)
	}
	response, err := c.send(&via, request)
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "", fmt.Errorf("the certificate of %s is not trusted (%w); give its CA in SSL_CERT_FILE (tag-hosts and image upload also take --ca-file), or set NUTANIX_INSECURE=true", c.config.Endpoint, untrusted.Err)
	} else if err != nil {
		return "", fmt.Errorf("%w: %w", errUnreachable, err)
	}
	defer response.Body.Close()
	c.readClock(response)
	answer, _ := io.ReadAll(response.Body) // send has read it into memory
	if response.StatusCode >= http.StatusMultipleChoices {
		return "", &apiError{method + " " + request.URL.Path, response.StatusCode, messageOf(answer), fixes[response.StatusCode]}
	}
	if err := json.Unmarshal(answer, result); err != nil && result != nil {
		return "", fmt.Errorf("%s does not answer like Prism Central: %w", request.URL.Host, err)
	}
	return response.Header.Get("ETag"), nil
}

// readClock notes Prism's time. The header has whole seconds, so a small change is noise, and
// following it would move samples back and forth over the edge of a window.
func (c *Client) readClock(response *http.Response) {
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		if ahead := time.Until(date.Add(time.Second / 2)); (ahead - time.Duration(c.ahead.Load())).Abs() > 3*time.Second {
			c.ahead.Store(int64(ahead.Round(time.Second)))
		}
	}
}
