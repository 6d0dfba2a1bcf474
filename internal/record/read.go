package record

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"

	"hcilab/internal/store"
)

// The limits on how much reading a record may take.
const (
	// maxElements bounds the elements and fields in one JSON record, each of which takes far more memory than its text.
	maxElements = 2_000_000
	maxLine     = 1 << 20
	maxChunk    = 256 << 20
	// A series may expand to maxRatio times its stored size, and by maxExcess beyond that.
	maxRatio  = 100
	maxExcess = 64 << 20
	// maxKept bounds a series' samples and events, which readers hold on to. It is one for each second of MaxSpan, and more.
	maxKept = 8_000_000
)

// Decode reads a JSON record, and holds it to the limits.
func Decode[T any](data []byte) (v T, err error) {
	if bytes.Count(data, []byte(",")) > maxElements {
		return v, fmt.Errorf("it is past the limit of %d values", maxElements)
	}
	if err := json.Unmarshal(data, &v); err != nil {
		return v, err
	}
	return v, Check(&v)
}

// Get reads a JSON record that must be there.
func Get[T any](ctx context.Context, s store.Store, key string) (v T, err error) {
	data, err := s.Get(ctx, key)
	if err != nil {
		return v, err
	}
	if v, err = Decode[T](data); err != nil {
		return v, damaged(key, err)
	}
	return v, nil
}

func damaged(key string, err error) error { return fmt.Errorf("%s is damaged: %w", key, err) }

var errExpands = fmt.Errorf("it expands past the limit: %d MiB for a chunk, and for a series %d times its stored size plus %d MiB", maxChunk>>20, maxRatio, maxExcess>>20)

// chunk is a fetched chunk of a series. Its buffers serve for one after another.
type chunk struct {
	zr   gzip.Reader
	head bytes.Buffer
	// text is head, or zr for a chunk too long for that.
	text io.Reader
	// excess is how far it expands beyond maxRatio.
	excess int64
	// fetched gets the outcome of its fetch.
	fetched chan error
}

var chunks = sync.Pool{New: func() any { return new(chunk) }}

func (c *chunk) fetch(ctx context.Context, s store.Store, key string) error {
	stored, err := s.Get(ctx, key)
	if err != nil {
		return err
	}
	if err := c.expand(stored); err != nil {
		return damaged(key, err)
	}
	return nil
}

// expand finds how far a chunk expands before any of it is decoded.
func (c *chunk) expand(stored []byte) error {
	if err := c.zr.Reset(bytes.NewReader(stored)); err != nil {
		return err
	}
	c.head.Reset()
	usual := maxRatio * int64(len(stored))
	size, err := c.head.ReadFrom(io.LimitReader(&c.zr, maxLine))
	if err != nil || size < maxLine {
		c.text, c.excess = &c.head, max(size-usual, 0)
		return err
	}
	rest, err := io.CopyN(io.Discard, &c.zr, min(usual+maxExcess, maxChunk)-size+1)
	if err == nil {
		return errExpands
	} else if !errors.Is(err, io.EOF) {
		return err
	}
	c.text, c.excess = &c.zr, max(size+rest-usual, 0)
	return c.zr.Reset(bytes.NewReader(stored))
}

// reader decodes the chunks of one series.
type reader struct {
	*scanner
	buffer []byte
	// These are how much of each limit the series has used.
	excess int64
	kept   int
	ops    uint64
}

func (r *reader) read(c *chunk, each func(Line)) error {
	if r.excess += c.excess; r.excess > maxExcess {
		return errExpands
	}
	lines := bufio.NewScanner(c.text)
	lines.Buffer(r.buffer, maxLine)
	for number := 1; lines.Scan(); number++ {
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		line, err := r.decode(lines.Bytes())
		if err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
		if err := r.spend(line); err != nil {
			return err
		}
		each(line)
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("a line is past the limit of %d MiB", maxLine>>20)
	}
	return lines.Err()
}

func (r *reader) spend(line Line) error {
	if iv := line.Interval; iv != nil {
		if r.ops += max(iv.Ops, iv.Latency.Count(), iv.Errors); r.ops > MaxCount {
			return fmt.Errorf("its series is past the limit of %g operations", MaxCount)
		}
	}
	if line.Sample != nil || line.Event != nil {
		r.kept++
	}
	if r.kept > maxKept {
		return fmt.Errorf("its series is past the limit of %d samples and events", maxKept)
	}
	return nil
}

// Lines calls each for every line of an attempt's series, in order. The lines are the caller's to keep.
// It fetches and expands a few chunks ahead, since a large run has far too many to wait for.
func (r *Run) Lines(ctx context.Context, a Attempt, each func(Line)) error {
	const together = 16
	var fetchers sync.WaitGroup
	defer fetchers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	series := reader{scanner: newScanner(), buffer: make([]byte, 32<<10)}
	var ahead []*chunk
	for i, key := range a.Series {
		for _, next := range a.Series[i+len(ahead) : min(i+together, len(a.Series))] {
			c := chunks.Get().(*chunk)
			c.fetched, ahead = make(chan error, 1), append(ahead, c)
			fetchers.Go(func() { c.fetched <- c.fetch(ctx, r.Store, next) })
		}
		c := ahead[0]
		if err := cmp.Or(<-c.fetched, ctx.Err()); err != nil {
			return err
		}
		if err := series.read(c, each); err != nil {
			return damaged(key, err)
		}
		chunks.Put(c)
		ahead = ahead[1:]
	}
	return nil
}
