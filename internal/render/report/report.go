// Package report writes a run's summary in each of its formats.
package report

import (
	"bytes"
	"encoding/json"
	"io"

	"hcilab/internal/analysis/summary"
)

// JSON writes summary.json. It is indented, but for each list of numbers, which has one line.
func JSON(w io.Writer, s *summary.Summary) error {
	data, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		return err
	}
	out, inList := data[:0], false // it only shrinks
	for line := range bytes.SplitSeq(data, []byte("\n")) {
		bare := bytes.TrimLeft(line, " ")
		number := bytes.ContainsAny(bare[:1], "-0123456789n")
		if number || inList {
			line = bare
		} else if len(out) > 0 {
			out = append(out, '\n')
		}
		out, inList = append(out, line...), number
	}
	_, err = w.Write(append(out, '\n'))
	return err
}
