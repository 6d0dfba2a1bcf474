// Package labstore is the store of a local lab: SeaweedFS on loopback, and the relay by which a guest reaches that or any other.
package labstore

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"hcilab/internal/platform/local/here"
	"hcilab/internal/platform/retry"
	"hcilab/internal/store"
)

// ConfigFile is the store.Config of a local store, within its folder.
const ConfigFile = "store.json"

const (
	bucketName  = "hcilab"
	region      = "us-east-1"
	weedRecord  = "weed.pid.json"
	weedLog     = "weed.log"
	startLimit  = 5 * time.Minute
	socketsFile = "sockets.json"
	// SeaweedFS can linger over idle connections. What it has acknowledged is with the kernel by then.
	grace = 2 * time.Second
)

// Options says where a local store lives.
type Options struct {
	// Dir holds the store's objects, key and log. It is made if it is missing.
	Dir string
	// SecretKey is the key to serve. Empty keeps the last one, or generates one.
	SecretKey string
	// Port is for a caller that has already handed out the endpoint. Zero keeps
	// the last port if that is free, and otherwise picks another.
	Port int
}

var errExited = errors.New("SeaweedFS exited")

// Start starts SeaweedFS (`weed` on PATH) on loopback, and returns once
// its bucket takes writes. The store runs until Stop, whatever becomes of
// ctx or the caller. Starting it again gives the same key and objects, and
// changes nothing if it still runs.
func Start(ctx context.Context, o Options) (store.Config, error) {
	if o.Dir == "" {
		return store.Config{}, errors.New("the local store needs a folder")
	}
	dir, err := filepath.Abs(o.Dir)
	if err != nil {
		return store.Config{}, err
	}
	if err := os.MkdirAll(filepath.Join(dir, "data"), 0o700); err != nil {
		return store.Config{}, err
	}
	cfg, err := here.ReadJSONOr(filepath.Join(dir, ConfigFile), store.Config{Bucket: bucketName, Region: region, AccessKey: "hcilab", SecretKey: rand.Text()})
	if err != nil {
		return store.Config{}, err
	}
	p, err := here.Recorded(filepath.Join(dir, weedRecord))
	if err != nil {
		return store.Config{}, err
	}
	key := cmp.Or(o.SecretKey, cfg.SecretKey)
	if p.Alive() {
		if key != cfg.SecretKey || (o.Port != 0 && o.Port != here.PortOf(cfg.Endpoint)) {
			return store.Config{}, fmt.Errorf("the store in %s runs with another key or port; stop it with `hcilab local store stop %[1]s`", dir)
		}
		return cfg, await(ctx, dir, cfg, p)
	}
	cfg.SecretKey = key
	// Another program can take a port between our choice and SeaweedFS's bind.
	err = retry.Every(0).Times(3).Do(ctx, func() error {
		p, err := launch(dir, &cfg, o.Port)
		if err != nil {
			return backoff.Permanent(err)
		}
		if err = await(ctx, dir, cfg, p); err != nil {
			err = errors.Join(err, Stop(context.WithoutCancel(ctx), dir))
		}
		if errors.Is(err, errExited) {
			return err
		}
		return backoff.Permanent(err)
	})
	return cfg, err
}

// Stop stops the store in a folder, if it runs, and keeps its objects.
func Stop(ctx context.Context, dir string) error {
	p, err := here.Recorded(filepath.Join(dir, weedRecord))
	if err != nil {
		return err
	}
	ran := p.Alive()
	if err := here.Terminate(ctx, filepath.Join(dir, weedRecord), grace); err != nil || !ran {
		return err
	}
	// SeaweedFS leaves these behind. Their names hold ports that were its own until just now.
	sockets, err := here.ReadJSON[[]string](filepath.Join(dir, socketsFile))
	for _, socket := range sockets {
		_ = os.Remove(socket)
	}
	return err
}

// launch picks the ports, sets cfg's endpoint and starts the process.
func launch(dir string, cfg *store.Config, port int) (here.Process, error) {
	weed, err := exec.LookPath("weed")
	if err != nil {
		return here.Process{}, fmt.Errorf("the local store needs SeaweedFS; run this through scripts/with-tools, or put `weed` on PATH: %w", err)
	}
	portFlags := []string{
		"s3.port", "s3.port.grpc", "master.port", "master.port.grpc",
		"volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc",
	}
	ports, err := here.FreePorts(len(portFlags))
	if err != nil {
		return here.Process{}, err
	}
	if last := cmp.Or(port, here.PortOf(cfg.Endpoint)); last != 0 && here.PortFree(last) {
		ports[0] = last
	} else if port != 0 {
		return here.Process{}, fmt.Errorf("another program has taken the local store's port %d; stop that program, or destroy and apply again", port)
	}
	cfg.Endpoint = "http://" + here.Address(ports[0])

	identities := map[string]any{"identities": []any{map[string]any{
		"name":        "hcilab",
		"credentials": []any{map[string]string{"accessKey": cfg.AccessKey, "secretKey": cfg.SecretKey}},
		"actions":     []string{"Admin", "Read", "List", "Write"},
	}}}
	if err := errors.Join(here.WriteJSON(filepath.Join(dir, ConfigFile), cfg), here.WriteJSON(filepath.Join(dir, "s3.json"), identities)); err != nil {
		return here.Process{}, err
	}

	// Paths are relative, since a socket's may have only 107 bytes and -dir splits at commas.
	args := []string{
		"-logtostderr=true", "server", "-dir=data", "-ip=" + here.Loopback, "-ip.bind=" + here.Loopback,
		"-master.peers=none", "-master.telemetry=false", "-master.volumeSizeLimitMB=1024",
		"-volume.max=1000", "-volume.minFreeSpace=64MiB", "-volume.preStopSeconds=0",
		"-filer", "-filer.localSocket=filer.sock", "-filer.exposeDirectoryData=false", "-filer.allowedOrigins=" + cfg.Endpoint,
		"-s3", "-s3.localSocket=s3.sock", "-s3.config=s3.json", "-s3.iam=false", "-s3.port.iceberg=0",
	}
	var sockets []string
	for i, flag := range portFlags {
		args = append(args, fmt.Sprintf("-%s=%d", flag, ports[i]))
		if service, ok := strings.CutSuffix(flag, ".port.grpc"); ok {
			sockets = append(sockets, fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%d.sock", service, ports[i]))
		}
	}
	if err := here.WriteJSON(filepath.Join(dir, socketsFile), sockets); err != nil {
		return here.Process{}, err
	}
	cmd := exec.Command(weed, args...)
	cmd.Dir = dir
	// None of the user's proxies, AWS keys or SeaweedFS settings. By default a
	// bucket grows by seven volumes at a time.
	cmd.Env = []string{"HOME=" + dir, "WEED_MASTER_VOLUME_GROWTH_COPY_1=1"}
	return here.Launch(cmd, filepath.Join(dir, weedLog), filepath.Join(dir, weedRecord))
}

// await makes the bucket and waits until it takes writes.
func await(ctx context.Context, dir string, cfg store.Config, p here.Process) error {
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	transport := &http.Transport{}
	defer transport.CloseIdleConnections()
	client, err := minio.New(here.Address(here.PortOf(cfg.Endpoint)), &minio.Options{
		Creds:     credentials.NewStaticV4(cfg.AccessKey, cfg.SecretKey, ""),
		Region:    region,
		Transport: transport, MaxRetries: 1,
	})
	if err != nil {
		return err
	}
	log := filepath.Join(dir, weedLog)
	err = here.Polling.Do(ctx, func() error {
		if !p.Alive() {
			return nil
		}
		return probe(ctx, client, cfg.Bucket)
	})
	switch {
	case !p.Alive():
		err = errExited
	case err == nil:
		return nil
	default:
		err = fmt.Errorf("the local store did not become ready: %w", err)
	}
	return fmt.Errorf("%w; the end of %s:\n%s", err, log, here.Tail(log, 10))
}

func probe(ctx context.Context, client *minio.Client, bucket string) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	exists, err := client.BucketExists(ctx, bucket)
	if err == nil && !exists {
		err = client.MakeBucket(ctx, bucket, minio.MakeBucketOptions{})
	}
	if err != nil {
		return err
	}
	const key, body = ".ready", "ready"
	// The first write creates a volume. SeaweedFS 4.18 then refuses further
	// writes until 15 seconds after its start, so only the second proves anything.
	for range 2 {
		if _, err := client.PutObject(ctx, bucket, key, strings.NewReader(body), int64(len(body)), minio.PutObjectOptions{}); err != nil {
			return err
		}
	}
	return client.RemoveObject(ctx, bucket, key, minio.RemoveObjectOptions{})
}
