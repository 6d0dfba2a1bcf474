package fio

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
)

// scanner reads the status dumps of a running fio. One of 32 jobs is about a megabyte, which costs
// encoding/json several percent of a core each second. It takes only what the series needs, checks
// that the rest is JSON, and gives up on anything that fio does not usually write.
type scanner struct {
	data []byte
	at   int
	// Giving up also uses up the data, which ends every loop.
	gaveUp  bool
	scratch bins
}

// status decodes a dump. It gives nil for one that a notice has torn.
func (s *scanner) status(document []byte) *dump {
	if d := s.dump(document); !s.gaveUp {
		return d
	}
	return decode(document)
}

// decode gives all of the last dump that begins in a document, or nil.
func decode(document []byte) *dump {
	var d dump
	if json.Unmarshal(document[bytes.LastIndex(document, []byte("\n{\n"))+1:], &d) != nil {
		return nil
	}
	return &d
}

func (s *scanner) dump(document []byte) *dump {
	s.data, s.at, s.gaveUp = document, 0, false
	var d dump
	for more := s.first('{', '}'); more; more = s.next('}') {
		switch string(s.key()) {
		case "timestamp_ms":
			d.TimestampMs = int64(s.count())
		case "jobs":
			for more := s.first('[', ']'); more; more = s.next(']') {
				d.Jobs = append(d.Jobs, s.job())
			}
		default:
			s.skip()
		}
	}
	s.peek()
	s.require(s.at == len(s.data))
	return &d
}

func (s *scanner) job() (j jobStats) {
	for more := s.first('{', '}'); more; more = s.next('}') {
		switch string(s.key()) {
		case "jobname":
			j.Name = string(s.text())
		case "total_err":
			j.Errors = s.count()
		case "job_start":
			j.StartMs = int64(s.count())
		case "read":
			j.Read = s.direction()
		case "write":
			j.Write = s.direction()
		case "trim":
			j.Trim = s.direction()
		case "mixed":
			j.Mixed = s.direction()
		case "sync":
			j.Sync = s.direction()
		default:
			s.skip()
		}
	}
	return j
}

func (s *scanner) direction() *directionStats {
	var d directionStats
	for more := s.first('{', '}'); more; more = s.next('}') {
		switch string(s.key()) {
		case "io_bytes":
			d.Bytes = s.count()
		case "runtime":
			d.RuntimeMs = int64(s.count())
		case "total_ios":
			d.Issued = s.count()
		case "lat_ns":
			d.Latency = s.latency()
		default:
			s.skip()
		}
	}
	return &d
}

func (s *scanner) latency() (l latencyStats) {
	for more := s.first('{', '}'); more; more = s.next('}') {
		switch string(s.key()) {
		case "max":
			l.Max = s.float()
		case "mean":
			l.Mean = s.float()
		case "bins":
			l.Bins = s.bins()
		default:
			s.skip()
		}
	}
	return l
}

func (s *scanner) bins() bins {
	all := s.scratch[:0]
	for more := s.first('{', '}'); more; more = s.next('}') {
		s.require(s.take('"'))
		ns := s.whole()
		s.require(s.is('"') && s.take(':') && (len(all) == 0 || ns > all[len(all)-1].ns))
		all = append(all, bin{ns, s.count()})
	}
	s.scratch = all
	return slices.Clone(all)
}

func (s *scanner) skip() {
	switch s.peek() {
	case '{':
		for more := s.first('{', '}'); more; more = s.next('}') {
			s.key()
			s.skip()
		}
	case '[':
		for more := s.first('[', ']'); more; more = s.next(']') {
			s.skip()
		}
	case '"':
		s.text()
	default:
		s.number()
	}
}

// first enters an object or a list, and next steps through it. Both report whether an element follows.
func (s *scanner) first(open, end byte) bool { return s.require(s.take(open)) && !s.take(end) }

func (s *scanner) next(end byte) bool {
	more := s.take(',')
	s.require(more || s.take(end))
	return more
}

func (s *scanner) key() []byte {
	key := s.text()
	s.require(s.take(':'))
	return key
}

// text reads a string of printable ASCII without escapes.
func (s *scanner) text() []byte {
	s.require(s.take('"'))
	rest := s.data[s.at:]
	n := slices.IndexFunc(rest, func(c byte) bool { return c == '"' || c == '\\' || c < ' ' || c > '~' })
	if !s.require(n >= 0 && rest[n] == '"') {
		return nil
	}
	s.at += n + 1
	return rest[:n]
}

func (s *scanner) float() float64 {
	f, err := strconv.ParseFloat(string(s.number()), 64)
	s.require(err == nil)
	return f
}

// number reads one without an exponent.
func (s *scanner) number() []byte {
	s.peek()
	from := s.at
	s.is('-')
	if s.whole(); s.is('.') {
		s.digits()
	}
	return s.data[from:s.at]
}

func (s *scanner) count() uint64 {
	s.peek()
	return s.whole()
}

// whole reads a number that is sure to fit an int64.
func (s *scanner) whole() uint64 {
	const mostDigits = 18
	n, length := s.digits()
	s.require(length <= mostDigits && (length <= 1 || s.data[s.at-length] != '0'))
	return n
}

func (s *scanner) digits() (n uint64, length int) {
	for _, c := range s.data[s.at:] {
		if c-'0' > 9 {
			break
		}
		n, length = n*10+uint64(c-'0'), length+1
	}
	s.at += length
	s.require(length > 0)
	return n, length
}

// peek passes over space, and gives the next byte or 0.
func (s *scanner) peek() byte {
	for i, c := range s.data[s.at:] {
		if c != ' ' && c != '\n' {
			s.at += i
			return c
		}
	}
	s.at = len(s.data)
	return 0
}

// take passes over space and then c, and is over c alone. Both report whether it was there.
func (s *scanner) take(c byte) bool { return s.peek() == c && s.is(c) }

func (s *scanner) is(c byte) bool {
	if s.at == len(s.data) || s.data[s.at] != c {
		return false
	}
	s.at++
	return true
}

func (s *scanner) require(ok bool) bool {
	if !ok {
		s.at, s.gaveUp = len(s.data), true
	}
	return ok
}
