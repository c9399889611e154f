package session

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/sluice/sluice/fix"
)

// MaxMessage is the size in bytes of the largest message that a session accepts.
const MaxMessage = 1 << 20

// Reader cuts a stream into frames whose BodyLength and CheckSum hold. It skips garbled bytes, as
// FIX asks: the gap that they leave brings a resend.
type Reader struct {
	src     io.Reader
	limit   int
	buf     []byte
	unread  []byte
	skipped int // since the last good frame
}

// NewReader reads frames of up to limit bytes. It also gives up after that much garbage.
func NewReader(src io.Reader, limit int) *Reader { return &Reader{src: src, limit: limit} }

// Next returns the next frame, which is valid until the following call.
func (r *Reader) Next() ([]byte, error) {
	for {
		if frame, err := r.buffered(); frame != nil || err != nil {
			return frame, err
		}
		if err := r.fill(); err != nil {
			return nil, err
		}
	}
}

// buffered returns the next frame if it has already been read.
func (r *Reader) buffered() ([]byte, error) {
	for len(r.unread) > 0 {
		size, ok := frameSize(r.unread)
		switch {
		case ok && size > r.limit:
			return nil, fmt.Errorf("a message of %d bytes is over the limit of %d", size, r.limit)
		case ok && (size == 0 || size > len(r.unread)):
			return nil, nil
		case ok && checkSumHolds(r.unread[:size]):
			frame := r.unread[:size:size]
			r.unread, r.skipped = r.unread[size:], 0
			return frame, nil
		}
		skip := len(r.unread)
		if i := bytes.IndexByte(r.unread[1:], '8'); i >= 0 {
			skip = 1 + i
		}
		r.unread = r.unread[skip:]
		// Counting all that was examined keeps nested false frames from costing quadratic time.
		if r.skipped += max(skip, size); r.skipped > r.limit {
			return nil, errors.New("too many bytes that are not FIX messages")
		}
	}
	return nil, nil
}

func (r *Reader) fill() error {
	const smallest, usual = 4 << 10, 64 << 10
	// The buffer grows only while reads fill it, so idle connections stay cheap.
	size := max(len(r.buf), smallest)
	if filled := cap(r.unread) == len(r.unread) && r.buf != nil; filled && (size < usual || 2*len(r.unread) > size) {
		size *= 2
	}
	if size != len(r.buf) {
		r.buf = make([]byte, size)
	}
	kept := len(r.unread)
	if kept > 0 && &r.unread[0] != &r.buf[0] {
		copy(r.buf, r.unread)
	}
	n, err := r.src.Read(r.buf[kept:])
	r.unread = r.buf[:kept+n]
	if n > 0 {
		return nil
	}
	return err
}

// frameSize returns the size that the frame at the start of b announces, or 0 if b ends too soon
// to tell. It is not ok if no frame starts there.
func frameSize(b []byte) (size int, ok bool) {
	const prefix, longestVersion, longestNumber = "8=FIX", len("8=FIXT.1.1"), 18
	if n := min(len(b), len(prefix)); string(b[:n]) != prefix[:n] {
		return 0, false
	}
	i := bytes.IndexByte(b[:min(len(b), longestVersion+1)], fix.SOH)
	if i < 0 {
		return 0, len(b) <= longestVersion
	}
	if rest := b[i+1 : min(len(b), i+3)]; string(rest) != "9="[:len(rest)] {
		return 0, false
	}
	for digits, j := 0, i+3; j < len(b); digits, j = digits+1, j+1 {
		if b[j] == fix.SOH {
			return j + 1 + size + fix.TrailerSize, size > 0
		}
		if b[j]-'0' > 9 || digits == longestNumber {
			return 0, false
		}
		size = size*10 + int(b[j]-'0')
	}
	return 0, true
}

func checkSumHolds(frame []byte) bool {
	end := len(frame) - fix.TrailerSize
	sum := fix.Sum(frame[:end])
	want := [...]byte{fix.SOH, '1', '0', '=', '0' + sum/100, '0' + sum/10%10, '0' + sum%10, fix.SOH}
	return bytes.Equal(frame[end-1:], want[:])
}
