package store

import (
	"slices"
	"testing"
)

func TestHostsAreTheEndpointsAndTheProxys(t *testing.T) {
	s := &S3{config: Config{Endpoint: "https://s3.example.com:9000", Proxy: "http://user:secret@192.0.2.7:3128"}}
	if got := s.Hosts(); !slices.Equal(got, []string{"s3.example.com", "192.0.2.7"}) {
		t.Errorf("got %q", got)
	}
}
