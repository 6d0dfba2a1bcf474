// Package text reads a tool's output line by line.
package text

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"hcilab/internal/workload"
)

// Scanner reads lines of UTF-8, or of UTF-16 with a byte order mark.
func Scanner(r io.Reader) *bufio.Scanner {
	return bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
}

// Lines calls each for every line of a file, until it returns an error. The
// bytes are valid only during the call. Errors name the file and the line.
func Lines(path string, each func(line []byte) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	lines := Scanner(file)
	for number := 1; lines.Scan(); number++ {
		if err := each(lines.Bytes()); err != nil {
			return fmt.Errorf("%s, line %d: %w", path, number, err)
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("%s has a line of over 64 KiB: %w", path, workload.ErrForeign)
	}
	return lines.Err()
}
