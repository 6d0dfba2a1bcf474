package record

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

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

// expand opens a chunk. It first finds how far that expands beyond maxRatio, which takes little time beside decoding it.
func expand(chunk []byte) (text io.Reader, excess int64, err error) {
	zr, err := gzip.NewReader(bytes.NewReader(chunk))
	if err != nil {
		return nil, 0, err
	}
	usual := maxRatio * int64(len(chunk))
	var head bytes.Buffer
	size, err := io.CopyN(&head, zr, maxLine)
	if errors.Is(err, io.EOF) {
		return &head, max(size-usual, 0), nil
	} else if err != nil {
		return nil, 0, err
	}
	rest, err := io.CopyN(io.Discard, zr, min(usual+maxExcess, maxChunk)-size+1)
	if err == nil {
		return nil, 0, errExpands
	} else if !errors.Is(err, io.EOF) {
		return nil, 0, err
	}
	return zr, max(size+rest-usual, 0), zr.Reset(bytes.NewReader(chunk))
}

// decodeLines calls each for every line, until that returns false.
func decodeLines(text io.Reader, each func(Line) bool) error {
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, maxLine)
	for number := 1; lines.Scan(); number++ {
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		line, err := Decode[Line](lines.Bytes())
		if err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
		if !each(line) {
			return nil
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("a line is past the limit of %d MiB", maxLine>>20)
	}
	return lines.Err()
}

// DecodeLines calls each for every line of a chunk.
func DecodeLines(chunk []byte, each func(Line)) error {
	text, _, err := expand(chunk)
	if err != nil {
		return err
	}
	return decodeLines(text, func(line Line) bool { each(line); return true })
}

// reading is a chunk that is being decoded, a little ahead of its reader.
type reading struct {
	// excess is set before the first line is sent, and err before lines is closed.
	lines  chan Line
	excess int64
	err    error
}

func (c *reading) decode(ctx context.Context, s store.Store, key string) {
	defer close(c.lines)
	var chunk []byte
	if chunk, c.err = s.Get(ctx, key); c.err != nil {
		return
	}
	text, excess, err := expand(chunk)
	if c.excess = excess; err == nil {
		err = decodeLines(text, func(line Line) bool {
			select {
			case c.lines <- line:
				return true
			case <-ctx.Done():
				c.err = ctx.Err()
				return false
			}
		})
	}
	if err != nil {
		c.err = damaged(key, err)
	}
}

// spent is how much of each limit a series has used.
type spent struct {
	excess int64
	kept   int
	count  uint64
}

func (s *spent) add(line Line) error {
	if iv := line.Interval; iv != nil {
		if s.count += max(iv.Ops, iv.Latency.Count(), iv.Errors); s.count > MaxCount {
			return fmt.Errorf("its series is past the limit of %g operations", MaxCount)
		}
	}
	if line.Sample != nil || line.Event != nil {
		s.kept++
	}
	if s.kept > maxKept {
		return fmt.Errorf("its series is past the limit of %d samples and events", maxKept)
	}
	return nil
}

// Lines calls each for every line of an attempt's series, in order. It fetches and decodes a few
// chunks at once: a large run has far too many to wait for, and decoding is most of a report's work.
func (r *Run) Lines(ctx context.Context, a Attempt, each func(Line)) error {
	const together, ahead = 16, 256
	var decoders sync.WaitGroup
	defer decoders.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var used spent
	for keys := range slices.Chunk(a.Series, together) {
		chunks := make([]reading, len(keys))
		for i, key := range keys {
			chunks[i].lines = make(chan Line, ahead)
			decoders.Go(func() { chunks[i].decode(ctx, r.Store, key) })
		}
		for i, key := range keys {
			c := &chunks[i]
			line, more := <-c.lines
			if used.excess += c.excess; used.excess > maxExcess {
				return damaged(key, errExpands)
			}
			for ; more; line, more = <-c.lines {
				if err := used.add(line); err != nil {
					return damaged(key, err)
				}
				each(line)
			}
			if c.err != nil {
				return c.err
			}
		}
	}
	return nil
}
