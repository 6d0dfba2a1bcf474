package outputs

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"hcilab/internal/workload"
)

// maxPipe is the most that is taken from a pipe, which must be copied since several tools look at it.
const maxPipe = 256 << 20

// input is a file or a folder, or the copy of a pipe.
type input struct {
	// name is what the user gave, and path where it can be read.
	name, path string
	// info is of name, and parent of the folder that holds it.
	info, parent os.FileInfo
}

type inputs []input

func (in *inputs) add(name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	next := input{name: name, path: name}
	if next.info, err = file.Stat(); err != nil {
		return err
	}
	if !next.info.IsDir() {
		next.parent, _ = os.Stat(filepath.Dir(name))
	}
	for _, other := range *in {
		if os.SameFile(next.info, other.info) || os.SameFile(next.parent, other.info) || os.SameFile(next.info, other.parent) {
			return fmt.Errorf("%s and %s are the same, or one holds the other, which would count one VM twice", other.name, name)
		}
	}
	size := next.info.Size()
	if !next.info.IsDir() && !next.info.Mode().IsRegular() {
		next.path, size, err = spool(file)
	}
	*in = append(*in, next)
	if err == nil && size == 0 && !next.info.IsDir() {
		return fmt.Errorf("%s is empty", name)
	}
	return errors.Join(err, workload.CheckSize(file))
}

// spool copies a pipe to a temporary file.
func spool(pipe *os.File) (path string, size int64, err error) {
	file, err := os.CreateTemp("", "hcilab-pipe-*.copy")
	if err != nil {
		return "", 0, err
	}
	size, err = io.Copy(file, io.LimitReader(pipe, maxPipe+1))
	if size > maxPipe {
		err = fmt.Errorf("%s is past the limit of %d MiB for a pipe; a file may have %d GiB", pipe.Name(), maxPipe>>20, workload.MaxFile>>30)
	}
	return file.Name(), size, errors.Join(err, file.Close())
}

func (in input) copied() bool { return in.path != "" && in.path != in.name }

func (in *inputs) close() {
	for _, input := range *in {
		if input.copied() {
			_ = os.Remove(input.path)
		}
	}
}

func (in *inputs) files() (paths []string) {
	for _, input := range *in {
		if !input.info.IsDir() {
			paths = append(paths, input.path)
		}
	}
	return paths
}

// rename makes a message speak of a pipe, and not of its copy.
func (in *inputs) rename(err error) error {
	for _, input := range *in {
		if input.copied() && strings.Contains(err.Error(), input.path) {
			err = errors.New(strings.ReplaceAll(err.Error(), input.path, input.name))
		}
	}
	return err
}
