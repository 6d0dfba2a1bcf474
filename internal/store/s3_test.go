package store_test

import (
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"hcilab/internal/store"
	"hcilab/internal/testenv"
)

func mustS3(t *testing.T, config store.Config) *store.S3 {
	t.Helper()
	s, err := store.NewS3(config)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestBucketAndFolderBehaveAlike(t *testing.T) {
	t.Parallel()
	for name, root := range map[string]store.Store{"bucket": mustS3(t, testenv.Store(t)), "folder": store.Dir(t.TempDir())} {
		s, ctx := store.Sub(root, "runs/x"), t.Context()
		keys := []string{"a/1/odd name+&=%.json", "a/10", "ab/2", "empty"}
		for _, key := range keys {
			if err := s.Put(ctx, key, []byte(strings.TrimPrefix(key, "empty"))); err != nil {
				t.Fatal(name, err)
			}
		}
		for _, key := range keys {
			if data, err := s.Get(ctx, key); err != nil || string(data) != strings.TrimPrefix(key, "empty") {
				t.Errorf("%s: %s holds %q (%v)", name, key, data, err)
			}
		}
		if _, err := s.Get(ctx, "gone"); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("%s: %v", name, err)
		}
		objects, err := s.List(ctx, "a/")
		if err != nil || len(objects) != 2 || objects[0].Key != keys[0] || objects[1].Size != 4 {
			t.Errorf("%s lists %+v (%v)", name, objects, err)
		}
		if objects, err := s.List(ctx, "none/"); err != nil || len(objects) != 0 {
			t.Errorf("%s lists %+v (%v)", name, objects, err)
		}
		if folders, err := s.Folders(ctx, ""); err != nil || !slices.Equal(folders, []string{"a", "ab"}) {
			t.Errorf("%s has the folders %v (%v)", name, folders, err)
		}
	}
}

func TestFolderRefusesKeysThatLeaveIt(t *testing.T) {
	if err := store.Dir(t.TempDir()).Put(t.Context(), "../outside", nil); err == nil {
		t.Error("it was written")
	}
}

// skewedStore lives at another time. Its certificate, from its own CA, is valid
// only around that time, and it refuses a signature from any other.
func skewedStore(t *testing.T, skew time.Duration) store.Config {
	t.Helper()
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true,
		NotBefore: time.Now().Add(skew - 20*time.Minute), NotAfter: time.Now().Add(skew + 20*time.Minute),
	}
	der, err := x509.CreateCertificate(nil, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		now := time.Now().Add(skew).UTC()
		w.Header().Set("Date", now.Format(http.TimeFormat))
		if signed, _ := time.Parse("20060102T150405Z", r.Header.Get("X-Amz-Date")); now.Sub(signed).Abs() > 15*time.Minute || r.URL.Path != "/results/k" {
			w.WriteHeader(http.StatusForbidden)
			fmt.Fprint(w, "<Error><Code>RequestTimeTooSkewed</Code></Error>")
		}
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}}}
	server.StartTLS()
	t.Cleanup(server.Close)
	return store.Config{Endpoint: server.URL, Bucket: "results", AccessKey: "a", SecretKey: "s", CAPEM: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))}
}

func TestClockHoursOffWithAPrivateCA(t *testing.T) {
	for _, skew := range []time.Duration{time.Hour + 337*time.Millisecond, -3*time.Hour - 850*time.Millisecond} {
		t.Run(skew.String(), func(t *testing.T) {
			t.Parallel()
			s := mustS3(t, skewedStore(t, skew))
			if err := s.Put(t.Context(), "k", []byte("v")); err != nil {
				t.Fatal(err)
			}
			if err := s.Sync(t.Context()); err != nil {
				t.Fatal(err)
			}
			// However busy the machine, the truth lies within the stated uncertainty.
			before, got, after := time.Now().Add(skew).Round(0), s.Now(), time.Now().Add(skew).Round(0)
			if slack := s.Uncertainty() + time.Millisecond; got.Before(before.Add(-slack)) || got.After(after.Add(slack)) {
				t.Errorf("the clock is %s off, and claims %s", got.Sub(before), s.Uncertainty())
			}
		})
	}
}

func TestWrongCAIsRefusedWithTheFix(t *testing.T) {
	config := skewedStore(t, 0)
	config.CAPEM = skewedStore(t, 0).CAPEM
	if err := mustS3(t, config).Sync(t.Context()); !errors.Is(err, store.ErrRefused) || !strings.Contains(err.Error(), "ca_pem") {
		t.Errorf("got %v", err)
	}
}
