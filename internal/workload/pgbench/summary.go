package pgbench

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"hcilab/internal/record"
	"hcilab/internal/workload"
)

// The lines of a summary. Those about one script start with a dash, and so match none of these.
var (
	startLine     = regexp.MustCompile(`^(transaction type: |pgbench \(\d|progress: \d.* tps, )`)
	processedLine = regexp.MustCompile(`^number of transactions actually processed: (\d+)(?:/(\d+))?$`)
	failedLine    = regexp.MustCompile(`^number of failed transactions: (\d+) `)
	skippedLine   = regexp.MustCompile(`^number of transactions skipped: (\d+) `)
	// With failures and no --progress, the average is marked as including them, and is not taken.
	latencyLine = regexp.MustCompile(`^latency average = (\d+\.?\d*) ms$`)
	// Before version 14 a rate that includes connecting comes first, and is not taken.
	tpsLine     = regexp.MustCompile(`^tps = (\d+\.?\d*) \((excluding connections establishing|without initial connection time|including reconnection times)\)$`)
	abortedLine = regexp.MustCompile(`Run was aborted|client \d+ (script \d+ )?aborted`)
)

// readSummary reads what pgbench 11 to 18 prints, with or without its standard error.
func readSummary(path string) (record.Total, error) {
	total := record.Total{Name: "pgbench", Direction: record.Transaction}
	var started, counted, rated bool
	var wanted, skipped uint64
	var aborted string
	count := func(digits string) uint64 {
		n, _ := strconv.ParseUint(digits, 10, 64)
		return n
	}
	err := workload.Lines(path, func(raw []byte) (err error) {
		line := strings.Join(strings.Fields(string(raw)), " ")
		if startLine.MatchString(line) {
			started = true
		} else if m := processedLine.FindStringSubmatch(line); m != nil {
			if counted {
				return errors.New("a second pgbench run starts here; give each run a file of its own")
			}
			counted, total.Ops, wanted = true, count(m[1]), count(m[2])
		} else if m := failedLine.FindStringSubmatch(line); m != nil {
			total.Errors = count(m[1])
		} else if m := skippedLine.FindStringSubmatch(line); m != nil {
			skipped = count(m[1])
		} else if m := latencyLine.FindStringSubmatch(line); m != nil {
			total.MeanNs, err = strconv.ParseFloat(m[1]+"e6", 64)
		} else if m := tpsLine.FindStringSubmatch(line); m != nil {
			rated = true
			total.OpsPerS, err = strconv.ParseFloat(m[1], 64)
		} else if strings.HasPrefix(line, "rate limit schedule lag:") {
			total.Origin.FromDue = true
		} else if aborted == "" && abortedLine.MatchString(line) {
			aborted = line
		}
		return err
	})
	switch {
	case err != nil:
		return total, err
	case !started && !counted:
		return total, workload.Foreign(path)
	case aborted != "":
		return total, fmt.Errorf("%s is from a pgbench run that was aborted, so its figures are not valid: %s", path, aborted)
	case counted && total.Ops == 0:
		return total, fmt.Errorf("%s: pgbench completed no transaction", path)
	case !counted || !rated || total.OpsPerS == 0:
		return total, fmt.Errorf("%s is cut short: pgbench's summary needs its count of transactions and its final `tps =` line", path)
	case total.Ops+total.Errors+skipped < wanted:
		return total, fmt.Errorf("%s is from a pgbench run that was aborted after %d of %d transactions", path, total.Ops, wanted)
	}
	total.Seconds, total.Origin.Notes = float64(total.Ops)/total.OpsPerS, skippedNote(skipped)
	return total, nil
}

func skippedNote(skipped uint64) []string {
	if skipped == 0 {
		return nil
	}
	return []string{fmt.Sprintf("Warning: pgbench skipped %d transactions that were already past --latency-limit. They are in no figure.", skipped)}
}
