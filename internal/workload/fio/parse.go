package fio

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"hcilab/internal/record"
	"hcilab/internal/workload"
)

// Parse reads fio's JSON output, or the folder in which an agent left it.
// Notices may surround it, and of several status dumps the last one counts.
func (Tool) Parse(path string) ([]record.Total, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		if _, err := os.Stat(filepath.Join(path, outputName)); err != nil {
			return nil, fmt.Errorf("%s: %w", path, workload.ErrForeign)
		}
		path = filepath.Join(path, outputName)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	last, err := lastDump(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var totals []record.Total
	for _, j := range slices.Concat(last.Jobs, finalClientStats(last)) {
		own := j.totals("")
		if j.Error != 0 && j.Errors == 0 {
			return nil, fmt.Errorf("%s: the job %s ended with error %d, so its figures are not a measurement; mend the job and run it again", path, j.Name, j.Error)
		}
		totals = append(totals, own...)
	}
	if len(totals) == 0 {
		return nil, fmt.Errorf("%s: fio did no I/O in this run", path)
	}
	return totals, nil
}

// lastDump finds the final document, and makes sure that all are of one run.
func lastDump(data []byte) (*dump, error) {
	const marker = `"fio version"`
	var last *dump
	for {
		at := bytes.Index(data, []byte(marker))
		if at < 0 {
			break
		}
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
	switch {
	case last != nil && bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")):
		return nil, errors.New("fio's JSON is cut off; copy the whole file, or let fio finish")
	case last != nil:
		return last, nil
	case bytes.Contains(data, []byte("Run status group")) || bytes.Contains(data, []byte(";fio-")):
		return nil, errors.New("this is fio's text output; run fio with --output-format=json+")
	}
	return nil, workload.ErrForeign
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

// finalClientStats picks each server's final figures. In client mode fio puts
// every status report into one list, beside its own sum of them.
func finalClientStats(d *dump) []jobStats {
	reports := map[string][]jobStats{}
	var order []string
	for _, j := range d.ClientStats {
		if j.Name == "All clients" {
			continue
		}
		key := fmt.Sprint(j.Host, j.Port, j.Name, j.Group, j.Options)
		if reports[key] == nil {
			order = append(order, key)
		}
		reports[key] = append(reports[key], j)
	}
	var final []jobStats
	for _, key := range order {
		all := reports[key]
		last := all[len(all)-1]
		// A group's runtime is the sum of its workers'. Otherwise each worker reports alone.
		workers := 1
		if grouped := 2*last.RuntimeMs > 3*last.longestMs(); !grouped {
			workers = numjobs(last.Options, d.Global)
		}
		final = append(final, all[max(len(all)-workers, 0):]...)
	}
	return final
}

// numjobs is a job's own setting or the global one. With several servers the
// global options are a list.
func numjobs(own map[string]string, global json.RawMessage) int {
	var one struct{ Numjobs string }
	var many []struct{ Numjobs string }
	if json.Unmarshal(global, &one) != nil && json.Unmarshal(global, &many) == nil && len(many) > 0 {
		one = many[0]
	}
	for _, value := range []string{own["numjobs"], one.Numjobs} {
		if n, err := strconv.Atoi(value); err == nil && n > 0 {
			return n
		}
	}
	return 1
}
