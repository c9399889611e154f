package socket

import (
	"bufio"
	"crypto/tls"
	"net"
	"os"
)

// TLS is a tls.Conn whose Read yields all the records at hand. One that yields a record at a time would hide
// a burst, and each of its messages would then cost a commit of its own.
type TLS struct {
	*tls.Conn
	under *buffered
}

// Secure runs TLS over c. side is tls.Client or tls.Server.
func (c *Conn) Secure(side func(net.Conn, *tls.Config) *tls.Conn, cfg *tls.Config) TLS {
	const size = 32 << 10
	under := &buffered{Conn: c, in: bufio.NewReaderSize(c, size), mayWait: true}
	return TLS{side(under, cfg), under}
}

func (t TLS) Read(p []byte) (int, error) {
	t.under.mayWait = true
	n, err := t.Conn.Read(p)
	if n == 0 {
		return 0, err
	}
	t.under.mayWait = false
	for err == nil && n < len(p) {
		var more int
		more, err = t.Conn.Read(p[n:])
		n += more
	}
	return n, nil // a lasting error comes again
}

// buffered is what TLS reads from.
type buffered struct {
	net.Conn
	in      *bufio.Reader
	mayWait bool
}

func (b *buffered) Read(p []byte) (int, error) {
	if !b.mayWait && b.in.Buffered() == 0 {
		return 0, os.ErrDeadlineExceeded // after which TLS can carry on
	}
	return b.in.Read(p)
}
