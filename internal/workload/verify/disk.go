package verify

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"hcilab/internal/record"
	"hcilab/internal/workload"
)

const (
	chunkBytes = 1 << 20
	// regionBytes is the part of a disk that checked writes go round in. It bounds the time that a check takes.
	regionBytes = 1 << 30
	// stride is a prime above any region's number of blocks, so that a lap visits each block once, far from the last.
	stride = 2654435761
)

// disk is one volume, opened past the guest's page cache.
type disk struct {
	workload.Volume
	file       *os.File
	buffer     []byte // aligned for direct I/O
	key, owner uint64
}

func openDisk(vm string, v workload.Volume, flags int) (*disk, error) {
	owner := fnv.New64a()
	fmt.Fprintln(owner, vm, v.Name())
	d := &disk{Volume: v, owner: owner.Sum64()}
	var err error
	if d.file, err = os.OpenFile(v.Path, flags|unix.O_DIRECT, 0); err != nil {
		return nil, err
	}
	if d.buffer, err = unix.Mmap(-1, 0, chunkBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE); err != nil {
		return nil, errors.Join(err, d.file.Close())
	}
	return d, nil
}

func (d *disk) close() error { return errors.Join(d.file.Close(), unix.Munmap(d.buffer)) }

func (d *disk) stamp(block uint64) stamp {
	return stamp{key: d.key, owner: d.owner, offset: block * blockBytes}
}

func (d *disk) blocks() uint64       { return uint64(d.SizeBytes) / blockBytes }
func (d *disk) regionBlocks() uint64 { return min(d.blocks(), regionBytes/blockBytes) }

// place is the block that a checked write goes to.
func (d *disk) place(number uint64) uint64 {
	return number % d.regionBlocks() * stride % d.regionBlocks()
}

// transfer reads or writes part of the buffer, and counts it if there is a meter.
func (d *disk) transfer(direction string, data []byte, block uint64, m *meter) error {
	do := d.file.ReadAt
	if direction == record.Write {
		do = d.file.WriteAt
	}
	began := time.Now()
	if _, err := do(data, int64(block*blockBytes)); err != nil {
		return fmt.Errorf("disk %s at offset %d: %w", d.Name(), block*blockBytes, err)
	}
	if m != nil {
		m.add(len(data), time.Since(began))
	}
	return nil
}

// sweep goes through the disk's first blocks in order, calling each before it writes one or after it has read one.
func (d *disk) sweep(ctx context.Context, direction string, blocks uint64, m *meter, each func(block uint64, data []byte)) error {
	for first := uint64(0); first < blocks; first += chunkBytes / blockBytes {
		if err := ctx.Err(); err != nil {
			return err
		}
		chunk := d.buffer[:min(chunkBytes, (blocks-first)*blockBytes)]
		visit := func() {
			for i := range len(chunk) / blockBytes {
				each(first+uint64(i), chunk[i*blockBytes:][:blockBytes])
			}
		}
		if direction == record.Write {
			visit()
		}
		if err := d.transfer(direction, chunk, first, m); err != nil {
			return err
		}
		if direction == record.Read {
			visit()
		}
	}
	return nil
}
