package recording

import (
	"bufio"
	"context"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// input is the text of a file or a pipe, unpacked and decoded ahead of its reader.
type input struct {
	*ahead[block]
	consumed func(sourceBytes int64)
}

// block is a piece of an input.
type block struct {
	storage     [4 * bufferSize]byte
	unread      []byte
	sourceBytes int64 // that it took
	err         error // that follows it
}

// newInput starts to read source. Stop the result.
func newInput(ctx context.Context, source io.Reader, consumed func(sourceBytes int64)) *input {
	counted := &meter{Reader: source}
	var text io.Reader
	return &input{consumed: consumed, ahead: readAhead(ctx, func(b *block) bool {
		if text == nil {
			text, b.err = decode(counted)
		}
		if b.err == nil {
			var n int
			n, b.err = fill(text, b.storage[:])
			b.unread, b.sourceBytes, counted.n = b.storage[:n], counted.n, 0
		}
		if errors.Is(b.err, io.ErrUnexpectedEOF) {
			b.err = errors.New("the gzip data is cut short")
		}
		return b.err == nil
	})}
}

func decode(source io.Reader) (text io.Reader, err error) {
	raw := bufio.NewReaderSize(source, bufferSize)
	text = raw
	if magic, _ := raw.Peek(2); string(magic) == "\x1f\x8b" {
		text, err = gzip.NewReader(raw)
	}
	return transform.NewReader(text, unicode.BOMOverride(transform.Nop)), err
}

func (in *input) Read(p []byte) (int, error) {
	for len(in.current.unread) == 0 {
		if in.current.err != nil {
			return 0, in.current.err
		}
		if err := in.advance(); err != nil {
			return 0, err
		}
		in.consumed(in.current.sourceBytes)
	}
	n := copy(p, in.current.unread)
	in.current.unread = in.current.unread[n:]
	return n, nil
}

// fill is io.ReadFull, except that the end of the input is io.EOF, and so differs from the
// io.ErrUnexpectedEOF of gzip data that was cut short.
func fill(r io.Reader, b []byte) (n int, err error) {
	for n < len(b) && err == nil {
		var got int
		got, err = r.Read(b[n:])
		n += got
	}
	return n, err
}

// meter counts the bytes read.
type meter struct {
	io.Reader
	n int64
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	m.n += int64(n)
	return n, err
}
