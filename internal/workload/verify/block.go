package verify

import (
	"encoding/binary"
	"hash/crc32"
	"math/rand/v2"
)

const (
	blockBytes = 4096
	magic      = 0x3176_6261_6c69_6368 // "hcilabv1"
	headerEnd  = 48
	sumStart   = blockBytes - 4
)

// Kinds of record.Mismatch.
const (
	corrupt   = "corrupt"
	lost      = "lost"
	misplaced = "misplaced"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// stamp starts every block. Random bytes follow, and a checksum of it all ends the block.
type stamp struct {
	// key tells this step's writes from earlier ones, and owner is the VM and the disk.
	key, owner uint64
	offset     uint64
	// number counts the disk's writes from 0, and ms is the time in the step.
	number, ms uint64
}

func (s stamp) fill(block []byte) {
	for i, word := range [...]uint64{magic, s.key, s.owner, s.offset, s.number, s.ms} {
		binary.LittleEndian.PutUint64(block[8*i:], word)
	}
	random := rand.NewPCG(s.key^s.owner, s.number)
	for i := headerEnd; i < blockBytes; i += 8 {
		binary.LittleEndian.PutUint64(block[i:], random.Uint64())
	}
	binary.LittleEndian.PutUint32(block[sumStart:], crc32.Checksum(block[:sumStart], castagnoli))
}

// inspect reads a block that should have want's key, owner and offset. It gives
// the block's stamp if so, and otherwise the kind of mismatch.
func inspect(block []byte, want stamp) (stamp, string) {
	word := func(i int) uint64 { return binary.LittleEndian.Uint64(block[8*i:]) }
	got := stamp{word(1), word(2), word(3), word(4), word(5)}
	switch intact := crc32.Checksum(block[:sumStart], castagnoli) == binary.LittleEndian.Uint32(block[sumStart:]); {
	case !intact && (got.key == want.key || got.owner == want.owner):
		return got, corrupt
	case !intact || word(0) != magic:
		return got, lost // no trace of the write
	case got.owner != want.owner || got.offset != want.offset:
		return got, misplaced
	case got.key != want.key:
		return got, lost
	}
	return got, ""
}
