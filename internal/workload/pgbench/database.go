package pgbench

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"hcilab/internal/workload/host"
)

// bytesPerScale is what pgbench's tables and indexes take for each unit of scale.
const bytesPerScale = 15 << 20

// initialize makes a cluster, unless both folders still hold the one that it
// made before. Formatting either role's disks therefore starts afresh.
func (s *server) initialize(ctx context.Context, c config) error {
	marker := filepath.Join(c.data, "hcilab-wal")
	if wal, err := os.ReadFile(marker); err == nil && string(wal) == c.wal {
		if _, err := os.Stat(filepath.Join(c.data, "pg_wal", "archive_status")); err == nil {
			return nil
		}
	}
	args := []string{"--pgdata=" + c.data, "--username=postgres", "--auth-local=trust", "--auth-host=reject", "--no-locale", "--encoding=UTF8", "--no-sync"}
	folders := []string{c.data}
	if c.wal != "" {
		args, folders = append(args, "--waldir="+c.wal), append(folders, c.wal)
	}
	for _, folder := range folders {
		if err := os.RemoveAll(folder); err != nil {
			return err
		}
		if err := os.Mkdir(folder, 0o700); err != nil {
			return err
		}
		if err := s.own(folder); err != nil {
			return err
		}
	}
	if _, err := s.run(ctx, "initdb", args...); err != nil {
		return err
	}
	if err := flush(c); err != nil {
		return err
	}
	return os.WriteFile(marker, []byte(c.wal), 0o644)
}

// whole says whether a database still has what pgbench loaded, as far as that is quick to see. A user's script may have changed it.
func (s *server) whole(ctx context.Context, database string, scale int) bool {
	out, err := s.sql(ctx, database, "SELECT (SELECT count(*) FROM pgbench_branches), (SELECT count(*) FROM pgbench_tellers), "+
		"(SELECT max(aid) FROM pgbench_accounts), 'pgbench_history'::regclass, 'pgbench_accounts_pkey'::regclass")
	return err == nil && out == fmt.Sprintf("%d|%d|%d|pgbench_history|pgbench_accounts_pkey", scale, 10*scale, 100_000*scale)
}

// load fills the database of a scale, unless it is there and whole, and says which.
// Databases of other scales stay for later steps while there is room.
func (s *server) load(ctx context.Context, database string, scale int, inUse []string) (string, error) {
	out, err := s.sql(ctx, "postgres", "SELECT datname FROM pg_database WHERE datname ~ '^(scale_[0-9]+|loading)$'")
	existing := strings.Fields(out)
	if err != nil {
		return "", err
	}
	how := "The database was loaded before this step."
	if slices.Contains(existing, database) {
		if s.whole(ctx, database, scale) {
			return "The database was kept from an earlier step or run, with the changes made to it there.", nil
		}
		how = "The database was loaded again before this step, because it no longer had pgbench's tables and rows."
	}
	need := int64(scale) * bytesPerScale
	for _, other := range existing {
		// Twice the size leaves room for the index build, the WAL and growth.
		if other == "loading" || other == database || (free(s.config.data) < 2*need && !slices.Contains(inUse, other)) {
			if _, err := s.sql(ctx, "postgres", "DROP DATABASE "+other); err != nil {
				return "", err
			}
		}
	}
	if have := free(s.config.data); have < need {
		return "", fmt.Errorf("scale %d needs %d MiB and the data disks have %d MiB free; lower the scale or enlarge them", scale, need>>20, have>>20)
	}
	// The name changes last, so that a load that was cut short is never taken for a whole one.
	if _, err := s.sql(ctx, "postgres", "CREATE DATABASE loading"); err != nil {
		return "", err
	}
	if _, err := s.run(ctx, "pgbench", "--initialize", "--quiet", "--scale="+strconv.Itoa(scale), "loading"); err != nil {
		return "", fmt.Errorf("loading scale %d: %w", scale, err)
	}
	_, err = s.sql(ctx, "postgres", "ALTER DATABASE loading RENAME TO "+database)
	return how, err
}

// settle does the cleaning that pgbench would do inside the measured time, and
// leaves nothing dirty, so that every step starts just after a checkpoint.
func (s *server) settle(ctx context.Context, database string) error {
	if _, err := s.sql(ctx, database, "VACUUM pgbench_branches", "VACUUM pgbench_tellers", "TRUNCATE pgbench_history", "CHECKPOINT"); err != nil {
		return err
	}
	return flush(s.config)
}

func (s *server) size(ctx context.Context, database string) (int64, error) {
	return s.number(ctx, database, "SELECT pg_database_size(current_database())")
}

func free(folder string) int64 {
	bytes, _ := host.FreeBytes(folder) // a folder that is gone has no room
	return bytes
}

// flush writes out the filesystems of the data and the WAL.
func flush(c config) error {
	for _, path := range []string{c.data, filepath.Join(c.data, "pg_wal")} {
		folder, err := os.Open(path)
		if err != nil {
			return err
		}
		err = unix.Syncfs(int(folder.Fd()))
		_ = folder.Close()
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}
