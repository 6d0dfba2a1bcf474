// Package planner tests modules/experiment through Terraform and OpenTofu.
// Each test plans many blueprints in one configuration, since starting an engine is slow.
package planner

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"hcilab/internal/plan"
	"hcilab/test/platform"
)

const (
	repo   = "../.."
	secret = "s3cr3t-of-the-store"
)

type (
	files  = map[string]string
	object = map[string]any
)

// call is one use of the module. Its files make a blueprint's folder, unless
// its inputs name one.
type call struct {
	files  files
	inputs object
}

// outputs are what an applied call gives.
type outputs struct {
	RunID     string `json:"run_id"`
	FleetID   string `json:"fleet_id"`
	PlanGz    string `json:"plan_gz"`
	UserData  string `json:"user_data"`
	Footprint struct {
		VMs          int
		LeastSeconds float64 `json:"least_seconds"`
		LeastTime    string  `json:"least_time"`
	}
	Actions struct {
		Kinds, Nodes []string
		MobileGroups []string `json:"mobile_groups"`
	}
	VMs  map[string]struct{ Group, Node string }
	Plan *plan.Plan `json:"-"`

	// Each output, and from the resources what the plan says it `needs` and the fleet's `triggers`.
	raw map[string]json.RawMessage
}

// root is a Terraform configuration in a temporary folder.
type root struct {
	t      *testing.T
	engine string
	dir    string
}

func eachEngine(t *testing.T, test func(*testing.T, *root)) {
	t.Parallel()
	for _, engine := range []string{"terraform", "tofu"} {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			test(t, newRoot(t, engine))
		})
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newRoot(t *testing.T, engine string) *root {
	r := &root{t: t, engine: engine, dir: must(filepath.EvalSymlinks(t.TempDir()))}
	// A relative source is read in place; an absolute one would be copied without the schema.
	module := must(filepath.Rel(r.dir, must(filepath.EvalSymlinks(must(filepath.Abs(repo+"/modules/experiment"))))))
	r.write("main.tf", strings.ReplaceAll(string(must(os.ReadFile("testdata/root.tf.in"))), "MODULE", module))
	r.set(nil)
	r.ok("init")
	return r
}

func (r *root) write(name, text string) {
	r.t.Helper()
	path := filepath.Join(r.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		r.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		r.t.Fatal(err)
	}
}

func (r *root) run(command string, args ...string) (string, error) {
	// Other suites have guests running meanwhile, which must keep time.
	cmd := exec.CommandContext(r.t.Context(), "nice", append([]string{r.engine, command, "-no-color"}, args...)...)
	cmd.Dir = r.dir
	// At its default the collector takes a quarter of an engine's time.
	cmd.Env = append(os.Environ(), "GOGC=600", "GOMEMLIMIT=1500MiB")
	out, err := cmd.CombinedOutput()
	// This one is asked for the user-data itself.
	if command != "show" || !slices.Contains(args, "-json") {
		platform.RequireNoSecret(r.t, r.engine+" "+command, string(out), secret)
	}
	return string(out), err
}

func (r *root) ok(command string, args ...string) string {
	r.t.Helper()
	out, err := r.run(command, args...)
	if err != nil {
		r.t.Fatalf("%s %s (run the tests under scripts/with-tools): %v\n%s", r.engine, command, err, out[max(0, len(out)-6000):])
	}
	return out
}

// set writes each call's files to a folder of the call's name.
func (r *root) set(calls map[string]call) {
	inputs := map[string]object{}
	for name, c := range calls {
		for path, text := range c.files {
			r.write(filepath.Join(name, path), text)
		}
		inputs[name] = object{"blueprint": name, "secret": secret}
		if _, ok := c.files["params.yaml"]; ok {
			inputs[name]["params_file"] = name + "/params.yaml"
		}
		maps.Copy(inputs[name], c.inputs)
	}
	r.write("calls.json", string(must(json.Marshal(inputs))))
}

// resource is a call's resource, with the attributes that the golden files hold.
type resource struct {
	module, name string
	attributes   map[string]json.RawMessage
}

// apply gives each call's outputs, with its plan as the agent reads it.
func (r *root) apply(calls map[string]call) map[string]outputs {
	r.t.Helper()
	r.set(calls)
	r.ok("apply", "-auto-approve")
	state := decode[struct {
		Outputs struct {
			Calls struct{ Value map[string]json.RawMessage }
		}
		Resources []struct {
			Module, Name string
			Instances    []struct{ Attributes map[string]json.RawMessage }
		}
	}](must(os.ReadFile(filepath.Join(r.dir, "terraform.tfstate"))))
	var resources []resource
	for _, made := range state.Resources {
		resources = append(resources, resource{made.Module, made.Name, made.Instances[0].Attributes})
	}
	return r.results(calls, state.Outputs.Calls.Value, resources)
}

// draft is apply at half the cost, for what is known at plan time: the plan is draft_gz, and there are no ids or user-data.
func (r *root) draft(calls map[string]call) map[string]outputs {
	r.t.Helper()
	r.set(calls)
	r.write("drafts.tf", `output "drafts" {
  value = { for name, c in module.call : name => { plan_gz = c.draft_gz, vms = c.vms, groups = c.groups, footprint = c.footprint, actions = c.actions } }
}`)
	r.ok("plan", "-out=saved")
	saved := decode[struct {
		Outputs struct {
			Drafts struct{ After map[string]json.RawMessage }
		} `json:"output_changes"`
		Resources []struct {
			Module string `json:"module_address"`
			Name   string
			Change struct{ After map[string]json.RawMessage }
		} `json:"resource_changes"`
	}]([]byte(r.ok("show", "-json", "saved")))
	var resources []resource
	for _, planned := range saved.Resources {
		resources = append(resources, resource{planned.Module, planned.Name, planned.Change.After})
	}
	return r.results(calls, saved.Outputs.Drafts.After, resources)
}

func (r *root) results(calls map[string]call, values map[string]json.RawMessage, resources []resource) map[string]outputs {
	r.t.Helper()
	if len(values) != len(calls) {
		r.t.Fatalf("%d calls gave %d results", len(calls), len(values))
	}
	results := map[string]outputs{}
	for name, value := range values {
		result := decode[outputs](value)
		p, err := plan.Parse(must(base64.StdEncoding.DecodeString(result.PlanGz)))
		if err != nil {
			r.t.Fatalf("%s: %v", name, err)
		}
		result.Plan, result.raw = p, decode[map[string]json.RawMessage](value)
		results[name] = result
	}
	for _, resource := range resources {
		raw := results[strings.Split(resource.module, `"`)[1]].raw
		switch resource.name {
		case "needs":
			raw["needs"] = resource.attributes["input"]
		case "fleet":
			raw["triggers"] = resource.attributes["triggers_replace"]
		}
	}
	return results
}

// plannedUserData is empty if the plan does not know it.
func (r *root) plannedUserData(name string) string {
	r.t.Helper()
	r.ok("plan", "-out=saved")
	var saved struct {
		Changes map[string]struct{ After map[string]outputs } `json:"output_changes"`
	}
	if err := json.Unmarshal([]byte(r.ok("show", "-json", "saved")), &saved); err != nil {
		r.t.Fatal(err)
	}
	return saved.Changes["calls"].After[name].UserData
}

var callName = regexp.MustCompile(`^[\w-]+/`)

// refusals plans the calls and gives the message of each that was refused;
// messages that name no file of a call are gathered under "". Any other error,
// such as one from evaluating HCL, fails the test.
func (r *root) refusals(calls map[string]call) map[string]string {
	r.t.Helper()
	r.set(calls)
	out, _ := r.run("plan", "-json")
	messages := map[string]string{}
	for line := range strings.Lines(out) {
		var event struct {
			Diagnostic *struct {
				Severity, Summary, Detail string
				Range                     object
				Snippet                   struct{ Values []object }
			}
		}
		if err := json.Unmarshal([]byte(line), &event); err != nil {
			r.t.Fatalf("%v in %s", err, line)
		}
		d := event.Diagnostic
		if d == nil || d.Severity != "error" {
			continue
		}
		if d.Summary != "Resource precondition failed" {
			r.t.Fatalf("a raw error: %+v", *d)
		}
		messages[strings.TrimSuffix(callName.FindString(d.Detail), "/")] += d.Detail + "\n"
	}
	return messages
}

// blueprint is a small valid blueprint with some top-level sections replaced or added.
func blueprint(sections ...string) files {
	lines := []string{
		"version: 1",
		"name: trial",
		"params: {depth: 4}",
		"groups: {vms: {disks: {data: {count: 2, size: 1GiB}}}}",
		"workloads: {w: {tool: fio, file: w.fio}}",
		"phases: [{name: p, duration: 1m, run: [{group: vms, workload: w}]}]",
	}
next:
	for _, section := range sections {
		key, _, _ := strings.Cut(section, ":")
		for i, line := range lines {
			if strings.HasPrefix(line, key+":") {
				lines[i] = section
				continue next
			}
		}
		lines = append(lines, section)
	}
	return files{"blueprint.yaml": strings.Join(lines, "\n") + "\n", "w.fio": "[job]\nfilename=${data}\niodepth=${depth}\n"}
}

// with adds files, given as name and text in turn.
func with(f files, more ...string) files {
	f = maps.Clone(f)
	for i := 0; i < len(more); i += 2 {
		f[more[i]] = more[i+1]
	}
	return f
}

// These give a section of blueprint() with keys added at one place.
func group(keys string) string { return "groups: {vms: {" + keys + ", disks: {data: {size: 1GiB}}}}" }
func disks(keys string) string { return "groups: {vms: {disks: {data: {" + keys + "}}}}" }
func tool(keys string) string  { return "workloads: {w: {" + keys + "}}" }
func fill(keys string) string  { return "phases: [{name: p, prefill: [vms], " + keys + "}]" }
func phase(keys string) string {
	return "phases: [{name: p, " + keys + ", run: [{group: vms, workload: w}]}]"
}
func entry(keys string) string {
	return "phases: [{name: p, duration: 1m, run: [{group: vms, workload: w, " + keys + "}]}]"
}

func nodes(n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprintf("node-%d", i)
	}
	return names
}

// folder reads a folder's files, without hidden ones.
func folder(path string) files {
	f := files{}
	for _, item := range must(os.ReadDir(path)) {
		name := item.Name()
		switch {
		case strings.HasPrefix(name, "."):
		case item.IsDir():
			for inner, text := range folder(path + "/" + name) {
				f[name+"/"+inner] = text
			}
		default:
			f[name] = string(must(os.ReadFile(path + "/" + name)))
		}
	}
	return f
}
