package platform

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/hex"
	"io"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gruntwork-io/terratest/modules/terraform"
	"github.com/stretchr/testify/require"
)

// A LeakCheck runs Terraform in a root, and fails the test if it prints a secret.
// Call Inspect after each apply, and Plan with changed inputs too: the plan of a
// replacement prints what the state holds.
type LeakCheck struct {
	T       testing.TB
	Options *terraform.Options
	Secret  string
}

// Run runs any command that must succeed, and gives what it printed.
func (c LeakCheck) Run(args ...string) string {
	c.T.Helper()
	out, err := terraform.RunTerraformCommandE(c.T, c.Options, args...)
	RequireNoSecret(c.T, "terraform "+strings.Join(args, " "), out, c.Secret)
	require.NoError(c.T, err)
	return out
}

// Plan checks `plan`, and `show` of the saved plan.
func (c LeakCheck) Plan() string {
	c.T.Helper()
	saved := filepath.Join(c.T.TempDir(), "plan")
	out := c.Run("plan", "-no-color", "-input=false", "-out="+saved)
	c.Run("show", "-no-color", saved)
	return out
}

// Apply checks `apply`.
func (c LeakCheck) Apply() string {
	c.T.Helper()
	return c.Run("apply", "-no-color", "-input=false", "-auto-approve")
}

// Inspect checks `show`, `state show` of every resource, and `output`, also as JSON, which hides nothing.
func (c LeakCheck) Inspect() {
	c.T.Helper()
	c.Run("show", "-no-color")
	addresses := strings.TrimSpace(c.Run("state", "list"))
	require.NotEmpty(c.T, addresses, "nothing has been applied")
	for address := range strings.SplitSeq(addresses, "\n") {
		c.Run("state", "show", "-no-color", address)
	}
	c.Run("output", "-no-color")
	c.Run("output", "-json")
}

// Destroy checks `destroy`.
func (c LeakCheck) Destroy() string {
	c.T.Helper()
	return c.Run("destroy", "-no-color", "-input=false", "-auto-approve")
}

// RequireNoSecret fails if a text holds the secret, as it is or under any layers of base64, hex and gzip.
func RequireNoSecret(t testing.TB, what, text, secret string) {
	t.Helper()
	require.NotEmpty(t, secret)
	if how, found := reveal([]byte(text), []byte(secret)); found {
		t.Fatalf("%s printed the secret%s", what, how)
	}
}

// Reveals is RequireNoSecret's test, for a caller that must go on.
func Reveals(text, secret string) bool {
	_, found := reveal([]byte(text), []byte(secret))
	return found
}

var (
	base64Run = regexp.MustCompile(`[A-Za-z0-9+/]{12,}`)
	hexRun    = regexp.MustCompile(`[0-9A-Fa-f]{16,}`)
	// Terraform wraps errors and escapes line ends, and YAML folds.
	lineBreak = regexp.MustCompile(`(?:(?:\\r|\\n|\r|\n)[ \t│]*)+`)
)

// reveal also names the layers. A run may begin with other text, so each is decoded from every offset.
func reveal(text, secret []byte) (how string, found bool) {
	text = lineBreak.ReplaceAll(text, nil)
	if bytes.Contains(text, secret) {
		return "", true
	}
	for _, code := range []struct {
		name   string
		run    *regexp.Regexp
		group  int
		reader func(io.Reader) io.Reader
	}{
		{"base64", base64Run, 4, func(r io.Reader) io.Reader { return base64.NewDecoder(base64.RawStdEncoding, r) }},
		{"hex", hexRun, 2, hex.NewDecoder},
	} {
		for _, run := range code.run.FindAll(text, -1) {
			for offset := range code.group {
				decoded, _ := io.ReadAll(code.reader(bytes.NewReader(run[offset:]))) // a ragged end spoils nothing before it
				if how, found := reveal(decoded, secret); found {
					return ", in " + code.name + how, true
				}
				if how, found := reveal(gunzip(decoded), secret); found {
					return ", in " + code.name + ", in gzip" + how, true
				}
			}
		}
	}
	return "", false
}

// gunzip gives what can be read of the first gzip stream within data.
func gunzip(data []byte) []byte {
	start := bytes.Index(data, []byte{0x1f, 0x8b, 0x08})
	if start < 0 {
		return nil
	}
	r, err := gzip.NewReader(bytes.NewReader(data[start:]))
	if err != nil {
		return nil
	}
	plain, _ := io.ReadAll(r)
	return plain
}
