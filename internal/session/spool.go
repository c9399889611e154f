package session

import (
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// stallTimeout is how long a peer may read nothing while bytes wait for it.
const stallTimeout = 30 * time.Second

// spool is a connection whose Write never waits. What the kernel takes at once is written by the
// caller, with no hand-over; a goroutine writes the rest. TLS runs on top of it.
type spool struct {
	net.Conn
	raw     syscall.RawConn
	in      *stampedReader
	size    atomic.Int64
	drained atomic.Pointer[func()] // called whenever the backlog has shrunk, or the connection broke
	broken  atomic.Pointer[error]  // why the connection was reset

	mu       sync.Mutex
	backlog  []byte
	draining bool
	unsent   []byte             // the argument and result of writeNow
	writeNow func(uintptr) bool // made once, to spare an allocation for each write
}

func newSpool(conn net.Conn) *spool {
	s := &spool{Conn: conn, raw: stampArrivals(conn)}
	s.in = newStampedReader(conn, s.raw)
	s.writeNow = func(fd uintptr) bool {
		n, _ := syscall.Write(int(fd), s.unsent) // drain meets any lasting error again
		s.unsent = s.unsent[max(n, 0):]
		return true
	}
	return s
}

func (s *spool) Read(p []byte) (int, error) { return s.in.Read(p) }

func (s *spool) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unsent = p
	if !s.draining && s.raw != nil {
		_ = s.raw.Write(s.writeNow)
	}
	if len(s.unsent) > 0 {
		s.backlog = append(s.backlog, s.unsent...)
		s.size.Add(int64(len(s.unsent)))
		if !s.draining {
			s.draining = true
			go s.drain()
		}
	}
	s.unsent = nil
	return len(p), nil
}

func (s *spool) drain() {
	const piece = 64 << 10
	for {
		s.mu.Lock()
		next := s.backlog[:min(len(s.backlog), piece)]
		s.backlog = s.backlog[len(next):]
		if len(next) == 0 {
			s.backlog = nil
			s.draining = false
			_ = s.SetWriteDeadline(time.Time{})
			s.mu.Unlock()
			return
		}
		s.mu.Unlock()
		_ = s.SetWriteDeadline(time.Now().Add(stallTimeout))
		if _, err := s.Conn.Write(next); errors.Is(err, os.ErrDeadlineExceeded) {
			s.reset(errors.New("the peer has stopped reading"))
		} else if err != nil {
			s.reset(fmt.Errorf("connection lost: %w", err))
		}
		s.size.Add(-int64(len(next)))
		s.notify()
	}
}

func (s *spool) notify() {
	if drained := s.drained.Load(); drained != nil {
		(*drained)()
	}
}

func (s *spool) isBroken() bool { return s.broken.Load() != nil }

// reset closes the connection so that the kernel delivers nothing more.
func (s *spool) reset(cause error) {
	s.broken.CompareAndSwap(nil, &cause)
	if tcp, ok := s.Conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	_ = s.Close()
	s.notify()
}
