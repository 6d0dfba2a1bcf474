package labstore

import (
	"context"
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
	"hcilab/internal/store/builtin"
)

const (
	// weedRecord is not builtin.SeaweedRecord, which says that a lab has the store.
	weedRecord  = "seaweed.pid.json"
	weedLog     = "weed.log"
	startLimit  = 5 * time.Minute
	socketsFile = "sockets.json"
	// SeaweedFS can linger over idle connections. What it has acknowledged is with the kernel by then.
	grace = 2 * time.Second
)

var errExited = errors.New("SeaweedFS exited")

// StartSeaweed serves the SeaweedFS data in a folder, new or old, on free loopback ports, with cfg's bucket and key.
// It gives cfg with the endpoint, once the bucket takes writes. Migration needs it, and tests have it as their second S3 server.
func StartSeaweed(ctx context.Context, dir string, cfg store.Config) (store.Config, error) {
	if err := errors.Join(os.MkdirAll(filepath.Join(dir, builtin.SeaweedData), 0o700), StopSeaweed(ctx, dir)); err != nil {
		return cfg, err
	}
	// Another program can take a port between our choice and SeaweedFS's bind.
	err := retry.Every(0).Times(3).Do(ctx, func() error {
		p, err := launch(dir, &cfg)
		if err != nil {
			return backoff.Permanent(err)
		}
		if err = await(ctx, dir, cfg, p); err != nil {
			err = errors.Join(err, StopSeaweed(context.WithoutCancel(ctx), dir))
		}
		if errors.Is(err, errExited) {
			return err
		}
		return backoff.Permanent(err)
	})
	return cfg, err
}

// StopSeaweed ends what StartSeaweed began, if it runs.
func StopSeaweed(ctx context.Context, dir string) error { return stopWeed(ctx, dir, weedRecord) }

func stopWeed(ctx context.Context, dir, record string) error {
	p, err := here.Recorded(filepath.Join(dir, record))
	if err != nil {
		return err
	}
	ran := p.Alive()
	if err := here.Terminate(ctx, filepath.Join(dir, record), grace); err != nil || !ran {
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
func launch(dir string, cfg *store.Config) (here.Process, error) {
	weed, err := exec.LookPath("weed")
	if err != nil {
		return here.Process{}, fmt.Errorf("this needs SeaweedFS; run it through scripts/with-tools, or put `weed` on PATH: %w", err)
	}
	portFlags := []string{
		"s3.port", "s3.port.grpc", "master.port", "master.port.grpc",
		"volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc",
	}
	ports, err := here.FreePorts(len(portFlags))
	if err != nil {
		return here.Process{}, err
	}
	cfg.Endpoint = "http://" + here.Address(ports[0])

	identities := map[string]any{"identities": []any{map[string]any{
		"name":        "hcilab",
		"credentials": []any{map[string]string{"accessKey": cfg.AccessKey, "secretKey": cfg.SecretKey}},
		"actions":     []string{"Admin", "Read", "List", "Write"},
	}}}
	if err := here.WriteJSON(filepath.Join(dir, "s3.json"), identities); err != nil {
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

func weedClient(cfg store.Config) (*minio.Client, error) {
	return minio.New(here.Address(here.PortOf(cfg.Endpoint)), &minio.Options{
		Creds: credentials.NewStaticV4(cfg.AccessKey, cfg.SecretKey, ""), Region: cfg.Region,
		Transport: &http.Transport{IdleConnTimeout: time.Second, MaxIdleConnsPerHost: store.Parallel, DisableCompression: true}, MaxRetries: 1,
	})
}

// await makes the bucket and waits until it takes writes.
func await(ctx context.Context, dir string, cfg store.Config, p here.Process) error {
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	client, err := weedClient(cfg)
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
		err = fmt.Errorf("SeaweedFS did not become ready: %w", err)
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
