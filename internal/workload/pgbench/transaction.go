package pgbench

import "hcilab/internal/record/hist"

// transaction is one line of pgbench's log:
//
//	client number latency script seconds microseconds [lag] [retries]
//
// where a word stands for the latency of one that was skipped or failed.
type transaction struct {
	client, number          int64
	latencyUs, endUs, lagUs int64
	skipped, failed         bool
}

// parseTransaction allocates nothing, since it runs for every transaction in the guest under test.
func parseTransaction(line []byte) (t transaction, ok bool) {
	var fields [8]int64
	count := 0
	for i := 0; i < len(line); i++ {
		from, number, digits := i, int64(0), true
		for ; i < len(line) && line[i] != ' ' && line[i] != '\t'; i++ {
			digits = digits && line[i]-'0' <= 9
			number = number*10 + int64(line[i]-'0')
		}
		switch word := line[from:i]; {
		case len(word) == 0:
			continue
		case count == len(fields) || len(word) > 15:
			return t, false
		case digits:
			fields[count] = number
		case count != 2:
			return t, false
		case string(word) == "skipped":
			t.skipped = true
		case string(word) == "failed", string(word) == "serialization", string(word) == "deadlock", string(word) == "other":
			t.failed = true
		default:
			return t, false
		}
		count++
	}
	t.client, t.number, t.latencyUs, t.endUs, t.lagUs = fields[0], fields[1], fields[2], fields[4]*1e6+fields[5], fields[6]
	return t, count >= 6 && fields[0] < 1e6 && fields[4] < 1e11 && fields[5] < 1e6
}

// tally sums transactions. Latencies are those of the successful ones, as in pgbench's summary.
type tally struct {
	Ops, Errors, skipped uint64
	maxUs, lagUs         int64
	// sumNs is no integer, which a damaged log could wrap round.
	sumNs float64
	// firstUs is the earliest start and lastUs the latest end, in Unix time; 0 if there is none.
	firstUs, lastUs int64
	latency         hist.Histogram
}

func (a *tally) cover(fromUs, toUs int64) {
	if fromUs != 0 && (a.firstUs == 0 || fromUs < a.firstUs) {
		a.firstUs = fromUs
	}
	a.lastUs = max(a.lastUs, toUs)
}

func (a *tally) add(t transaction) {
	a.cover(t.endUs-t.latencyUs, t.endUs)
	switch {
	case t.failed:
		a.Errors++
	case t.skipped:
		a.skipped++
	default:
		a.Ops++
		a.sumNs, a.maxUs, a.lagUs = a.sumNs+float64(t.latencyUs)*1000, max(a.maxUs, t.latencyUs), a.lagUs+t.lagUs
		a.latency.Add(uint64(t.latencyUs)*1000, 1)
	}
}

func (a *tally) merge(b *tally) {
	a.Ops, a.Errors, a.skipped = a.Ops+b.Ops, a.Errors+b.Errors, a.skipped+b.skipped
	a.sumNs, a.maxUs, a.lagUs = a.sumNs+b.sumNs, max(a.maxUs, b.maxUs), a.lagUs+b.lagUs
	a.cover(b.firstUs, b.lastUs)
	a.latency.Merge(&b.latency)
}
