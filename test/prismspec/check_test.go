package prismspec

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"hcilab/internal/testenv"
)

func exchange(method, target, body string, status int, reply string) Exchange {
	request := httptest.NewRequest(method, target, nil)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Ticket", "3d57e319-1ff2-485e-8664-e19329160051")
	return Exchange{request, []byte(body), status, http.Header{"Content-Type": {"application/json"}}, []byte(reply)}
}

func TestDeparturesAreNamed(t *testing.T) {
	const (
		kennel = `{"$objectType": "vmm.v4.Kennel", "$reserved": {"$fv": "v4.r2"}, "name": "rex", "yard": {"id": 1},
			"$guestItemDiscriminator": "vmm.v4.Cat", "guest": {"$objectType": "vmm.v4.Cat", "age": 25}}`
		made = `{"$reserved": {}, "data": {"id": "1", "name": "rex"}}`
	)
	set := Find("testdata", 2)
	for _, c := range []struct {
		query, body, reply, says string
		status                   int
	}{
		{query: "?$orderby=name+desc&$filter=" + url.QueryEscape("startswith(name,'o''clock') and yard/id eq 12")},
		{status: http.StatusBadGateway, reply: "<html>"},
		{body: `{}`, says: `"name" is missing`},
		{body: `{"name": "far_too_long"}`, says: "maximum string length is 8"},
		{body: `{"name": "123"}`, says: "regular expression"},
		{body: `{"name": "rex", "colour": "red"}`, says: `"colour" is unsupported`},
		{body: `{"name": "rex", "id": "1"}`, says: "readOnly"},
		{body: strings.ReplaceAll(kennel, "Cat", "Dog"), says: "at most 20"},
		{query: "?$expand=guest", says: "no parameter $expand"},
		{query: "?$filter=guest/age+eq+1", says: "$filter does not take the field guest/age"},
		{query: "?$orderby=id", says: "$orderby does not take the field id"},
		{query: "/1", says: "no such operation"},
		{reply: `{"data": {"name": 7}}`, says: "the reply 201"},
		{status: http.StatusAccepted, says: "status is not supported"},
	} {
		err := set.Check(exchange(http.MethodPost, "/api/vmm/v4.2/kennels"+c.query, cmp.Or(c.body, kennel), cmp.Or(c.status, http.StatusCreated), cmp.Or(c.reply, made)))
		if c.says == "" {
			require.NoError(t, err)
		} else {
			require.ErrorContains(t, err, c.says)
		}
	}
	e := exchange(http.MethodPost, "/api/vmm/v4.2/kennels", kennel, http.StatusCreated, made)
	e.Request.Header.Set("Ticket", "1")
	require.ErrorContains(t, set.Check(e), "Ticket")
}

func TestAnOlderFileChecksWhatItKnows(t *testing.T) {
	set := Find("testdata", 3)
	post := func(path, body string) error {
		return set.Check(exchange(http.MethodPost, path, body, http.StatusCreated, "{}"))
	}
	require.NoError(t, post("/api/vmm/v4.3/kennels", `{"name": "rex", "colour": "red"}`))
	require.ErrorContains(t, post("/api/vmm/v4.3/kennels", `{"name": "123"}`), "regular expression")
	require.ErrorIs(t, post("/api/vmm/v4.3/stables", "{}"), ErrNotCovered)
	require.ErrorIs(t, post("/api/prism/v4.3/kennels", "{}"), ErrNotCovered)
}

// The files are read rightly only if what a real Prism Central said passes.
func TestARealPrismCentralPasses(t *testing.T) {
	references := os.Getenv("HCILAB_REFERENCES")
	set := Find(references, 0)
	text, err := os.ReadFile(filepath.Join(references, "manageiq-providers-nutanix/spec/vcr_cassettes/manageiq/providers/nutanix/infra_manager/refresher.yml"))
	if err != nil || set["vmm"] == nil || set["clustermgmt"] == nil {
		testenv.Skip(t, "a real Prism Central against Nutanix's v4.0 OpenAPI files: HCILAB_REFERENCES lacks them or the recording")
	}
	var cassette struct {
		Exchanges []struct {
			Request  struct{ URI string }
			Response struct{ Body struct{ String string } }
		} `yaml:"http_interactions"`
	}
	require.NoError(t, yaml.Unmarshal(text, &cassette))
	require.Len(t, cassette.Exchanges, 5)
	for _, e := range cassette.Exchanges[:4] { // The last lists templates, which nothing here calls. It does break its schema.
		uri, reply := e.Request.URI, e.Response.Body.String
		require.NoError(t, set.Check(exchange(http.MethodGet, uri, "", http.StatusOK, reply)), uri)
		require.Error(t, set.Check(exchange(http.MethodGet, uri, "", http.StatusOK, strings.ReplaceAll(reply, `xtId"`, `xtID"`))), uri)
	}
}
