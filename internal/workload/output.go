package workload

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"hcilab/internal/record"
	"hcilab/internal/text"
)

// MaxJobs is the most jobs or runs that are read from one output.
const MaxJobs = 20_000

// ErrTooManyJobs refuses more.
var ErrTooManyJobs = fmt.Errorf("it is past the limit of %d jobs or runs in one output", MaxJobs)

// Gatherer is a Tool that leaves several files of one run, which a shell's * names one by one.
type Gatherer interface {
	// Gather reads each run that has files among those given, by the first of them. It maps its others to nil.
	Gather(files []string) (map[string][]record.Total, error)
}

// Foreign says that path is not the output of the tool that was asked.
func Foreign(path string) error { return fmt.Errorf("%s: %w", path, ErrForeign) }

// OutputFile gives path or, if that is a folder, the tool's file in it. A folder without that file is Foreign.
func OutputFile(path, name string) (string, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		if _, err := os.Stat(filepath.Join(path, name)); err != nil {
			return "", Foreign(path)
		}
		return filepath.Join(path, name), nil
	}
	return path, nil
}

// MaxFile is the size of the largest file that is read.
const MaxFile = 4 << 30

// CheckSize refuses a file past MaxFile.
func CheckSize(file *os.File) error {
	info, err := file.Stat()
	if err == nil && info.Size() > MaxFile {
		return fmt.Errorf("%s is past the limit of %d GiB for a tool's output", file.Name(), MaxFile>>30)
	}
	return err
}

// Lines calls each for every line of a file, until it returns an error. The
// bytes are valid only during the call. Errors name the file and the line.
func Lines(path string, each func(line []byte) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	lines := bufio.NewScanner(text.NewReader(file))
	for number := 1; lines.Scan(); number++ {
		// A disk image beside the output has no lines, and is merely foreign.
		if number == 1 {
			if err := CheckSize(file); err != nil {
				return err
			}
		}
		if err := each(lines.Bytes()); err != nil {
			return fmt.Errorf("%s, line %d: %w", path, number, err)
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("%s has a line of over 64 KiB: %w", path, ErrForeign)
	}
	return lines.Err()
}
