package framing

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

// Reader cuts a stream into frames whose BodyLength and CheckSum hold. It skips garbled bytes, as
// FIX asks: the gap that they leave in the sequence numbers brings a resend.
type Reader struct {
	// Limit is the size of the largest frame. The reader also gives up after that much garbage.
	Limit int
	// Garbled, if set, is called as each run of garbled bytes begins, with all that has been read
	// from there on. It must not keep the bytes.
	Garbled func(cause string, from []byte)

	src     io.Reader
	buf     []byte
	unread  []byte
	skipped int // since the last good frame
}

// NewReader reads frames of up to MaxSize bytes.
func NewReader(src io.Reader) *Reader { return &Reader{Limit: MaxSize, src: src} }

// Next returns the next frame, which is valid until the following call.
func (r *Reader) Next() ([]byte, error) {
	for {
		if frame, err := r.Buffered(); frame != nil || err != nil {
			return frame, err
		}
		if err := r.fill(); err != nil {
			return nil, err
		}
	}
}

// Buffered is like Next, but returns nil rather than read from the stream.
func (r *Reader) Buffered() ([]byte, error) {
	for len(r.unread) > 0 && r.skipped <= r.Limit {
		size, ok := Size(r.unread, soh)
		switch {
		case !ok:
			r.skip("no FIX message starts here", 0)
		case size > r.Limit:
			return nil, fmt.Errorf("a message of %d bytes is over the limit of %d", size, r.Limit)
		case size == 0 || size > len(r.unread):
			return nil, nil
		case !CheckSumHolds(r.unread[:size]):
			r.skip("wrong BodyLength(9) or CheckSum(10)", size)
		default:
			frame := r.unread[:size:size]
			r.unread = r.unread[size:]
			r.skipped = 0
			return frame, nil
		}
	}
	if r.skipped > r.Limit {
		return nil, errors.New("too many bytes that are not FIX messages")
	}
	return nil, nil
}

// HasNext reports whether a further frame seems to have been read whole.
func (r *Reader) HasNext() bool {
	size, _ := Size(r.unread, soh)
	return size > 0 && size <= len(r.unread)
}

// skip moves on to where a frame might start. It counts all the bytes that were examined, so that
// false frames nested in each other cannot cost quadratic time.
func (r *Reader) skip(cause string, examined int) {
	if r.skipped == 0 && r.Garbled != nil {
		r.Garbled(cause, r.unread)
	}
	n := len(r.unread)
	if i := bytes.IndexByte(r.unread[1:], '8'); i >= 0 {
		n = 1 + i
	}
	r.unread = r.unread[n:]
	r.skipped += max(n, examined)
}

func (r *Reader) fill() error {
	const smallest, usual = 4 << 10, 64 << 10
	// The buffer grows only while reads fill it, so idle connections stay cheap.
	size := max(len(r.buf), smallest)
	filled := r.buf != nil && cap(r.unread) == len(r.unread)
	if filled && (size < usual || 2*len(r.unread) > size) {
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
