// Package builtin is the store that hcilab serves itself: its folder, address, keys and process. The server
// is package gateway, which only the hcilab command links.
package builtin

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"hcilab/internal/durable"
	"hcilab/internal/store"
)

// Folder holds one store.
type Folder string

// Names within a Folder.
const (
	// ConfigFile is the store.Config with the operator's key.
	ConfigFile = "store.json"
	// Objects has a folder for each bucket, and in that a file for each object.
	Objects = "objects"
	// CertificateFile has the server's certificate and private key.
	CertificateFile = "server.pem"
	// WantedFile is there from a start to a stop, whether or not the server lives. The server ends when it goes.
	WantedFile = "wanted"

	logFile = "server.log"

	// SeaweedData holds the objects of a store that SeaweedFS served, and SeaweedRecord is its WantedFile.
	SeaweedData   = "data"
	SeaweedRecord = "weed.pid.json"
)

// Path is that of a name within the folder.
func (f Folder) Path(names ...string) string {
	return filepath.Join(append([]string{string(f)}, names...)...)
}

// Has reports whether the folder holds a name.
func (f Folder) Has(name string) bool {
	_, err := os.Stat(f.Path(name))
	return err == nil
}

// IsStore tells a store's folder from any other that has a store.json.
func (f Folder) IsStore() bool { return f.Has(ConfigFile) && (f.Has(Objects) || f.Unmigrated()) }

// Unmigrated reports whether the objects are still in SeaweedFS's format alone.
func (f Folder) Unmigrated() bool { return f.Has(SeaweedData) && f.Has("s3.json") && !f.Has(Objects) }

// Wanted reports whether the store has been started, and not stopped since.
func (f Folder) Wanted() bool { return f.Has(WantedFile) || f.Has(SeaweedRecord) }

// Want records that.
func (f Folder) Want() error { return durable.Write(f.Path(WantedFile), nil) }

// Config gives the store's address and the operator's key.
func (f Folder) Config() (store.Config, error) { return read[store.Config](f, ConfigFile) }

func read[T any](f Folder, name string) (T, error) {
	return store.GetJSON[T](context.Background(), store.Dir(f), name)
}

func (f Folder) write(name string, v any) error {
	data, err := json.MarshalIndent(v, "", "  ")
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(f.Path(name)), 0o700)); err != nil {
		return err
	}
	return durable.Write(f.Path(name), append(data, '\n'))
}
