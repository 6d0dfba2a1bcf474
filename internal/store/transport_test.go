package store

import (
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

var anywhere = Config{Endpoint: "http://store.invalid:9000"}

func TestRequestsGoToTheHostAsGiven(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, c := range []struct{ host, region, wantHost, wantRegion string }{
			{"s3.eu-west-1.amazonaws.com", "", "", "eu-west-1"},
			{"s3.eu-west-1.amazonaws.com:80", "us-east-1", "s3.eu-west-1.amazonaws.com", "eu-west-1"},
			{"s3-eu-west-1.amazonaws.com", "", "", "eu-west-1"},
			{"s3.dualstack.ap-south-1.amazonaws.com", "", "", "ap-south-1"},
			{"s3.xx-new-9.amazonaws.com", "", "", "xx-new-9"},
			{"s3.cn-north-1.amazonaws.com.cn", "", "", "cn-north-1"},
			{"s3-fips.us-gov-west-1.amazonaws.com", "", "", "us-gov-west-1"},
			{"bucket.vpce-1a2b-3c4d.s3.us-west-2.vpce.amazonaws.com", "", "", "us-west-2"},
			{"s3.amazonaws.com", "", "", "us-east-1"},
			{"s3.amazonaws.com", "eu-west-1", "s3.eu-west-1.amazonaws.com", "eu-west-1"},
			{"store.invalid:9000", "rack-1", "", "rack-1"},
		} {
			if c.wantHost == "" {
				c.wantHost = c.host
			}
			s, dialled := served(t, NewS3, Config{Endpoint: "http://" + c.host, Region: c.region}, func(_ http.ResponseWriter, r *http.Request) {
				if signed := r.Header.Get("Authorization"); r.Host != c.wantHost || (r.Method == http.MethodPut && !strings.Contains(signed, "/"+c.wantRegion+"/s3/")) {
					t.Errorf("%s: a %s went to %s with %s", c.host, r.Method, r.Host, signed)
				}
			})
			if err := s.Put(t.Context(), "k", []byte("v")); err != nil || strings.TrimSuffix(dialled.Load().(string), ":80") != c.wantHost {
				t.Errorf("%s: it dialled %s (%v)", c.host, dialled.Load(), err)
			}
		}
	})
}

func TestOnlyGuestsGoThroughTheProxy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config := anywhere
		config.Proxy = "http://me:hush@proxy.invalid:3128"
		var refuse atomic.Bool
		guest, dialled := served(t, NewGuestS3, config, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Host != "store.invalid:9000" || r.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte("me:hush")) || refuse.Load() {
				w.WriteHeader(http.StatusProxyAuthRequired)
			}
		})
		if err := guest.Put(t.Context(), "k", []byte("v")); err != nil || dialled.Load() != "proxy.invalid:3128" {
			t.Errorf("a guest dialled %s (%v)", dialled.Load(), err)
		}
		refuse.Store(true)
		if err := guest.Put(t.Context(), "k", nil); err == nil || !strings.Contains(err.Error(), "proxy.invalid") || strings.Contains(err.Error(), "hush") {
			t.Errorf("a refusal by the proxy reads: %v", err)
		}
		operator, dialled := served(t, NewS3, config, func(http.ResponseWriter, *http.Request) {})
		if err := operator.Put(t.Context(), "k", nil); err != nil || dialled.Load() != "store.invalid:9000" {
			t.Errorf("hcilab dialled %s (%v)", dialled.Load(), err)
		}
		for _, config.Proxy = range []string{"me:hush@proxy.invalid:3128", "ftp://me:hush@proxy.invalid", "http://me:hush@proxy.invalid/wpad.dat"} {
			if _, err := NewGuestS3(config); err == nil || !strings.Contains(err.Error(), "proxy must be") || strings.Contains(err.Error(), "hush") {
				t.Errorf("%s: %v", config.Proxy, err)
			}
		}
	})
}

func TestABalancersClockIsNotTaken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var status atomic.Int64
		s, _ := served(t, NewS3, anywhere, func(w http.ResponseWriter, _ *http.Request) {
			if status := int(status.Load()); status != 0 {
				w.Header().Set("Date", time.Now().Add(5*time.Minute).UTC().Format(http.TimeFormat))
				w.WriteHeader(status)
				return
			}
			w.Header().Set("X-Amz-Request-Id", "1")
		})
		// The first comes before the store has answered at all.
		for _, trouble := range []int{http.StatusBadGateway, 0, http.StatusBadGateway, http.StatusForbidden} {
			status.Store(int64(trouble))
			for _, err := range []error{s.Put(t.Context(), "k", nil), s.Sync(t.Context())} {
				if (err == nil) != (trouble == 0) {
					t.Errorf("with %d: %v", trouble, err)
				}
			}
			if off := time.Until(s.Now()); off.Abs() > time.Minute || len(s.Jumps()) > 0 {
				t.Fatalf("a %d moved the clock by %s", trouble, off)
			}
		}
	})
}

func TestTheStoresOwnJumpIsFollowedUnasked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var ahead atomic.Int64
		s, _ := served(t, NewS3, anywhere, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Date", time.Now().Add(time.Duration(ahead.Load())).UTC().Format(http.TimeFormat))
		})
		err := s.Sync(t.Context())
		ahead.Store(int64(time.Hour))
		if err := errors.Join(err, s.Put(t.Context(), "k", nil)); err != nil {
			t.Fatal(err)
		}
		for deadline := time.Now().Add(2 * time.Minute); len(s.Jumps()) == 0 && time.Now().Before(deadline); {
			time.Sleep(100 * time.Millisecond)
		}
		if jumps := s.Jumps(); len(jumps) != 1 || (jumps[0].By-time.Hour).Abs() > jumps[0].Uncertainty {
			t.Errorf("%+v", jumps)
		}
	})
}

func TestAHangIsAnErrorAndASlowAnswerIsNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit, drips = StallLimit, 30
		var hung atomic.Int64
		s, _ := served(t, NewS3, anywhere, func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			w.Header().Set("Last-Modified", time.Now().UTC().Format(http.TimeFormat))
			switch {
			case r.Method == http.MethodHead:
				return
			case r.Method == http.MethodGet && r.URL.RawQuery == "":
				for range drips {
					_, _ = w.Write([]byte("."))
					w.(http.Flusher).Flush()
					if time.Sleep(limit / 20); strings.HasSuffix(r.URL.Path, "half") {
						break
					}
				}
			}
			if !strings.HasSuffix(r.URL.Path, "slow") {
				hung.Add(1)
				<-r.Context().Done()
			}
		})
		if data, err := s.Get(t.Context(), "slow"); err != nil || len(data) != drips {
			t.Errorf("a slow answer: %q, %v", data, err)
		}
		_, half := s.Get(t.Context(), "half")
		_, list := s.List(t.Context(), "")
		for _, err := range []error{half, list, s.Put(t.Context(), "k", []byte("v"))} {
			if err == nil || !strings.Contains(err.Error(), "sent nothing for 30s") || errors.Is(err, ErrRefused) {
				t.Errorf("a hang gave %v", err)
			}
		}
		if hung.Load() != 3 {
			t.Errorf("three calls waited for %d requests", hung.Load())
		}
	})
}
