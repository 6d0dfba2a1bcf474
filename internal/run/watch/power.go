package watch

import (
	"context"
	"time"

	"hcilab/internal/action"
	"hcilab/internal/record"
)

// readCuts reads what the step's actions that cut power have done so far.
func (w *Watcher) readCuts(ctx context.Context, step int) error {
	if step < 0 || step >= len(w.run.Plan.Steps) {
		return nil
	}
	for _, a := range w.run.Plan.Steps[step].Actions {
		key := record.OutcomeKey(step, a.Name, record.ByOperator)
		if !a.Kind().Has(action.CutsPower) || !w.cuts[key].Ended.IsZero() {
			continue
		}
		acts, err := w.run.Acts(ctx, step, a)
		if err != nil {
			return err
		}
		if len(acts) > 0 {
			w.cuts[key] = acts[0]
		}
	}
	return nil
}

// off gives the VMs that have sent no heartbeat since their power was cut.
func (w *Watcher) off(now time.Time) map[string]bool {
	const clockSlack, twoBeats = time.Second, 6 * time.Second
	off := map[string]bool{}
	for _, cut := range w.cuts {
		for _, vm := range cut.VMs {
			heard := w.beats[vm].At
			switch {
			case !heard.After(cut.Began):
				off[vm] = true
			case cut.Error != "":
			case !cut.Ended.IsZero():
				off[vm] = off[vm] || !heard.After(cut.Ended.Add(clockSlack))
			case heard.Sub(cut.Began) < record.MissedAfter:
				// An outcome waits for the cluster, so this may have been the VM's last breath.
				off[vm] = off[vm] || now.Sub(heard) > twoBeats
			}
		}
	}
	return off
}
