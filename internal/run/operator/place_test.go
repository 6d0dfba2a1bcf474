package operator

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"hcilab/internal/platform"
	"hcilab/internal/record"
)

func TestAFleetThatWasMadeAnywhereNeedsThePlatform(t *testing.T) {
	for mustPlace, failure := range map[bool]string{false: "", true: "have yet to be put on their nodes"} {
		synctest.Test(t, func(t *testing.T) {
			b := newBench(t)
			must(0, os.Remove(filepath.Join(string(b.bucket.Dir), record.StartKey(0))))
			b.put(record.CallKey(0), record.Call{At: time.Now()})
			b.config.MustPlace, b.cluster.upFrom = mustPlace, time.Now().Add(time.Hour)
			b.runFor(5 * time.Minute)
			b.wantFailure(failure)
			if answered := must(record.Optional[record.Call](t.Context(), b.run, record.AnswerKey(0))) != nil; answered == mustPlace {
				t.Errorf("with MustPlace %v, the fleet's call was answered: %v", mustPlace, answered)
			}
		})
	}
}

func TestAFleetThatWasMadeAnywhereNeedsALogin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newExperiment(t)
		e.config.MustPlace = true
		noLogin := func(platform.Config) (platform.Driver, error) { return nil, errors.New("VSPHERE_USER is not set") }
		o := must(Open(t.Context(), Options{Run: &record.Run{Store: e.newProcess(), Plan: e.plan}, Platform: &e.config, NewDriver: noLogin, Results: e.results, Say: func(string) {}}))
		must(0, o.Start(t.Context()))
		o.acting.Wait()
		if must(0, o.Close(t.Context())); len(e.events) > 0 || !strings.Contains(e.failure(), "VSPHERE_USER is not set") {
			t.Errorf("events: %q; failure: %s", e.events, e.failure())
		}
	})
}
