package vcsim

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path"
	"sync"

	"github.com/vmware/govmomi/vmdk"
)

// uploadPath is where a content library takes files.
const uploadPath = "/rest/com/vmware/cis/data/"

// uploads reads each disk that is sent to a content library to its end, where the simulator reads only the header.
// Like vCenter, it answers the upload of a bad one with success, and leaves the item with no files.
// It serves one upload of an OVA at a time, whose descriptor comes first.
type uploads struct {
	library http.Handler

	mu         sync.Mutex
	descriptor *http.Request
}

func checkUploads(mux *http.ServeMux) {
	library, _ := mux.Handler(&http.Request{URL: &url.URL{Path: uploadPath}})
	mux.Handle(http.MethodPut+" "+uploadPath, &uploads{library: library})
}

func (u *uploads) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	u.mu.Lock()
	defer u.mu.Unlock()
	var err error
	switch path.Ext(r.URL.Path) {
	case ".ovf":
		var text []byte
		text, err = io.ReadAll(r.Body)
		u.descriptor = httptest.NewRequest(r.Method, r.RequestURI, bytes.NewReader(text))
		u.descriptor.Header = r.Header.Clone()
	case ".vmdk":
		err = u.disk(w, r)
	default:
		u.library.ServeHTTP(w, r)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	}
}

func (u *uploads) disk(w http.ResponseWriter, r *http.Request) (err error) {
	copied, err := os.CreateTemp("", "vcsim-upload-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, copied.Close(), os.Remove(copied.Name())) }()
	size, err := io.Copy(copied, r.Body)
	if err != nil {
		return err
	}
	descriptor := u.descriptor
	u.descriptor = nil
	if sound := ReadStream(io.NewSectionReader(copied, 0, size)) == nil; sound && descriptor != nil {
		u.library.ServeHTTP(httptest.NewRecorder(), descriptor)
		r.Body = io.NopCloser(io.NewSectionReader(copied, 0, size))
		u.library.ServeHTTP(w, r)
	}
	return nil
}

// ReadStream follows a stream-optimized VMDK from marker to marker, without seeking, as an import does.
// It gives an error unless the stream has an end-of-stream marker and nothing after it.
func ReadStream(from io.Reader) error {
	const sector = vmdk.SectorSize
	r := bufio.NewReader(from)
	var header vmdk.SparseExtentHeaderOnDisk
	if err := binary.Read(r, binary.LittleEndian, &header); err != nil || header.MagicNumber != vmdk.SparseMagicNumber {
		return vmdk.ErrInvalidFormat
	}
	for skip := int(header.Overhead) - 1; ; {
		var marker vmdk.SparseMetaDataMarkerOnDisk
		_, err := r.Discard(skip * sector)
		if err == nil {
			err = binary.Read(r, binary.LittleEndian, &marker)
		}
		switch {
		case err != nil:
			return fmt.Errorf("the disk has no end-of-stream marker: %w", err)
		case marker.Size > 0: // a grain, whose data begins in the marker's sector
			skip = (binary.Size(vmdk.SparseGrainLBAHeaderOnDisk{}) + int(marker.Size) - 1) / sector
		case marker.SectorType != vmdk.GrainMarkerEndOfStream:
			skip = int(marker.NumSectors)
		default:
			rest, err := io.Copy(io.Discard, r)
			if rest > 0 {
				return fmt.Errorf("the disk has %d bytes after its end-of-stream marker", rest)
			}
			return err
		}
	}
}
