package store

import (
	"cmp"
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/minio/minio-go/v7/pkg/s3utils"
)

// Config names a bucket. It is the content of a guest's /etc/hcilab/store.json.
type Config struct {
	Endpoint     string `json:"endpoint"` // a URL
	Bucket       string `json:"bucket"`
	AccessKey    string `json:"access_key"`
	SecretKey    string `json:"secret_key"`
	SessionToken string `json:"session_token,omitempty"`
	Region       string `json:"region,omitempty"`
	Prefix       string `json:"prefix,omitempty"`
	CAPEM        string `json:"ca_pem,omitempty"`
	// Proxy is the URL through which guests reach the store. Only NewGuestS3 uses it.
	Proxy string `json:"proxy,omitempty"`
	// Dir is the folder of a store that hcilab serves on this machine. A client starts that if it is down.
	Dir string `json:"dir,omitempty"`
	// Onlooker leaves it down if it was stopped on purpose, so that nothing undoes a destroy.
	Onlooker bool `json:"-"`
}

const defaultRegion = "us-east-1"

// amazonRegion leaves out the other words that Amazon puts in a region's place, such as "accelerate".
var amazonRegion = regexp.MustCompile(`^(?:fips-)?([a-z]+(?:-[a-z]+)+-\d+)$`)

// target gives the URL that requests go to, and the region that they are signed for.
func (c Config) target() (*url.URL, string, error) {
	u, err := url.Parse(c.Endpoint)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "" || u.User != nil || strings.Trim(u.Path, "/") != "" {
		return nil, "", errors.New("the store's endpoint must be a URL with no path or user, such as https://s3.example.com:9000")
	}
	u.Path, u.Host = "/", strings.TrimSuffix(u.Host, map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
	// One of Amazon's regional hosts takes no signature for another region.
	if named := amazonRegion.FindStringSubmatch(s3utils.GetRegionFromURL(*u)); named != nil {
		return u, named[1], nil
	}
	region := cmp.Or(c.Region, defaultRegion)
	if u.Host == "s3.amazonaws.com" && region != defaultRegion {
		// By path, this host serves the buckets of the default region alone.
		u.Host = "s3." + region + ".amazonaws.com"
	}
	return u, region, nil
}

// proxy is nil if there is none. Its error leaves out the URL, which may hold a password.
func (c Config) proxy() (*url.URL, error) {
	if c.Proxy == "" {
		return nil, nil
	}
	u, err := url.Parse(c.Proxy)
	if err != nil || !slices.Contains([]string{"http", "https", "socks5", "socks5h"}, u.Scheme) || u.Hostname() == "" || strings.Trim(u.Path, "/") != "" {
		return nil, errors.New("the store's proxy must be an http, https or socks5 URL with no path, such as http://proxy.example.com:3128")
	}
	return u, nil
}
