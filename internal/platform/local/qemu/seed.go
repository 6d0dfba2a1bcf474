package qemu

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/diskfs/go-diskfs/backend/file"
	"github.com/diskfs/go-diskfs/filesystem/iso9660"
)

// WriteCD makes an ISO image that only its owner can read. The names of the
// files may hold folders.
func WriteCD(path, label string, files map[string]string) (err error) {
	tree, err := os.MkdirTemp(filepath.Dir(path), ".cd-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(tree)) }()
	for name, content := range files {
		name = filepath.Join(tree, filepath.FromSlash(name))
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(content), 0o600)); err != nil {
			return err
		}
	}
	iso, err := os.OpenFile(path, os.O_CREATE|os.O_TRUNC|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	const sector = 2048
	fs, err := iso9660.Create(file.New(iso, false), 0, 0, sector, tree)
	if err == nil {
		err = fs.Finalize(iso9660.FinalizeOptions{RockRidge: true, VolumeIdentifier: label})
	}
	if err == nil {
		// Linux reads ahead, and blkid probes a fixed span, so a CD is padded.
		var info os.FileInfo
		if info, err = iso.Stat(); err == nil {
			err = iso.Truncate((info.Size()/sector + 512) * sector)
		}
	}
	return errors.Join(err, iso.Close())
}

// WriteSeed makes the CD of cloud-init's NoCloud datasource. The guest finds
// storeHost, unless that is empty, at RelayAddress.
func WriteSeed(path, hostname, userData, storeHost string) error {
	metadata, err := json.Marshal(map[string]string{"instance-id": hostname, "local-hostname": hostname})
	if err != nil {
		return err
	}
	files := map[string]string{"meta-data": string(metadata), "user-data": userData}
	if storeHost != "" {
		// A boot hook, since any cloud-config key could be overridden by the user-data.
		files["vendor-data"] = fmt.Sprintf("#cloud-boothook\n#!/bin/sh\nline='%s %s'\ngrep -qxF \"$line\" /etc/hosts || echo \"$line\" >>/etc/hosts\n", RelayAddress, storeHost)
	}
	return WriteCD(path, "cidata", files)
}
