package pgbench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"hcilab/internal/store"
	"hcilab/internal/workload/process"
)

const poll = 100 * time.Millisecond

// server is one PostgreSQL server, which listens on a private socket alone.
type server struct {
	bin     string
	user    *syscall.Credential
	sockets string
	export  bool
	log     serverLog

	// The rest is set while it runs.
	config       config
	postmaster   *process.Child
	freePages    func() error
	stopExporter func()
}

func newServer(export bool) (*server, error) {
	s := &server{export: export, log: serverLog{watchers: map[*watcher]bool{}}}
	var err error
	if s.bin, err = binaries(); err != nil {
		return nil, err
	}
	if s.user, err = process.Credential("postgres"); err != nil {
		return nil, err
	}
	if s.sockets, err = os.MkdirTemp("", "hcilab-pg-"); err != nil {
		return nil, err
	}
	return s, s.own(s.sockets)
}

func (s *server) own(path string) error {
	if s.user == nil {
		return nil
	}
	return os.Chown(path, int(s.user.Uid), int(s.user.Gid))
}

// env leaves out the agent's own, in which PGOPTIONS or the like could change the experiment.
func (s *server) env() []string {
	return []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C", "PGHOST=" + s.sockets, "PGUSER=postgres", "PGDATABASE=postgres"}
}

func (s *server) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := process.Command(ctx, filepath.Join(s.bin, program), args...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr.Credential = "/", s.env(), s.user
	return cmd
}

// run gives the standard output of one of PostgreSQL's programs.
func (s *server) run(ctx context.Context, program string, args ...string) (string, error) {
	out, err := process.OutputOf(s.command(ctx, program, args...))
	return strings.TrimSpace(out), err
}

// sql runs each statement by itself, and gives the rows with "|" between columns.
func (s *server) sql(ctx context.Context, database string, statements ...string) (string, error) {
	args := []string{"--no-psqlrc", "--quiet", "--tuples-only", "--no-align", "--set=ON_ERROR_STOP=1", "--dbname=" + database}
	for _, statement := range statements {
		args = append(args, "--command="+statement)
	}
	return s.run(ctx, "psql", args...)
}

// number gives the one that a query answers with.
func (s *server) number(ctx context.Context, database, query string) (int64, error) {
	out, err := s.sql(ctx, database, query)
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(out, 10, 64)
}

// configure does the least that gives the server this configuration, and says what that was.
func (s *server) configure(ctx context.Context, want config) (string, error) {
	if !s.postmaster.Running() || s.config.data != want.data || s.config.wal != want.wal {
		return "The server was started for this step.", s.restart(ctx, want)
	}
	if s.config.pageBytes != want.pageBytes {
		return "The server was restarted for huge_pages.", s.restart(ctx, want)
	}
	names := changed(s.config.settings, want.settings)
	if len(names) == 0 {
		return "The server ran on from the step before.", nil
	}
	fixed, err := s.sql(ctx, "postgres", fmt.Sprintf(
		"SELECT string_agg(name, ', ') FROM pg_settings WHERE context = 'postmaster' AND lower(name) IN ('%s')", strings.Join(names, "', '")))
	if err != nil {
		return "", err
	}
	if fixed != "" {
		return "The server was restarted for " + fixed + ".", s.restart(ctx, want)
	}
	return "The server reloaded " + strings.Join(names, ", ") + ".", s.reload(ctx, want)
}

// write stores postgresql.conf and has PostgreSQL check it, since a reload
// would only log a bad value and carry on with the old one.
func (s *server) write(ctx context.Context, c config) error {
	if err := os.WriteFile(filepath.Join(c.data, "postgresql.conf"), []byte(c.text()), 0o600); err != nil {
		return err
	}
	if _, err := s.run(ctx, "postgres", "-D", c.data, "-C", "shared_buffers"); err != nil {
		return fmt.Errorf("PostgreSQL refuses the workload's settings: %w", err)
	}
	return nil
}

func (s *server) reload(ctx context.Context, want config) error {
	if err := s.write(ctx, want); err != nil {
		return err
	}
	const loaded = "SELECT extract(epoch FROM pg_conf_load_time())"
	before, err := s.sql(ctx, "postgres", loaded)
	if err == nil {
		err = s.postmaster.Process.Signal(syscall.SIGHUP)
	}
	for now := before; err == nil && now == before; {
		if err = store.Sleep(ctx, poll); err == nil {
			now, err = s.sql(ctx, "postgres", loaded)
		}
	}
	if err == nil {
		s.config = want
	}
	return err
}

func (s *server) restart(ctx context.Context, want config) error {
	if err := s.stop(); err != nil {
		return err
	}
	if err := s.initialize(ctx, want); err != nil {
		return err
	}
	if err := s.write(ctx, want); err != nil {
		return err
	}
	if err := s.start(ctx, want); err != nil {
		return errors.Join(err, s.stop())
	}
	return nil
}

func (s *server) start(ctx context.Context, want config) (err error) {
	if want.pageBytes > 0 {
		if s.freePages, err = s.reservePages(ctx, want); err != nil {
			return err
		}
	}
	// The server outlives the step, and so its context.
	cmd := s.command(context.Background(), "postgres", "-D", want.data, "-k", s.sockets)
	cmd.Stderr, s.config = &s.log, want
	if s.postmaster, err = process.Start(cmd); err != nil {
		return err
	}
	for {
		if _, err := s.run(ctx, "pg_isready", "--timeout=0"); err == nil {
			break
		}
		if !s.postmaster.Running() {
			return s.log.tail.Explain("postgres", errors.New("the server did not start"))
		}
		if err := store.Sleep(ctx, poll); err != nil {
			return err
		}
	}
	if s.export {
		source := "DATA_SOURCE_NAME=host=" + s.sockets + " user=postgres dbname=postgres sslmode=disable"
		s.stopExporter, err = process.Exporter(context.Background(), "prometheus-postgres-exporter", "postgres", exporterPort, []string{source})
	}
	return err
}

// stop is a fast shutdown, which writes a checkpoint and so takes as long as the disks need.
func (s *server) stop() (err error) {
	if s.stopExporter != nil {
		s.stopExporter()
	}
	if s.postmaster != nil {
		_ = s.postmaster.Process.Signal(syscall.SIGINT) // it may have crashed
		<-s.postmaster.Done
	}
	if s.freePages != nil {
		err = s.freePages()
	}
	s.postmaster, s.freePages, s.stopExporter = nil, nil, nil
	return err
}
