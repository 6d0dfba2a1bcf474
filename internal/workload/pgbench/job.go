package pgbench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/workload"
	"hcilab/internal/workload/process"
)

// Files in the raw folder.
const (
	summaryName   = "pgbench.txt"
	serverLogName = "postgres.log"
)

// job is one pgbench process, held back by a shell that waits on its standard input.
type job struct {
	tool                    *Tool
	spec                    workload.Spec
	config                  config
	scale, clients, threads int
	args                    []string
	scripts                 map[string]string // by file name in the work folder
	outcome                 record.Outcome

	server  *server
	folder  string
	shell   *process.Child
	gate    io.WriteCloser
	summary *os.File
	said    process.Tail
	logs    []*fifo
}

// newJob checks an entry and works out pgbench's command line. It starts nothing.
func newJob(t *Tool, spec workload.Spec) (*job, error) {
	w := spec.Entry.Workload
	if spec.Duration <= 0 {
		return nil, errors.New("pgbench runs for a set time; give its phase a duration")
	}
	c, err := newConfig(spec)
	if err != nil {
		return nil, err
	}
	j := &job{tool: t, spec: spec, config: c, scale: cmp.Or(w.Scale, 1), clients: cmp.Or(w.Clients, 1), scripts: map[string]string{},
		outcome: record.Outcome{AsRun: map[string]string{}, Values: map[string]float64{}}}
	// pgbench has no use for more threads than clients, and would open no log for them.
	j.threads = min(cmp.Or(w.Threads, runtime.NumCPU()), j.clients)
	if w.Threads > j.threads {
		j.note("threads is %d, not %d: pgbench runs at most one for each client.", j.threads, w.Threads)
	}
	j.args = []string{"--no-vacuum", "--log", "--client=" + strconv.Itoa(j.clients), "--jobs=" + strconv.Itoa(j.threads),
		fmt.Sprintf("--time=%.0f", math.Ceil(spec.Duration.Seconds())), "--protocol=" + cmp.Or(w.Protocol, "simple"),
		"--random-seed=" + strconv.FormatUint(spec.Seed>>1, 10)}
	if spec.Entry.Rate > 0 {
		j.args = append(j.args, "--rate="+strconv.FormatFloat(spec.Entry.Rate, 'f', -1, 64))
		j.note("With a rate, latency counts from each transaction's scheduled start, so it includes schedule lag.")
	}
	if w.Builtin != "" || len(w.Scripts) == 0 {
		j.args = append(j.args, "--builtin="+cmp.Or(w.Builtin, "tpcb-like"))
	} else {
		j.args = append(j.args, "--scale="+strconv.Itoa(j.scale)) // sets :scale, which a built-in script reads from the tables
	}
	for i, script := range w.Scripts {
		if err := j.addScript(i, script); err != nil {
			return nil, err
		}
	}
	j.args = append(j.args, j.database())
	j.outcome.AsRun["command"] = "pgbench " + strings.Join(j.args, " ")
	return j, nil
}

func (j *job) addScript(index int, script string) error {
	name, weight := script, "1"
	if at := strings.LastIndexByte(script, '@'); at >= 0 && j.spec.Files[script] == "" {
		name, weight = script[:at], script[at+1:]
	}
	text, err := workload.Text(j.spec.Files, name)
	if err != nil {
		return err
	}
	if text, err = workload.Substitute(text, j.spec.Vars); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	file := fmt.Sprintf("%d-%s", index+1, filepath.Base(name))
	j.scripts[file], j.outcome.AsRun[name] = text, text
	j.args = append(j.args, "--file="+file+"@"+weight)
	return nil
}

func (j *job) database() string { return "scale_" + strconv.Itoa(j.scale) }

func (j *job) note(format string, args ...any) {
	j.outcome.Notes = append(j.outcome.Notes, fmt.Sprintf(format, args...))
}

func (j *job) prepare(ctx context.Context, s *server, want config, inUse []string) error {
	j.server = s
	how, err := s.configure(ctx, want)
	if err != nil {
		return err
	}
	j.note("%s", how)
	j.outcome.AsRun["postgresql.conf"] = want.text()
	pages, err := s.verifyPages(ctx)
	if err != nil {
		return err
	}
	j.outcome.Values["huge_pages_used"], j.outcome.Values["huge_page_bytes"] = float64(pages), float64(want.pageBytes)
	// After a reboot the server has recovered the database, and the load resumes on it as it is.
	if j.spec.Attempt > 1 && s.whole(ctx, j.database(), j.scale) {
		j.note("The database was recovered after a reboot, and not loaded again.")
	} else {
		if how, err = s.load(ctx, j.database(), j.scale, inUse); err != nil {
			return err
		}
		j.note("%s", how)
		if err := s.settle(ctx, j.database()); err != nil {
			return err
		}
	}
	size, err := s.size(ctx, j.database())
	if err != nil {
		return err
	}
	w, rate := j.spec.Entry.Workload, j.spec.Entry.Rate
	j.outcome.Loads = []record.Load{{Role: dataRole(j.spec), Depth: j.clients, Reads: true, Writes: w.Builtin != "select-only" || len(w.Scripts) > 0,
		Buffered: true, Paced: rate > 0, RateOps: rate, WorkingSetBytes: size}}
	if j.outcome.Version, err = s.run(ctx, "pgbench", "--version"); err != nil {
		return err
	}
	return j.launch()
}

// launch starts the shell that will become pgbench. pgbench names its logs
// after its process id, so the pipes that stand in for them can only be made now.
func (j *job) launch() (err error) {
	if j.folder, err = os.MkdirTemp("", "hcilab-pgbench-"); err != nil {
		return err
	}
	for name, text := range j.scripts {
		if err := os.WriteFile(filepath.Join(j.folder, name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	if j.summary, err = os.Create(filepath.Join(j.spec.RawDir, summaryName)); err != nil {
		return err
	}
	cmd := process.Command(context.Background(), "sh", append([]string{"-c", `read -r go && exec "$0" "$@"`, filepath.Join(j.server.bin, "pgbench")}, j.args...)...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = j.folder, j.server.env(), j.summary, &j.said
	if j.gate, err = cmd.StdinPipe(); err != nil {
		return err
	}
	if j.shell, err = process.Start(cmd); err != nil {
		return err
	}
	for thread := range j.threads {
		name := strings.TrimSuffix(fmt.Sprintf("pgbench_log.%d.%d", cmd.Process.Pid, thread), ".0")
		log, err := newFIFO(filepath.Join(j.folder, name))
		if err != nil {
			return err
		}
		j.logs = append(j.logs, log)
	}
	return nil
}

// Run releases pgbench, and folds its transaction logs into the series as they are written.
func (j *job) Run(ctx context.Context, rec workload.Recorder) (record.Outcome, error) {
	serverLog, err := os.Create(filepath.Join(j.spec.RawDir, serverLogName))
	if err != nil {
		return j.outcome, err
	}
	stopWatching := j.server.log.watch(serverLog, rec)
	series := fold(j.logs, rec, time.Now())
	_, _ = io.WriteString(j.gate, "\n") // if the shell is gone, wait says why
	err = j.wait(ctx)
	total, lag, foldErr := series.finish()
	j.outcome.Began, j.outcome.Ended = series.began(), time.Now()
	j.outcome.Values["checkpoints"] = float64(stopWatching())
	j.outcome.Values["failed_transactions"] = float64(total.Errors)
	if j.spec.Entry.Rate > 0 && total.Ops > 0 {
		j.outcome.Values["schedule_lag_ms"] = lag.Seconds() * 1000 / float64(total.Ops)
	}
	if err := errors.Join(err, foldErr, serverLog.Close()); err != nil {
		return j.outcome, err
	}
	own, err := readSummary(j.summary.Name())
	if err != nil {
		if ctx.Err() != nil {
			err = nil // stopped before the first transaction
		}
		return j.outcome, err
	}
	j.outcome.Totals = []record.Total{own}
	// With a rate, the schedule has run for a random time when the first transaction is due.
	if began := j.outcome.Ended.Add(-plan.Seconds(own.Seconds)); j.spec.Entry.Rate > 0 && began.Before(j.outcome.Began) {
		j.outcome.Began = began
	}
	if own.Ops != total.Ops {
		return j.outcome, fmt.Errorf("pgbench counted %d transactions and its log held %d", own.Ops, total.Ops)
	}
	size, err := j.server.size(context.WithoutCancel(ctx), j.database())
	j.outcome.Values["database_bytes"] = float64(size)
	return j.outcome, err
}

// wait ends pgbench as its own timer would, with SIGALRM, so that it still
// flushes its logs and prints its summary. That timer has whole seconds only.
func (j *job) wait(ctx context.Context) error {
	alarm := func() { _ = j.shell.Process.Signal(syscall.SIGALRM) }
	if j.spec.Duration%time.Second != 0 {
		defer time.AfterFunc(j.spec.Duration, alarm).Stop()
	}
	err := j.shell.Await(ctx, alarm)
	if err == nil || (ctx.Err() != nil && !j.shell.ProcessState.Exited()) {
		return nil
	}
	log := j.server.log.tail.String()
	return fmt.Errorf("%w\nThe server's log ends: %s", j.said.Explain("pgbench", err), log[max(len(log)-1000, 0):])
}

// Close leaves the server running for the next step.
func (j *job) Close() error {
	j.tool.mu.Lock()
	defer j.tool.mu.Unlock()
	delete(j.tool.open, j)
	return j.release()
}

func (j *job) release() error {
	j.shell.Kill() // if it was never let go
	for _, log := range j.logs {
		log.close()
	}
	_ = j.summary.Close()
	return os.RemoveAll(j.folder)
}
