package local

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"hcilab/internal/store"
)

func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

// impatient is a client that never retries, so that it sees every failure.
func impatient(t *testing.T, cfg store.Config) *minio.Client {
	return must(minio.New(address(portOf(cfg.Endpoint)), &minio.Options{
		Creds: credentials.NewStaticV4(cfg.AccessKey, cfg.SecretKey, ""), Region: cfg.Region, MaxRetries: 1,
	}))(t)
}

func TestStore(t *testing.T) {
	ctx := t.Context()
	dir := filepath.Join(t.TempDir(), "a folder, with a name that is "+strings.Repeat("long", 30))
	t.Cleanup(func() { check(t, StopStore(context.Background(), dir)) })
	cfg := must(StartStore(ctx, StoreOptions{Dir: dir}))(t)
	p := must(recorded(filepath.Join(dir, storeRecord)))(t)

	client := impatient(t, cfg)
	var burst sync.WaitGroup
	for i := range 200 {
		burst.Go(func() {
			key := fmt.Sprintf("burst/%03d", i)
			if _, err := client.PutObject(ctx, cfg.Bucket, key, strings.NewReader(key), int64(len(key)), minio.PutObjectOptions{}); err != nil {
				t.Errorf("PUT %s: %v", key, err)
			}
		})
	}
	burst.Wait()

	for _, name := range []string{"cmdline", "environ"} {
		if strings.Contains(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/%s", p.PID, name)))(t)), cfg.SecretKey) {
			t.Errorf("the secret is in the store's %s", name)
		}
	}
	wrong := cfg
	wrong.SecretKey = "wrong"
	if _, err := impatient(t, wrong).StatObject(ctx, cfg.Bucket, "burst/007", minio.StatObjectOptions{}); err == nil {
		t.Error("the store took a wrong key")
	}
	if again := must(StartStore(ctx, StoreOptions{Dir: dir}))(t); again != cfg || !p.alive() {
		t.Error("starting a running store changed it")
	}

	check(t, StopStore(ctx, dir))
	if p.alive() {
		t.Fatal("the store outlived StopStore")
	}
	squatter := must(net.Listen("tcp", address(portOf(cfg.Endpoint))))(t)
	defer func() { check(t, squatter.Close()) }()
	_, err := StartStore(ctx, StoreOptions{Dir: dir, Port: portOf(cfg.Endpoint)})
	wantError(t, err, "has taken the local store's port")

	moved := must(StartStore(ctx, StoreOptions{Dir: dir}))(t)
	if moved.Endpoint == cfg.Endpoint || moved.SecretKey != cfg.SecretKey {
		t.Errorf("want the same key on a new port, got %s", moved.Endpoint)
	}
	object := must(impatient(t, moved).GetObject(ctx, cfg.Bucket, "burst/007", minio.GetObjectOptions{}))(t)
	if got := string(must(io.ReadAll(object))(t)); got != "burst/007" {
		t.Errorf("after a restart the object holds %q", got)
	}
}

func TestStoreWithoutSeaweedFS(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := StartStore(t.Context(), StoreOptions{Dir: t.TempDir()})
	wantError(t, err, "scripts/with-tools")
}
