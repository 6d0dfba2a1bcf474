package planner

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/mail"
	"regexp"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"hcilab/internal/store"
	"hcilab/internal/testenv"
)

// Every command here also fails the test if it prints the store's secret.
func TestRunIDsAreNeverReused(t *testing.T) {
	changes := map[string]call{
		"param":       {blueprint(), object{"params": object{"depth": 8}}},
		"job-file":    {files: with(blueprint(), "w.fio", "[other]\nfilename=${data}\n")},
		"label":       {blueprint(), object{"run_label": "again"}},
		"fingerprint": {blueprint(), object{"fingerprint": "another image"}},
		"secret":      {blueprint(), object{"secret": secret + "-2"}},
		"nodes":       {blueprint(), object{"nodes": nodes(5)}},
	}
	a := map[string]call{}
	for name := range changes {
		a[name] = call{files: blueprint()}
	}
	eachEngine(t, func(t *testing.T, r *root) {
		seen := map[string]bool{}
		applyAnew := func(calls map[string]call) {
			t.Helper()
			for name, got := range r.apply(calls) {
				if seen[got.FleetID] || !regexp.MustCompile(`^trial-\d{8}-\d{6}-`+got.FleetID+`$`).MatchString(got.RunID) || len(got.FleetID) != 8 {
					t.Errorf("%s: the run id %s is reused or misspelt", name, got.RunID)
				}
				seen[got.FleetID] = true
			}
		}
		applyAnew(a)
		r.ok("plan", "-detailed-exitcode")
		applyAnew(changes)
		applyAnew(a)

		// A blueprint that has since been broken must not keep its VMs alive.
		r.write("param/blueprint.yaml", "nonsense: [")
		r.ok("destroy", "-auto-approve")
		applyAnew(a)
	})
}

type cloudConfig struct {
	WriteFiles  []struct{ Path, Permissions, Encoding, Content string } `yaml:"write_files"`
	Runcmd      [][]string
	DisableRoot bool     `yaml:"disable_root"`
	SSHKeys     []string `yaml:"ssh_authorized_keys"`
}

func readUserData(t *testing.T, text string) cloudConfig {
	t.Helper()
	message := must(mail.ReadMessage(strings.NewReader(text)))
	_, params, err := mime.ParseMediaType(message.Header.Get("Content-Type"))
	if err != nil {
		t.Fatal(err)
	}
	body := must(io.ReadAll(must(multipart.NewReader(message.Body, params["boundary"]).NextPart())))
	decoder := yaml.NewDecoder(strings.NewReader(string(body)))
	decoder.KnownFields(true)
	var config cloudConfig
	if err := decoder.Decode(&config); err != nil || len(config.WriteFiles) < 2 {
		t.Fatalf("%v in %s", err, body)
	}
	return config
}

func TestUserData(t *testing.T) {
	key := "ssh-ed25519 AAAA" + strings.Repeat("x", 64) + " me@laptop"
	ca := "-----BEGIN CERTIFICATE-----\n" + noise(30) + "-----END CERTIFICATE-----\n"
	eachEngine(t, func(t *testing.T, r *root) {
		began := time.Now().Truncate(time.Second)
		calls := map[string]call{"plain": {files: blueprint()}, "keys": {blueprint(), object{"ssh_keys": []string{key + "\n"}, "ca_pem": ca}}}
		got := r.apply(calls)
		r.goldenOutputs("user-data", got)

		if stamp := must(time.Parse("20060102-150405", got["plain"].RunID[6:21])); stamp.Before(began) || stamp.After(time.Now()) {
			t.Errorf("the run id %s does not hold the time of the apply in UTC", got["plain"].RunID)
		}
		r.ok("show")
		equal(t, "keys by default", readUserData(t, got["plain"].UserData).SSHKeys, []string{})

		config := readUserData(t, got["keys"].UserData)
		storeFile, planFile := config.WriteFiles[0], config.WriteFiles[1]
		var stored store.Config
		if err := json.Unmarshal([]byte(storeFile.Content), &stored); err != nil {
			t.Fatal(err)
		}
		equal(t, "store.json", stored, store.Config{Endpoint: "http://127.0.0.1:8333", Bucket: "results", AccessKey: "lab", SecretKey: secret, CAPEM: ca})
		equal(t, "its place", storeFile.Path+" "+storeFile.Permissions, "/etc/hcilab/store.json 0600")
		equal(t, "plan.json", []string{planFile.Path, planFile.Encoding, planFile.Content}, []string{"/etc/hcilab/plan.json", "gz+b64", got["keys"].PlanGz})
		equal(t, "keys", config.SSHKeys, []string{key})
		equal(t, "commands", config.Runcmd, [][]string{{"systemctl", "start", "--no-block", "hcilab-agent.service"}})
		if strings.Contains(string(must(json.Marshal(got["keys"].Plan))), secret) {
			t.Error("the plan holds the secret")
		}

		// The size is reckoned before the document exists, and must never fall short of it.
		tight := map[string]call{}
		for name, c := range calls {
			size := base64.StdEncoding.EncodedLen(len(got[name].UserData))
			for suffix, limit := range map[string]int{"-over": size - 1, "-under": size + 600} {
				tight[name+suffix] = call{c.files, object{"max_user_data": limit, "ssh_keys": c.inputs["ssh_keys"], "ca_pem": c.inputs["ca_pem"]}}
			}
		}
		messages := r.refusals(tight)
		for name := range tight {
			if strings.Contains(messages[name], "user-data") != strings.HasSuffix(name, "-over") {
				t.Errorf("%s: %q", name, messages[name])
			}
		}
	})
}

// What a VM is told at its birth stays so, or a platform would change running VMs.
func TestAFleetIsHeldOnlyForAnOperatorThatPlaces(t *testing.T) {
	operated := func(present, places bool) call {
		return call{blueprint(), object{"operator": object{"present": present, "places": places}}}
	}
	held := func(t *testing.T, o outputs) bool {
		files := readUserData(t, o.UserData).WriteFiles
		return len(files) == 3 && files[2].Path == "/etc/hcilab/hold"
	}
	eachEngine(t, func(t *testing.T, r *root) {
		before := r.apply(map[string]call{"both": operated(true, true), "absent": operated(false, true), "passive": operated(true, false)})
		for name, got := range before {
			equal(t, name+" is held", held(t, got), name == "both")
		}
		calls := map[string]call{"both": operated(false, true), "absent": operated(true, true), "passive": operated(true, true)}
		calls["passive"].inputs["run_label"] = "again"
		after := r.apply(calls)
		for _, name := range []string{"both", "absent"} {
			equal(t, name+" after a change of wait", []string{after[name].RunID, after[name].UserData}, []string{before[name].RunID, before[name].UserData})
		}
		equal(t, "a new fleet is held", held(t, after["passive"]), true)
	})
}

// Both reach hcilab in the environment.
func TestThePlanAndUserDataDoNotGrowWithTheFleet(t *testing.T) {
	t.Parallel()
	got := newRoot(t, "terraform").apply(map[string]call{"few": {files: blueprint(group("count: 4"))}, "many": {files: blueprint(group("count: 400"))}})
	if few, many := len(got["few"].UserData), len(got["many"].UserData); many > few+40 {
		t.Errorf("the user-data has %d characters for 4 VMs, and %d for 400", few, many)
	}
}

func TestLargeExperiments(t *testing.T) {
	sized := func(vms, depths, repeat int) call {
		values := make([]string, depths)
		for i := range values {
			values[i] = fmt.Sprint(i + 1)
		}
		sweep := fmt.Sprintf("duration: 1m, repeat: %d, sweep: {depth: [%s]}", repeat, strings.Join(values, ", "))
		return call{blueprint(group(fmt.Sprint("count: ", vms)), phase(sweep)), object{"nodes": nodes(64)}}
	}
	calls := map[string]call{"2000 500": sized(2000, 500, 1)}
	if testenv.Full() {
		calls["5000 1000"] = sized(5000, 1000, 1)
		calls["1 1000"] = sized(1, 1, 1000)
	}
	eachEngine(t, func(t *testing.T, r *root) {
		for name, got := range r.apply(calls) {
			equal(t, "VMs and steps", fmt.Sprint(len(got.VMs), len(got.Plan.Steps)), name)
			equal(t, "the footprint's VMs", got.Footprint.VMs, len(got.VMs))
			for _, vm := range got.Plan.VMs() {
				if got.VMs[vm.Name].Node != vm.Node {
					t.Fatalf("%s is on %q for the platform and on %q for the agent", vm.Name, got.VMs[vm.Name].Node, vm.Node)
				}
			}
			t.Logf("%s: %d characters of user-data", name, base64.StdEncoding.EncodedLen(len(got.UserData)))
		}
	})
}

func TestBesideTheModule(t *testing.T) {
	eachEngine(t, func(t *testing.T, r *root) {
		// The engines write a lock file beside the module, so each gets a copy.
		for _, dir := range []string{"modules/experiment", "blueprints"} {
			for name, text := range folder(repo + "/" + dir) {
				r.write(dir+"/"+name, text)
			}
		}
		r.dir += "/modules/experiment"
		r.ok("init")
		if out := r.ok("test"); !regexp.MustCompile(`Success! [1-9]\d* passed, 0 failed`).MatchString(out) {
			t.Error(out)
		}
	})
}
