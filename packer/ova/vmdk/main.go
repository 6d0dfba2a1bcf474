// Command vmdk writes a raw disk as a stream-optimized VMDK, as VMware's Virtual Disk Format 5.0 lays one out:
//
//	header, descriptor, (grains, their table)..., directory of the tables, footer, end-of-stream marker
//
// qemu-img writes no footer, and ends the stream with no marker or with padding after it. A content library
// refuses some such disks. It uses only the standard library, since pack.sh runs it outside the module.
package main

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"os"
)

const (
	sector        = 512
	grainSectors  = 128
	grainsInTable = 512

	// The header's flags: it holds the characters that detect a transfer as text; grains are compressed; blocks have markers.
	flags = 1 | 1<<16 | 1<<17
	// directoryAtEnd sends a reader to the footer for the directory's place.
	directoryAtEnd = math.MaxUint64
)

// The kinds of marker, other than a grain's.
const (
	endMarker uint32 = iota
	tableMarker
	directoryMarker
	footerMarker
)

// header is also the footer. Sizes and offsets are in sectors.
type header struct {
	Magic                            [4]byte
	Version, Flags                   uint32
	Capacity, GrainSize              uint64
	DescriptorOffset, DescriptorSize uint64
	GrainsInTable                    uint32
	SpareDirectory, Directory        uint64
	Overhead                         uint64
	UncleanShutdown                  bool
	LineEnds                         [4]byte
	Compression                      uint16
}

// VMDK has no name for the paravirtual controller; the OVF chooses it. The tools' version says that the guest manages its own.
const descriptor = `# Disk DescriptorFile
version=1
CID=%08x
parentCID=ffffffff
createType="streamOptimized"

# Extent description
RW %d SPARSE "disk.vmdk"

# The Disk Data Base
#DDB

ddb.virtualHWVersion = "4"
ddb.geometry.cylinders = "%d"
ddb.geometry.heads = "255"
ddb.geometry.sectors = "63"
ddb.adapterType = "lsilogic"
ddb.toolsVersion = "2147483647"
`

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: vmdk DISK.raw >DISK.vmdk")
		os.Exit(2)
	}
	if err := convert(os.Args[1], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "vmdk:", err)
		os.Exit(1)
	}
}

func convert(path string, to io.Writer) error {
	raw, err := os.Open(path)
	if err != nil {
		return err
	}
	defer raw.Close() //nolint:errcheck // only read
	info, err := raw.Stat()
	if err != nil {
		return err
	}
	size := info.Size()
	if size == 0 || size%(grainSectors*sector) != 0 {
		return fmt.Errorf("%s has %d bytes, and a disk's size must be a multiple of %d KiB", path, size, grainSectors*sector>>10)
	}
	s := &stream{out: bufio.NewWriter(to)}
	h := header{
		Magic: [4]byte([]byte("KDMV")), Version: 3, Flags: flags, Capacity: uint64(size / sector), GrainSize: grainSectors,
		DescriptorOffset: 1, DescriptorSize: 20, GrainsInTable: grainsInTable, Directory: directoryAtEnd,
		Overhead: grainSectors, LineEnds: [4]byte([]byte("\n \r\n")), Compression: 1,
	}
	s.block(h)
	// A content id only has to match what a child disk noted, so any number will do.
	id := crc32.ChecksumIEEE(fmt.Append(nil, size, info.ModTime()))
	s.block(fmt.Appendf(nil, descriptor, id, h.Capacity, min(h.Capacity/(255*63), math.MaxUint16)))
	s.block(make([]byte, (h.Overhead-s.at)*sector))

	var directory []uint32
	for first := uint64(0); first < h.Capacity && s.err == nil; first += grainsInTable * grainSectors {
		directory = append(directory, s.table(raw, first, min(first+grainsInTable*grainSectors, h.Capacity)))
	}
	h.Directory = uint64(s.marked(directoryMarker, directory))
	s.marked(footerMarker, h)
	s.block(uint64(0), uint32(0), endMarker)
	return errors.Join(s.err, s.out.Flush())
}

// stream writes whole sectors, and keeps the first error.
type stream struct {
	out *bufio.Writer
	at  uint64 // the next sector
	err error
}

// block writes values, pads them to the end of a sector, and gives the sector at which they begin.
func (s *stream) block(values ...any) uint32 {
	var data []byte
	for _, value := range values {
		if s.err == nil {
			data, s.err = binary.Append(data, binary.LittleEndian, value)
		}
	}
	if s.err == nil && s.at > math.MaxUint32 {
		s.err = errors.New("the disk holds more than the 2 TiB that a VMDK can address")
	}
	if s.err != nil {
		return 0
	}
	begin, length := s.at, sectors(len(data))
	_, s.err = s.out.Write(append(data, make([]byte, int(length)*sector-len(data))...))
	s.at += length
	return uint32(begin)
}

func sectors(bytes int) uint64 { return uint64(bytes+sector-1) / sector }

// marked writes metadata after its marker, and gives the metadata's sector.
func (s *stream) marked(kind uint32, metadata any) uint32 {
	s.block(sectors(binary.Size(metadata)), uint32(0), kind)
	return s.block(metadata)
}

// table writes the grains between two sectors of the disk that are not all zeros, and then
// their table. It gives the table's sector, or 0 if there was no such grain.
func (s *stream) table(raw io.Reader, first, end uint64) uint32 {
	var table [grainsInTable]uint32
	var grain, zeros [grainSectors * sector]byte
	var packed bytes.Buffer
	packer := zlib.NewWriter(&packed)
	for at := first; at < end && s.err == nil; at += grainSectors {
		if _, s.err = io.ReadFull(raw, grain[:]); s.err != nil || grain == zeros {
			continue
		}
		packed.Reset()
		packer.Reset(&packed)
		_, err := packer.Write(grain[:])
		s.err = errors.Join(err, packer.Close())
		table[(at-first)/grainSectors] = s.block(at, uint32(packed.Len()), packed.Bytes())
	}
	if table == [grainsInTable]uint32{} {
		return 0
	}
	return s.marked(tableMarker, table[:])
}
