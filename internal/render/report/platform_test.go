package report_test

import (
	"strings"
	"testing"

	"hcilab/internal/record"
	"hcilab/internal/render/report"
)

func TestTheReportGivesHATheManagerAndTheRealDiskFormat(t *testing.T) {
	s := format1Summary(t)
	s.Platform.Settings = map[string]string{"disk_provisioning": "eager"}
	want := func(texts ...string) {
		t.Helper()
		page := written(t, report.HTML, s)
		for _, text := range texts {
			if !strings.Contains(page, text) {
				t.Errorf("the report lacks %q", text)
			}
		}
	}
	want("eager as asked; what the disks became was not recorded")
	s.PlatformFacts = &record.PlatformFacts{
		HA: "vSphere HA off", Manager: "in the VM vcsa on esx2",
		Storage: []record.StorageFacts{{Name: "nfs", DiskFormat: "thin"}, {Name: "vmfs", DiskFormat: "eager"}},
	}
	want("vSphere HA off", "in the VM vcsa on esx2", ">eager; but the disks on nfs are thin<", ">thin<")
}
