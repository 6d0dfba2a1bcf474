package operator

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"sync"
	"time"

	"hcilab/internal/plan"
	"hcilab/internal/platform"
	"hcilab/internal/record"
	"hcilab/internal/store"
)

const (
	observeEvery = time.Minute
	// observeLimit bounds one round of questions about facts or samples.
	observeLimit = 2 * time.Minute
	// sampleLag is how late a platform may publish a sample. Each round asks that far back again.
	sampleLag = 5 * time.Minute
	// sampleReach is how far back samples are asked for after a gap. vCenter keeps an hour of them.
	sampleReach = time.Hour
	// locateLimit is short, because an action that is due waits for the answer.
	locateLimit = 15 * time.Second
)

// observer records where the VMs are and, if the platform offers them, its facts and samples.
// Nothing that goes wrong in it fails the run.
type observer struct {
	run    *record.Run
	site   *site
	source platform.Observer // may be nil
	say    func(string)
	soon   chan struct{}

	mu    sync.Mutex
	where map[string]string // each VM's last known node

	placed    map[string]string // what the last stored Placement says
	facts     record.PlatformFacts
	haveFacts bool
	stored    *record.PlatformFacts
	from      time.Time               // by this machine's clock
	newest    map[[2]string]time.Time // by metric and subject
	said      map[string]bool
}

func newObserver(run *record.Run, s *site, say func(string)) *observer {
	source, _ := s.driver.(platform.Observer)
	return &observer{
		run: run, site: s, source: source, say: say, soon: make(chan struct{}, 1),
		where: map[string]string{}, newest: map[[2]string]time.Time{}, said: map[string]bool{},
	}
}

// watch looks at the platform until ctx ends.
func (o *observer) watch(ctx context.Context) {
	o.look(ctx)
	for tick := time.Tick(observeEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-o.soon:
			o.place(ctx)
		case <-tick:
			o.look(ctx)
		}
	}
}

// placeSoon says that VMs may have moved.
func (o *observer) placeSoon() {
	select {
	case o.soon <- struct{}{}:
	default:
	}
}

func (o *observer) look(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, observeLimit)
	defer cancel()
	o.place(ctx)
	if o.source == nil {
		return
	}
	if o.from.IsZero() { // a restarted hcilab makes up for the time that it was away
		o.from = time.Now()
		if start, _ := record.Optional[record.Start](ctx, o.run, record.StartKey(0)); start != nil {
			o.from = o.from.Add(min(start.At.Sub(o.run.Store.Now()), 0))
		}
		o.stored, _ = record.Optional[record.PlatformFacts](ctx, o.run, record.PlatformFactsKey)
	}
	unavailable := map[string]string{}
	if !o.haveFacts {
		var err error
		o.facts, err = o.source.Facts(ctx)
		if o.haveFacts = err == nil; err != nil {
			unavailable["facts"] = err.Error()
			o.trouble(ctx, "facts", err)
		}
	}
	if _, surveys := o.site.driver.(platform.Surveyor); surveys && o.haveFacts && o.facts.Manager == "" {
		if survey, err := o.site.survey(ctx); err == nil {
			o.facts.Manager = o.site.managerPlace(ctx, survey)
		} else {
			unavailable["manager"] = err.Error()
		}
	}
	if err := o.sample(ctx); err != nil {
		o.trouble(ctx, "samples", err)
		if len(o.newest) == 0 {
			unavailable["samples"] = err.Error()
		}
	}
	facts := o.facts
	maps.Copy(unavailable, facts.Unavailable)
	if facts.Unavailable = nil; len(unavailable) > 0 {
		facts.Unavailable = unavailable
	}
	// Facts that were had once are better than word that there are none.
	if o.stored == nil || ((o.haveFacts || o.stored.Unavailable["facts"] != "") && !reflect.DeepEqual(facts, *o.stored)) {
		if store.PutJSON(ctx, o.run.Store, record.PlatformFactsKey, facts) == nil {
			o.stored = &facts
		}
	}
}

// trouble says once what cannot be recorded.
func (o *observer) trouble(ctx context.Context, what string, err error) {
	if !o.said[what] && !errors.Is(ctx.Err(), context.Canceled) {
		o.said[what] = true
		o.say(fmt.Sprintf("The platform's %s cannot be recorded just now, which does not harm the run: %v", what, err))
	}
}

// locate gives each VM's node; with an error, the last that were known.
func (o *observer) locate(ctx context.Context) (map[string]string, error) {
	ctx, cancel := context.WithTimeout(ctx, locateLimit)
	defer cancel()
	found, err := o.site.driver.Locate(ctx)
	o.mu.Lock()
	defer o.mu.Unlock()
	for vm, node := range found {
		if node != "" { // a VM that is off may be on none
			o.where[vm] = node
		}
	}
	return maps.Clone(o.where), err
}

func (o *observer) place(ctx context.Context) {
	where, err := o.locate(ctx)
	if err == nil && !maps.Equal(where, o.placed) {
		now := o.run.Store.Now().UTC()
		if err = store.PutJSON(ctx, o.run.Store, record.TimedKey(record.PlacementFolder, now), record.Placement{At: now, Nodes: where}); err == nil {
			o.placed = where
		}
	}
	if err != nil {
		o.trouble(ctx, "placement of VMs", err)
	}
}

// sample stores the samples that are new, with their times moved to the store's clock.
func (o *observer) sample(ctx context.Context) error {
	now := time.Now()
	offset := o.run.Store.Now().Round(0).Sub(now.Round(0))
	if earliest := now.Add(-sampleReach); o.from.Before(earliest) {
		o.from = earliest
	}
	if now.Sub(o.from) < time.Second {
		return nil
	}
	samples, failure := o.source.Samples(ctx, o.from, now)
	var fresh []record.PlatformSample
	newest := maps.Clone(o.newest)
	for _, s := range samples {
		key := [2]string{s.Metric, s.Of}
		// A driver's own correction for the platform's clock varies a little from call to call.
		if s.At.Sub(o.newest[key]) > plan.Seconds(s.Seconds/2) && !math.IsNaN(s.Value) && !math.IsInf(s.Value, 0) {
			if s.At.After(newest[key]) {
				newest[key] = s.At
			}
			s.At = s.At.Add(offset).UTC()
			fresh = append(fresh, s)
		}
	}
	if len(fresh) > 0 {
		if err := store.PutJSON(ctx, o.run.Store, record.TimedKey(record.PlatformSeriesFolder, o.run.Store.Now()), fresh); err != nil {
			return err
		}
	}
	o.newest = newest
	if next := now.Add(-sampleLag); failure == nil && next.After(o.from) {
		o.from = next
	}
	return failure
}
