package cli

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/testenv"
)

// front puts TLS before a store, and answers 503 while down says so.
func front(t *testing.T, c store.Config, down func() bool) store.Config {
	target, err := url.Parse(c.Endpoint)
	require.NoError(t, err)
	proxy := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.Host = r.In.Host // it is signed
	}}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if down() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	c.Endpoint, c.CAPEM = server.URL, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	return c
}

func refusedStore(t *testing.T) {
	p := testenv.Plan(1, nil, testenv.PrefillStep())
	good := front(t, testenv.Store(t), func() bool { return false })
	for fix, spoil := range map[string]func(*store.Config){
		"check the access key and secret key": func(c *store.Config) { c.SecretKey = "not-the-secret" },
		"create the bucket":                   func(c *store.Config) { c.Bucket = "no-such-bucket" },
		"ca_pem":                              func(c *store.Config) { c.CAPEM = "" },
	} {
		bad := good
		spoil(&bad)
		said := newShell(t).applying(p, bad).run(2, "wait")
		require.Contains(t, said.err, fix)
		require.NotContains(t, said.out, "trying for", "a refusal is not tried again")
	}
	sh := newShell(t).aws(good)
	require.Contains(t, sh.run(2, "runs").err, "AWS_CA_BUNDLE")
	sh.write("ca.pem", good.CAPEM)
	require.JSONEq(t, "[]", sh.with("AWS_CA_BUNDLE=ca.pem").run(0, "runs", "--json").out)
}

// absentFleet also loses the store for a while, for more requests than the S3 client itself retries.
func absentFleet(t *testing.T) {
	p := testenv.Plan(2, nil, testenv.PrefillStep())
	p.Timeouts.ArrivalS, p.Timeouts.SilenceS = 2, 2
	l := testenv.NewLab(t, p)
	var requests atomic.Int32
	config := front(t, l.Config, func() bool { n := requests.Add(1); return n > 6 && n <= 12 })
	sh := newShell(t).applying(p, config)
	said := sh.run(1, "wait")
	require.Contains(t, said.err, "vm-0, vm-1 never arrived")
	require.Regexp(t, `(?s)does not answer.*answers again.*built here and stored`, said.out)

	stored, err := l.Run.Failures(t.Context())
	require.NoError(t, err)
	require.Len(t, stored, 1)
	for _, key := range []string{record.SummaryKey, record.ReportKey} {
		inBucket, err := l.Run.Store.Get(t.Context(), key)
		require.NoError(t, err)
		require.Equal(t, string(inBucket), sh.read("results/latest/"+key))
		require.Contains(t, string(inBucket), "never arrived")
	}
}

// damagedRecord has a VM that finished, left its facts unreadable and published nothing.
func damagedRecord(t *testing.T) {
	l := testenv.NewLab(t, testenv.Plan(1, nil, testenv.PrefillStep()))
	for key, text := range map[string]string{"facts/vm-0.json": `{"vm": `, "finished/vm-0.json": "{}"} {
		require.NoError(t, l.Run.Store.Put(t.Context(), key, []byte(text)))
	}
	sh := newShell(t).applying(l.Run.Plan, l.Config)
	require.Contains(t, sh.run(1, "wait", "--report-grace", "1s").err, "facts/vm-0.json is damaged")
	require.Equal(t, record.Failed, decode[summary.Summary](t, sh.read("results/latest/summary.json")).Status)
	require.Contains(t, sh.read("results/latest/report.html"), "is damaged")
}
