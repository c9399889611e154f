// Package socket is a TCP connection as the gateway needs it: a write never waits for the peer, and a read
// tells when its bytes arrived.
package socket

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// stallTimeout is how long a peer may read nothing while bytes wait for it.
const stallTimeout = 30 * time.Second

// Conn is a connection whose Write never waits. What the kernel takes at once is written by the
// caller, with no hand-over; a goroutine writes the rest. TLS runs on top of it.
type Conn struct {
	net.Conn
	raw     syscall.RawConn
	in      *stampedReader
	size    atomic.Int64
	drained atomic.Pointer[func()]
	broken  atomic.Pointer[error]

	mu       sync.Mutex
	backlog  []byte
	draining bool
	unsent   []byte             // the argument and result of writeNow
	writeNow func(uintptr) bool // made once, to spare an allocation for each write
}

// New takes a connection over.
func New(conn net.Conn) *Conn {
	c := &Conn{Conn: conn, raw: StampArrivals(conn)}
	c.in = newStampedReader(conn, c.raw)
	c.writeNow = func(fd uintptr) bool {
		n, _ := syscall.Write(int(fd), c.unsent) // drain meets any lasting error again
		c.unsent = c.unsent[max(n, 0):]
		return true
	}
	return c
}

func (c *Conn) Read(p []byte) (int, error) { return c.in.Read(p) }

func (c *Conn) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unsent = p
	if !c.draining && c.raw != nil {
		_ = c.raw.Write(c.writeNow)
	}
	if len(c.unsent) > 0 {
		c.backlog = append(c.backlog, c.unsent...)
		c.size.Add(int64(len(c.unsent)))
		if !c.draining {
			c.draining = true
			go c.drain()
		}
	}
	c.unsent = nil
	return len(p), nil
}

func (c *Conn) drain() {
	const piece = 64 << 10
	for {
		c.mu.Lock()
		next := c.backlog[:min(len(c.backlog), piece)]
		c.backlog = c.backlog[len(next):]
		if len(next) == 0 {
			c.backlog = nil
			c.draining = false
			_ = c.SetWriteDeadline(time.Time{})
			c.mu.Unlock()
			return
		}
		c.mu.Unlock()
		_ = c.SetWriteDeadline(time.Now().Add(stallTimeout))
		if _, err := c.Conn.Write(next); errors.Is(err, os.ErrDeadlineExceeded) {
			c.Reset(errors.New("the peer has stopped reading"))
		} else if err != nil {
			c.Reset(fmt.Errorf("connection lost: %w", err))
		}
		c.size.Add(-int64(len(next)))
		c.notify()
	}
}

func (c *Conn) notify() {
	if drained := c.drained.Load(); drained != nil {
		(*drained)()
	}
}

// OnDrain has a function called whenever the backlog has shrunk, or the connection has broken.
func (c *Conn) OnDrain(f func()) { c.drained.Store(&f) }

// Backlog returns how many bytes the kernel has yet to take.
func (c *Conn) Backlog() int { return int(c.size.Load()) }

// ArrivedAt returns when the last bytes that were read had reached this machine. Only the reader may call it.
func (c *Conn) ArrivedAt() time.Time { return c.in.arrivedAt }

// Err returns why the connection was reset, or nil.
func (c *Conn) Err() error {
	if cause := c.broken.Load(); cause != nil {
		return *cause
	}
	return nil
}

// Finish closes the connection once the peer has, or after a time. Closing with bytes unread would reset it,
// and could cost the peer our last words.
func (c *Conn) Finish(within time.Duration) {
	if tcp, ok := c.Conn.(*net.TCPConn); ok && tcp.CloseWrite() == nil {
		_ = tcp.SetReadDeadline(time.Now().Add(within))
		_, _ = io.Copy(io.Discard, tcp)
	}
	_ = c.Close()
}

// Reset closes the connection so that the kernel delivers nothing more.
func (c *Conn) Reset(cause error) {
	c.broken.CompareAndSwap(nil, &cause)
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	_ = c.Close()
	c.notify()
}
