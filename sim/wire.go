package sim

import (
	"bytes"
	"io"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/framing"
)

// arrivalTag carries a message's arrival time from the socket through the FIX engine, whose own
// delays would otherwise bunch messages up.
const arrivalTag fix.Tag = 39_999

// unstamp parses a frame as it was before the wire added its last field, and returns that field's time.
func unstamp(frame []byte, m *fix.Message) time.Duration {
	mark := fix.Builder{fix.SOH}.Bytes(arrivalTag, nil)
	from := bytes.LastIndex(frame, mark[:len(mark)-1]) + 1
	_ = m.Parse(frame[:from]) // the engine rejects a malformed request
	ns, _ := strconv.ParseInt(string(fix.Find(frame[from:], arrivalTag)), 10, 64)
	return time.Duration(ns)
}

// wires is a listener whose connections suffer a Network in real time.
type wires struct {
	net.Listener
	network Network
	now     func() time.Duration
	// admit sees the first frame of a connection. A frame that it returns is the only answer.
	admit func(frame []byte) (refusal []byte)
}

func (l wires) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		now := l.now()
		if outage, _ := l.network.Outage(now); outage > now {
			return newWire(conn, l, outage-max(now, 0)), nil
		}
		_ = conn.Close()
	}
}

// wire is one connection. It stamps each incoming message, and holds back both directions.
type wire struct {
	net.Conn
	now       func() time.Duration
	admit     func([]byte) []byte // nil once the first frame has passed
	fromVenue *Link
	in, out   chan packet
	unread    []byte
	closed    chan struct{}
	close     sync.Once
}

func newWire(conn net.Conn, l wires, untilOutage time.Duration) *wire {
	const inFlight = 1 << 14 // beyond that a sender is held up, as by a full TCP window
	toVenue, fromVenue := l.network.Links()
	w := &wire{
		Conn: conn, now: l.now, admit: l.admit, fromVenue: fromVenue,
		in: make(chan packet, inFlight), out: make(chan packet, inFlight), closed: make(chan struct{}),
	}
	go func() {
		outage := time.AfterFunc(untilOutage, func() { _ = conn.Close() })
		var both sync.WaitGroup
		both.Go(func() { w.receive(toVenue) })
		both.Go(w.transmit)
		both.Wait()
		outage.Stop()
		_ = conn.Close()
	}()
	return w
}

// timedReader notes when it last got bytes.
type timedReader struct {
	io.Reader
	now func() time.Duration
	at  time.Duration
}

func (r *timedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.at = r.now()
	return n, err
}

func (w *wire) receive(link *Link) {
	defer close(w.in)
	socket := &timedReader{Reader: w.Conn, now: w.now}
	frames := framing.NewReader(socket)
	var bare fix.Builder
	for {
		frame, err := frames.Next()
		if err != nil {
			return
		}
		at := link.Arrival(socket.at)
		version, received := framing.Cut(frame)
		bare = append(bare[:0], received...).Int(arrivalTag, int(at))
		stamped := make(fix.Builder, 0, len(frame)+32).Frame(fix.Version(version), bare)
		select {
		case w.in <- packet{at: at, bytes: stamped}:
		case <-w.closed:
		}
	}
}

func (w *wire) Read(p []byte) (int, error) {
	if len(w.unread) == 0 {
		next, ok := <-w.in
		if !ok {
			return 0, io.EOF
		}
		if wait := next.at - w.now(); wait > 0 {
			select {
			case <-time.After(wait):
			case <-w.closed:
				return 0, net.ErrClosed
			}
		}
		if w.refuses(next.bytes) {
			return 0, io.EOF
		}
		w.unread = next.bytes
	}
	n := copy(p, w.unread)
	w.unread = w.unread[n:]
	return n, nil
}

// refuses answers a first frame that is not admitted, and reports whether it did.
func (w *wire) refuses(frame []byte) bool {
	if w.admit == nil {
		return false
	}
	refusal := w.admit(frame)
	w.admit = nil
	if refusal != nil {
		_, _ = w.Write(refusal) // the connection ends either way
	}
	return refusal != nil
}

func (w *wire) Write(p []byte) (int, error) {
	select {
	case w.out <- packet{at: w.fromVenue.Arrival(w.now()), bytes: slices.Clone(p)}:
		return len(p), nil
	case <-w.closed:
		return 0, net.ErrClosed
	}
}

// transmit writes until the wire is closed and all that was written before has left.
func (w *wire) transmit() {
	for {
		var next packet
		select {
		case next = <-w.out:
		case <-w.closed:
			if len(w.out) == 0 {
				// Closing with bytes unread would reset the connection, and could lose the last words.
				if tcp, ok := w.Conn.(*net.TCPConn); ok {
					_ = tcp.CloseWrite()
				}
				return
			}
			continue
		}
		time.Sleep(next.at - w.now())
		if _, err := w.Conn.Write(next.bytes); err != nil {
			_ = w.Close()
		}
	}
}

// Close gives what is on its way a second to leave.
func (w *wire) Close() error {
	w.close.Do(func() {
		close(w.closed)
		time.AfterFunc(time.Second, func() { _ = w.Conn.Close() })
	})
	return nil
}
