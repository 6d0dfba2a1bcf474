package run

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"hcilab/internal/agent/exporter"
	"hcilab/internal/plan"
	"hcilab/internal/platform"
	"hcilab/internal/platform/local/fleet"
	"hcilab/internal/record"
	"hcilab/internal/store"
	"hcilab/internal/store/locate"
	"hcilab/internal/text"
	"hcilab/internal/workload/check"
	"hcilab/internal/workload/tools"
)

// PlanVariable holds the experiment module's plan_gz.
const PlanVariable = "HCILAB_PLAN"

const platformVariable = "HCILAB_PLATFORM"

// Planned is a run as Terraform describes it, which no guest can have rewritten.
type Planned struct {
	Plan    *plan.Plan
	Address string

	text   []byte // the plan as JSON
	bucket *store.S3
}

// ReadPlanned reads the environment that Terraform gives a command, and contacts nothing.
func ReadPlanned(command string) (*Planned, error) {
	if os.Getenv(PlanVariable) == "" || os.Getenv(locate.StoreVariable) == "" {
		return nil, fmt.Errorf("%s needs %s and %s, which Terraform sets; to follow a run by hand, use `hcilab watch`", command, PlanVariable, locate.StoreVariable)
	}
	p, text, err := readPlan()
	if err != nil {
		return nil, err
	}
	config, err := locate.Options{}.Config()
	if err != nil {
		return nil, err
	}
	if config == nil {
		return nil, fmt.Errorf("%s needs %s to be a store.json: its text or its path", command, locate.StoreVariable)
	}
	bucket, err := store.NewS3(*config)
	if err != nil {
		return nil, err
	}
	return &Planned{Plan: p, Address: locate.Address(*config) + "/" + p.RunID, text: text, bucket: bucket}, nil
}

// in gives the run's record under the root of its bucket.
func (p *Planned) in(root store.Store) *record.Run {
	return &record.Run{Store: store.Sub(root, record.RunFolder(p.Plan.RunID)), Plan: p.Plan}
}

// storePlan never rewrites a plan: the deadline for the first VM runs from its time.
func (p *Planned) storePlan(ctx context.Context, to store.Store) error {
	return store.PutIfAbsent(ctx, to, record.PlanKey, p.text)
}

// CheckJobs reads every step's jobs as the agent will, in a plan.json or, with no file, in Terraform's plan.
func CheckJobs(file string) (err error) {
	var p *plan.Plan
	var data []byte
	if file != "" {
		if data, err = os.ReadFile(file); err == nil {
			p, err = plan.Parse(data)
		}
	} else if os.Getenv(PlanVariable) == "" {
		err = fmt.Errorf("give a plan.json, or set %s; to check a blueprint, use `hcilab check`", PlanVariable)
	} else {
		p, _, err = readPlan()
	}
	if err != nil {
		return err
	}
	return check.Plan(p, tools.New())
}

func readPlan() (p *plan.Plan, text []byte, err error) {
	if text, err = unpack(os.Getenv(PlanVariable)); err != nil {
		return nil, nil, fmt.Errorf("%s must be the experiment module's plan_gz, which is gzip in base64: %w", PlanVariable, err)
	}
	p, err = plan.Parse(text)
	return p, text, err
}

func unpack(encoded string) ([]byte, error) {
	packed, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return nil, err
	}
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}

// platformConfig is nil if Terraform gave none. As with the store, the variable
// holds a file's path or the JSON itself; only a file can hold a large fleet.
func platformConfig() (*platform.Config, error) {
	value := os.Getenv(platformVariable)
	if value != "" && !strings.HasPrefix(strings.TrimSpace(value), "{") {
		data, err := os.ReadFile(value)
		if err != nil {
			return nil, fmt.Errorf("cannot read the fleet that %s names (%w); plan and apply again, which writes that file anew", platformVariable, err)
		}
		value = text.Decode(data)
	}
	if value == "" {
		return nil, nil
	}
	var config *platform.Config
	if err := decodeStrictly(value, &config); err != nil {
		return nil, fmt.Errorf("%s does not fit this build (%w); use an hcilab from the modules' release", platformVariable, err)
	}
	return config, nil
}

// LocalFleet reads a fleet from the environment, where no other user can see its key.
func LocalFleet() (*fleet.Fleet, error) {
	f := &fleet.Fleet{
		UserData:     os.Getenv("HCILAB_USER_DATA"),
		MetricsPorts: exporter.Ports(),
	}
	if f.UserData == "" {
		return nil, errors.New("HCILAB_USER_DATA is not set; this command is for modules/local")
	}
	for name, into := range map[string]any{"HCILAB_LOCAL": &f.Settings, "HCILAB_STORE": &f.Store} {
		if err := decodeStrictly(os.Getenv(name), into); err != nil {
			return nil, fmt.Errorf("%s: %w; use an hcilab from the modules' release", name, err)
		}
	}
	var err error
	if f.Plan, f.PlanJSON, err = readPlan(); err != nil {
		return nil, err
	}
	f.Program, err = os.Executable()
	return f, err
}

// decodeStrictly refuses the keys of another release.
func decodeStrictly(text string, into any) error {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}
