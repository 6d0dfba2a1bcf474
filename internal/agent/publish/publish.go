// Package publish stores a run's summary and its report beside its record.
package publish

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"hcilab/internal/analysis"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/record"
	"hcilab/internal/render/report"
)

// Report analyses a run and stores summary.json, then report.html.
func Report(ctx context.Context, run *record.Run, status *record.Status) error {
	s, err := analysis.Analyze(ctx, run, status)
	if err != nil {
		return err
	}
	for _, file := range []struct {
		key   string
		write func(io.Writer, *summary.Summary) error
	}{{record.SummaryKey, report.JSON}, {record.ReportKey, report.HTML}} {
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
