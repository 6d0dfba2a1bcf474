package operator

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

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
