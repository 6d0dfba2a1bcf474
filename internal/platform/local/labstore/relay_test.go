package labstore

import (
	"bufio"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"hcilab/internal/platform/local/here"
	"hcilab/internal/testenv/must"
)

func TestRelayAddsTLS(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Host) }))
	defer server.Close()
	dir := t.TempDir()
	get := func(ca string) (string, error) {
		path := filepath.Join(dir, "relay.json")
		must.Succeed(t, here.WriteJSON(path, Relay{Endpoint: server.URL, CAPEM: ca}))
		guest, qemu := net.Pipe()
		defer func() { must.Succeed(t, guest.Close()) }()
		go func() {
			ServeRelay(t.Context(), path, qemu, qemu)
			_ = qemu.Close()
		}()
		fmt.Fprint(guest, "GET / HTTP/1.1\r\nHost: s3.example.com\r\n\r\n")
		response, err := http.ReadResponse(bufio.NewReader(guest), nil)
		if err != nil {
			return "", err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		return string(body), err
	}
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	if host := must.Get(get(string(ca)))(t); host != "s3.example.com" {
		t.Errorf("the store saw the host %q", host)
	}
	if _, err := get(""); err == nil {
		t.Error("the relay trusted an unknown CA")
	}
	if log := here.Tail(filepath.Join(dir, relayLog), 1); !strings.Contains(log, "unknown authority") {
		t.Errorf("the relay logged %q", log)
	}
}
