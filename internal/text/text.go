// Package text turns bytes into text. A byte order mark chooses UTF-8 or UTF-16, and is dropped. Without one the bytes are UTF-8.
package text

import (
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

func decoder() transform.Transformer { return unicode.BOMOverride(unicode.UTF8.NewDecoder()) }

// Decode gives the text of a file's contents.
func Decode[T string | []byte](data T) string {
	text, _, _ := transform.String(decoder(), string(data)) // the decoders replace what is invalid, and never fail
	return text
}

// NewReader decodes a stream.
func NewReader(r io.Reader) io.Reader { return transform.NewReader(r, decoder()) }
