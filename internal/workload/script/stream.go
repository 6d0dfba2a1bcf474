package script

import (
	"bufio"
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// outputLimit bounds each stream's copy on the boot disk.
const outputLimit = 16 << 20

// stream is a pipe from the script. A service that the script started may hold
// it open for ever, so its end is not waited for.
type stream struct {
	input, output *os.File
	done          chan error
}

func newStream(path string, each func(line []byte)) (*stream, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	s := &stream{done: make(chan error)}
	if s.output, s.input, err = os.Pipe(); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	go func() {
		lines := bufio.NewReaderSize(s, 64<<10)
		var writeErr error
		for written := 0; ; {
			line, err := lines.ReadSlice('\n')
			if written += len(line); written <= outputLimit && writeErr == nil {
				_, writeErr = file.Write(line)
			}
			each(line)
			if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
				break
			}
		}
		s.done <- errors.Join(writeErr, file.Close())
		// Reading on saves such a service from SIGPIPE.
		_ = s.output.SetReadDeadline(time.Time{})
		_, _ = io.Copy(io.Discard, s.output)
		_ = s.output.Close()
	}()
	return s, nil
}

// Read goes on after finish only while the pipe has something in it.
func (s *stream) Read(p []byte) (int, error) {
	n, err := s.output.Read(p)
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		return n, err
	}
	raw, err := s.output.SyscallConn()
	if err == nil {
		err = raw.Control(func(fd uintptr) { n, _ = unix.Read(int(fd), p) })
	}
	if err != nil || n <= 0 {
		return 0, io.EOF
	}
	return n, nil
}

func (s *stream) finish() error {
	_ = s.input.Close()
	_ = s.output.SetReadDeadline(time.Now())
	return <-s.done
}
