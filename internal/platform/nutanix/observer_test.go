package nutanix

import (
	"testing"

	cluster "github.com/nutanix/ntnx-api-golang-clients/clustermgmt-go-client/v4/models/clustermgmt/v4/config"
)

func TestVersionHasThePatchLevel(t *testing.T) {
	for _, c := range []struct{ short, full, want string }{
		{"7.3", "el8.5-release-name-7.3.1.2-stable-0a1b", "7.3.1.2"},
		{"7.6", "el9-release-name-7.6-stable-0a1b", "7.6"},
		{"7.5", "", "7.5"},
		{"", "el8.5-release", ""},
	} {
		if got := versionOf(cluster.BuildReference{Version: &c.short, FullVersion: &c.full}); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
