package vsphere

import (
	"slices"
	"sync"
	"time"
)

// span is a time for which a VM was down, by vCenter's clock. to is zero while it lasts.
type span struct{ from, to time.Time }

func covers(spans []span, from, to time.Time) bool {
	return slices.ContainsFunc(spans, func(s span) bool { return !s.from.After(from) && (s.to.IsZero() || !s.to.Before(to)) })
}

// downtime remembers when VMs were seen to be down, which vCenter does not tell afterwards.
type downtime struct {
	mu    sync.Mutex
	spans map[string][]span
}

// note takes a VM's state at a moment, and gives its spans. booted is nil if unknown.
func (d *downtime) note(vm string, at time.Time, running bool, booted *time.Time) []span {
	d.mu.Lock()
	defer d.mu.Unlock()
	spans := d.spans[vm]
	open := len(spans) > 0 && spans[len(spans)-1].to.IsZero()
	switch {
	case !running && !open:
		spans = append(spans, span{from: at})
	case running && open && booted != nil:
		spans[len(spans)-1].to = *booted
	case running && open:
		spans = spans[:len(spans)-1]
	}
	if d.spans == nil {
		d.spans = map[string][]span{}
	}
	d.spans[vm] = spans
	return slices.Clone(spans)
}
