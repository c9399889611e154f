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

const magic = "SLUICEJ\n"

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
	le, changes := binary.LittleEndian, b[frameHeaderSize:]
	header := le.AppendUint32(le.AppendUint32(b[:0], uint32(len(changes))), crc32.Checksum(changes, castagnoli))
	header = le.AppendUint64(le.AppendUint64(header, uint64(flushed)), uint64(now))
	le.PutUint32(b[len(header):], crc32.Checksum(header, castagnoli))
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
	f = frame{b[frameHeaderSize:][:length], int64(le.Uint64(b[8:])), time.Duration(le.Uint64(b[16:]))}
	return f, le.Uint32(b[4:]) == crc32.Checksum(f.changes, castagnoli)
}

type op int64

const (
	opPut op = iota
	opDelete
	opTrim
	opMark // its id is one of the marks below
)

const (
	markClosed = iota // ends a snapshot, or a journal that was closed in good order
	markOpened        // begins a run
)

// appendChange adds one change to a frame, which it begins if w is empty.
func appendChange(w record.Writer, o op, table, id uint64, value []byte) record.Writer {
	if len(w) == 0 {
		w = append(w, make([]byte, frameHeaderSize)...)
	}
	if w = w.Int(int64(table)<<2 | int64(o)).Int(int64(id)); o == opPut {
		return w.Bytes(value)
	}
	return w
}

type change struct {
	op        op
	table, id uint64
	value     []byte
}

// changes yields what a frame holds. in.Err tells whether it was well formed.
func changes(in *record.Reader, f frame) iter.Seq[change] {
	return func(yield func(change) bool) {
		for in.Start(f.changes); in.More(); {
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

// table is a record.Table.
type table struct {
	j      *Journal
	number uint64
}

func (j *Journal) change(o op, table, id uint64, value []byte) {
	j.batch = appendChange(j.batch, o, table, id, value)
}

func (t *table) Put(id uint64, value []byte) { t.j.change(opPut, t.number, id, value) }
func (t *table) Delete(id uint64)            { t.j.change(opDelete, t.number, id, nil) }
func (t *table) Trim(id uint64)              { t.j.change(opTrim, t.number, id, nil) }

func (t *table) All() iter.Seq2[uint64, []byte] { return t.j.opened.all(t.number) }
