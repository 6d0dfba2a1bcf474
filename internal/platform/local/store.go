package local

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"hcilab/internal/store"
)

// StoreFile is the store.Config of a local store, within its folder.
const StoreFile = "store.json"

const (
	storeBucket   = "hcilab"
	storeRegion   = "us-east-1"
	storeRecord   = "weed.pid.json"
	storeLog      = "weed.log"
	storeDeadline = 5 * time.Minute
	storeSockets  = "sockets.json"
	// SeaweedFS can linger over idle connections. What it has acknowledged is with the kernel by then.
	storeGrace = 2 * time.Second
)

// StoreOptions says where a local store lives.
type StoreOptions struct {
	// Dir holds the store's objects, key and log. It is made if it is missing.
	Dir string
	// SecretKey is the key to serve. Empty keeps the last one, or generates one.
	SecretKey string
	// Port is for a caller that has already handed out the endpoint. Zero keeps
	// the last port if that is free, and otherwise picks another.
	Port int
}

var errStoreExited = errors.New("SeaweedFS exited")

// StartStore starts SeaweedFS (`weed` on PATH) on loopback, and returns once
// its bucket takes writes. The store runs until StopStore, whatever becomes of
// ctx or the caller. Starting it again gives the same key and objects, and
// changes nothing if it still runs.
func StartStore(ctx context.Context, o StoreOptions) (store.Config, error) {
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
	cfg, err := readJSON[store.Config](filepath.Join(dir, StoreFile))
	if errors.Is(err, fs.ErrNotExist) {
		cfg = store.Config{Bucket: storeBucket, Region: storeRegion, AccessKey: "hcilab", SecretKey: rand.Text()}
	} else if err != nil {
		return store.Config{}, err
	}
	p, err := recorded(filepath.Join(dir, storeRecord))
	if err != nil {
		return store.Config{}, err
	}
	key := cmp.Or(o.SecretKey, cfg.SecretKey)
	if p.alive() {
		if key != cfg.SecretKey || (o.Port != 0 && o.Port != portOf(cfg.Endpoint)) {
			return store.Config{}, fmt.Errorf("the store in %s runs with another key or port; stop it with `hcilab local store stop %[1]s`", dir)
		}
		return cfg, awaitStore(ctx, dir, cfg, p)
	}
	cfg.SecretKey = key
	// Another program can take a port between our choice and SeaweedFS's bind.
	for try := 1; ; try++ {
		if p, err = launchStore(dir, &cfg, o.Port); err != nil {
			return store.Config{}, err
		}
		if err = awaitStore(ctx, dir, cfg, p); err == nil {
			return cfg, nil
		}
		err = errors.Join(err, StopStore(context.WithoutCancel(ctx), dir))
		if try == 3 || !errors.Is(err, errStoreExited) {
			return store.Config{}, err
		}
	}
}

// StopStore stops the store in a folder, if it runs, and keeps its objects.
func StopStore(ctx context.Context, dir string) error {
	p, err := recorded(filepath.Join(dir, storeRecord))
	if err != nil {
		return err
	}
	ran := p.alive()
	if err := terminate(ctx, filepath.Join(dir, storeRecord), storeGrace); err != nil || !ran {
		return err
	}
	// SeaweedFS leaves these behind. Their names hold ports that were its own until just now.
	sockets, err := readJSON[[]string](filepath.Join(dir, storeSockets))
	for _, socket := range sockets {
		_ = os.Remove(socket)
	}
	return err
}

// launchStore picks the ports, sets cfg's endpoint and starts the process.
func launchStore(dir string, cfg *store.Config, port int) (process, error) {
	weed, err := exec.LookPath("weed")
	if err != nil {
		return process{}, fmt.Errorf("the local store needs SeaweedFS; run this through scripts/with-tools, or put `weed` on PATH: %w", err)
	}
	portFlags := []string{
		"s3.port", "s3.port.grpc", "master.port", "master.port.grpc",
		"volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc",
	}
	ports, err := freePorts(len(portFlags))
	if err != nil {
		return process{}, err
	}
	if last := cmp.Or(port, portOf(cfg.Endpoint)); last != 0 && portFree(last) {
		ports[0] = last
	} else if port != 0 {
		return process{}, fmt.Errorf("another program has taken the local store's port %d; stop that program, or destroy and apply again", port)
	}
	cfg.Endpoint = "http://" + address(ports[0])

	identities := map[string]any{"identities": []any{map[string]any{
		"name":        "hcilab",
		"credentials": []any{map[string]string{"accessKey": cfg.AccessKey, "secretKey": cfg.SecretKey}},
		"actions":     []string{"Admin", "Read", "List", "Write"},
	}}}
	if err := errors.Join(writeJSON(filepath.Join(dir, StoreFile), cfg), writeJSON(filepath.Join(dir, "s3.json"), identities)); err != nil {
		return process{}, err
	}

	// Paths are relative, since a socket's may have only 107 bytes and -dir splits at commas.
	args := []string{
		"-logtostderr=true", "server", "-dir=data", "-ip=" + loopback, "-ip.bind=" + loopback,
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
	if err := writeJSON(filepath.Join(dir, storeSockets), sockets); err != nil {
		return process{}, err
	}
	cmd := exec.Command(weed, args...)
	cmd.Dir = dir
	// None of the user's proxies, AWS keys or SeaweedFS settings. By default a
	// bucket grows by seven volumes at a time.
	cmd.Env = []string{"HOME=" + dir, "WEED_MASTER_VOLUME_GROWTH_COPY_1=1"}
	return launch(cmd, filepath.Join(dir, storeLog), filepath.Join(dir, storeRecord))
}

func portOf(endpoint string) int {
	u, err := url.Parse(endpoint)
	if err != nil {
		return 0
	}
	port, _ := strconv.Atoi(u.Port())
	return port
}

// awaitStore makes the bucket and waits until it takes writes.
func awaitStore(ctx context.Context, dir string, cfg store.Config, p process) error {
	ctx, cancel := context.WithTimeout(ctx, storeDeadline)
	defer cancel()
	transport := &http.Transport{}
	defer transport.CloseIdleConnections()
	client, err := minio.New(address(portOf(cfg.Endpoint)), &minio.Options{
		Creds:     credentials.NewStaticV4(cfg.AccessKey, cfg.SecretKey, ""),
		Region:    storeRegion,
		Transport: transport, MaxRetries: 1,
	})
	if err != nil {
		return err
	}
	log := filepath.Join(dir, storeLog)
	for {
		err := probeStore(ctx, client, cfg.Bucket)
		switch {
		case !p.alive():
			return fmt.Errorf("%w; the end of %s:\n%s", errStoreExited, log, tail(log, 10))
		case err == nil:
			return nil
		case sleep(ctx, poll) != nil:
			return fmt.Errorf("the local store did not become ready: %w; the end of %s:\n%s", err, log, tail(log, 10))
		}
	}
}

func probeStore(ctx context.Context, client *minio.Client, bucket string) error {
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
