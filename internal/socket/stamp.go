package socket

import (
	"cmp"
	"errors"
	"io"
	"os"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// stampedReader reads a socket, and knows when the bytes had reached it. That is long before the read if
// the gateway was frozen meanwhile. Linux tells the time; elsewhere it is taken to be that of the read.
type stampedReader struct {
	conn      io.Reader
	raw       syscall.RawConn // nil if conn is no socket
	arrivedAt time.Time       // of the last bytes that were read

	// The argument and results of readNow, which is made once, to spare an allocation for each read.
	readNow     func(uintptr) bool
	into        []byte
	size        int
	control     [64]byte
	controlSize int
	err         error
}

// StampArrivals has the kernel note when bytes reach a socket. A listener passes that on to its connections.
func StampArrivals(socket io.Closer) (raw syscall.RawConn) {
	if c, ok := socket.(syscall.Conn); ok {
		raw, _ = c.SyscallConn()
	}
	if raw != nil {
		_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_TIMESTAMP, 1) })
	}
	return raw
}

func newStampedReader(conn io.Reader, raw syscall.RawConn) *stampedReader {
	r := &stampedReader{conn: conn, raw: raw}
	r.readNow = func(fd uintptr) (done bool) {
		r.size, r.controlSize, _, _, r.err = unix.Recvmsg(int(fd), r.into, r.control[:], 0)
		return !errors.Is(r.err, unix.EAGAIN)
	}
	return r
}

func (r *stampedReader) Read(p []byte) (int, error) {
	if r.raw == nil {
		n, err := r.conn.Read(p)
		r.arrivedAt = time.Now()
		return n, err
	}
	r.into = p
	if err := r.raw.Read(r.readNow); err != nil || r.err != nil {
		return 0, cmp.Or(err, os.NewSyscallError("read", r.err))
	}
	if r.size == 0 {
		return 0, io.EOF
	}
	r.arrivedAt = time.Now()
	if r.controlSize > 0 {
		stamp := (*unix.Timeval)(unsafe.Pointer(&r.control[unix.CmsgLen(0)]))
		waited := r.arrivedAt.Sub(time.Unix(stamp.Unix()))
		r.arrivedAt = r.arrivedAt.Add(-max(waited, 0)) // which keeps it on the monotonic clock
	}
	return r.size, nil
}
