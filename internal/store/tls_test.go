package store

import (
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// certified gives a certificate, from its own CA, that is valid only around another time, and a Config that trusts it.
func certified(t *testing.T, skew time.Duration) (tls.Certificate, Config) {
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
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private},
		Config{Endpoint: "https://127.0.0.1:9000", CAPEM: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))}
}

func TestClockHoursOffWithAPrivateCA(t *testing.T) {
	for _, skew := range []time.Duration{time.Hour + 337*time.Millisecond, -3*time.Hour - 850*time.Millisecond} {
		synctest.Test(t, func(t *testing.T) {
			// The store refuses a signature from any time but its own.
			handler := func(w http.ResponseWriter, r *http.Request) {
				now := time.Now().Add(skew).UTC()
				w.Header().Set("Date", now.Format(http.TimeFormat))
				if signed, _ := time.Parse("20060102T150405Z", r.Header.Get("X-Amz-Date")); now.Sub(signed).Abs() > 15*time.Minute || r.URL.Path != "/results/k" {
					w.WriteHeader(http.StatusForbidden)
					fmt.Fprint(w, "<Error><Code>RequestTimeTooSkewed</Code></Error>")
				}
			}
			certificate, config := certified(t, skew)
			s, _ := served(t, NewS3, config, handler, certificate)
			if err := errors.Join(s.Put(t.Context(), "k", []byte("v")), s.Sync(t.Context())); err != nil {
				t.Fatal(err)
			}
			if off := s.Now().Sub(time.Now().Add(skew).Round(0)); off.Abs() > s.Uncertainty() || s.Uncertainty() > 10*time.Millisecond {
				t.Errorf("the clock is %s off, and claims %s", off, s.Uncertainty())
			}
		})
	}
}

func TestWrongCAIsRefusedWithTheFix(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		certificate, _ := certified(t, 0)
		_, config := certified(t, 0)
		s, _ := served(t, NewS3, config, func(http.ResponseWriter, *http.Request) {}, certificate)
		if err := s.Sync(t.Context()); !errors.Is(err, ErrRefused) || !strings.Contains(err.Error(), "ca_pem") {
			t.Errorf("got %v", err)
		}
	})
}
