// Package locate turns the names that operators give to stores and runs into
// the stores and runs themselves.
package locate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/store/builtin"
	"hcilab/internal/text"
)

// StoreVariable names the store when no flag does.
const StoreVariable = "HCILAB_STORE"

// Latest names a store's newest run, and the link to it in a results folder.
const Latest = "latest"

// DefaultFolder is where runs are fetched to, and looked for when no store is named.
const DefaultFolder = "results"

const scheme = "s3://"

// runAddress splits an address after the last "runs/" that has a name behind it.
var runAddress = regexp.MustCompile(`^(s3://.+/runs/)([^/]+)`)

// Options is what the operator said about the store. Each may be empty.
type Options struct {
	// Store is s3://bucket/prefix, a results folder, a built-in store's folder, or a store.json: its path or its text.
	Store    string
	Endpoint string
}

func (o Options) store() string { return cmp.Or(o.Store, os.Getenv(StoreVariable), DefaultFolder) }

// Config gives the store's settings if it is named by a store.json, and otherwise nil.
func (o Options) Config() (*store.Config, error) {
	name := o.store()
	if own := builtin.Folder(name); own.IsStore() {
		name = own.Path(builtin.ConfigFile)
	}
	data := []byte(name)
	// Text that was meant as JSON holds a secret, and must never be echoed as a path.
	if strings.ContainsAny(name, `{"`) || strings.Contains(name, "secret_key") {
		name = StoreVariable
	} else if info, err := os.Stat(name); err != nil || info.IsDir() {
		return nil, nil //nolint:nilerr // it is an address or a folder, for Open to judge
	} else if data, err = os.ReadFile(name); err != nil {
		return nil, err
	}
	var c store.Config
	if json.Unmarshal([]byte(text.Decode(data)), &c) != nil || c.Endpoint == "" || c.Bucket == "" || c.AccessKey == "" || c.SecretKey == "" {
		return nil, fmt.Errorf("%s does not describe a store; it must be a JSON object with the strings endpoint, bucket, access_key and secret_key", name)
	}
	if own := builtin.Folder(filepath.Dir(name)); filepath.Base(name) == builtin.ConfigFile && own.IsStore() {
		c.Dir, c.Onlooker = string(own), true
	}
	c.Endpoint = cmp.Or(o.Endpoint, c.Endpoint)
	return &c, nil
}

// S3 opens s3://bucket/prefix with the key of the named store.json, if that is
// for the same bucket, and otherwise with the AWS variables. It contacts nothing.
func (o Options) S3(address string) (*store.S3, error) {
	rest, ok := strings.CutPrefix(address, scheme)
	bucket, prefix, _ := strings.Cut(rest, "/")
	if !ok || bucket == "" || strings.ContainsAny(bucket, ":@") {
		return nil, errors.New("an address must look like s3://bucket/prefix; the endpoint goes in --endpoint-url, and the key in the AWS variables")
	}
	c, err := o.Config()
	if err != nil {
		return nil, err
	}
	if c == nil || c.Bucket != bucket {
		aws, err := fromAWS(o.Endpoint)
		if err != nil {
			return nil, err
		}
		c = &aws
	}
	c.Bucket, c.Prefix = bucket, prefix
	return store.NewS3(*c)
}

// Address is where a store keeps its runs.
func Address(c store.Config) string {
	return scheme + path.Join(c.Bucket, c.Prefix, record.RunsFolder)
}

// Open opens the named store.
func (o Options) Open() (*Shelf, error) {
	c, err := o.Config()
	name := o.store()
	switch {
	case err != nil:
		return nil, err
	case c != nil:
		return o.bucket(Address(*c))
	case strings.HasPrefix(name, scheme):
		name = strings.TrimRight(name, "/") + "/"
		if strings.Count(name, "/") > 3 {
			name = strings.TrimSuffix(name, "/"+record.RunsFolder)
		}
		return o.bucket(strings.TrimSuffix(name, "/") + "/" + record.RunsFolder)
	case strings.Contains(name, "://"):
		return nil, errors.New("a store is named as s3://bucket/prefix, with its URL in --endpoint-url")
	case !isFolder(name):
		return nil, fmt.Errorf("there is no folder %s; name the store with --store or %s: s3://bucket/prefix, a results folder or a store.json", name, StoreVariable)
	}
	if whole := filepath.Join(name, record.RunsFolder); isFolder(whole) { // a copy of a whole bucket
		name = whole
	}
	return &Shelf{Store: store.Dir(name), Address: filepath.Clean(name), Local: true}, nil
}

func (o Options) bucket(address string) (*Shelf, error) {
	if files, err := o.files(address); files != nil || err != nil {
		return files, err
	}
	s, err := o.S3(address)
	if err != nil {
		return nil, err
	}
	return &Shelf{Store: s, Address: strings.TrimSuffix(address, "/")}, nil
}

// files opens an address in a built-in store that has been stopped, with no server. It is nil for any other.
func (o Options) files(address string) (*Shelf, error) {
	c, err := o.Config()
	if err != nil || c == nil || c.Dir == "" || !strings.HasPrefix(address, scheme+c.Bucket+"/") {
		return nil, err
	}
	own := builtin.Folder(c.Dir)
	if own.Unmigrated() {
		if err := store.Tend("migrate", c.Dir); err != nil {
			return nil, err
		}
	}
	if own.Wanted() {
		return nil, nil
	}
	return &Shelf{Store: store.Dir(own.Path(builtin.Objects, strings.TrimPrefix(address, scheme))), Address: strings.TrimSuffix(address, "/")}, nil
}

// Run opens a run by its s3:// address, its folder, or a name that Shelf.Find takes.
func (o Options) Run(ctx context.Context, name string) (*Run, error) {
	switch {
	case strings.HasPrefix(name, scheme):
		parts := runAddress.FindStringSubmatch(name)
		if parts == nil {
			return nil, errors.New("a run's address looks like s3://bucket/prefix/runs/ID, where ID may be latest; `hcilab runs --store s3://bucket/prefix` lists them")
		}
		shelf, err := o.bucket(parts[1])
		if err != nil {
			return nil, err
		}
		return shelf.Find(ctx, parts[2])
	case strings.Contains(name, "://"):
		return nil, errors.New("a run's address looks like s3://bucket/prefix/runs/ID, with the store's URL in --endpoint-url")
	case name != Latest && exists(filepath.Join(name, record.PlanKey)):
		return Folder(ctx, name)
	case slices.Contains([]string{record.SummaryKey, record.ReportKey, record.PlanKey}, filepath.Base(name)):
		return Folder(ctx, filepath.Dir(name))
	case strings.ContainsAny(name, `/\`) || name == "." || name == "..":
		return Folder(ctx, name)
	}
	shelf, err := o.Open()
	if err != nil {
		return nil, err
	}
	return shelf.Find(ctx, name)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
