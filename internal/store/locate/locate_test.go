package locate

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hcilab/internal/plan"
	"hcilab/internal/record"
	"hcilab/internal/store"
)

// isolate hides this machine's own settings, and makes a new folder both home and the current one.
func isolate(t *testing.T, files map[string]string) {
	t.Helper()
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "AWS_") || name == StoreVariable {
			t.Setenv(name, "")
		}
	}
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Chdir(home)
	for name, text := range files {
		if err := store.Dir(home).Put(t.Context(), name, []byte(text)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAWSSettingsInTheirOrder(t *testing.T) {
	isolate(t, map[string]string{
		".aws/config":      "[default]\nregion = eu-west-1\n[profile lab]\nregion = lab-1\nca_bundle = ca.pem\nendpoint_url = http://127.0.0.1:9\nservices = own\n[services own]\ns3 =\n  endpoint_url = http://127.0.0.1:1\n",
		".aws/credentials": "[default]\naws_access_key_id = D\naws_secret_access_key = d\n[lab]\r\naws_access_key_id=L\r\naws_secret_access_key=l#;=\r\naws_session_token=T\r\n",
		"ca.pem":           "\ufefflab CA",
		"other.pem":        "other CA",
	})
	check := func(flag string, want store.Config) {
		t.Helper()
		if got, err := fromAWS(flag); err != nil || got != want {
			t.Errorf("got %+v, %v\nwant %+v", got, err, want)
		}
	}
	check("", store.Config{Endpoint: "https://s3.eu-west-1.amazonaws.com", Region: "eu-west-1", AccessKey: "D", SecretKey: "d"})
	t.Setenv("AWS_PROFILE", "lab")
	check("", store.Config{Endpoint: "http://127.0.0.1:1", Region: "lab-1", AccessKey: "L", SecretKey: "l#;=", SessionToken: "T", CAPEM: "lab CA"})
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "E", "AWS_SECRET_ACCESS_KEY": "e", "AWS_REGION": "env-1", "AWS_CA_BUNDLE": "other.pem", "AWS_ENDPOINT_URL": "http://127.0.0.1:2",
	} {
		t.Setenv(name, value)
	}
	want := store.Config{Endpoint: "http://127.0.0.1:2", Region: "env-1", AccessKey: "E", SecretKey: "e", CAPEM: "other CA"}
	check("", want)
	t.Setenv("AWS_SESSION_TOKEN", "S")
	want.Endpoint, want.SessionToken = "http://127.0.0.1:3", "S"
	check(want.Endpoint, want)
}

// Every service from which the SDK could get a key is pointed at one of the test's own.
func TestNoServiceOrProgramIsAskedForAKey(t *testing.T) {
	service := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("it asked for %s", r.URL) }))
	defer service.Close()
	for name, c := range map[string]struct{ profile, variable, value string }{
		"nothing":         {},
		"a container":     {"", "AWS_CONTAINER_CREDENTIALS_FULL_URI", service.URL},
		"an instance":     {"role_arn = arn:aws:iam::1:role/r\ncredential_source = Ec2InstanceMetadata", "", ""},
		"a web identity":  {"role_arn = arn:aws:iam::1:role/r\nweb_identity_token_file = .aws/config", "", ""},
		"a program":       {"credential_process = touch asked", "", ""},
		"automatic modes": {"defaults_mode = auto", "", ""},
	} {
		isolate(t, map[string]string{".aws/config": "[default]\nregion = lab-1\n" + c.profile + "\n"})
		t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", service.URL)
		t.Setenv("AWS_ENDPOINT_URL", service.URL)
		if c.variable != "" {
			t.Setenv(c.variable, c.value)
		}
		if _, err := (Options{Store: "s3://b"}).Open(); err == nil || !strings.Contains(err.Error(), "there is no key") || exists("asked") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestMistakesNameTheFixAndNoSecret(t *testing.T) {
	key := map[string]string{"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "hunter2"}
	for _, c := range []struct {
		store string
		env   map[string]string
		want  string
	}{
		{"s3://b", nil, "AWS_ACCESS_KEY_ID"},
		{"s3://b", key, "AWS_ENDPOINT_URL"},
		{"s3://b", map[string]string{"AWS_PROFILE": "nope"}, `"nope"`},
		{"s3://b", map[string]string{"AWS_CONFIG_FILE": "."}, "check its permissions"},
		{"s3://b", map[string]string{"AWS_CONFIG_FILE": "role"}, `the AWS profile "default"`},
		{"s3://id:hunter2@b", key, "s3://bucket/prefix"},
		{"https://id:hunter2@127.0.0.1/b", key, "--endpoint-url"},
		{`{"secret_key": "hunter2"`, nil, "JSON object"},
		{`'{secret_key: hunter2}'`, nil, "JSON object"},
		{"", nil, "there is no folder results"},
	} {
		isolate(t, map[string]string{"role": "[default]\nrole_arn = r\nsource_profile = gone\naws_access_key_id = id\naws_secret_access_key = hunter2\n"})
		for name, value := range c.env {
			t.Setenv(name, value)
		}
		if _, err := (Options{Store: c.store}).Open(); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", c.store, err)
		}
	}
}

func TestAStoreHasOneAddressHoweverItIsWritten(t *testing.T) {
	isolate(t, map[string]string{"store.json": "\ufeff" + `{"endpoint": "http://127.0.0.1:1", "bucket": "lab", "prefix": "/team/", "access_key": "a", "secret_key": "s"}`})
	t.Setenv("AWS_ACCESS_KEY_ID", "a")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "s")
	for name, want := range map[string]string{
		"s3://lab": "s3://lab/runs", "s3://runs/": "s3://runs/runs", "s3://lab/runs": "s3://lab/runs",
		"s3://lab/team/runs/": "s3://lab/team/runs", "s3://lab/team": "s3://lab/team/runs", "store.json": "s3://lab/team/runs",
	} {
		if shelf, err := (Options{Store: name, Endpoint: "http://127.0.0.1:1"}).Open(); err != nil || shelf.Address != want {
			t.Errorf("%s: %+v, %v", name, shelf, err)
		}
	}
}

func TestRunsByEveryName(t *testing.T) {
	const older, newer = "zebra-20260101-100000-aaaaaaaa", "ant-20260102-090000-bbbbbbbb"
	isolate(t, map[string]string{"results/ant-20260103-090000-cccccccc/stray.txt": "no run"})
	for _, id := range []string{older, newer} {
		p := plan.Plan{
			Format: plan.Format, RunID: id, FleetID: "f", Nodes: []string{"n"}, Timeouts: plan.Timeouts{ArrivalS: 1, SilenceS: 1},
			Groups: map[string]plan.Group{"g": {Count: 1, Nodes: []int{0}}}, Steps: []plan.Step{{Prefill: &plan.Prefill{}}},
		}
		if err := store.PutJSON(t.Context(), store.Dir("results"), id+"/"+record.PlanKey, p); err != nil {
			t.Fatal(err)
		}
	}
	check := func(name, want string) {
		t.Helper()
		run, err := Options{}.Run(t.Context(), name)
		if (err == nil && run.Plan.RunID != want) || (err != nil && !strings.Contains(err.Error(), want)) || (err != nil && (want == older || want == newer)) {
			t.Errorf("%q gave %+v, %v; want %s", name, run, err, want)
		}
	}
	for name, want := range map[string]string{
		Latest: newer, older: older, "aaaaaaaa": older, "zebra": older, "results/" + older + "/": older, "results/" + older + "/summary.json": older,
		"ant": "give the whole id", "dog": "hcilab runs", "./results": "is not a run", "a/b": "not found", "": "empty",
	} {
		check(name, want)
	}
	if err := os.Symlink(older, filepath.Join("results", Latest)); err != nil {
		t.Fatal(err)
	}
	check(Latest, older)
}
