package nutanix

import (
	"encoding/pem"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	cluster "github.com/nutanix/ntnx-api-golang-clients/clustermgmt-go-client/v4/models/clustermgmt/v4/config"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"hcilab/test/fakeprism"
)

// tagHosts runs the command, and requires its exit code.
func (s *site) tagHosts(t *testing.T, code int, args ...string) string {
	t.Helper()
	cmd := s.hcilab(t, append([]string{"tag-hosts"}, args...)...)
	out, _ := cmd.CombinedOutput()
	require.Equal(t, code, cmd.ProcessState.ExitCode(), "%s", out)
	require.NotContains(t, string(out), fakeprism.Password)
	return string(out)
}

func TestTagHostsKeepsOtherCategories(t *testing.T) {
	t.Parallel()
	s := untaggedSite(t, 3)
	s.fake.EditHost(host(1), fakeprism.InMaintenance)
	s.fake.EditHost(host(2), fakeprism.StorageOnly)
	s.fake.TagHost(host(0), "Licence", "oracle")
	s.fake.TagHost(host(0), "Licence", "sap")
	theirs := s.fake.HostTags(host(0))
	ids := map[string]string{}
	for _, h := range all[cluster.Host](t, s, hostsPath) {
		ids[*h.HostName] = *h.ExtId
	}

	require.Equal(t, "lab-000: would be tagged\nlab-001: would be tagged\n", s.tagHosts(t, 0, "--cluster", "lab", "--dry-run"))
	require.Zero(t, s.fake.Writes())

	require.Equal(t, "lab-000: tagged\nlab-001: tagged\n", s.tagHosts(t, 0, "--cluster", "lab"))
	require.Equal(t, []string{"Licence:oracle", "Licence:sap", "hcilab-host:" + ids[host(0)]}, s.fake.HostTags(host(0)))
	require.Equal(t, []string{"hcilab-host:" + ids[host(1)]}, s.fake.HostTags(host(1)))
	require.Empty(t, s.fake.HostTags(host(2)))
	require.Empty(t, s.fake.HostTags("other-000"))

	writes := s.fake.Writes()
	require.Equal(t, "lab-000: already tagged\nlab-001: already tagged\n", s.tagHosts(t, 0, "--cluster", "lab"))
	require.Equal(t, writes, s.fake.Writes())

	require.Equal(t, "lab-000: untagged\nlab-001: untagged\n", s.tagHosts(t, 0, "--cluster", "lab", "--remove"))
	require.Equal(t, theirs, s.fake.HostTags(host(0)))
	require.Empty(t, s.fake.HostTags(host(1)))
}

func TestTwoExperimentsTagAHostAtOnce(t *testing.T) {
	t.Parallel()
	s := untaggedSite(t, 1)
	s.fake.TagHost(host(0), "Licence", "oracle")
	s.fake.Restless(2)
	var both errgroup.Group
	for range 2 {
		both.Go(s.hcilab(t, "tag-hosts", "--cluster", "lab", "--host", host(0)).Run)
	}
	require.NoError(t, both.Wait())
	require.Regexp(t, `^Licence:oracle hcilab-host:\S+$`, strings.Join(s.fake.HostTags(host(0)), " "))
}

func TestTagHostsReadsEveryPage(t *testing.T) {
	t.Parallel()
	s := untaggedSite(t, 101)
	require.Equal(t, 101, strings.Count(s.tagHosts(t, 0, "--cluster", "lab", "--dry-run"), "would be tagged"))
}

func TestTagHostsGoesOnPastAFailureAndARateLimit(t *testing.T) {
	t.Parallel()
	s := untaggedSite(t, 6)
	s.fake.Limit(30)
	s.fake.Fail(fakeprism.UpdateHost, host(1), "the host is busy")
	out := s.tagHosts(t, 1, "--cluster", "lab")
	require.Regexp(t, `1 of 6 hosts failed.*\nlab-001: the task \S+ failed: the host is busy`, out)
	require.Len(t, s.fake.HostTags(host(5)), 1)
	require.Positive(t, s.fake.Throttled())

	s.fake.Heal()
	out = s.tagHosts(t, 0, "--cluster", "lab")
	require.Contains(t, out, "lab-001: tagged")
	require.Equal(t, 5, strings.Count(out, "already tagged"))
}

func TestTagHostsConnection(t *testing.T) {
	t.Parallel()
	s := untaggedSite(t, 1)
	s.fake.AddCluster("twin", 1)
	s.fake.AddCluster("twin", 1)
	ca := filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.fake.Certificate()}), 0o644))
	type env = map[string]string
	for _, c := range []struct {
		env  env
		args string
		code int
		says string
	}{
		{env{"NUTANIX_PASSWORD": "", "NUTANIX_API_KEY": fakeprism.APIKey}, "--cluster lab", 0, "would be tagged"},
		{env{"NUTANIX_INSECURE": ""}, "--cluster lab --ca-file=" + ca, 0, "would be tagged"},
		{env{"NUTANIX_INSECURE": ""}, "--cluster lab", 2, "is not trusted"},
		{env{"NUTANIX_INSECURE": "maybe"}, "--cluster lab", 2, "NUTANIX_INSECURE is true or false"},
		{env{"NUTANIX_PASSWORD": "wrong"}, "--cluster lab", 2, "401 Unauthorized: authentication failed; check NUTANIX_USERNAME"},
		{env{"NUTANIX_PASSWORD": ""}, "--cluster lab", 2, "set NUTANIX_USERNAME and NUTANIX_PASSWORD"},
		{env{"NUTANIX_ENDPOINT": ""}, "--cluster lab", 2, "set NUTANIX_ENDPOINT"},
		{env{"NUTANIX_ENDPOINT": "https://127.0.0.1:" + s.env["NUTANIX_PORT"]}, "--cluster lab", 2, "a bare name or address"},
		{env{"NUTANIX_PORT": "prism"}, "--cluster lab", 2, "must be a port number"},
		{nil, "", 2, "name the cluster with --cluster"},
		{nil, "--cluster lba", 2, `no cluster is named "lba"; Prism Central has: lab, other,`},
		{nil, "--cluster lab --host other-000", 2, `no host named "other-000"`},
		{nil, "--cluster twin", 2, `2 clusters are named "twin"`},
		{nil, "--cluster prism-central", 2, "not Prism Central itself"},
	} {
		s.env = s.fake.Env()
		maps.Copy(s.env, c.env)
		require.Contains(t, s.tagHosts(t, c.code, append(strings.Fields(c.args), "--dry-run")...), c.says)
	}
}
