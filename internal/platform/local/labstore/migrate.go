package labstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sys/unix"

	"hcilab/internal/platform/retry"
	"hcilab/internal/store"
	"hcilab/internal/store/builtin"
)

// migrate has SeaweedFS read its data one last time, if that is still to be done. The data stays.
func migrate(ctx context.Context, f builtin.Folder, out io.Writer) error {
	if !f.Unmigrated() {
		return nil
	}
	cfg, err := f.Config()
	if err != nil {
		return err
	}
	fmt.Fprintln(out, "Starting SeaweedFS, to turn this store into plain files. That takes about 15 seconds, once.")
	if cfg, err = StartSeaweed(ctx, string(f), cfg); err == nil {
		err = errors.Join(copyOut(ctx, f, cfg, out), StopSeaweed(context.WithoutCancel(ctx), string(f)))
	}
	if err != nil {
		return fmt.Errorf("%s is in SeaweedFS's format, and stays so, since it could not be turned into plain files: %w", f, err)
	}
	return nil
}

// copyOut gives the folder every object of every bucket, or else none.
func copyOut(ctx context.Context, f builtin.Folder, cfg store.Config, out io.Writer) error {
	client, err := weedClient(cfg)
	if err != nil {
		return err
	}
	buckets, err := client.ListBuckets(ctx)
	draft := f.Path(builtin.Objects + ".part")
	if err := errors.Join(err, os.RemoveAll(draft), os.MkdirAll(filepath.Join(draft, cfg.Bucket), 0o700)); err != nil {
		return err
	}
	count := 0
	for _, bucket := range buckets {
		var objects []minio.ObjectInfo
		for o := range client.ListObjectsIter(ctx, bucket.Name, minio.ListObjectsOptions{Recursive: true}) {
			if o.Err != nil {
				return o.Err
			}
			if !strings.HasSuffix(o.Key, "/") {
				objects = append(objects, o)
			}
		}
		err := store.Each(ctx, objects, func(ctx context.Context, _ int, o minio.ObjectInfo) error {
			if !filepath.IsLocal(o.Key) {
				return fmt.Errorf("the key %q can be no file's name", o.Key)
			}
			return retry.Every(time.Second).Times(5).Do(ctx, func() error {
				return download(ctx, client, bucket.Name, o, filepath.Join(draft, bucket.Name, o.Key))
			})
		})
		// A listing ends quietly when its context does.
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		count += len(objects)
	}
	if err := flushAll(draft); err != nil {
		return err
	}
	if err := os.Rename(draft, f.Path(builtin.Objects)); err != nil {
		return err
	}
	fmt.Fprintf(out, "Copied %d objects to %s. hcilab no longer reads %s.\n", count, f.Path(builtin.Objects), f.Path(builtin.SeaweedData))
	return nil
}

// download keeps the object's time, by which a run's state is judged.
func download(ctx context.Context, client *minio.Client, bucket string, o minio.ObjectInfo, path string) error {
	body, _, _, err := minio.Core{Client: client}.GetObject(ctx, bucket, o.Key, minio.GetObjectOptions{})
	if err != nil {
		return fmt.Errorf("%s: %w", o.Key, err)
	}
	defer body.Close()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	// A body that ends before its Content-Length is an error here.
	_, err = io.Copy(file, body)
	return errors.Join(err, file.Close(), os.Chtimes(path, o.LastModified, o.LastModified))
}

// flushAll waits until the filesystem that holds a folder has written everything.
func flushAll(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(unix.Syncfs(int(file.Fd())), file.Close())
}
