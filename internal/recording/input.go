package recording

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// input is the text of a file or a pipe, unpacked and decoded ahead of its reader.
type input struct {
	*ahead[block]
	progress func(rawBytes int64)
}

// block is a piece of an input.
type block struct {
	storage  [256 << 10]byte
	unread   []byte
	rawBytes int64 // that it took
	err      error // that follows it
}

// newInput starts to read raw. Stop the result.
func newInput(ctx context.Context, raw io.Reader, progress func(rawBytes int64)) *input {
	d := &decoder{raw: meter{Reader: raw}}
	return &input{readAhead(ctx, d.fill), progress}
}

func (in *input) Read(p []byte) (int, error) {
	for len(in.current.unread) == 0 {
		if in.current.err != nil {
			return 0, in.current.err
		}
		if err := in.advance(); err != nil {
			return 0, err
		}
		in.progress(in.current.rawBytes)
	}
	n := copy(p, in.current.unread)
	in.current.unread = in.current.unread[n:]
	return n, nil
}

// decoder turns raw bytes into blocks of UTF-8.
type decoder struct {
	raw  meter
	text io.Reader // nil until the first block, since even opening it may have to wait for a pipe
}

func (d *decoder) fill(b *block) (more bool) {
	if d.text == nil {
		d.text, b.err = Decode(&d.raw)
	}
	size := 0
	for size < len(b.storage) && b.err == nil {
		var n int
		n, b.err = d.text.Read(b.storage[size:])
		size += n
	}
	b.unread = b.storage[:size]
	b.rawBytes = d.raw.count
	d.raw.count = 0
	return b.err == nil
}

// Decode returns the text of a file as UTF-8, unpacked if it is compressed.
func Decode(raw io.Reader) (text io.Reader, err error) {
	buffered := bufio.NewReaderSize(raw, 64<<10)
	switch magic, _ := buffered.Peek(4); {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		text, err = gzip.NewReader(buffered)
	case string(magic) == "\x28\xb5\x2f\xfd":
		// With a concurrency of 1 it starts no goroutines, and so needs no Close.
		text, err = zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1))
	default:
		text = buffered
	}
	return transform.NewReader(unpacked{text}, unicode.BOMOverride(transform.Nop)), explainEnd(err)
}

// unpacked tells packed data that is cut short from the end of the input, which io.ReadFull reports alike.
type unpacked struct{ io.Reader }

func (u unpacked) Read(p []byte) (int, error) {
	n, err := u.Reader.Read(p)
	return n, explainEnd(err)
}

func explainEnd(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the compressed data is cut short")
	}
	return err
}

// meter counts the bytes read.
type meter struct {
	io.Reader
	count int64
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	m.count += int64(n)
	return n, err
}
