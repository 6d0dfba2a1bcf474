package operator

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"hcilab/internal/plan"
	"hcilab/internal/platform"
	"hcilab/internal/record"
	"hcilab/internal/store"
)

// experiment is a run of one step in a world. Its fleet calls for hcilab at once, and starts when it is answered.
type experiment struct {
	*world
	t       *testing.T
	plan    *plan.Plan
	config  platform.Config
	objects sync.Map
	// results is the operator's folder, as the last process to be killed left it.
	results string
}

func newExperiment(t *testing.T, actions ...plan.Action) *experiment {
	for i := range actions {
		actions[i].TimeoutS = cmp.Or(actions[i].TimeoutS, 3600)
	}
	e := &experiment{world: newWorld(), t: t, results: t.TempDir(), config: platform.Config{AllowNodeActions: true, BMCs: map[string]platform.BMC{}}}
	for _, node := range worldNodes {
		e.config.BMCs[node] = platform.BMC{Protocol: "redfish", Address: node + ".bmc.test"}
	}
	e.plan = &plan.Plan{
		RunID: "run-1a2b", Nodes: worldNodes, Timeouts: plan.Timeouts{ArrivalS: 1200, SilenceS: 180},
		Groups: map[string]plan.Group{"vm": {Count: 4, Nodes: []int{0, 1, 2, 3}}}, Steps: []plan.Step{{Phase: "fault", Actions: actions}},
	}
	e.objects.Store(record.CallKey(0), []byte("{}"))
	t.Cleanup(e.pending.Wait)
	return e
}

// process is one hcilab: its ways to the world and to the store. Once it is killed, nothing that it does has an effect.
type process struct {
	*experiment
	folder string
	dead   atomic.Bool
	// at is told of each point of its life: just before a call has its effect, and just after.
	at func(point string)
}

var errKilled = errors.New("killed")

func (e *experiment) newProcess() *process {
	e.Lock()
	defer e.Unlock()
	return &process{experiment: e, folder: e.results, at: func(string) {}}
}

// kill keeps the journal as it is now for those that follow.
func (p *process) kill() {
	if p.dead.Swap(true) {
		return
	}
	p.Lock()
	defer p.Unlock()
	p.results = p.t.TempDir()
	journal := filepath.Join(JournalFolder, p.plan.RunID+".json")
	if data, err := os.ReadFile(filepath.Join(p.folder, journal)); !errors.Is(err, fs.ErrNotExist) {
		must(0, errors.Join(err, os.Mkdir(filepath.Join(p.results, JournalFolder), 0o700), os.WriteFile(filepath.Join(p.results, journal), data, 0o600)))
	}
}

func (p *process) effect(kind string, do func() error) error {
	p.at("before " + kind)
	defer p.at("after " + kind)
	p.Lock()
	defer p.Unlock()
	if p.dead.Load() {
		return errKilled
	}
	return do()
}

// exchange takes its time before a question is answered, and after a request is made.
func (p *process) exchange(ctx context.Context, book *platform.AddressBook, name, kind string, do func() error) error {
	if _, err := book.Lookup(ctx, name); err != nil || ctx.Err() != nil {
		return cmp.Or(err, ctx.Err())
	}
	if slices.Contains([]string{"off", "on", "enter"}, kind) {
		err := p.effect(kind, do)
		return cmp.Or(store.Sleep(ctx, p.slow), err)
	}
	if err := store.Sleep(ctx, p.slow); err != nil {
		return err
	}
	return p.effect(kind, do)
}

func (p *process) resolve(_ context.Context, name string) ([]netip.Addr, error) {
	p.Lock()
	defer p.Unlock()
	if !p.serves("dns.test", p.noDNS) {
		return nil, errors.New("no answer from DNS")
	}
	return []netip.Addr{hosts[name]}, nil
}

func (*process) nameservers() []netip.Addr    { return []netip.Addr{hosts["dns.test"]} }
func (*process) source(netip.Addr) netip.Addr { return hosts["operator.test"] }

func (p *process) openBMC(c platform.BMC, book *platform.AddressBook) (platform.Switch, error) {
	return controller{process: p, book: book, name: c.Address}, nil
}

func (p *process) newDriver(c platform.Config) (platform.Driver, error) {
	return manager{p, c.Book}, nil
}

func (p *process) Put(ctx context.Context, key string, data []byte) error {
	return p.effect("put", func() error {
		if p.objects.Store(key, data); key == record.AnswerKey(0) {
			p.log("start")
			p.objects.Store(record.StartKey(0), []byte(`{"at": "`+time.Now().Format(time.RFC3339Nano)+`"}`))
		}
		return nil
	})
}

func (p *process) Get(_ context.Context, key string) ([]byte, error) {
	if data, ok := p.objects.Load(key); ok {
		return data.([]byte), nil
	}
	return nil, store.ErrNotFound
}

func (p *process) List(_ context.Context, folder string) (objects []store.Object, _ error) {
	for key := range p.objects.Range {
		if strings.HasPrefix(key.(string), folder) {
			objects = append(objects, store.Object{Key: key.(string)})
		}
	}
	return objects, nil
}

func (*process) Folders(context.Context, string) ([]string, error) { return nil, errors.ErrUnsupported }
func (*process) Now() time.Time                                    { return time.Now() }

// wait is `hcilab wait`, until its actions have ended or it is interrupted.
func (p *process) wait(ctx context.Context) error {
	o := must(Open(ctx, Options{
		Run: &record.Run{Store: p, Plan: p.plan}, Platform: &p.config, NewDriver: p.newDriver, Results: p.folder,
		Say: func(string) {}, StoreHosts: []string{"store.test"}, net: p,
	}))
	must(0, o.Start(ctx))
	o.acting.Wait()
	return o.Close(ctx)
}

// restore is `hcilab restore`, or with nodesOnly the guard.
func (p *process) restore(ctx context.Context, nodesOnly bool) error {
	_, err := Restorer{Results: p.folder, NewDriver: p.newDriver, Say: func(string) {}, Limit: 30 * time.Minute, NodesOnly: nodesOnly, net: p}.Restore(ctx)
	return err
}

// run runs the experiment undisturbed.
func (e *experiment) run() { must(0, e.newProcess().wait(e.t.Context())) }

func (e *experiment) failure() string {
	failures := must((&record.Run{Store: e.newProcess(), Plan: e.plan}).Failures(e.t.Context()))
	if len(failures) == 0 {
		return ""
	}
	return failures[0].Message
}

func (e *experiment) outcome(name string) record.Act {
	return must(store.GetJSON[record.Act](e.t.Context(), e.newProcess(), record.OutcomeKey(0, name, record.ByOperator)))
}

// wantWhole lets all that was requested take effect, and then wants no harm done and nothing left.
func (e *experiment) wantWhole(vms bool) {
	e.t.Helper()
	e.pending.Wait()
	if trouble := append(e.left(vms), e.harms...); len(trouble) > 0 {
		e.t.Errorf("%s\nafter\n%s", strings.Join(trouble, "\n"), strings.Join(e.events, "\n"))
	}
}
