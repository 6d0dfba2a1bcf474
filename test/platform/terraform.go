// Package platform holds what the suites of the hypervisor platforms share:
// access to their providers, test blueprints, and checks on what was created.
package platform

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gruntwork-io/terratest/modules/logger"
	"github.com/gruntwork-io/terratest/modules/terraform"
	"github.com/stretchr/testify/require"

	"hcilab/internal/testenv"
	"hcilab/test/lab"
)

// providers gives the provider that each environment needs and the project does not install.
var providers = map[string]string{
	"nutanix": "nutanix/nutanix",
	"vsphere": "vmware/vsphere",
}

// Blueprint is the folder of one of the shared test blueprints: apart, wide or stamp.
func Blueprint(name string) string { return lab.Root("test", "platform", "testdata", name) }

// Environment copies environments/<name> and the modules to a temporary folder
// and initializes it. If the platform's provider cannot be had, it skips the
// test, or fails it when REQUIRE_PROVIDERS is 1.
func Environment(t testing.TB, name string) *terraform.Options {
	t.Helper()
	options := lab.Options(t, lab.CopyRoot(t, filepath.Join("environments", name)), nil)
	options.Logger = logger.Discard
	initialize(t, options, providers[name])
	return options
}

// unavailable holds, by provider, the output of an init that could not get it,
// so that not every test asks the registry, or is listed as skipped.
var unavailable sync.Map

func initialize(t testing.TB, options *terraform.Options, provider string) {
	t.Helper()
	// Terraform and the providers start afresh for each command, and spend about a sixth of it collecting a small heap.
	options.EnvVars["GOGC"], options.EnvVars["GOMEMLIMIT"] = "400", "1GiB"
	options.TerraformBinary = lab.Root("test", "lab", "nice-terraform")
	output, known := unavailable.Load(provider)
	if !known {
		out, err := terraform.InitE(t, options)
		if err == nil {
			return
		}
		if !lacksProvider(out, provider) {
			t.Fatalf("terraform init: %v", err)
		}
		output, known = unavailable.LoadOrStore(provider, out)
	}
	reason := fmt.Sprintf("the provider %s is neither in Terraform's local mirror nor to be had from the registry", provider)
	if os.Getenv("REQUIRE_PROVIDERS") == "1" {
		t.Fatalf("REQUIRE_PROVIDERS=1, and %s:\n%s", reason, output)
	}
	if known {
		t.Skip(reason)
	}
	testenv.Skip(t, fmt.Sprintf("the %s tests: %s (REQUIRE_PROVIDERS=1 makes this a failure)", filepath.Base(provider), reason))
}

// lacksProvider reports whether init failed for want of this provider, and not of anything else.
func lacksProvider(output, provider string) bool {
	problems := strings.Split(OneLine(output), "Error: ")[1:]
	for _, problem := range problems {
		fetching := strings.HasPrefix(problem, "Failed to query available provider packages") || strings.HasPrefix(problem, "Failed to install provider")
		if !fetching || !strings.Contains(problem, provider) {
			return false
		}
	}
	return len(problems) > 0
}

// OneLine undoes Terraform's wrapping of messages.
func OneLine(output string) string { return strings.Join(strings.Fields(output), " ") }

// Validate runs `terraform validate` on an environment and the modules that it calls.
func Validate(t testing.TB, name string) {
	t.Helper()
	require.NotContains(t, terraform.Validate(t, Environment(t, name)), "Warning")
}

// RequireEmptyPlan fails unless another apply would change nothing.
func RequireEmptyPlan(t testing.TB, options *terraform.Options) {
	t.Helper()
	out := terraform.Plan(t, options)
	if !strings.Contains(out, "No changes.") {
		t.Fatalf("the plan is not empty:\n%s", out)
	}
}

// RequirePlanError fails unless the plan fails with all of these phrases.
func RequirePlanError(t testing.TB, options *terraform.Options, phrases ...string) {
	t.Helper()
	out, err := terraform.PlanE(t, options)
	require.Error(t, err, "the plan succeeded")
	for _, phrase := range phrases {
		require.Contains(t, OneLine(out), phrase)
	}
}
