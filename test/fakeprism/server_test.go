package fakeprism

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
)

// These show that the fake refuses what Prism would: the module's tests are worth no more than that.

const vms = "/api/vmm/v4.2/ahv/config/vms"

func (s *Server) ask(t *testing.T, method, path, body string, header ...string) (status int, etag, answer string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, s.https.URL+path, strings.NewReader(body))
	require.NoError(t, err)
	request.SetBasicAuth(Username, Password)
	request.Header.Set("NTNX-Request-Id", uuid.NewString())
	request.Header.Set("Content-Type", "application/json")
	if len(header) == 2 {
		request.Header.Set(header[0], header[1])
	}
	response, err := s.https.Client().Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, response.Header.Get("ETag"), string(text)
}

// finish polls the task that an answer names until it has succeeded.
func (s *Server) finish(t *testing.T, answer string) {
	t.Helper()
	var reference struct{ Data struct{ ExtID string } }
	require.NoError(t, json.Unmarshal([]byte(answer), &reference))
	for _, want := range []string{"RUNNING", "SUCCEEDED"} {
		_, _, task := s.ask(t, http.MethodGet, "/api/prism/v4.2/config/tasks/"+reference.Data.ExtID, "")
		require.Contains(t, task, want, answer)
	}
}

func vmRequest(cluster, more string) string {
	return fmt.Sprintf(`{"name": "vm", "numSockets": 1, "memorySizeBytes": 1024, "cluster": {"extId": %q}%s}`, cluster, more)
}

func customization(metadata, userData string) string {
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	return fmt.Sprintf(`, "guestCustomization": {"config": {"$objectType": "vmm.v4.ahv.config.CloudInit", "metadata": %q,
		"cloudInitScript": {"$objectType": "vmm.v4.ahv.config.Userdata", "value": %q}}}`, encode(metadata), encode(userData))
}

func TestListsArePaged(t *testing.T) {
	s := Start(t)
	s.AddCluster("lab", 60)
	for query, want := range map[string]int{"": 50, "$page=1": 10, "$limit=100": 60, "$page=2": 0} {
		_, _, answer := s.ask(t, http.MethodGet, "/api/clustermgmt/v4.2/config/hosts?"+query, "")
		require.Equal(t, want, strings.Count(answer, `"hostName"`), query)
		require.Equal(t, want > 0, strings.Contains(answer, `"data"`), query)
	}
	for _, query := range []string{"$limit=101", "$filter=hostType%20eq%20'X'", "$filter=hostName%20eq%20'o'clock'"} {
		status, _, _ := s.ask(t, http.MethodGet, "/api/clustermgmt/v4.2/config/hosts?"+query, "")
		require.Equal(t, http.StatusBadRequest, status, query)
	}
	s.Violations(t)
}

func TestBadVMsAreRefused(t *testing.T) {
	s := Start(t)
	cluster := *s.AddCluster("lab", 1).ExtId
	for says, more := range map[string]string{
		`no field \"colour\"`: `, "serialPorts": [{"colour": "red"}]`,
		"JSON with a uuid":    customization("uuid: 1", "#cloud-config"),
		"at most 128000":      customization(`{"uuid": "1"}`, strings.Repeat("#", 96001)),
		"must be text":        customization(`{"uuid": "1"}`, "\x1f\x8b\x08"),
	} {
		status, _, answer := s.ask(t, http.MethodPost, vms, vmRequest(cluster, more))
		require.Equal(t, http.StatusBadRequest, status, says)
		require.Contains(t, answer, says)
	}
	s.Violations(t)
}

func TestVMIsNotWhatWasAskedFor(t *testing.T) {
	s := Start(t)
	cluster := *s.AddCluster("lab", 2).ExtId
	asked := *s.hostNamed(HostName("lab", 0)).ExtId
	_, _, answer := s.ask(t, http.MethodPost, vms, vmRequest(cluster, `, "host": {"extId": "`+asked+`"}`+customization(`{"uuid": "1"}`, "#cloud-config")))
	require.Empty(t, s.vms, "before its task has run")
	s.finish(t, answer)

	path := vms + "/" + *s.vms[0].ExtId
	_, etag, answer := s.ask(t, http.MethodGet, path, "")
	require.NotContains(t, answer, "guestCustomization")
	require.Contains(t, answer, `"isoType":"GUEST_CUSTOMIZATION"`)

	status, _, _ := s.ask(t, http.MethodPost, path+"/$actions/power-on", "")
	require.Equal(t, http.StatusPreconditionRequired, status)
	for _, violation := range s.Violations(t) {
		require.Contains(t, violation, "If-Match")
	}
	_, _, answer = s.ask(t, http.MethodPost, path+"/$actions/power-on", "", "If-Match", etag)
	s.finish(t, answer)
	require.NotEqual(t, asked, *s.vms[0].Host.ExtId, "only a policy places a VM")
	status, _, _ = s.ask(t, http.MethodDelete, path, "", "If-Match", etag)
	require.Equal(t, http.StatusPreconditionFailed, status)
}

func TestOnlyOneCategoryShowsItsAssociations(t *testing.T) {
	const categories, expand = "/api/prism/v4.2/config/categories", "?$expand=detailedAssociations"
	s := Start(t)
	s.AddCluster("lab", 1)
	s.TagHost(HostName("lab", 0), "rack", "a")
	status, _, answer := s.ask(t, http.MethodGet, categories+expand+"&$filter=key%20eq%20'rack'", "")
	require.Equal(t, http.StatusBadRequest, status)
	require.Contains(t, answer, `"code":"CTGRS-50033"`)
	s.Violations(t)

	_, _, answer = s.ask(t, http.MethodGet, categories+"/"+*s.categories[0].ExtId+expand, "")
	require.Contains(t, answer, `"resourceId":"`+*s.hosts[0].ExtId)
}

func TestAnOldPrismCentralHasNoSuchPaths(t *testing.T) {
	s := Start(t)
	s.Downgrade("7.3", "v4.1")
	status, _, _ := s.ask(t, http.MethodGet, vms, "")
	require.Equal(t, http.StatusNotFound, status)
	s.Violations(t)

	_, _, answer := s.ask(t, http.MethodOptions, "/api/vmm/unversioned/info", "")
	require.Contains(t, answer, `"data":"v4.1"`)
	_, _, answer = s.ask(t, http.MethodPost, "/api/nutanix/v3/clusters/list", `{"kind": "cluster"}`)
	require.Contains(t, answer, `"version":"7.3"`)
}
