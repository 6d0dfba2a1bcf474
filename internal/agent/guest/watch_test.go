package guest

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"hcilab/internal/record"
	"hcilab/internal/store"
)

func TestADeadDiskIsNamedWhileOthersWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := Machine{Root: t.TempDir()}
		set := func(disk string, writes, held int) {
			stat := fmt.Sprintf("0 0 0 0 %d 0 0 0 %d 0 0 0 0 0 0 0 0\n", writes, held)
			for _, file := range []string{"proc/stat", "sys/block/" + disk + "/stat"} {
				if err := store.Dir(m.Root).Put(t.Context(), file, []byte(stat)); err != nil {
					t.Fatal(err)
				}
			}
		}
		set("sdb", 0, 0)
		set("sdc", 0, 0)
		w := m.WatchDisks([]record.DiskFacts{{Role: "data", Device: "/dev/sdb"}, {Role: "data", Index: 1, Device: "/dev/sdc"}})
		for i, c := range []struct {
			writes, held int
			want         string
		}{{1, 0, " 0s"}, {1, 0, "its disks 1m0s"}, {2, 4, "its disk data_1 1m0s"}, {3, 4, "its disk data_1 2m0s"}, {4, 0, " 0s"}} {
			set("sdb", c.writes, 0)
			set("sdc", 0, c.held)
			time.Sleep(time.Minute)
			if which, idle := w.Idle(); fmt.Sprint(which, " ", idle) != c.want {
				t.Errorf("minute %d: %s for %s, want %s", i, which, idle, c.want)
			}
		}
	})
}
