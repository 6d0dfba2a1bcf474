package fio

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"hcilab/internal/record"
	"hcilab/internal/text"
	"hcilab/internal/workload"
)

// Parse reads fio's JSON output, or the folder in which an agent left it.
// Notices may surround it, and of several status dumps the last one counts.
func (Tool) Parse(path string) ([]record.Total, error) {
	path, err := workload.OutputFile(path, outputName)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	if err := workload.CheckSize(file); err != nil {
		return nil, err
	}
	last, err := readDumps(text.NewReader(file))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	jobs := last.finalJobs()
	if len(jobs) > workload.MaxJobs {
		return nil, fmt.Errorf("%s: %w", path, workload.ErrTooManyJobs)
	}
	slots := last.slots(jobs)
	var totals []record.Total
	for i, j := range jobs {
		if j.Error != 0 && j.Errors == 0 {
			return nil, fmt.Errorf("%s: the job %s ended with error %d, so its figures are not a measurement; mend the job and run it again", path, j.Name, j.Error)
		}
		totals = append(totals, j.finalTotals(slots[i])...)
	}
	if len(totals) == 0 {
		return nil, fmt.Errorf("%s: fio did no I/O in this run", path)
	}
	return totals, nil
}

// The limits on one JSON document. A job's report has about 30 objects.
const (
	maxDump    = 256 << 20
	maxObjects = 1_000_000
	marker     = `"fio version"`
)

// readDumps gives the final document. It holds little more than one at a time, since status dumps can run to gigabytes.
func readDumps(r io.Reader) (*dump, error) {
	const pieceBytes = 1 << 20
	lines := bufio.NewReader(r)
	var last *dump
	var piece []byte
	var textual bool
	// lineStart says that the next bytes begin a line, and inside that the line before leaves JSON open.
	for lineStart, inside := true, false; ; {
		line, err := lines.ReadSlice('\n')
		ended := errors.Is(err, io.EOF)
		if err != nil && !ended && !errors.Is(err, bufio.ErrBufferFull) {
			return nil, err
		}
		if ended {
			piece = append(piece, line...)
		}
		if ended || (len(piece) > pieceBytes && lineStart && !inside && !bytes.ContainsAny(line[:1], " \t\r\n\"}]")) {
			textual = textual || bytes.Contains(piece, []byte("Run status group")) || bytes.Contains(piece, []byte(";fio-"))
			var fault error
			if last, fault = lastDump(last, piece); fault != nil {
				return nil, fault
			}
			piece = piece[:0]
		}
		switch {
		case ended && last != nil:
			return last, nil
		case ended && textual:
			return nil, errors.New("this is fio's text output; run fio with --output-format=json+")
		case ended, last == nil && len(line) == lines.Size() && bytes.IndexByte(line, 0) >= 0:
			return nil, workload.ErrForeign
		case len(piece) > maxDump:
			return nil, fmt.Errorf("it holds a document past the limit of %d MiB", maxDump>>20)
		}
		if filled := bytes.TrimSpace(line); len(filled) > 0 {
			inside = bytes.ContainsAny(filled[len(filled)-1:], ",:[{")
		}
		piece, lineStart = append(piece, line...), err == nil
	}
}

// lastDump finds the final document after last, if there is one, and makes sure that all are of one run.
func lastDump(last *dump, data []byte) (*dump, error) {
	if bytes.Count(data, []byte("{")) > maxObjects && bytes.Contains(data, []byte(marker)) {
		return nil, fmt.Errorf("it holds a document past the limit of %d objects", maxObjects)
	}
	for at := bytes.Index(data, []byte(marker)); at >= 0; at = bytes.Index(data, []byte(marker)) {
		// fio writes its version first, but a formatter may have sorted the keys.
		open := bytes.LastIndex(data[:at], []byte("\n{")) + 1
		if open == 0 {
			open = max(bytes.IndexByte(data[:at], '{'), 0)
		}
		var d dump
		dec := json.NewDecoder(bytes.NewReader(data[open:]))
		switch err := dec.Decode(&d); {
		case errors.Is(err, io.ErrUnexpectedEOF):
			return nil, errors.New("fio's JSON is cut off; copy the whole file, or let fio finish")
		case err != nil:
			return nil, fmt.Errorf("fio's JSON is damaged or cut off: %w", err)
		case last != nil && !d.follows(last):
			return nil, errors.New("it holds the output of several fio runs; put each in a file of its own")
		}
		last, data = &d, data[open+int(dec.InputOffset()):]
	}
	if last != nil && bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		return nil, errors.New("fio's JSON is cut off; copy the whole file, or let fio finish")
	}
	return last, nil
}

// follows reports whether d can be a later dump of the run that gave earlier.
func (d *dump) follows(earlier *dump) bool {
	if len(d.Jobs) == 0 || len(d.Jobs) != len(earlier.Jobs) {
		return false
	}
	now, then := d.Jobs[0], earlier.Jobs[0]
	// Both are whole seconds, so the start that they imply can move by two.
	drift := (d.Timestamp - now.Elapsed) - (earlier.Timestamp - then.Elapsed)
	return now.Name == then.Name && (then.StartMs == 0 || now.StartMs == then.StartMs) && now.Elapsed >= then.Elapsed && max(drift, -drift) <= 2
}
