package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"

	"hcilab/internal/durable"
	"hcilab/internal/store"
)

// spool uploads objects in the order given, so a marker never precedes its data.
// While the store answers they pass through memory, because the boot disk is
// on the storage under test. While it does not, they wait on disk.
type spool struct {
	dir   string
	store store.Store
	log   *log.Logger

	mu    sync.Mutex
	queue []*item
	next  int
	// changed is closed and replaced whenever the queue changes.
	changed chan struct{}
}

// item is in memory or, as its key, a line break and its data, in file.
type item struct {
	number int
	key    string
	data   []byte
	file   string
}

// openSpool takes up what an earlier boot left.
func openSpool(dir string, s store.Store, logger *log.Logger) (*spool, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	sp := &spool{dir: dir, store: s, log: logger, changed: make(chan struct{})}
	for _, e := range entries {
		if number, err := strconv.Atoi(e.Name()); err == nil {
			sp.queue = append(sp.queue, &item{number: number, file: filepath.Join(dir, e.Name())})
			sp.next = number + 1
		}
	}
	return sp, nil
}

func (s *spool) change(edit func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit()
	close(s.changed)
	s.changed = make(chan struct{})
}

func (s *spool) pending() ([]*item, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.queue, s.changed
}

// add never waits for the store or the disk.
func (s *spool) add(key string, data []byte) {
	s.change(func() {
		s.queue = append(s.queue, &item{number: s.next, key: key, data: data})
		s.next++
	})
}

// addJSON is for markers and facts, whose types always encode.
func (s *spool) addJSON(key string, v any) {
	data, err := json.Marshal(v)
	if err != nil {
		panic(fmt.Sprintf("%s: %v", key, err))
	}
	s.add(key, data)
}

// upload runs until ctx ends or retry gives up.
func (s *spool) upload(ctx context.Context, retry func(context.Context, func() error) error) error {
	for {
		queue, changed := s.pending()
		if len(queue) == 0 {
			select {
			case <-changed:
				continue
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
		head := queue[0]
		key, data := head.key, head.data
		if head.file != "" {
			saved, err := os.ReadFile(head.file)
			if err != nil {
				return err
			}
			name, rest, _ := bytes.Cut(saved, []byte("\n"))
			key, data = string(name), rest
		}
		err := retry(ctx, func() error {
			err := s.store.Put(ctx, key, data)
			if err != nil {
				s.spill()
			}
			return err
		})
		if err != nil {
			return err
		}
		if head.file != "" {
			_ = os.Remove(head.file) // at worst it is uploaded again, unchanged
		}
		head.data = nil
		s.change(func() { s.queue = s.queue[1:] })
	}
}

// spill moves the queue to disk. What does not fit stays in memory, and so does
// all that follows it, or a reboot could upload a marker without its data.
func (s *spool) spill() {
	queue, _ := s.pending()
	for _, it := range queue {
		if it.file != "" {
			continue
		}
		file := filepath.Join(s.dir, fmt.Sprintf("%09d", it.number))
		err := s.roomFor(len(it.data))
		if err == nil {
			err = durable.Write(file, append([]byte(it.key+"\n"), it.data...))
		}
		if err != nil {
			s.log.Printf("results wait in memory: %v", err)
			return
		}
		it.file, it.data = file, nil
	}
}

// reserve is the part of the disk that is left to the journal and the tools.
const reserve = 64 << 20

func (s *spool) roomFor(size int) error {
	var fs syscall.Statfs_t
	if err := syscall.Statfs(s.dir, &fs); err != nil {
		return err
	}
	if int64(fs.Bavail)*fs.Bsize < int64(size)+reserve {
		return errors.New("the boot disk is nearly full")
	}
	return nil
}

// drain waits until everything is uploaded.
func (s *spool) drain(ctx context.Context) error {
	for {
		queue, changed := s.pending()
		if len(queue) == 0 {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
