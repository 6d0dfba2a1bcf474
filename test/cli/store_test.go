package cli

import (
	"sync"
	"testing"

	"hcilab/internal/testenv"
)

// TestWithAStore holds the scenarios that share one store, which is slow to
// start. They mostly wait, so they run together whatever -parallel says.
func TestWithAStore(t *testing.T) {
	t.Parallel()
	var all sync.WaitGroup
	for name, scenario := range map[string]func(*testing.T){
		"two runs from apply to comparison":  twoRuns,
		"a run is watched and stopped":       stoppedRun,
		"a store that is refused":            refusedStore,
		"a fleet that never arrives":         absentFleet,
		"a record that is damaged":           damagedRecord,
		"power is cut and restored":          powerCut,
		"hcilab is killed during a cut":      killedDuringACut,
		"hcilab is interrupted in a cut":     interruptedDuringACut,
		"a BMC acts after the kill":          killedBeforeALateCut,
		"a kept fleet gets a new run":        handedOver,
		"a fleet of 5000 is handed over":     largestFleet,
		"no verdict or page is the bucket's": plantedVerdict,
		"the manual's commands run":          manualsCommands,
	} {
		all.Go(func() { t.Run(name, scenario) })
	}
	testenv.Store(t) // it stays up to the end, and starts while some scenarios plan
	all.Wait()
}
