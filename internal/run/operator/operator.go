// Package operator does for a run what guests cannot: it carries out actions on
// the platform, puts back what they changed, and records the storage side.
//
// What it may do comes from Terraform alone. From the bucket it takes only the
// times at which the fleet is ready, steps start and the guests' own actions end.
package operator

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"hcilab/internal/plan"
	"hcilab/internal/platform"
	"hcilab/internal/record"
	"hcilab/internal/store"
)

// RestoreLimit is how long an hcilab that has other things to do keeps trying to put something back.
const RestoreLimit = 2 * time.Minute

// Options is what an Operator works with.
type Options struct {
	// Run's plan must be Terraform's, not the stored one.
	Run *record.Run
	// Platform is nil if Terraform gave none.
	Platform  *platform.Config
	NewDriver NewDriver
	// Results is the folder that holds the journal.
	Results string
	// Say must be safe for concurrent use.
	Say func(string)
	// StoreHosts are the names or addresses by which the store is reached.
	StoreHosts []string

	net network // nil is this machine's
}

// Operator serves one run.
type Operator struct {
	Options
	site     *site
	journal  *journal // nil if the plan has no action for hcilab
	observer *observer
	gate     *gate
	turns    turns

	stopActing, stopObserving context.CancelFunc
	acting, observing         sync.WaitGroup
	unrestored                error
}

// ownActions lists the steps' actions that are not the guests'.
func ownActions(steps ...plan.Step) (all []plan.Action) {
	for _, s := range steps {
		all = append(all, s.Actions...)
	}
	return slices.DeleteFunc(all, plan.Action.InGuest)
}

// Needs reports whether a plan has an action for hcilab that fits.
func Needs(p *plan.Plan, fits func(plan.Action) bool) bool {
	return slices.ContainsFunc(ownActions(p.Steps...), fits)
}

// Open takes the run's journal, and first puts back whatever an hcilab that was
// killed has left undone. It needs no store. Close must follow.
func Open(ctx context.Context, options Options) (*Operator, error) {
	o := &Operator{Options: options, stopActing: func() {}, stopObserving: func() {}}
	var known map[string][]netip.Addr
	if len(ownActions(o.Run.Plan.Steps...)) > 0 {
		if err := o.openJournal(ctx); err != nil {
			return nil, err
		}
		known = o.journal.snapshot().Addresses
	}
	o.site = &site{broken: errors.New("HCILAB_PLATFORM is not set, so there is no platform to act on; run this through terraform apply")}
	if o.Platform != nil {
		o.site = newSite(*o.Platform, known, o.NewDriver, o.net)
	}
	if o.journal != nil {
		o.gate, o.turns = newGate(o.site, o.journal, o.Run.Store.Now), newTurns(o.Run.Plan.Nodes)
		o.unrestored = o.restorer(true).restore(context.WithoutCancel(ctx), o.journal, o.site)
	}
	if _, err := o.restorer(false).Restore(ctx); err != nil {
		o.Say(err.Error())
	}
	return o, nil
}

func (o *Operator) restorer(nodesOnly bool) Restorer {
	return Restorer{Results: o.Results, NewDriver: o.NewDriver, Say: o.Say, Limit: RestoreLimit, NodesOnly: nodesOnly, net: o.net}
}

func (o *Operator) openJournal(ctx context.Context) error {
	o.journal = newJournal(o.Results, o.Run.Plan.RunID)
	if err := os.MkdirAll(filepath.Dir(o.journal.path), 0o700); err != nil {
		return fmt.Errorf("the results folder cannot hold the journal of actions: %w; choose another", err)
	}
	free, err := o.journal.lock.TryLock()
	if err == nil && !free {
		o.Say("Another hcilab is acting for this run, or putting things back; waiting for it to end.")
		_, err = o.journal.lock.TryLockContext(ctx, time.Second)
	}
	if err != nil {
		return err
	}
	if err = o.journal.load(); err == nil && o.Platform != nil {
		err = o.journal.update(func(s *state) { s.Platform = *o.Platform })
	}
	if err != nil {
		return errors.Join(err, o.journal.lock.Unlock())
	}
	return nil
}

// Start begins to observe and to act, in the background, unless the run is over.
// An action that cannot be done fails the run, which is how the caller learns of it.
func (o *Operator) Start(ctx context.Context) error {
	status, err := o.Run.Status(ctx)
	if err != nil {
		return err
	}
	if over, err := o.ending(ctx); err != nil || over || status.State == record.Complete {
		return err
	}
	if o.site.driver != nil {
		o.observer = newObserver(o.Run, o.site, o.Say)
		var observing context.Context
		observing, o.stopObserving = context.WithCancel(ctx)
		o.observing.Go(func() { o.observer.watch(observing) })
	} else if o.Platform != nil {
		o.Say(fmt.Sprintf("Nothing is recorded from the platform: %v", o.site.broken))
	}
	if o.journal != nil || o.Platform != nil {
		var acting context.Context
		acting, o.stopActing = context.WithCancel(ctx)
		o.acting.Go(func() { o.actAndRestore(acting) })
	}
	return nil
}

// Abort ends the actions, and starts to put back what they changed.
func (o *Operator) Abort() { o.stopActing() }

// Close ends the actions, puts back what they changed, and records the
// platform's last samples. Its error says what could not be put back.
func (o *Operator) Close(ctx context.Context) error {
	o.stopActing()
	o.acting.Wait()
	if o.journal != nil && o.unrestored == nil { // for a run that was over before Start
		o.unrestored = o.restorer(false).restore(context.WithoutCancel(ctx), o.journal, o.site)
	}
	o.stopObserving()
	o.observing.Wait()
	if o.observer != nil && ctx.Err() == nil {
		o.observer.look(ctx)
	}
	o.site.close()
	if o.journal != nil {
		return errors.Join(o.unrestored, o.journal.lock.Unlock())
	}
	return nil
}

func (o *Operator) actAndRestore(ctx context.Context) {
	step, err := o.act(ctx)
	// Power comes before the record, since the store may be down with the cluster.
	if o.journal != nil {
		o.unrestored = o.restorer(false).restore(context.WithoutCancel(ctx), o.journal, o.site)
	}
	if ctx.Err() != nil || errors.Is(err, errEnding) {
		// An interrupt between actions spoils nothing, and another hcilab may take over.
		if err = nil; o.spoilt() {
			err = errRestored
		}
	}
	if err == nil {
		return
	}
	detached, release := outlast(ctx, lookLimit)
	defer release()
	if over, _ := o.ending(detached); over { // the run has its cause, and this is only the echo
		return
	}
	failure := record.Failure{Step: step, At: o.Run.Store.Now().UTC(), Message: err.Error()}
	if err := store.PutJSON(detached, o.Run.Store, record.VMKey(record.FailedFolder, "actions"), failure); err != nil {
		o.Say(fmt.Sprintf("%s. This could not be stored: %v", failure.Message, err))
	}
}

var (
	errEnding   = errors.New("the run is ending")
	errRestored = errors.New("hcilab was ended during a fault, and power or maintenance was put back outside the plan; run the experiment again, with a new run_label")
)

// spoilt reports whether something has been put back outside the plan.
func (o *Operator) spoilt() bool { return o.journal != nil && o.journal.snapshot().Restored }

// act carries out all the steps' actions, and names the step in which it gave up.
func (o *Operator) act(ctx context.Context) (step string, err error) {
	if o.spoilt() {
		return "", errRestored
	}
	if err := o.check(ctx); err != nil {
		return "", fmt.Errorf("the blueprint's actions cannot be carried out: %w", err)
	}
	for i, s := range o.Run.Plan.Steps {
		if i == 0 || len(ownActions(s)) > 0 {
			if err := o.step(ctx, i); err != nil {
				return s.Name(), err
			}
		}
	}
	return "", nil
}

// ending reports whether the run has been stopped, or has a stored failure.
func (o *Operator) ending(ctx context.Context) (bool, error) {
	failures, err := o.Run.Store.List(ctx, record.FailedFolder)
	if err != nil || len(failures) > 0 {
		return len(failures) > 0, err
	}
	stop, err := record.Optional[record.Stop](ctx, o.Run, record.StopKey)
	return stop != nil, err
}

func (o *Operator) nodeNames(a plan.Action) []string {
	var names []string
	for _, n := range a.Nodes {
		names = append(names, o.Run.Plan.Nodes[n])
	}
	return with(names)
}
