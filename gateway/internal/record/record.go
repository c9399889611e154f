// Package record is what a user of the journal needs to know of it: tables of numbered records, and
// how their fields are encoded. It touches no file.
package record

import (
	"encoding/binary"
	"errors"
	"iter"
)

// Store keeps tables. All changes between two commits take effect together or not at all.
type Store interface {
	// Table returns the named table, which is empty if it is new.
	Table(name string) Table
}

// Table maps numbers to records.
type Table interface {
	Put(id uint64, value []byte)
	Delete(id uint64)
	// Trim deletes every record below id, for good: none may be put there again.
	Trim(id uint64)
	// All yields, by number, what the table held when the store was opened. A value is valid until
	// the next one.
	All() iter.Seq2[uint64, []byte]
}

// Writer builds a record. Like append, each method returns the longer record.
type Writer []byte

// Int adds a number as a signed varint.
func (w Writer) Int(n int64) Writer { return binary.AppendVarint(w, n) }

// Bool adds 1 or 0.
func (w Writer) Bool(b bool) Writer {
	if b {
		return w.Int(1)
	}
	return w.Int(0)
}

// Bytes adds a length and that many bytes.
func (w Writer) Bytes(b []byte) Writer { return append(w.Int(int64(len(b))), b...) }

// String adds a length and that many bytes.
func (w Writer) String(s string) Writer { return append(w.Int(int64(len(s))), s...) }

// ErrShort means that a record ends in the middle of a field.
var ErrShort = errors.New("a record is cut short")

// Reader takes records apart. Its first error sticks, and later fields read as zero.
type Reader struct {
	rest []byte
	Err  error
}

// Start begins on another record.
func (r *Reader) Start(value []byte) *Reader {
	r.rest = value
	return r
}

// More reports whether any field is left.
func (r *Reader) More() bool { return len(r.rest) > 0 }

// Len returns how many bytes are left.
func (r *Reader) Len() int { return len(r.rest) }

// Int reads a number.
func (r *Reader) Int() int64 {
	if len(r.rest) > 0 && r.rest[0] < 0x80 { // most take one byte, whose lowest bit is the sign
		b := int64(r.rest[0])
		r.rest = r.rest[1:]
		return b>>1 ^ -(b & 1)
	}
	n, size := binary.Varint(r.rest)
	if size <= 0 {
		r.fail()
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

// Bool reads a flag.
func (r *Reader) Bool() bool { return r.Int() != 0 }

// Bytes reads bytes, which stay part of the record.
func (r *Reader) Bytes() []byte {
	n := r.Int()
	if n < 0 || n > int64(len(r.rest)) {
		r.fail()
		return nil
	}
	b := r.rest[:n]
	r.rest = r.rest[n:]
	return b
}

// Text reads a string.
func (r *Reader) Text() string { return string(r.Bytes()) }

func (r *Reader) fail() {
	r.rest = nil
	r.Err = ErrShort
}
