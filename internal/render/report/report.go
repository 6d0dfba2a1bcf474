// Package report writes a run's summary in each of its formats, and publishes it.
package report

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"

	"hcilab/internal/analysis"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/record"
)

// Publish analyses a run and stores summary.json, then report.html.
func Publish(ctx context.Context, run *record.Run, status *record.Status) error {
	s, err := analysis.Analyze(ctx, run, status)
	if err != nil {
		return err
	}
	for _, file := range []struct {
		key   string
		write func(io.Writer, *summary.Summary) error
	}{{record.SummaryKey, JSON}, {record.ReportKey, HTML}} {
		var out bytes.Buffer
		if err := file.write(&out, s); err != nil {
			return fmt.Errorf("%s: %w", file.key, err)
		}
		if err := run.Store.Put(ctx, file.key, out.Bytes()); err != nil {
			return err
		}
	}
	return nil
}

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
