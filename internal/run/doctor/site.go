// Package doctor checks a site for the blueprint at hand, and changes nothing on it.
//
//   - Preflight is for apply, which describes the site in the environment.
//   - Root.Examine gets the same description from a plan, and may go on to boot a canary.
package doctor

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"hcilab/internal/checkup"
	"hcilab/internal/plan"
	"hcilab/internal/platform"
	"hcilab/internal/platform/drivers"
	"hcilab/internal/run"
	"hcilab/internal/run/operator"
	"hcilab/internal/store"
)

// OverruleVariable names, with commas between, the checks whose failure is only a warning.
const OverruleVariable = "HCILAB_OVERRULE"

// Site is where a fleet is to run, and what it asks.
type Site struct {
	Order platform.Order `json:"order"`
	// Hcilab and Results are the module's inputs.
	Hcilab  string `json:"hcilab"`
	Results string `json:"results"`
	// Attended says that hcilab will use the store from this machine.
	Attended bool `json:"attended"`
	// BuiltIn says that hcilab serves the store.
	BuiltIn bool `json:"built_in"`
	// Store is nil while it does not exist.
	Store *store.Config `json:"-"`
}

// description is a site as modules/preflight gives it. What a plan does not know yet is empty.
type description struct {
	Site    string `json:"site"`
	Store   string `json:"store"`
	Plan    string `json:"plan"`
	FleetID string `json:"fleet_id"`
	RunID   string `json:"run_id"`
}

func (d description) read() (*Site, error) {
	var s Site
	decoder := json.NewDecoder(strings.NewReader(d.Site))
	decoder.DisallowUnknownFields()
	packed, err := base64.StdEncoding.DecodeString(d.Plan)
	if err = cmp.Or(err, decoder.Decode(&s)); err == nil && d.Store != "" {
		err = json.Unmarshal([]byte(d.Store), &s.Store)
	}
	if err != nil {
		return nil, fmt.Errorf("the description of the site does not fit this build (%w); use an hcilab from the modules' release", err)
	}
	s.Order.FleetID, s.Order.Stays = d.FleetID, d.FleetID != ""
	s.Order.Plan, err = plan.Parse(packed)
	return &s, err
}

// Preflight checks the site that apply has put in the environment.
// It first puts back what an earlier run has left off, as the wait would, or that would fail the checks.
func Preflight(ctx context.Context, say func(string)) ([]checkup.Check, error) {
	d := description{Site: os.Getenv("HCILAB_SITE"), Store: os.Getenv("HCILAB_STORE"), Plan: os.Getenv(run.PlanVariable), FleetID: os.Getenv("HCILAB_FLEET_ID")}
	if d.Site == "" {
		return nil, errors.New("preflight needs HCILAB_SITE, which Terraform sets; by hand, use `hcilab doctor`")
	}
	s, err := d.read()
	if err != nil {
		return nil, err
	}
	if s.Attended {
		restorer := operator.Restorer{Results: s.Results, Limit: operator.RestoreLimit, NodesOnly: true, NewDriver: drivers.New, Say: say}
		if _, err := restorer.Restore(ctx); err != nil {
			say(err.Error())
		}
	}
	return s.Check(ctx, drivers.New), ctx.Err()
}

// Check makes every check that the site and its blueprint call for. What it gives holds no secret.
func (s *Site) Check(ctx context.Context, newDriver operator.NewDriver) []checkup.Check {
	ofStore := make(chan []checkup.Check)
	// Only a greeting tells where the manager is, which one of the store's checks needs.
	manager := make(chan string, 1)
	go func() { ofStore <- s.checkStore(ctx, manager) }()
	checks := s.checkPlatform(ctx, newDriver, manager)
	close(manager)
	checks = append(checks, <-ofStore...)
	for i, c := range checks {
		if c.Outcome == checkup.Failed && slices.Contains(strings.Split(strings.ReplaceAll(os.Getenv(OverruleVariable), " ", ""), ","), c.Name) {
			checks[i].Outcome, checks[i].Seen = checkup.Warning, c.Seen+" (overruled)"
		}
	}
	return s.secrets().hide(checks)
}

// Verdict is nil unless a check has failed.
func Verdict(checks []checkup.Check) error {
	failed := checkup.With(checkup.Failed, checks)
	if len(failed) == 0 {
		return nil
	}
	var text strings.Builder
	for _, c := range failed {
		fmt.Fprintf(&text, "\n%s: %s. %s", c.Name, strings.TrimSuffix(c.Seen, "."), c.Fix)
	}
	return run.Failed("the site is not ready for this blueprint, so no VM was made for it.%s", &text)
}
