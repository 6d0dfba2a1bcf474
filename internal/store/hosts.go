package store

import "net/url"

// Hosts lists the names or addresses on which the way to the store depends.
func (s *S3) Hosts() (hosts []string) {
	for _, address := range []string{s.config.Endpoint, s.config.Proxy} {
		if u, err := url.Parse(address); err == nil && u.Hostname() != "" {
			hosts = append(hosts, u.Hostname())
		}
	}
	return hosts
}
