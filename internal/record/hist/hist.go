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
	first, last int // no bucket outside these is occupied, and the last one is
	total       uint64
	// counts has the buckets from first to last. One that was read from text has pairs instead,
	// until it is changed: they take a fraction of the room, and most are only ever merged into others.
	counts []uint64
	pairs  []byte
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
	if h.pairs != nil {
		read := *h
		*h = Histogram{}
		h.Merge(&read)
	}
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
		h.last = last
	}
	return h.counts[first-h.first : last-h.first+1]
}

// sum stops at the largest number, so that no total can wrap round to a likely one.
func sum(a, b uint64) uint64 {
	total, carry := bits.Add64(a, b, 0)
	return total | -carry
}

// Merge adds o's counts to h. A nil o is empty.
func (h *Histogram) Merge(o *Histogram) {
	if o.Count() == 0 {
		return
	}
	first, counts := o.first, h.cover(o.first, o.last)
	for i, n := range o.occupied() {
		counts[i-first] += n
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
	return middle(h.last)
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
		for i, n := range h.occupied() {
			if !yield(middle(i), n) {
				return
			}
		}
	}
}

// occupied yields each occupied bucket and its count, in rising order.
func (h *Histogram) occupied() iter.Seq2[int, uint64] {
	return func(yield func(int, uint64) bool) {
		for i, n := range h.counts {
			if n > 0 && !yield(h.first+i, n) {
				return
			}
		}
		for i, at, pairs := 0, 0, h.pairs; at < len(pairs); {
			step, n, size := uint64(pairs[at]), uint64(pairs[at+1]), 2
			if step|n >= 0x80 {
				step, n, size = pair(pairs[at:])
			}
			if i, at = i+int(step), at+size; n > 0 && !yield(i, n) {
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
	for i, n := range h.occupied() {
		raw, previous = binary.AppendUvarint(binary.AppendUvarint(raw, uint64(i-previous)), n), i
	}
	return base64.RawStdEncoding.AppendEncode(nil, raw), nil
}

var errDamaged = errors.New("damaged histogram")

// UnmarshalText reads what MarshalText wrote.
func (h *Histogram) UnmarshalText(text []byte) error {
	pairs, err := base64.RawStdEncoding.AppendDecode(nil, text)
	if err != nil {
		return errDamaged
	}
	first, last, total := buckets, 0, uint64(0)
	for i, at := 0, 0; at < len(pairs); {
		if at+1 == len(pairs) {
			return errDamaged
		}
		step, n, size := uint64(pairs[at]), uint64(pairs[at+1]), 2
		if step|n >= 0x80 {
			step, n, size = pair(pairs[at:])
		}
		if size == 0 || step >= uint64(buckets-i) {
			return errDamaged
		}
		if i, at = i+int(step), at+size; n > 0 {
			first, last, total = min(first, i), i, sum(total, n)
		}
	}
	if *h = (Histogram{}); total > 0 {
		*h = Histogram{first: first, last: last, total: total, pairs: pairs}
	}
	return nil
}

// pair reads two varints. size is 0 if they are damaged. Most pairs are two bytes, which callers read without the call.
func pair(raw []byte) (step, n uint64, size int) {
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
