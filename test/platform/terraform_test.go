package platform

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/gruntwork-io/terratest/modules/logger"
	"github.com/gruntwork-io/terratest/modules/terraform"
	"github.com/stretchr/testify/require"
)

// outcome records how a helper ended its test.
type outcome struct {
	testing.TB
	skipped, failed string
}

func (o *outcome) Skip(args ...any) {
	o.skipped = fmt.Sprint(args...)
	runtime.Goexit()
}

func (o *outcome) Fatalf(format string, args ...any) {
	o.failed = fmt.Sprintf(format, args...)
	runtime.Goexit()
}

// initOffline initializes a root whose only source of providers is an empty mirror.
func initOffline(t *testing.T, source string) *outcome {
	dir := t.TempDir()
	config := filepath.Join(dir, "terraformrc")
	mirror := fmt.Sprintf("provider_installation {\n filesystem_mirror { path = %q }\n}\n", t.TempDir())
	require.NoError(t, os.WriteFile(config, []byte(mirror), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "main.tf"), []byte(source), 0o600))
	options := &terraform.Options{
		TerraformDir: dir, NoColor: true, Logger: logger.Discard,
		EnvVars: map[string]string{"TF_CLI_CONFIG_FILE": config, "CHECKPOINT_DISABLE": "1"},
	}
	t.Cleanup(unavailable.Clear)
	o, done := &outcome{TB: t}, make(chan struct{})
	go func() {
		defer close(done)
		initialize(o, options, "vmware/vsphere")
	}()
	<-done
	return o
}

func needing(provider string) string {
	return fmt.Sprintf("terraform {\n required_providers {\n %s = { source = %q }\n }\n}\n", filepath.Base(provider), provider)
}

func TestMissingProviderSkipsAndSaysSoOnce(t *testing.T) {
	file := filepath.Join(t.TempDir(), "skipped")
	t.Setenv("HCILAB_SKIPPED", file)
	t.Setenv("REQUIRE_PROVIDERS", "")
	for range 2 {
		o := initOffline(t, needing("vmware/vsphere"))
		require.Empty(t, o.failed)
		require.Contains(t, o.skipped, "vmware/vsphere")
	}
	data, err := os.ReadFile(file)
	require.NoError(t, err)
	require.Contains(t, string(data), "the vsphere tests")
	require.Equal(t, 1, strings.Count(string(data), "\n"))
}

func TestMissingProviderFailsWhenRequired(t *testing.T) {
	t.Setenv("REQUIRE_PROVIDERS", "1")
	o := initOffline(t, needing("vmware/vsphere"))
	require.Empty(t, o.skipped)
	require.Contains(t, o.failed, "REQUIRE_PROVIDERS=1")
}

func TestOtherInitErrorsNeverSkip(t *testing.T) {
	t.Setenv("REQUIRE_PROVIDERS", "")
	t.Setenv("HCILAB_SKIPPED", "")
	for name, source := range map[string]string{
		"syntax":           "resource {",
		"another provider": needing("hashicorp/random"),
	} {
		o := initOffline(t, source)
		require.Empty(t, o.skipped, name)
		require.Contains(t, o.failed, "terraform init", name)
	}
}
