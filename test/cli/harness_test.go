// Package cli tests the hcilab program against a real store, real agents and real Terraform.
package cli

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gruntwork-io/terratest/modules/logger"
	"github.com/gruntwork-io/terratest/modules/terraform"
	"github.com/stretchr/testify/require"

	"hcilab/internal/plan"
	"hcilab/internal/store"
	"hcilab/test/lab"
)

// shell runs hcilab in a folder of its own, with no settings but those given.
type shell struct {
	t      *testing.T
	dir    string
	env    []string
	secret string
}

func newShell(t *testing.T) shell { return shell{t: t, dir: t.TempDir()} }

func (s shell) with(env ...string) shell {
	s.env = append(s.env[:len(s.env):len(s.env)], env...)
	return s
}

// aws gives the shell a store as an operator would.
func (s shell) aws(c store.Config) shell {
	s.secret = c.SecretKey
	return s.with("AWS_ENDPOINT_URL="+c.Endpoint, "AWS_ACCESS_KEY_ID="+c.AccessKey, "AWS_SECRET_ACCESS_KEY="+c.SecretKey, "HCILAB_STORE="+address(c))
}

// applying gives the shell what Terraform gives `hcilab wait`.
func (s shell) applying(p *plan.Plan, c store.Config) shell {
	var packed bytes.Buffer
	zw := gzip.NewWriter(&packed)
	require.NoError(s.t, json.NewEncoder(zw).Encode(p))
	require.NoError(s.t, zw.Close())
	config, err := json.Marshal(c)
	require.NoError(s.t, err)
	s.secret = c.SecretKey
	return s.with("HCILAB_PLAN="+base64.StdEncoding.EncodeToString(packed.Bytes()), "HCILAB_STORE="+string(config))
}

func address(c store.Config) string { return "s3://" + c.Bucket + "/" + c.Prefix }

type output struct{ out, err string }

// start gives a function that waits for the program and checks its exit code.
func (s shell) start(args ...string) func(code int) output {
	s.t.Helper()
	_, wait := s.launch(args...)
	return wait
}

func (s shell) launch(args ...string) (*os.Process, func(code int) output) {
	s.t.Helper()
	program := lab.Hcilab(s.t)
	ctx, cancel := context.WithTimeout(s.t.Context(), 8*time.Minute)
	s.t.Cleanup(cancel)
	var out, errs strings.Builder
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.dir, append([]string{"HOME=" + s.dir, "PATH=" + os.Getenv("PATH")}, s.env...), &out, &errs
	require.NoError(s.t, cmd.Start())
	return cmd.Process, func(code int) output {
		s.t.Helper()
		_ = cmd.Wait() // the exit code tells
		all := out.String() + errs.String()
		require.Equal(s.t, code, cmd.ProcessState.ExitCode(), "hcilab %q:\n%s", args, all)
		require.NotContains(s.t, all, "\x1b", "this is no terminal")
		require.NotContains(s.t, all, "goroutine ")
		if s.secret != "" {
			require.NotContains(s.t, all, s.secret)
		}
		return output{out.String(), errs.String()}
	}
}

func (s shell) run(code int, args ...string) output {
	s.t.Helper()
	return s.start(args...)(code)
}

func (s shell) read(name string) string {
	s.t.Helper()
	data, err := os.ReadFile(filepath.Join(s.dir, name))
	require.NoError(s.t, err)
	return string(data)
}

func (s shell) write(name, text string) {
	s.t.Helper()
	require.NoError(s.t, store.Dir(s.dir).Put(s.t.Context(), name, []byte(text)))
}

func decode[T any](t *testing.T, text string) (v T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &v), text)
	return v
}

type object = map[string]any

// resolve has Terraform turn blueprints into plans.
func resolve(t *testing.T, runs map[string]object) map[string]*plan.Plan {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	// A relative source is read in place; an absolute one would be copied without the schema.
	module, err := filepath.Rel(dir, lab.Root("modules", "experiment"))
	require.NoError(t, err)
	root, err := os.ReadFile("testdata/root.tf.in")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "main.tf"), bytes.ReplaceAll(root, []byte("MODULE"), []byte(module)), 0o644))
	options := lab.Options(t, dir, object{"runs": runs})
	options.Logger = logger.Discard
	terraform.InitAndApply(t, options)
	plans := map[string]*plan.Plan{}
	for name, encoded := range terraform.OutputMap(t, options, "plans") {
		packed, err := base64.StdEncoding.DecodeString(encoded)
		require.NoError(t, err)
		plans[name], err = plan.Parse(packed)
		require.NoError(t, err)
	}
	return plans
}
