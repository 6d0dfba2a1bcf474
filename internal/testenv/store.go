// Package testenv gives tests the real thing: a SeaweedFS store, and agents
// that run as plain processes with real fio.
package testenv

import (
	"context"
	"crypto/rand"
	"os"
	"strings"
	"sync"
	"testing"

	"hcilab/internal/platform/local/labstore"
	"hcilab/internal/store"
)

// shared is one store for all the tests that run at the same time.
var shared struct {
	sync.Mutex
	users  int
	dir    string
	config store.Config
}

// Store gives a test a prefix of its own in a real SeaweedFS on loopback.
// Parallel tests share the server, which stops when the last of them ends.
func Store(t testing.TB) store.Config {
	t.Helper()
	shared.Lock()
	defer shared.Unlock()
	if shared.users == 0 {
		dir, err := os.MkdirTemp("", "hcilab-store-")
		if err != nil {
			t.Fatal(err)
		}
		shared.dir = dir
	}
	shared.users++
	t.Cleanup(func() {
		shared.Lock()
		defer shared.Unlock()
		if shared.users--; shared.users > 0 {
			return
		}
		shared.config = store.Config{}
		if err := labstore.StopSeaweed(context.Background(), shared.dir); err != nil {
			t.Error(err)
		}
		if err := os.RemoveAll(shared.dir); err != nil {
			t.Error(err)
		}
	})
	if shared.config.Endpoint == "" {
		config, err := labstore.StartSeaweed(t.Context(), shared.dir, store.Config{Bucket: "hcilab", Region: "us-east-1", AccessKey: "hcilab", SecretKey: rand.Text()})
		if err != nil {
			t.Fatal(err)
		}
		shared.config = config
	}
	config := shared.config
	config.Prefix = "t-" + strings.ToLower(rand.Text()[:10])
	return config
}
