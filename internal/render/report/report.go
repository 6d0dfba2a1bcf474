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

// JSON writes summary.json.
func JSON(w io.Writer, s *summary.Summary) error {
	enc := json.NewEncoder(w)
	enc.SetIndent("", "  ")
	return enc.Encode(s)
}
