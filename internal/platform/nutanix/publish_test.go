package nutanix

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"hcilab/internal/store"
)

func TestOpenImageRefusesWhatPrismCannotBoot(t *testing.T) {
	dir := t.TempDir()
	for name, c := range map[string]struct{ content, says string }{
		"empty":   {"", "is not a qcow2 file"},
		"ova":     {"hcilab.ovf\x00\x00\x00\x00\x00\x00\x00\x00", "is not a qcow2 file"},
		"overlay": {"QFI\xfb\x00\x00\x00\x03\x00\x00\x00\x00\x00\x00\x02\x10", "needs a backing file"},
	} {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, []byte(c.content), 0o644); err != nil {
			t.Fatal(err)
		}
		if _, err := OpenImage(path); err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s: got %v, want %q", name, err, c.says)
		}
	}
	if _, err := OpenImage(filepath.Join(dir, "missing")); err == nil || !strings.Contains(err.Error(), "make image") {
		t.Errorf("a missing file: got %v", err)
	}
}

func TestLinkIsDatedByTheStore(t *testing.T) {
	s, err := store.NewS3(store.Config{Endpoint: "https://127.0.0.1:9", Bucket: "bench", AccessKey: "key", SecretKey: "secret", Region: "eu-west-1"})
	if err != nil {
		t.Fatal(err)
	}
	signed, err := sign(t.Context(), s.Client(), "bench", "a b/hcilab.qcow2", time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC), 90*time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	link, err := url.Parse(signed)
	if err != nil || link.EscapedPath() != "/bench/a%20b/hcilab.qcow2" {
		t.Fatalf("got %s, %v", signed, err)
	}
	for name, want := range map[string]string{
		"X-Amz-Date":       "20300102T030405Z",
		"X-Amz-Expires":    "5400",
		"X-Amz-Credential": "key/20300102/eu-west-1/s3/aws4_request",
	} {
		if got := link.Query().Get(name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}
