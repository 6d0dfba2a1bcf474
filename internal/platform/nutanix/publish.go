package nutanix

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"hcilab/internal/store"
)

// LongestLink is the longest time for which S3 honours a signed URL.
const LongestLink = 7 * 24 * time.Hour

const partSize = 16 << 20

// Image is an open qcow2 file.
type Image struct {
	file   *os.File
	Size   int64
	SHA256 string
}

// OpenImage checks that a file is a qcow2 that stands alone, and hashes it.
func OpenImage(name string) (_ *Image, err error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, fmt.Errorf("%w; build the image with `make image`, or name a qcow2 file", err)
	}
	defer func() {
		if err != nil {
			_ = file.Close() // only read
		}
	}()
	var header struct {
		Magic         [4]byte
		Version       uint32
		BackingOffset uint64
	}
	sum := sha256.New()
	if binary.Read(io.TeeReader(file, sum), binary.BigEndian, &header) != nil || string(header.Magic[:]) != "QFI\xfb" {
		return nil, fmt.Errorf("%s is not a qcow2 file; `make image` builds images/hcilab.qcow2", name)
	}
	if header.BackingOffset != 0 {
		return nil, fmt.Errorf("%s needs a backing file, which Prism would not have; flatten it with `qemu-img convert -O qcow2`", name)
	}
	rest, err := io.Copy(sum, file)
	if err != nil {
		return nil, err
	}
	return &Image{file, int64(binary.Size(header)) + rest, hex.EncodeToString(sum.Sum(nil))}, nil
}

// Close closes the file.
func (i *Image) Close() error { return i.file.Close() }

// Published is an image in the store.
type Published struct {
	URL      string    `json:"url"`
	Expires  time.Time `json:"expires"`
	Object   string    `json:"object"` // s3://...
	SHA256   string    `json:"sha256"`
	Bytes    int64     `json:"bytes"`
	Uploaded bool      `json:"uploaded"` // false if the store had it already
	// AnswersHead is false if the URL is good for GET alone.
	AnswersHead bool `json:"answers_head"`
}

// Publish puts the image under address, the s3://bucket/prefix at which s is
// rooted, and signs a URL for it. The key holds the image's hash, so that the
// URL's path changes exactly when the image does.
func (i *Image) Publish(ctx context.Context, s *store.S3, address string, validFor time.Duration) (Published, error) {
	bucket, prefix, _ := strings.Cut(strings.TrimPrefix(address, "s3://"), "/")
	folder := "images/" + i.SHA256 + "/"
	name := folder + "hcilab.qcow2"
	key := path.Join(strings.Trim(prefix, "/"), name)
	p := Published{Object: "s3://" + bucket + "/" + key, SHA256: i.SHA256, Bytes: i.Size}
	present, err := s.List(ctx, folder)
	if err != nil {
		return p, err
	}
	p.Uploaded = !slices.ContainsFunc(present, func(o store.Object) bool { return o.Key == name && o.Size == i.Size })
	if p.Uploaded {
		// With no streaming signature, every part is signed by the store's clock.
		options := minio.PutObjectOptions{ContentType: "application/octet-stream", PartSize: partSize, DisableContentSha256: true, SendContentMd5: true}
		if _, err := s.Client().PutObject(ctx, bucket, key, io.NewSectionReader(i.file, 0, i.Size), i.Size, options); err != nil {
			return p, fmt.Errorf("cannot upload %s: %w", p.Object, err)
		}
	}
	now := s.Now().UTC().Truncate(time.Second)
	p.Expires = now.Add(validFor).Truncate(time.Second)
	if p.URL, err = sign(ctx, s.Client(), bucket, key, now, validFor); err != nil {
		return p, err
	}
	// A signature covers the method. Where the object is open to all anyway, the bare URL answers both.
	bare, _, _ := strings.Cut(p.URL, "?")
	for _, link := range []string{p.URL, bare} {
		if p.AnswersHead, err = s.AnswersHead(ctx, link); err != nil || p.AnswersHead {
			p.URL = link
			break
		}
	}
	return p, err
}

// sign makes a URL that is valid from now by the store's clock; minio-go would use this machine's.
func sign(ctx context.Context, client *minio.Client, bucket, key string, now time.Time, validFor time.Duration) (string, error) {
	secret, err := client.GetCreds()
	if err != nil {
		return "", err
	}
	region, err := client.GetBucketLocation(ctx, bucket) // the configured one, with no request
	if err != nil {
		return "", err
	}
	link := client.EndpointURL()
	link.Path = "/" + bucket + "/" + key
	link.RawPath = s3utils.EncodePath(link.Path)
	link.RawQuery = url.Values{"X-Amz-Expires": {strconv.Itoa(int(validFor.Seconds()))}}.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, link.String(), nil)
	if err != nil {
		return "", err
	}
	credentials := aws.Credentials{AccessKeyID: secret.AccessKeyID, SecretAccessKey: secret.SecretAccessKey, SessionToken: secret.SessionToken}
	signed, _, err := v4.NewSigner().PresignHTTP(ctx, credentials, request, "UNSIGNED-PAYLOAD", "s3", region, now,
		func(o *v4.SignerOptions) { o.DisableURIPathEscaping = true })
	return signed, err
}
