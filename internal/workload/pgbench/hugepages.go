package pgbench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"hcilab/internal/workload/host"
)

// pool is the kernel's pool of huge pages of one size: its folder in sysfs.
type pool string

func (p pool) get(name string) int64 {
	n, _ := strconv.ParseInt(host.Line(string(p), name+"_hugepages"), 10, 64)
	return n
}

func (p pool) available() int64 { return p.get("free") - p.get("resv") }

func (p pool) resize(pages int64) error {
	return os.WriteFile(filepath.Join(string(p), "nr_hugepages"), strconv.AppendInt(nil, pages, 10), 0)
}

// reservePages grows the pool to what the server says that it needs, and gives
// the function that shrinks it again. Pages from kernel_args are used and kept.
func (s *server) reservePages(ctx context.Context, c config) (func() error, error) {
	p := pool(fmt.Sprintf("/sys/kernel/mm/hugepages/hugepages-%dkB", c.pageBytes>>10))
	if _, err := os.Stat(string(p)); err != nil {
		return nil, fmt.Errorf("this VM's CPU has no huge pages of %d MiB; 1 GiB pages need the pdpe1gb flag, which a cluster's CPU compatibility mode can hide", c.pageBytes>>20)
	}
	out, err := s.run(ctx, "postgres", "-D", c.data, "-C", "shared_memory_size_in_huge_pages")
	if err != nil {
		return nil, fmt.Errorf("sizing huge pages needs PostgreSQL 15 or later: %w", err)
	}
	need, err := strconv.ParseInt(out, 10, 64)
	if err != nil || p.available() >= need {
		return nil, err
	}
	before := p.get("nr")
	restore := func() error { return p.resize(before) }
	grow := func() error { return p.resize(p.get("nr") + need - p.available()) }
	if err = grow(); err == nil && p.available() < need {
		// The page cache fragments memory.
		err = errors.Join(host.DropCaches(), os.WriteFile("/proc/sys/vm/compact_memory", []byte("1"), 0), grow())
	}
	if got := p.available(); got < need {
		return nil, errors.Join(fmt.Errorf(
			"the server needs %d huge pages of %d MiB and the kernel has %d; give the group more memory, lower shared_buffers, or reserve them at boot with `kernel_args: [hugepagesz=%[2]dM, hugepages=%[1]d]`",
			need, c.pageBytes>>20, got), err, restore())
	}
	return restore, nil
}

// verifyPages counts the huge pages in the server's memory map, and fails
// unless they are of the size asked for and hold all of shared_buffers.
func (s *server) verifyPages(ctx context.Context) (int64, error) {
	buffers, err := s.number(ctx, "postgres", "SELECT pg_size_bytes(current_setting('shared_buffers'))")
	if err != nil {
		return 0, err
	}
	smaps, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps", s.postmaster.Process.Pid))
	if err != nil {
		return 0, err
	}
	return countPages(string(smaps), s.config.pageBytes, buffers)
}

func countPages(smaps string, pageBytes, buffers int64) (int64, error) {
	var size, mapped int64
	for line := range strings.Lines(smaps) {
		name, rest, _ := strings.Cut(line, ":")
		kib, _ := strconv.ParseInt(strings.TrimSuffix(strings.TrimSpace(rest), " kB"), 10, 64)
		switch {
		case name == "Size":
			size = kib << 10
		case name != "KernelPageSize" || kib<<10 == int64(os.Getpagesize()):
		case kib<<10 == pageBytes:
			mapped += size
		default:
			return 0, fmt.Errorf("the server uses huge pages of %d MiB, which the workload did not ask for", kib>>10)
		}
	}
	if pageBytes == 0 {
		return 0, nil
	}
	if mapped < buffers {
		return 0, fmt.Errorf("only %d MiB of the server's memory is in huge pages of %d MiB, and shared_buffers is %d MiB", mapped>>20, pageBytes>>20, buffers>>20)
	}
	return mapped / pageBytes, nil
}
