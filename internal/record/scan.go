package record

import (
	"bytes"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"hcilab/internal/record/hist"
)

// scanner reads intervals, samples and metrics, which are nearly all of a series, several times faster than Decode.
// It takes a line only as EncodeLines writes it, and only within the limits. Any other line
// is left to Decode, which thus alone decides what is refused, and in which words.
type scanner struct {
	line []byte
	at   int
	// declined says that the line is not one for the scanner. What it reads from then on is void.
	declined bool
	// names holds the texts of earlier lines, which later ones repeat.
	names map[string]string
}

func newScanner() *scanner { return &scanner{names: map[string]string{}} }

const maxMs = uint64(MaxSpan / time.Millisecond)

// decode reads a line.
func (s *scanner) decode(text []byte) (Line, error) {
	if line, ok := s.scan(text); ok {
		return line, nil
	}
	return Decode[Line](text)
}

func (s *scanner) scan(text []byte) (line Line, ok bool) {
	s.line, s.at, s.declined = text, 0, false
	switch {
	case s.has(`{"io":{`):
		line.Interval = s.interval()
	case s.has(`{"guest":{`):
		line.Sample = s.sample()
	case s.has(`{"metric":{`):
		line.Metric = s.metric()
	default:
		return line, false
	}
	return line, !s.declined && string(text[s.at:]) == "}}"
}

// The fields are in the order of their types, and one that is absent is zero.
func (s *scanner) interval() *Interval {
	iv := &Interval{
		Entry:        s.name(`"entry":`),
		Job:          s.name(`,"job":`),
		Role:         s.name(`,"role":`),
		Direction:    s.name(`,"dir":`),
		StartMs:      int64(s.count(`,"t0":`, maxMs)),
		EndMs:        int64(s.count(`,"t1":`, maxMs)),
		Ops:          s.count(`,"ops":`, MaxCount),
		Bytes:        s.count(`,"bytes":`, maxBytes),
		Errors:       s.count(`,"errors":`, MaxCount),
		LatencySumNs: s.fraction(`,"lat_sum_ns":`),
		LatencyMaxNs: s.count(`,"lat_max_ns":`, uint64(MaxSpan)),
		Latency:      s.histogram(`,"lat":`),
		TickMaxNs:    s.count(`,"tick_max_ns":`, uint64(MaxSpan)),
	}
	for more := s.has(`,"copies":[`); more; more = s.more() {
		iv.Copies = append(iv.Copies, s.whole(MaxCount))
	}
	if s.has(`,"flushes":{`) {
		iv.Flushes = &Flushes{SumNs: s.fraction(`"sum_ns":`), MaxNs: s.count(`,"max_ns":`, uint64(MaxSpan)), Latency: s.histogram(`,"lat":`)}
		s.require(s.has("}"))
	}
	return iv
}

func (s *scanner) sample() *Sample {
	sample := &Sample{
		StartMs:          int64(s.count(`"t0":`, maxMs)),
		EndMs:            int64(s.count(`,"t1":`, maxMs)),
		BusyPercent:      s.fraction(`,"cpu":`),
		StealPercent:     s.fraction(`,"steal":`),
		IOWaitPercent:    s.fraction(`,"iowait":`),
		MemoryUsedBytes:  s.count(`,"mem_used":`, maxBytes),
		MemoryCacheBytes: s.count(`,"mem_cache":`, maxBytes),
	}
	disks := make([]DiskSample, 0, 16) // on the stack, so that the sample gets no more room than it needs
	for more := s.has(`,"disks":[`); more; more = s.more() {
		s.require(s.has("{"))
		disks = append(disks, DiskSample{
			Role:       s.name(`"role":`),
			Index:      int(s.count(`,"index":`, maxSetting)),
			Reads:      s.count(`,"r":`, MaxCount),
			Writes:     s.count(`,"w":`, MaxCount),
			Merges:     s.count(`,"merges":`, MaxCount),
			ReadBytes:  s.count(`,"r_bytes":`, maxBytes),
			WriteBytes: s.count(`,"w_bytes":`, maxBytes),
			ReadMs:     s.count(`,"r_ms":`, MaxCount),
			WriteMs:    s.count(`,"w_ms":`, MaxCount),
			QueueMs:    s.count(`,"queue_ms":`, MaxCount),
			BusyMs:     s.count(`,"busy_ms":`, MaxCount),
		})
		s.require(s.has("}") && len(disks) <= maxRanges)
	}
	sample.Disks = append(sample.Disks, disks...)
	return sample
}

func (s *scanner) metric() *Metric {
	return &Metric{
		Entry: s.name(`"entry":`),
		AtMs:  int64(s.count(`,"t":`, maxMs)),
		Name:  s.name(`,"name":`),
		Value: s.fraction(`,"value":`),
		Unit:  s.name(`,"unit":`),
	}
}

func (s *scanner) require(ok bool) { s.declined = s.declined || !ok }

// has moves past some text, if that comes next.
func (s *scanner) has(text string) bool {
	end := s.at + len(text)
	if end > len(s.line) || string(s.line[s.at:end]) != text {
		return false
	}
	s.at = end
	return true
}

// field moves past a key, if that comes next. An object's first key, which has no comma, must.
func (s *scanner) field(key string) bool {
	found := s.has(key)
	s.require(found || key[0] == ',')
	return found
}

// more reports whether a list goes on.
func (s *scanner) more() bool {
	more := s.has(",")
	s.require(more || s.has("]"))
	return more && !s.declined
}

// quoted reads up to the next quote, which may be an escaped one.
func (s *scanner) quoted() []byte {
	s.require(s.has(`"`))
	text, _, _ := bytes.Cut(s.line[s.at:], []byte(`"`))
	s.at += len(text)
	s.require(s.has(`"`))
	return text
}

func (s *scanner) name(key string) string {
	const mostNames = 1024
	if !s.field(key) {
		return ""
	}
	text := s.quoted()
	name, known := s.names[string(text)]
	if known {
		return name
	}
	name = string(text)
	s.require(utf8.Valid(text) && !strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || r == '\\' }))
	if !s.declined && len(s.names) < mostNames && len(name) < 256 {
		s.names[name] = name
	}
	return name
}

func (s *scanner) histogram(key string) *hist.Histogram {
	if !s.field(key) {
		return nil
	}
	h, text := new(hist.Histogram), s.quoted()
	// Base64 passes over a carriage return, which JSON does not allow.
	s.require(bytes.IndexByte(text, '\r') < 0 && h.UnmarshalText(text) == nil && checkHistogram(key, h) == nil)
	return h
}

func (s *scanner) count(key string, most uint64) uint64 {
	if !s.field(key) {
		return 0
	}
	return s.whole(most)
}

// whole reads the digits before a number's point.
func (s *scanner) whole(most uint64) uint64 {
	const mostDigits = 19 // which cannot overflow
	from := s.at
	n, digits := s.digits()
	s.require(digits > 0 && digits <= mostDigits && (digits == 1 || s.line[from] != '0') && n <= most)
	return n
}

func (s *scanner) digits() (n uint64, digits int) {
	rest := s.line[s.at:]
	for ; digits < len(rest) && rest[digits]-'0' <= 9; digits++ {
		n = 10*n + uint64(rest[digits]-'0')
	}
	s.at += digits
	return n, digits
}

// fraction reads a number with no sign and no exponent, which is within every limit on fractions.
func (s *scanner) fraction(key string) float64 {
	if !s.field(key) {
		return 0
	}
	from := s.at
	n := s.whole(math.MaxUint64)
	if !s.has(".") {
		return float64(n)
	}
	_, digits := s.digits()
	x, err := strconv.ParseFloat(string(s.line[from:s.at]), 64)
	s.require(digits > 0 && err == nil)
	return x
}
