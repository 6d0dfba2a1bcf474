// Package rbd makes and removes images in a pool of any Ceph cluster. It is a client, and never acts on a daemon.
package rbd

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v5"

	"hcilab/internal/platform/local/here"
	"hcilab/internal/platform/retry"
)

// Pool is one, with the way into it. Its paths are absolute.
type Pool struct {
	Name    string `json:"pool"`
	Conf    string `json:"conf"`
	Keyring string `json:"keyring"`
	User    string `json:"user"`
	// Disposable says that the whole cluster ends with the fleet, so no image need be removed.
	Disposable bool `json:"disposable,omitempty"`
}

// Installed is nil if this machine has Ceph's clients, and a QEMU that can be one.
func Installed(ctx context.Context) error {
	const fix = "run `scripts/install-system ceph`, or install ceph-common and qemu-block-extra"
	for _, program := range []string{"rbd", "ceph", "ceph-authtool"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("disks on Ceph need %s; %s", program, fix)
		}
	}
	if help, err := here.Run(ctx, "", "qemu-system-x86_64", "-drive", "format=help"); err != nil || !slices.ContainsFunc(bytes.Fields(help), func(word []byte) bool { return string(word) == "rbd" }) {
		return errors.Join(errors.New("this QEMU has no driver for RBD; "+fix), err)
	}
	return nil
}

// run gives up on a cluster that does not answer, which by default its clients never do.
func (p Pool) run(ctx context.Context, program string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, time.Hour, errors.New("the cluster did not finish within an hour"))
	defer cancel()
	args = append(args, "--id", p.User, "--client_mount_timeout=20", "--rados_mon_op_timeout=60", "--rados_osd_op_timeout=120")
	for flag, path := range map[string]string{"--conf": p.Conf, "--keyring": p.Keyring} {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }()
		// Ceph would take a path with a space or a comma for a list.
		args = append(args, flag, fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), file.Fd()))
	}
	out, err := here.Run(ctx, "", program, args...)
	if err != nil {
		return nil, fmt.Errorf("the pool %s of %s, as client.%s: %w", p.Name, p.Conf, p.User, err)
	}
	return out, nil
}

func (p Pool) rbd(ctx context.Context, args ...string) error {
	_, err := p.run(ctx, "rbd", append(args, "--pool", p.Name)...)
	return err
}

// failedWith reports whether a program ended as rbd does, with an error's number.
func failedWith(err error, number syscall.Errno) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == int(number)
}

// Key is the user's, in base64.
func (p Pool) Key(ctx context.Context) ([]byte, error) {
	key, err := here.Run(ctx, "", "ceph-authtool", p.Keyring, "--print-key", "--name", "client."+p.User)
	if err != nil {
		return nil, fmt.Errorf("%s has no key of client.%s; correct the pool's keyring or user: %w", p.Keyring, p.User, err)
	}
	return bytes.TrimSpace(key), nil
}

// Images lists the pool's, whoever made them.
func (p Pool) Images(ctx context.Context) (names []string, err error) {
	out, err := p.run(ctx, "rbd", "ls", "--format", "json", "--pool", p.Name)
	if err != nil {
		return nil, err
	}
	return names, json.Unmarshal(out, &names)
}

// Room is how many more bytes of data the pool takes, within its quota.
func (p Pool) Room(ctx context.Context) (uint64, error) {
	var df struct {
		Pools []struct {
			Name  string
			Stats struct {
				Stored uint64
				Avail  uint64 `json:"max_avail"`
				Quota  uint64 `json:"quota_bytes"`
			}
		}
	}
	out, err := p.run(ctx, "ceph", "df", "detail", "--format", "json")
	if err == nil {
		err = json.Unmarshal(out, &df)
	}
	for _, pool := range df.Pools {
		if s := pool.Stats; pool.Name == p.Name && s.Quota > 0 {
			return min(s.Avail, s.Quota-min(s.Stored, s.Quota)), nil
		} else if pool.Name == p.Name {
			return s.Avail, nil
		}
	}
	return 0, errors.Join(err, fmt.Errorf("the cluster does not say how much room the pool %s has", p.Name))
}

// Create makes an image that no client caches, whatever the cluster or the pool is set to. It has no
// lock, for which a migrated or restarted VM would wait, and no object map, which would answer reads itself.
func (p Pool) Create(ctx context.Context, image string, sizeBytes int64) error {
	if err := p.rbd(ctx, "create", image, "--size", fmt.Sprintf("%dB", sizeBytes), "--image-feature", "layering"); err != nil {
		return err
	}
	return p.rbd(ctx, "image-meta", "set", image, "conf_rbd_cache", "false")
}

// Snapshot is for an image that is not in use.
func (p Pool) Snapshot(ctx context.Context, image, name string) error {
	return p.rbd(ctx, "snap", "create", "--no-progress", image, "--snap", name)
}

// Remove takes an image away with its snapshots, if it exists.
func (p Pool) Remove(ctx context.Context, image string) error {
	if p.Disposable {
		return nil
	}
	// A QEMU that was killed still counts as the image's user, by default for 30 s.
	err := retry.Every(2*time.Second).For(2*time.Minute).Do(ctx, func() error {
		err := p.rbd(ctx, "snap", "purge", "--no-progress", image)
		if err == nil {
			err = p.rbd(ctx, "rm", "--no-progress", image)
		}
		if failedWith(err, syscall.EBUSY) {
			return err
		}
		return backoff.Permanent(err)
	})
	if failedWith(err, syscall.ENOENT) { // which a missing pool gives too
		if names, unlisted := p.Images(ctx); unlisted == nil && !slices.Contains(names, image) {
			return nil
		}
	}
	if err != nil {
		return fmt.Errorf("the image %s is still there; mend this, and destroy again: %w", image, err)
	}
	return nil
}
