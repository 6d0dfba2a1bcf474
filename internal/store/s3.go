package store

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// ErrRefused is wrapped by errors that point to a wrong key, bucket, region or CA.
// A store that is starting up, or reloading its keys, gives them too for a while.
var ErrRefused = errors.New("the store cannot be used")

// S3 is a Store in a bucket, under the configured prefix, addressed path-style.
// It uses the given key alone and never asks a metadata service for one.
type S3 struct {
	config    Config
	prefix    string
	client    *minio.Client
	transport *transport
}

// NewS3 checks the configuration. It contacts nothing, and takes its proxy from the environment.
func NewS3(config Config) (*S3, error) { return newS3(config, nil) }

// NewGuestS3 is NewS3 for a guest, which goes through the configured proxy if there is one.
func NewGuestS3(config Config) (*S3, error) {
	proxy, err := config.proxy()
	if err != nil {
		return nil, err
	}
	return newS3(config, proxy)
}

func newS3(config Config, proxy *url.URL) (*S3, error) {
	endpoint, region, err := config.target()
	if err != nil {
		return nil, err
	}
	if config.Bucket == "" {
		return nil, errors.New("the store needs a bucket")
	}
	config.Region = region
	s := &S3{config: config}
	if prefix := strings.Trim(config.Prefix, "/"); prefix != "" {
		s.prefix = prefix + "/"
	}
	if s.transport, err = newTransport(endpoint, proxy, config); err != nil {
		return nil, err
	}
	s.client, err = minio.New(endpoint.Host, &minio.Options{
		Creds:        credentials.NewStaticV4(config.AccessKey, config.SecretKey, config.SessionToken),
		Secure:       endpoint.Scheme == "https",
		Region:       config.Region,
		BucketLookup: minio.BucketLookupPath,
		Transport:    s.transport,
		MaxRetries:   4,
	})
	if err != nil {
		return nil, fmt.Errorf("the store's endpoint: %w", err)
	}
	return s, nil
}

// Client is the underlying client. Its keys do not get the prefix.
func (s *S3) Client() *minio.Client { return s.client }

// Sync measures the store's clock to within a few round trips, in about three
// seconds. Without it, Now is right to within a second after the first request.
func (s *S3) Sync(ctx context.Context) error {
	return s.explain("", s.transport.clock.sync(ctx, s.transport.probe))
}

// Sharpen follows a Sync, and brings its estimate to about one round trip, in up to five seconds.
func (s *S3) Sharpen(ctx context.Context) error {
	return s.explain("", s.transport.clock.sharpen(ctx, s.transport.probe))
}

// Check looks, with one request and within a second, for time that this machine
// has missed. If it finds some, it goes on to Sync.
func (s *S3) Check(ctx context.Context) error {
	return s.explain("", s.transport.clock.check(ctx, s.transport.probe))
}

// Jumps lists the steps of the store's time against this machine's so far, oldest first.
func (s *S3) Jumps() []Jump { return s.transport.clock.jumped() }

// Now is the time by the store's clock.
func (s *S3) Now() time.Time { return s.transport.clock.now() }

// Uncertainty is the most by which Now may be off.
func (s *S3) Uncertainty() time.Duration {
	b, _ := s.transport.clock.estimate()
	return b.radius()
}

// Put stores an object in one request.
func (s *S3) Put(ctx context.Context, key string, data []byte) error {
	return s.explain(key, s.transport.call(ctx, func(ctx context.Context) error {
		_, err := s.client.PutObject(ctx, s.config.Bucket, s.prefix+key, bytes.NewReader(data), int64(len(data)), minio.PutObjectOptions{
			ContentType:          mime.TypeByExtension(path.Ext(key)),
			DisableMultipart:     true,
			DisableContentSha256: true,
			SendContentMd5:       true,
		})
		return err
	}))
}

// Get reads an object.
func (s *S3) Get(ctx context.Context, key string) (data []byte, err error) {
	err = s.transport.call(ctx, func(ctx context.Context) error {
		body, info, _, err := minio.Core{Client: s.client}.GetObject(ctx, s.config.Bucket, s.prefix+key, minio.GetObjectOptions{})
		if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
			return ErrNotFound
		}
		if err != nil {
			return err
		}
		defer body.Close()
		data, err = readObject(body, info.Size)
		return err
	})
	return data, s.explain(key, err)
}

// List gives every object under a folder.
func (s *S3) List(ctx context.Context, folder string) ([]Object, error) {
	objects, err := s.list(ctx, folder, true)
	return slices.DeleteFunc(objects, func(o Object) bool { return o.Key == "" || strings.HasSuffix(o.Key, "/") }), err
}

// Folders gives the folders directly under one.
func (s *S3) Folders(ctx context.Context, folder string) ([]string, error) {
	objects, err := s.list(ctx, folder, false)
	var names []string
	for _, o := range objects {
		if name, ok := strings.CutSuffix(strings.TrimPrefix(o.Key, folder), "/"); ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, err
}

func (s *S3) list(ctx context.Context, folder string, recursive bool) ([]Object, error) {
	var objects []Object
	err := s.transport.call(ctx, func(ctx context.Context) error {
		for o := range s.client.ListObjectsIter(ctx, s.config.Bucket, minio.ListObjectsOptions{Prefix: s.prefix + folder, Recursive: recursive}) {
			if o.Err != nil {
				return o.Err
			}
			objects = append(objects, Object{Key: strings.TrimPrefix(o.Key, s.prefix), Size: o.Size, Modified: o.LastModified})
		}
		// The iterator ends quietly when its context does, and half a listing must not pass for a whole one.
		return ctx.Err()
	})
	if err != nil {
		return nil, s.explain(folder, err)
	}
	slices.SortFunc(objects, func(a, b Object) int { return strings.Compare(a.Key, b.Key) })
	return objects, nil
}

// explain names the object and, where the configuration is at fault, the fix.
func (s *S3) explain(key string, err error) error {
	if err == nil {
		return nil
	}
	where := s.transport.endpoint.String() + s.config.Bucket + "/" + s.prefix + key
	if proxy := s.transport.proxy; proxy != nil {
		where += " (through the proxy " + proxy.Host + ")"
	}
	var fix string
	var answer minio.ErrorResponse
	errors.As(err, &answer)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, plain := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case untrusted:
		fix = "give the certificate of the CA that signed the store's (ca_pem, or AWS_CA_BUNDLE), and use a name that it covers"
	case plain:
		fix = "the endpoint does not speak TLS; use http://"
	case answer.Code == "NoSuchBucket", answer.Code == "InvalidBucketName":
		fix = "create the bucket, or correct its name"
	case answer.Code == "AuthorizationHeaderMalformed", answer.Code == "PermanentRedirect":
		fix = "set the region and endpoint to the bucket's"
	case answer.Code == "RequestTimeTooSkewed":
		// This answer has set off a fresh estimate of the clock, so a later try will pass.
	case answer.StatusCode == http.StatusForbidden, answer.StatusCode == http.StatusUnauthorized:
		fix = "check the access key and secret key, and that they may put, get and list in the bucket"
	}
	if fix != "" {
		return fmt.Errorf("%w: %s: %w; %s", ErrRefused, where, err, fix)
	}
	return fmt.Errorf("%s: %w", where, err)
}

// Hosts lists the names or addresses on which the way to the store depends.
func (s *S3) Hosts() (hosts []string) {
	for _, address := range []string{s.config.Endpoint, s.config.Proxy} {
		if u, err := url.Parse(address); err == nil && u.Hostname() != "" {
			hosts = append(hosts, u.Hostname())
		}
	}
	return hosts
}

// AnswersHead says whether somebody who has only a URL of the store, and no key, gets a HEAD of it answered.
func (s *S3) AnswersHead(ctx context.Context, link string) (bool, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodHead, link, nil)
	if err != nil {
		return false, err
	}
	response, err := s.transport.RoundTrip(request)
	if err != nil {
		return false, err
	}
	return response.StatusCode == http.StatusOK, response.Body.Close()
}
