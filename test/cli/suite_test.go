package cli

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hcilab/internal/analysis/compare"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/run"
	"hcilab/internal/testenv"
	"hcilab/test/lab"
)

const bakeOff = `version: 1
name: trial
rounds: 2
sides:
  - {name: slow, root: root, vars: {speed: 100}, labels: {rack: 1}}
  - {name: fast, root: root, vars: {speed: 300}}
blueprints:
  - {blueprint: speed, name: demanding, params: {least: 200, gate: GATE}}
`

func TestASuiteGoesOnResumesAndDestroys(t *testing.T) {
	t.Parallel()
	bucket := testenv.Store(t)
	sh := newShell(t).with("TF_CLI_CONFIG_FILE=" + os.Getenv("TF_CLI_CONFIG_FILE"))
	sh.secret = bucket.SecretKey
	dir, err := filepath.EvalSymlinks(sh.dir)
	require.NoError(t, err)
	lab.Copy(t, "testdata/suite", dir)
	root, gate := filepath.Join(dir, "root"), filepath.Join(dir, "gate")
	modules, err := filepath.Rel(root, lab.Root("modules"))
	require.NoError(t, err)
	sh.write("root/main.tf", strings.ReplaceAll(sh.read("root/main.tf.in"), "MODULES", modules))
	lab.SetVars(t, root, object{"store": bucket, "agent": testenv.Agent(t), "image": lab.Image(t), "labels": object{"site": "lab"}})
	// The user's own fleet, which a suite must not even read.
	sh.write("root/terraform.tfstate", `{"version": 4, "serial": 1, "lineage": "own", "resources": []}`)
	own := sh.read("root/terraform.tfstate")
	fleets := func() []string { found, _ := filepath.Glob(filepath.Join(root, "fleets", "*")); return found }

	sh.write("suite.yaml", strings.NewReplacer("least", "laest", "speed: 100", "speed: 100, sped: 1").Replace(bakeOff))
	refused := sh.run(2, "suite", "suite.yaml").err
	assert.Regexp(t, `(?s)nothing was run.*demanding on slow: its root has no input sped.*demanding on fast: .*laest`, refused)
	assert.NoDirExists(t, filepath.Join(root, "fleets"))

	// The first run fails, and the second is interrupted.
	sh.write("suite.yaml", strings.Replace(bakeOff, "GATE", gate, 1))
	process, wait := sh.launch("suite", "suite.yaml")
	working := func(speed string) func() bool {
		return func() bool {
			return len(fleets()) == 1 && strings.Contains(contents(filepath.Join(fleets()[0], "speed"))+contents(filepath.Join(fleets()[0], "console")), speed+"\nvm-0")
		}
	}
	require.Eventually(t, working("100"), 5*time.Minute, 50*time.Millisecond)
	sh.write("gate", "")
	require.Eventually(t, func() bool {
		return strings.Contains(contents(filepath.Join(dir, "results/suites/trial/progress.json")), "run_id")
	}, 5*time.Minute, 50*time.Millisecond)
	require.NoError(t, os.Remove(gate))
	assert.Contains(t, sh.run(2, "suite", "suite.yaml").err, "another hcilab is running")
	require.Eventually(t, working("300"), 5*time.Minute, 50*time.Millisecond)
	require.NoError(t, process.Signal(syscall.SIGINT))
	first := wait(130).err
	assert.Regexp(t, `(?s)4 runs to make.*\[1/4\] demanding on slow.*the suite goes on.*too slow for this.*\[2/4\] demanding on fast.*goes on from here`, first)
	assert.Empty(t, fleets())

	if testenv.Full() { // it is killed too, and its apply goes on without it
		process, wait = sh.launch("suite", "suite.yaml")
		require.Eventually(t, working("300"), 5*time.Minute, 50*time.Millisecond)
		require.NoError(t, process.Kill())
		wait(-1)
		assert.Regexp(t, `(?s)may still stand.*state lock`, sh.run(2, "suite", "suite.yaml").err)
		sh.write("gate", "")
		require.Eventually(t, func() bool {
			return contents(filepath.Join(root, "terraform.tfstate.d/hcilab-trial-fast/.terraform.tfstate.lock.info")) == ""
		}, 5*time.Minute, time.Second)
		assert.Len(t, fleets(), 1)
	}
	sh.write("gate", "")
	second := sh.run(1, "suite", "suite.yaml")
	assert.Contains(t, second.err, "which has 1 of its 4 runs")
	assert.Equal(t, []string{"[2/4] demanding on fast, round 1", "[3/4] demanding on slow, round 2", "[4/4] demanding on fast, round 2"},
		regexp.MustCompile(`(?m)^\[./4\] demanding on \w+, round .`).FindAllString(second.err, -1))
	assert.Contains(t, second.err, "2 runs did not pass")
	assert.Empty(t, fleets())
	assert.Equal(t, own, sh.read("root/terraform.tfstate"))
	assert.NoDirExists(t, filepath.Join(root, "terraform.tfstate.d", "hcilab-trial-fast"))

	d := decode[compare.Decision](t, sh.read("results/suites/trial/decision.json"))
	q := d.Questions[0]
	require.Len(t, q.Runs[1], 2)
	assert.Equal(t, 300.0, *q.Lines[0].Answers[1].Value)
	assert.Equal(t, "slow has no result", q.Lines[0].Why)
	for _, link := range regexp.MustCompile(`href="(\.[^"]*)"`).FindAllStringSubmatch(sh.read("results/suites/trial/decision.html"), -1) {
		assert.FileExists(t, dir+"/results/suites/trial/"+link[1])
	}
	assert.True(t, decode[summary.Summary](t, sh.read("results/"+q.Runs[1][1].RunID+"/summary.json")).WarmFleet, "a fleet that is well is kept")
	assert.False(t, decode[summary.Summary](t, sh.read("results/"+q.Runs[0][1].RunID+"/summary.json")).WarmFleet, "one that failed is not")
	slow := decode[[]run.Listed](t, sh.run(0, "runs", "--label", "side=slow", "--json").out)
	require.Len(t, slow, 2)
	assert.Equal(t, map[string]string{"site": "lab", "rack": "1", "side": "slow", "suite": "trial"}, slow[0].Labels)

	var junit struct {
		Suites []struct {
			Name     string `xml:"name,attr"`
			Failures int    `xml:"failures,attr"`
		} `xml:"testsuite"`
	}
	require.NoError(t, xml.Unmarshal([]byte(sh.read("results/suites/trial/junit.xml")), &junit))
	require.Len(t, junit.Suites, 4)
	for _, s := range junit.Suites {
		assert.Equal(t, strings.Contains(s.Name, "slow"), s.Failures > 0, s.Name)
	}
}

// contents is empty for a file that is not there.
func contents(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}
