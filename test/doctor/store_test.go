package doctor

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hcilab/internal/run/doctor"
	"hcilab/internal/store"
	"hcilab/internal/testenv"
)

// corporate is a certificate that this process trusts, and no guest does.
var corporate tls.Certificate

func TestMain(m *testing.M) {
	log.SetOutput(io.Discard) // the simulators log each refused handshake
	must := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(err)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "Corporate CA"}, IPAddresses: []net.IP{{127, 0, 0, 1}}, NotAfter: time.Now().Add(24 * time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	must(err)
	corporate = tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}
	trusted, err := os.CreateTemp("", "corporate-")
	must(err)
	_, err = trusted.WriteString(asPEM(der))
	must(err)
	must(os.Setenv("SSL_CERT_FILE", trusted.Name()))
	code := m.Run()
	must(os.Remove(trusted.Name()))
	os.Exit(code)
}

func asPEM(der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

// quirky is as much of an S3 server as the checks use. quirk answers in its place if it gives true.
func quirky(t *testing.T, quirk func(http.ResponseWriter, *http.Request) bool) *httptest.Server {
	var objects sync.Map
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Last-Modified", time.Now().UTC().Format(http.TimeFormat))
		switch object, there := objects.Load(r.URL.Path); {
		case quirk != nil && quirk(w, r):
		case r.Method == http.MethodPut:
			data, _ := io.ReadAll(r.Body)
			objects.Store(r.URL.Path, data)
		case r.URL.Query().Has("list-type"):
			fmt.Fprint(w, "<ListBucketResult></ListBucketResult>")
		case there:
			_, _ = w.Write(object.([]byte))
		default:
			refuse(w, http.StatusNotFound, "NoSuchKey", "")
		}
	}))
	t.Cleanup(server.Close)
	return server
}

func refuse(w http.ResponseWriter, status int, code, message string) bool {
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s</Message></Error>", code, message)
	return true
}

func (p *prism) storeAt(server *httptest.Server) {
	if server.URL == "" {
		server.StartTLS()
	}
	p.Store = &store.Config{Endpoint: server.URL, Bucket: "results", AccessKey: "AKIAEXAMPLEKEY", SecretKey: "very/secret+key", CAPEM: asPEM(server.Certificate().Raw)}
}

func TestARealStore(t *testing.T) {
	t.Parallel()
	p, config := newPrism(t), testenv.Store(t)
	p.Store = &config
	p.expect(want{"store", ok, "signed for the region us-east-1"}, want{"store-write", ok, ""}, want{"store-missing", ok, ""})
	bucket, err := store.NewS3(config)
	require.NoError(t, err)
	objects, err := bucket.List(t.Context(), "")
	require.NoError(t, err)
	require.Len(t, objects, 1)
	require.Equal(t, doctor.ProbeKey, objects[0].Key)

	config.SecretKey = "mistyped"
	p.expect(want{"store-write", failed, "check the access key"}, want{"store-missing", unknown, "store-write"})
}

func TestStore(t *testing.T) {
	t.Parallel()
	dated := func(ahead func() time.Duration) func(http.ResponseWriter, *http.Request) bool {
		return func(w http.ResponseWriter, _ *http.Request) bool {
			w.Header().Set("Date", time.Now().Add(ahead()).UTC().Format(http.TimeFormat))
			return false
		}
	}
	gone := func(p *prism) {
		server := quirky(p.t, nil)
		p.storeAt(server)
		server.Close()
	}
	for name, provoke := range map[string]func(*prism) []want{
		"a sound one": func(p *prism) []want {
			p.storeAt(quirky(p.t, nil))
			return []want{{"store", ok, p.Store.Endpoint + "/results"}, {"store-tls", ok, "guests can verify"}, {"store-clock", ok, ""}, {"store-write", ok, ""}, {"store-missing", ok, ""}}
		},
		"none yet": func(*prism) []want {
			return []want{{"store", unknown, "until apply"}, {"store-write", unknown, ""}, {"store-route", unknown, ""}}
		},
		"one that is down": func(p *prism) []want {
			gone(p)
			return []want{{"store", failed, "connection refused"}, {"store-tls", unknown, ""}, {"store-write", unknown, ""}}
		},
		"one that only the guests need": func(p *prism) []want {
			gone(p)
			p.Attended = false
			return []want{{"store", warning, "connection refused"}}
		},
		"hcilab's own, which is down": func(p *prism) []want {
			gone(p)
			p.BuiltIn = true
			return []want{{"store", unknown, "starts when a run needs it"}}
		},
		"an endpoint with a login": func(p *prism) []want {
			p.Store = &store.Config{Endpoint: "https://user:pass@127.0.0.1", Bucket: "results"}
			return []want{{"store", failed, "no path or user"}}
		},
		"an unknown CA": func(p *prism) []want {
			p.storeAt(quirky(p.t, nil))
			p.Store.CAPEM = ""
			return []want{{"store-tls", failed, "unknown authority"}}
		},
		"a CA that only this machine has": func(p *prism) []want {
			server := quirky(p.t, nil)
			server.TLS = &tls.Config{Certificates: []tls.Certificate{corporate}}
			p.storeAt(server)
			p.Store.CAPEM = ""
			return []want{{"store-tls", warning, `only this machine trusts its CA, "CN=Corporate CA"`}, {"store-write", ok, ""}}
		},
		"no TLS": func(p *prism) []want {
			server := quirky(p.t, nil)
			server.Start()
			p.Store = &store.Config{Endpoint: server.URL, Bucket: "results", AccessKey: "access", SecretKey: "secret"}
			return []want{{"store-tls", warning, "no TLS"}, {"store-route", warning, "is loopback"}}
		},
		"loopback, for a cluster that is not known to be here": func(p *prism) []want {
			p.storeAt(quirky(p.t, nil))
			clear(p.env)
			return []want{{"store-route", failed, "127.0.0.1 is loopback"}}
		},
		"loopback, behind the guests' proxy, which is a VM": func(p *prism) []want {
			p.storeAt(quirky(p.t, nil))
			p.Store.Proxy = "http://192.0.2.8:3128" // which only guests use
			p.AddGuest("squid", host(1), "192.0.2.8")
			return []want{{"store-route", ok, "192.0.2.8 is not loopback"}, {"services", warning, `the store is the VM "squid"`}}
		},
		"servers that disagree": func(p *prism) []want {
			var turn atomic.Int64
			p.storeAt(quirky(p.t, dated(func() time.Duration { return time.Duration(turn.Add(1)%2) * 10 * time.Second })))
			return []want{{"store-clock", warning, "between connections"}}
		},
		"a clock": func(p *prism) []want {
			p.storeAt(quirky(p.t, dated(func() time.Duration { return time.Hour })))
			return []want{{"store-clock", warning, "ahead of this machine"}, {"store-write", ok, ""}}
		},
		"403 for a missing key": func(p *prism) []want {
			p.storeAt(quirky(p.t, func(w http.ResponseWriter, r *http.Request) bool {
				return strings.HasSuffix(r.URL.Path, ".json") && refuse(w, http.StatusForbidden, "AccessDenied", "")
			}))
			return []want{{"store-missing", failed, "s3:ListBucket"}, {"store-write", ok, ""}}
		},
		"a cache": func(p *prism) []want {
			p.storeAt(quirky(p.t, func(_ http.ResponseWriter, r *http.Request) bool {
				r.Body = io.NopCloser(strings.NewReader("what was written before"))
				return false
			}))
			return []want{{"store-write", failed, "something else than was written"}}
		},
		"another region": func(p *prism) []want {
			p.storeAt(quirky(p.t, func(w http.ResponseWriter, r *http.Request) bool {
				return r.Method != http.MethodHead && refuse(w, http.StatusBadRequest, "AuthorizationHeaderMalformed", "expecting eu-west-1")
			}))
			p.Store.Region = "us-west-2"
			return []want{{"store", ok, "us-west-2"}, {"store-write", failed, "set the region"}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPrism(t)
			p.expect(provoke(p)...)
		})
	}
}

func TestErrorsThatEchoSecrets(t *testing.T) {
	t.Parallel()
	p := newPrism(t)
	p.storeAt(quirky(t, func(w http.ResponseWriter, r *http.Request) bool {
		echo := "AKIAEXAMPLEKEY very/secret+key very%2Fsecret%2Bkey, proxy-pw, https://bob:link-pw@s3.example.com/a?X-Amz-Signature=0123abcd"
		return r.Method != http.MethodHead && refuse(w, http.StatusForbidden, "SignatureDoesNotMatch", echo)
	}))
	p.Store.Proxy = "http://guest:proxy-pw@127.0.0.1:3128"
	gone := quirky(t, nil)
	gone.Start()
	gone.Close()
	p.Order.Image.Source = strings.Replace(gone.URL, "//", "//carol:image-pw@", 1) + "/image?token=image-token"
	text := p.json()
	require.Contains(t, text, "(hidden) (hidden) (hidden), (hidden), https://s3.example.com/a?(hidden)")
	require.Contains(t, text, "cannot get image.source")
	for _, secret := range []string{"AKIAEXAMPLEKEY", "very", "proxy-pw", "link-pw", "0123abcd", "image-pw", "image-token"} {
		require.NotRegexp(t, `\b`+secret, text)
	}
}
