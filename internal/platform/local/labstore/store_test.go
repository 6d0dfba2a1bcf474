package labstore

import (
	"bufio"
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"hcilab/internal/platform/local/here"
	"hcilab/internal/store"
	"hcilab/internal/testenv/must"
)

// impatient is a client that never retries, so that it sees every failure.
func impatient(t *testing.T, cfg store.Config) *minio.Client {
	return must.Get(minio.New(here.Address(here.PortOf(cfg.Endpoint)), &minio.Options{
		Creds: credentials.NewStaticV4(cfg.AccessKey, cfg.SecretKey, ""), Region: cfg.Region, MaxRetries: 1,
	}))(t)
}

func TestStore(t *testing.T) {
	if testing.Short() {
		t.Skip("SeaweedFS takes 15 s for each start")
	}
	ctx := t.Context()
	dir := filepath.Join(t.TempDir(), "a folder, with a name that is "+strings.Repeat("long", 30))
	t.Cleanup(func() { must.Succeed(t, Stop(context.Background(), dir)) })
	cfg := must.Get(Start(ctx, Options{Dir: dir}))(t)
	p := must.Get(here.Recorded(filepath.Join(dir, weedRecord)))(t)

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
		if strings.Contains(string(must.Get(os.ReadFile(fmt.Sprintf("/proc/%d/%s", p.PID, name)))(t)), cfg.SecretKey) {
			t.Errorf("the secret is in the store's %s", name)
		}
	}
	wrong := cfg
	wrong.SecretKey = "wrong"
	if _, err := impatient(t, wrong).StatObject(ctx, cfg.Bucket, "burst/007", minio.StatObjectOptions{}); err == nil {
		t.Error("the store took a wrong key")
	}
	if again := must.Get(Start(ctx, Options{Dir: dir}))(t); again != cfg || !p.Alive() {
		t.Error("starting a running store changed it")
	}

	must.Succeed(t, Stop(ctx, dir))
	if p.Alive() {
		t.Fatal("the store outlived StopStore")
	}
	squatter := must.Get(net.Listen("tcp", here.Address(here.PortOf(cfg.Endpoint))))(t)
	defer func() { must.Succeed(t, squatter.Close()) }()
	_, err := Start(ctx, Options{Dir: dir, Port: here.PortOf(cfg.Endpoint)})
	must.Fail(t, err, "has taken the local store's port")

	moved := must.Get(Start(ctx, Options{Dir: dir}))(t)
	if moved.Endpoint == cfg.Endpoint || moved.SecretKey != cfg.SecretKey {
		t.Errorf("want the same key on a new port, got %s", moved.Endpoint)
	}
	object := must.Get(impatient(t, moved).GetObject(ctx, cfg.Bucket, "burst/007", minio.GetObjectOptions{}))(t)
	if got := string(must.Get(io.ReadAll(object))(t)); got != "burst/007" {
		t.Errorf("after a restart the object holds %q", got)
	}
}

func TestStoreWithoutSeaweedFS(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := Start(t.Context(), Options{Dir: t.TempDir()})
	must.Fail(t, err, "scripts/with-tools")
}

func TestRelayAddsTLS(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Host) }))
	defer server.Close()
	dir := t.TempDir()
	get := func(ca string) (string, error) {
		path := filepath.Join(dir, "relay.json")
		must.Succeed(t, here.WriteJSON(path, Relay{Endpoint: server.URL, CAPEM: ca}))
		guest, qemu := net.Pipe()
		defer func() { must.Succeed(t, guest.Close()) }()
		go func() {
			ServeRelay(t.Context(), path, qemu, qemu)
			_ = qemu.Close()
		}()
		fmt.Fprint(guest, "GET / HTTP/1.1\r\nHost: s3.example.com\r\n\r\n")
		response, err := http.ReadResponse(bufio.NewReader(guest), nil)
		if err != nil {
			return "", err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		return string(body), err
	}
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	if host := must.Get(get(string(ca)))(t); host != "s3.example.com" {
		t.Errorf("the store saw the host %q", host)
	}
	if _, err := get(""); err == nil {
		t.Error("the relay trusted an unknown CA")
	}
	if log := here.Tail(filepath.Join(dir, relayLog), 1); !strings.Contains(log, "unknown authority") {
		t.Errorf("the relay logged %q", log)
	}
}
