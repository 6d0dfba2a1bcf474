package fakeprism

import (
	"bytes"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/nutanix/ntnx-api-golang-clients/vmm-go-client/v4/models/vmm/v4/content"
)

const relImage = "vmm:content:image"

// ImageSize is the size of every image, and so of every disk cloned from one.
const ImageSize = 4 << 30

// AddImage registers an image, as if somebody had uploaded it. Names may repeat.
func (s *Server) AddImage(name string, kind content.ImageType) {
	image := content.NewImage()
	image.ExtId, image.Name, image.Type, image.SizeBytes = new(uuid.NewString()), &name, &kind, new(int64(ImageSize))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.images = append(s.images, image)
}

// Pulled is the SHA-256 of what the server downloaded for an image.
func (s *Server) Pulled(name string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pulled[name]
}

func (s *Server) listImages(r *http.Request) (reply, error) {
	return list(r, s.images, "name", "description")
}

func (s *Server) getImage(r *http.Request) (reply, error) {
	image, err := byID(s.images, "image", r.PathValue("id"))
	return found(image, etag(r.PathValue("id"), 0)), err
}

func (s *Server) createImage(r *http.Request) (reply, error) {
	image, err := decode[content.Image](r)
	if err != nil {
		return reply{}, err
	}
	if err := checkName("image name", image.Name, 256); err != nil {
		return reply{}, err
	}
	source, ok := image.GetSource().(content.UrlSource)
	if !ok {
		return reply{}, invalid("the image has no URL source")
	}
	image.ExtId, image.SizeBytes, image.Source = new(uuid.NewString()), new(int64(ImageSize)), nil
	image.SourceItemDiscriminator_ = nil
	return s.accept(CreateImage, entity{relImage, *image.ExtId, *image.Name}, func() error {
		sum, err := pull(value(source.Url), value(source.ShouldAllowInsecureUrl), s.faults.headFirst)
		if err == nil {
			s.images, s.pulled[*image.Name] = append(s.images, image), sum
		}
		return err
	})
}

// pull downloads a qcow2, from loopback only.
func pull(address string, insecure, headFirst bool) (string, error) {
	if u, err := url.Parse(address); err != nil || !net.ParseIP(u.Hostname()).IsLoopback() {
		return "", errors.New("the simulator pulls images from loopback only")
	}
	client := http.Client{
		Timeout:       5 * time.Minute,
		Transport:     &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: insecure}, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	if headFirst {
		response, err := client.Head(address)
		if err != nil || response.Body.Close() != nil || response.StatusCode != http.StatusOK {
			return "", errors.New("cannot download the image: a HEAD of its URL fails")
		}
	}
	response, err := client.Get(address)
	if err != nil {
		return "", fmt.Errorf("cannot download the image: %w", errors.Unwrap(err))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("cannot download the image: %s", response.Status)
	}
	sum, magic := sha256.New(), make([]byte, 4)
	if _, err := io.ReadFull(io.TeeReader(response.Body, sum), magic); err != nil || !bytes.Equal(magic, []byte("QFI\xfb")) {
		return "", errors.New("the download is not a qcow2")
	}
	_, err = io.Copy(sum, response.Body)
	return hex.EncodeToString(sum.Sum(nil)), err
}

func (s *Server) deleteImage(r *http.Request) (reply, error) {
	image, err := byID(s.images, "image", r.PathValue("id"))
	if err != nil {
		return reply{}, err
	}
	return s.accept(DeleteImage, entity{relImage, *image.ExtId, *image.Name}, func() error {
		s.images = without(s.images, image)
		return nil
	})
}

// RemoveImage deletes the images of a name.
func (s *Server) RemoveImage(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.images = slices.DeleteFunc(s.images, func(image *content.Image) bool { return *image.Name == name })
}
