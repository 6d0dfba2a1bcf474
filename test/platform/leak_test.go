package platform

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/hex"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASecretIsFoundUnderAnyEncoding(t *testing.T) {
	b64 := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	gz := func(text string) string {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		_, err := w.Write(bytes.Repeat([]byte(text), 9)) // enough to be compressed
		require.NoError(t, err)
		require.NoError(t, w.Close())
		return packed.String()
	}
	folded := func(text, with string) string { return regexp.MustCompile(`.{10}`).ReplaceAllString(text, "${0}"+with) }
	for name, encode := range map[string]func(string) string{
		"plain":            func(s string) string { return s },
		"base64":           b64,
		"after other text": func(s string) string { return "abc" + b64("x"+s) },
		"hex":              func(s string) string { return hex.EncodeToString([]byte(s)) },
		"gzip":             func(s string) string { return b64(gz(s)) },
		"nested":           func(s string) string { return b64("content: " + b64(gz("key: "+b64(s)+"\n"))) },
		"wrapped":          func(s string) string { return folded(b64(gz(s)), "\n│   ") },
		"escaped":          func(s string) string { return folded(b64(s), `\r\n`) },
	} {
		for secret, want := range map[string]bool{Store.SecretKey: true, "another-secret-key-5f1c": false} {
			found := Reveals(`value = "`+encode(`{"secret_key":"`+secret+`"}`)+`"`, Store.SecretKey)
			assert.Equal(t, want, found, "%s, with %s", name, secret)
		}
	}
}
