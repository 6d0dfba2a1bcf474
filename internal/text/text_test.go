package text

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestDecode(t *testing.T) {
	for data, want := range map[string]string{
		"":                             "",
		"\ufeff":                       "",
		"a":                            "a",
		"5 µs\r\n":                     "5 µs\r\n",
		"\ufeff5 µs":                   "5 µs",
		"\xff\xfe5\x00\xb5\x00":        "5µ",
		"\xfe\xff\x005\x00\xb5":        "5µ",
		"\xff\xfe5\x00\xb5":            "5\ufffd",
		"5 \xb5s":                      "5 \ufffds",
		strings.Repeat("\ufeffµ", 900): strings.Repeat("\ufeffµ", 900)[3:],
	} {
		streamed, err := io.ReadAll(NewReader(iotest.OneByteReader(strings.NewReader(data))))
		if got := Decode(data); got != want || Decode([]byte(data)) != want || string(streamed) != want || err != nil {
			t.Errorf("%q gave %q, and as a stream %q and %v; want %q", data, got, streamed, err, want)
		}
	}
}
