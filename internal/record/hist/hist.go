// Package hist is a mergeable latency histogram.
//
// Buckets are log-linear, 64 to each power of two of nanoseconds, so a value is
// known to within 0.8%. They are the same as fio's, which makes its bins
// convert without further loss.
package hist

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"iter"
	"math"
	"math/bits"
	"slices"
)

const (
	subBits = 6
	sub     = 1 << subBits
	buckets = (65 - subBits) * sub
)

// Histogram counts latencies. The zero value is empty. Copy one with Merge.
type Histogram struct {
	first  int // the bucket that counts[0] stands for
	counts []uint64
	total  uint64
}

func index(ns uint64) int {
	shift := max(bits.Len64(ns)-subBits-1, 0)
	return shift*sub + int(ns>>shift)
}

// middle is the value that stands for a bucket.
func middle(i int) uint64 {
	shift := max(i/sub-1, 0)
	return uint64(i-shift*sub)<<shift + 1<<shift/2
}

// Add counts n operations that each took ns nanoseconds.
func (h *Histogram) Add(ns, n uint64) { h.add(index(ns), n) }

func (h *Histogram) add(i int, n uint64) {
	if n > 0 {
		h.cover(i, i)[0] += n
		h.total = sum(h.total, n)
	}
}

// cover gives the counts of the buckets from first to last, and makes those that are missing.
func (h *Histogram) cover(first, last int) []uint64 {
	switch {
	case len(h.counts) == 0:
		h.first = first
	case first < h.first:
		lowest := max(first-sub, 0)
		h.counts = slices.Concat(make([]uint64, h.first-lowest), h.counts)
		h.first = lowest
	}
	if short := last - h.first + 1 - len(h.counts); short > 0 {
		h.counts = append(h.counts, make([]uint64, short)...)
	}
	return h.counts[first-h.first : last-h.first+1]
}

// sum stops at the largest number, so that no total can wrap round to a likely one.
func sum(a, b uint64) uint64 { return a + min(b, math.MaxUint64-a) }

// Merge adds o's counts to h. A nil o is empty.
func (h *Histogram) Merge(o *Histogram) {
	if o.Count() == 0 {
		return
	}
	counts := h.cover(o.first, o.first+len(o.counts)-1)[:len(o.counts)]
	for i, n := range o.counts {
		counts[i] += n
	}
	h.total = sum(h.total, o.total)
}

// AddEvenly counts n operations whose latencies are spread evenly from low to high.
func (h *Histogram) AddEvenly(low, high float64, n uint64) {
	step := (high - low) / float64(n)
	for done := uint64(0); done < n; {
		i, upTo := index(uint64(low+(float64(done)+0.5)*step)), n
		if step > 0 {
			end := float64(middle(i) + (1<<max(i/sub-1, 0)+1)/2)
			upTo = max(uint64(min(math.Round((end-low)/step), float64(n))), done+1)
		}
		h.add(i, upTo-done)
		done = upTo
	}
}

// Top is the middle of the highest occupied bucket, or 0.
func (h *Histogram) Top() uint64 {
	if h.Count() == 0 {
		return 0
	}
	return middle(h.first + len(h.counts) - 1)
}

// Count is the number of operations.
func (h *Histogram) Count() uint64 {
	if h == nil {
		return 0
	}
	return h.total
}

// All yields each occupied bucket's middle, in nanoseconds, and its count, in rising order.
func (h *Histogram) All() iter.Seq2[uint64, uint64] {
	return func(yield func(ns, n uint64) bool) {
		if h == nil {
			return
		}
		for i, n := range h.counts {
			if n > 0 && !yield(middle(h.first+i), n) {
				return
			}
		}
	}
}

// Quantile is the latency in nanoseconds that a share q of the operations did
// not exceed (nearest rank). It is 0 for an empty histogram.
func (h *Histogram) Quantile(q float64) uint64 {
	// The small subtraction keeps 0.95*100 from rounding up to rank 96.
	rank := uint64(max(math.Ceil(q*float64(h.Count())-1e-6), 1))
	var seen, last uint64
	for ns, n := range h.All() {
		if seen, last = seen+n, ns; seen >= rank {
			break
		}
	}
	return last
}

// MarshalText writes base64 of varint pairs: the distance from the previous
// occupied bucket, and the count.
func (h Histogram) MarshalText() ([]byte, error) {
	var raw []byte
	previous := 0
	for i, n := range h.counts {
		if n > 0 {
			raw = binary.AppendUvarint(binary.AppendUvarint(raw, uint64(h.first+i-previous)), n)
			previous = h.first + i
		}
	}
	return base64.RawStdEncoding.AppendEncode(nil, raw), nil
}

var errDamaged = errors.New("damaged histogram")

// UnmarshalText reads what MarshalText wrote.
func (h *Histogram) UnmarshalText(text []byte) error {
	raw, err := base64.RawStdEncoding.AppendDecode(make([]byte, 0, 2048), text)
	if err != nil {
		return errDamaged
	}
	// The first pass finds the span, so that the counts are allocated once.
	first, last := buckets, 0
	for i, rest := 0, raw; len(rest) > 0; {
		step, n, size := pair(rest)
		if size == 0 || step >= uint64(buckets-i) {
			return errDamaged
		}
		if i, rest = i+int(step), rest[size:]; n > 0 {
			first, last = min(first, i), i
		}
	}
	if *h = (Histogram{}); first > last {
		return nil
	}
	counts, total := make([]uint64, last-first+1), uint64(0)
	for i := -first; len(raw) > 0; {
		step, n, size := pair(raw)
		if i, raw = i+int(step), raw[size:]; n > 0 {
			counts[i] += n
			total = sum(total, n)
		}
	}
	*h = Histogram{first, counts, total}
	return nil
}

// pair reads two varints. size is 0 if they are damaged.
func pair(raw []byte) (step, n uint64, size int) {
	if len(raw) >= 2 && raw[0]|raw[1] < 0x80 {
		return uint64(raw[0]), uint64(raw[1]), 2
	}
	step, a := binary.Uvarint(raw)
	if a <= 0 {
		return 0, 0, 0
	}
	n, b := binary.Uvarint(raw[a:])
	if b <= 0 {
		return 0, 0, 0
	}
	return step, n, a + b
}
