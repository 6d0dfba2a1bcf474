package gateway

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/versity/versitygw/backend/meta"
	"github.com/versity/versitygw/backend/posix"
	"github.com/versity/versitygw/s3err"
	"github.com/versity/versitygw/s3response"
)

// files keeps each object as one file and nothing else, so any filesystem will do, and any copy is whole.
type files struct {
	*posix.Posix
	// flushing bounds the threads that wait for the disk.
	flushing chan struct{}
}

func openFiles(objects, bucket string) (files, error) {
	if err := os.RemoveAll(filepath.Join(objects, bucket, posix.MetaTmpDir)); err != nil { // uploads that a crash cut short
		return files{}, err
	}
	p, err := posix.New(objects, meta.NoMeta{}, posix.PosixOpts{
		// Otherwise an object that is rewritten has a draft beside it for a moment, which listings show.
		ForceNoTmpFile: true, ForceNoObjLockFile: true,
		// An ETag with a dash tells clients that it is no checksum.
		DefaultEtag: `"00000000000000000000000000000000-1"`, IOBufferSize: 32 << 10,
	})
	return files{p, make(chan struct{}, 64)}, err
}

// PutObject answers only when the object is on the disk, since an agent then drops its own copy.
func (f files) PutObject(ctx context.Context, in s3response.PutObjectInput) (s3response.PutObjectOutput, error) {
	out, err := f.PutObjectWithPostFunc(ctx, in, func(draft *os.File) error {
		// Versity would store as much of a body as came before its connection broke.
		if info, err := draft.Stat(); err != nil || (in.ContentLength != nil && info.Size() != *in.ContentLength) {
			return errors.Join(errors.New("the upload of "+*in.Key+" broke off"), err)
		}
		return f.flush(draft)
	})
	if err != nil {
		return out, err
	}
	parent, err := os.Open(filepath.Dir(filepath.Join(*in.Bucket, *in.Key)))
	if err != nil {
		return out, err
	}
	return out, errors.Join(f.flush(parent), parent.Close())
}

func (f files) flush(file *os.File) error {
	f.flushing <- struct{}{}
	defer func() { <-f.flushing }()
	return file.Sync()
}

// CreateMultipartUpload refuses at once what could not be completed without metadata.
func (files) CreateMultipartUpload(context.Context, s3response.CreateMultipartUploadInput) (s3response.InitiateMultipartUploadResult, error) {
	refusal := s3err.GetAPIError(s3err.ErrNotImplemented)
	refusal.Description = "hcilab's own store takes no upload in parts; send the object in one request, or use a bucket of your own"
	return s3response.InitiateMultipartUploadResult{}, refusal
}
