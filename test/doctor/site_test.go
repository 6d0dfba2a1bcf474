// Package doctor provokes each of the doctor's checks on the simulators, with no Terraform.
package doctor

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hcilab/internal/action"
	"hcilab/internal/checkup"
	"hcilab/internal/plan"
	"hcilab/internal/platform"
	"hcilab/internal/platform/drivers"
	"hcilab/internal/run/doctor"
	"hcilab/internal/run/operator"
	"hcilab/internal/testenv"
)

const (
	ok, unknown, warning, failed = checkup.OK, checkup.Unknown, checkup.Warning, checkup.Failed

	ownFleet = "0a1b2c3d"
	gib      = 1 << 30
)

// site has two VMs of 1 GiB, on the first two of its nodes.
type site struct {
	doctor.Site
	t         *testing.T
	newDriver operator.NewDriver
}

func newSite(t *testing.T, kind string, nodes ...string) *site {
	p := testenv.Plan(2, nil, testenv.PrefillStep())
	p.Nodes = nodes
	return &site{t: t, newDriver: drivers.New, Site: doctor.Site{Attended: true, Order: platform.Order{
		Config: platform.Config{Kind: kind, Settings: map[string]string{}, AllowNodeActions: true},
		Plan:   p, NamePrefix: "bench", ReserveMemory: true, Pinned: nodes[:2],
	}}}
}

// does adds an action on some nodes, or on the first VM.
func (s *site) does(kind string, nodes ...int) {
	s.Order.Plan.Steps = append(s.Order.Plan.Steps, plan.Step{Actions: []plan.Action{{Name: "fault", Do: kind, Nodes: nodes, Hook: "mark"}}})
}

// cuts has the blueprint cut the third node.
func (s *site) cuts() { s.does(action.NodePowerOff, 2) }

func (s *site) check() map[string]checkup.Check {
	checks := map[string]checkup.Check{}
	for _, c := range s.Check(s.t.Context(), s.newDriver) {
		require.NotContains(s.t, checks, c.Name)
		assert.NotEmpty(s.t, c.Seen, c.Name)
		assert.Equal(s.t, c.Outcome == ok, c.Fix == "", "all but what is ok has a fix: %+v", c)
		checks[c.Name] = c
	}
	return checks
}

func (s *site) json() string {
	text, err := json.Marshal(s.check())
	require.NoError(s.t, err)
	return string(text)
}

// want is what one check must say, in what it saw or in its fix.
type want struct {
	check   string
	outcome checkup.Outcome
	words   string
}

func (s *site) expect(wants ...want) {
	s.t.Helper()
	checks := s.check()
	for _, w := range wants {
		c := checks[w.check]
		assert.Equal(s.t, w.outcome, c.Outcome, "%s: %+v", w.check, c)
		assert.Contains(s.t, c.Seen+" "+c.Fix, w.words, w.check)
	}
}

// expectWell requires that all of the named checks are made, and that no other but the store's is, and that each is ok.
func (s *site) expectWell(names ...string) {
	s.t.Helper()
	checks := s.check()
	for _, name := range names {
		assert.Equal(s.t, ok, checks[name].Outcome, "%s: %+v", name, checks[name])
		delete(checks, name)
	}
	for name := range checks {
		assert.Regexp(s.t, "^(store|tls$)", name)
	}
}

func file(t *testing.T, name string, content []byte) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}
