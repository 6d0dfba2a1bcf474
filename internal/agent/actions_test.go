package agent_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"hcilab/internal/action"
	"hcilab/internal/plan"
	"hcilab/internal/record"
)

func TestAnActionThatFailsInAGuestIsRecordedAndEndsTheRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const says = "scrub needs md RAID with redundancy"
		scrub := plan.Action{Name: "check", Do: action.Scrub, Group: "vm", Active: 1, Disks: "data", AtS: 5, TimeoutS: 60}
		r := newRig(t, step(600, scrub))
		r.start()
		if status := r.wait(time.Minute); status.State != record.Failed || !strings.Contains(status.Failures[0].Message, says) {
			t.Errorf("the run is %+v", status)
		}
		acts, err := r.run.Acts(t.Context(), 0, scrub)
		if err != nil || len(acts) != 1 || acts[0].Ended.IsZero() || !strings.Contains(acts[0].Error, says) {
			t.Errorf("stored %+v (%v)", acts, err)
		}
		journal, err := os.ReadFile(filepath.Join(r.dir, "vm-0", "journal.json"))
		if err != nil || !strings.Contains(string(journal), says) {
			t.Errorf("the journal holds %s (%v)", journal, err)
		}
	})
}
