package journal

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"iter"
	"time"

	"github.com/sluice/sluice/gateway/internal/record"
)

// Version is the format of the files, and of the records that the gateway keeps in them.
const Version = 2

// oldestVersion is the earliest format that is still read.
const oldestVersion = 1

const (
	magic      = "SLUICEJ\n"
	headerSize = int64(len(magic)) + 4
)

var fileHeader = binary.LittleEndian.AppendUint32([]byte(magic), Version)

// readHeader returns a file's format version.
func readHeader(file []byte) (version uint32, err error) {
	if len(file) < len(fileHeader) || string(file[:len(magic)]) != magic {
		return 0, errors.New("it is not a Sluice journal, or its header is damaged")
	}
	version = binary.LittleEndian.Uint32(file[len(magic):])
	if version < oldestVersion || version > Version {
		return 0, fmt.Errorf("it has format version %d, and this release reads versions %d to %d", version, oldestVersion, Version)
	}
	return version, nil
}

// A frame is one commit. Its header holds, little-endian: the length of the changes (4 bytes),
// their checksum (4), how much of the file was known to be flushed (8), the time (8), and the
// checksum of the header (4).
const frameHeaderSize = 28

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

type frame struct {
	changes []byte
	flushed int64
	now     time.Duration
}

func (f frame) size() int { return frameHeaderSize + len(f.changes) }

// finishFrame fills in the header that b starts with.
func finishFrame(b []byte, flushed int64, now time.Duration) []byte {
	le := binary.LittleEndian
	changes := b[frameHeaderSize:]
	le.PutUint32(b[0:], uint32(len(changes)))
	le.PutUint32(b[4:], crc32.Checksum(changes, castagnoli))
	le.PutUint64(b[8:], uint64(flushed))
	le.PutUint64(b[16:], uint64(now))
	le.PutUint32(b[24:], crc32.Checksum(b[:24], castagnoli))
	return b
}

// readFrame reads the frame at the start of b, if it is whole and sound.
func readFrame(b []byte) (f frame, ok bool) {
	le := binary.LittleEndian
	if len(b) < frameHeaderSize {
		return f, false
	}
	length := int64(le.Uint32(b))
	if length == 0 || length > int64(len(b)-frameHeaderSize) || le.Uint32(b[24:]) != crc32.Checksum(b[:24], castagnoli) {
		return f, false
	}
	f = frame{changes: b[frameHeaderSize:][:length], flushed: int64(le.Uint64(b[8:])), now: time.Duration(le.Uint64(b[16:]))}
	return f, le.Uint32(b[4:]) == crc32.Checksum(f.changes, castagnoli)
}

type op int64

const (
	opPut    op = 0
	opDelete op = 1
	opTrim   op = 2
	opMark   op = 3
)

// The IDs of marks in table 0.
const (
	markClosed = 0 // ends a snapshot, or a journal that was closed in good order
	markOpened = 1 // begins a run
)

// markFollows is the table of a mark whose ID is the final length of the log before.
const markFollows = 1

// appendChange adds one change to a frame, which it begins if w is empty.
func appendChange(w record.Writer, o op, table, id uint64, value []byte) record.Writer {
	if len(w) == 0 {
		w = append(w, make([]byte, frameHeaderSize)...)
	}
	w = w.Int(int64(table)<<2 | int64(o)).Int(int64(id))
	if o == opPut {
		return w.Bytes(value)
	}
	return w
}

type change struct {
	op        op
	table, id uint64
	value     []byte
}

func (c change) closes() bool { return c.op == opMark && c.table == 0 && c.id == markClosed }

func (c change) statesLength() bool { return c.op == opMark && c.table == markFollows }

// changes yields what a frame holds. in.Err tells whether it was well formed.
func changes(in *record.Reader, f frame) iter.Seq[change] {
	return func(yield func(change) bool) {
		in.Start(f.changes)
		for in.More() {
			head := in.Int()
			c := change{op: op(head & 3), table: uint64(head >> 2), id: uint64(in.Int())}
			if c.op == opPut {
				c.value = in.Bytes()
			}
			if in.Err != nil || !yield(c) {
				return
			}
		}
	}
}

// follows returns the length of the log before, if the frame states it.
func (f frame) follows() (length int64, stated bool) {
	for c := range changes(new(record.Reader), f) {
		if c.statesLength() {
			return int64(c.id), true
		}
	}
	return 0, false
}
