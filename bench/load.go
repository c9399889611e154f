//go:build linux

package main

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/framing"
)

// The load runs on raw sockets, and does no more than a relay needs in order to go on.

const patience = 60 * time.Second

// monotonic reads a clock that processes share.
func monotonic() time.Duration { return clockOffset + time.Since(clockOrigin) }

var clockOrigin, clockOffset = func() (time.Time, time.Duration) {
	var ts unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &ts) // once for the page faults
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &ts)
	return time.Now(), time.Duration(ts.Nano())
}()

// wire is one end of a FIX connection. It writes what it has gathered just before it reads.
type wire struct {
	conn           io.ReadWriteCloser
	frames         *framing.Reader
	sender, target string
	seq            int
	stamp          fix.Builder // SendingTime, made once for each read
	bare, out      fix.Builder
	in             fix.Message
	readAt         time.Duration
	afterRead      func() // delays the arrival of what was read
}

// connect takes over conn. A blocking socket keeps Go's scheduler out of the measurement, at the
// price of a thread.
func (w *wire) connect(conn net.Conn, blocking bool) error {
	w.conn, w.frames, w.out = conn, framing.NewReader(w), nil
	if w.restamp(); !blocking {
		return conn.SetDeadline(time.Now().Add(10 * patience))
	}
	defer conn.Close()
	raw, err := conn.(*net.TCPConn).SyscallConn()
	if err != nil {
		return err
	}
	var fd int
	if err := raw.Control(func(old uintptr) { fd, err = unix.FcntlInt(old, unix.F_DUPFD_CLOEXEC, 0) }); err != nil {
		return err
	}
	timeout := unix.NsecToTimeval(int64(patience))
	err = errors.Join(err, unix.SetNonblock(fd, false), unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_RCVTIMEO, &timeout))
	w.conn = os.NewFile(uintptr(fd), "socket")
	return err
}

func (w *wire) restamp() { w.stamp = w.stamp[:0].Time(fix.SendingTime, time.Now()) }

func (w *wire) start(t fix.Type) fix.Builder {
	w.seq++
	return append(w.bare.Start(t).Int(fix.MsgSeqNum, w.seq).String(fix.SenderCompID, w.sender).String(fix.TargetCompID, w.target), w.stamp...)
}

func (w *wire) send(bare fix.Builder) { w.bare, w.out = bare, w.out.Frame(fix.FIX44, bare) }

func (w *wire) flush() (err error) {
	if len(w.out) > 0 {
		_, err = w.conn.Write(w.out)
	}
	w.out = w.out[:0]
	return err
}

func (w *wire) Read(p []byte) (int, error) {
	if err := w.flush(); err != nil {
		return 0, err
	}
	n, err := w.conn.Read(p)
	if w.afterRead != nil {
		w.afterRead()
	}
	w.readAt = monotonic()
	w.restamp()
	return n, err
}

// next returns the next Logon or application message, and answers the others.
func (w *wire) next() (*fix.Message, error) {
	for m := &w.in; ; {
		frame, err := w.frames.Next()
		if err != nil {
			return nil, err
		}
		if err := m.Parse(frame); err != nil {
			return nil, err
		}
		switch m.Type() {
		case fix.TestRequest:
			w.send(w.start(fix.Heartbeat).Bytes(fix.TestReqID, m.Get(fix.TestReqID)))
		case fix.ResendRequest:
			next := w.seq + 1
			from, _ := m.Int(fix.BeginSeqNo)
			w.seq = from - 1
			w.send(w.start(fix.SequenceReset).Char(fix.PossDupFlag, 'Y').Bytes(fix.OrigSendingTime, fix.Find(w.stamp, fix.SendingTime)).
				Char(fix.GapFillFlag, 'Y').Int(fix.NewSeqNo, next))
			w.seq = next - 1
		case fix.Logout, fix.Reject:
			return nil, fmt.Errorf("%s got %s", w.sender, m)
		case fix.Heartbeat, fix.SequenceReset:
		default:
			return m, nil
		}
	}
}

func (w *wire) logon() fix.Builder {
	return w.start(fix.Logon).Int(fix.EncryptMethod, 0).Int(fix.HeartBtInt, 30)
}

// venue acknowledges every order.
type venue struct {
	wire
	listener net.Listener
	loggedOn chan struct{}
	answer   func(*venue, *fix.Message) // or nil

	mu       sync.Mutex
	fill     bool // answers with a fill, so that the order is finished
	keep     bool
	arrivals []arrival
}

type arrival struct{ sent, at time.Duration }

func newVenue(blocking bool, afterRead func(), answer func(*venue, *fix.Message)) (*venue, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	v := &venue{wire: wire{afterRead: afterRead}, listener: listener, answer: answer, loggedOn: make(chan struct{}, 1)}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			if v.connect(conn, blocking) == nil {
				v.serve()
				_ = v.conn.Close()
			}
		}
	}()
	return v, nil
}

func (v *venue) address() string { return v.listener.Addr().String() }

func (v *venue) close() { _ = v.listener.Close() }

// set changes how the venue behaves, and returns the arrivals that it has kept.
func (v *venue) set(fill, keep bool) []arrival {
	v.mu.Lock()
	defer v.mu.Unlock()
	arrivals := v.arrivals
	v.fill, v.keep, v.arrivals = fill, keep, nil
	return arrivals
}

func (v *venue) serve() {
	for {
		m, err := v.next()
		if err != nil {
			return
		}
		if m.Type() == fix.Logon {
			v.sender, v.target = string(m.Get(fix.TargetCompID)), string(m.Get(fix.SenderCompID))
			v.send(v.logon())
			select {
			case v.loggedOn <- struct{}{}:
			default:
			}
			continue
		}
		if v.answer != nil {
			v.answer(v, m)
			continue
		}
		v.mu.Lock()
		if sent, _ := m.Int(fix.Text); v.keep {
			v.arrivals = append(v.arrivals, arrival{time.Duration(sent), v.readAt})
		}
		state := "150=0\x0139=0\x01151=100\x0114=0\x016=0\x01"
		if v.fill {
			state = "150=F\x0139=2\x01151=0\x0114=100\x016=101.25\x01"
		}
		v.mu.Unlock()
		v.send(append(v.start(fix.ExecutionReport).Int(fix.OrderID, v.seq).Bytes(fix.ClOrdID, m.Get(fix.ClOrdID)).Int(fix.ExecID, v.seq).
			Bytes(fix.Symbol, m.Get(fix.Symbol)).Char(fix.Side, '1').Int(fix.OrderQty, 100), state...))
	}
}

// client is a strategy.
type client struct {
	wire
	orders int
}

const password = "bench"

func newClient(name string) *client { return &client{wire: wire{sender: name, target: "SLUICE"}} }

// logOn tries until the relay is listening and answers.
func (c *client) logOn(address string, blocking bool) (err error) {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		var conn net.Conn
		if conn, err = net.Dial("tcp", address); err != nil {
			continue
		}
		if err = c.connect(conn, blocking); err != nil {
			return err
		}
		c.send(c.logon().String(fix.Password, password))
		if _, err = c.next(); err == nil {
			return nil
		}
		_ = c.conn.Close()
	}
	return err
}

// order gathers one order. Its Text is the time at which it was made.
func (c *client) order() {
	c.orders++
	var id [40]byte
	c.send(c.start(fix.NewOrderSingle).Bytes(fix.ClOrdID, strconv.AppendInt(append(append(id[:0], c.sender...), '-'), int64(c.orders), 10)).
		String(fix.Account, "ACCT1").Char(fix.HandlInst, '1').String(fix.Symbol, "AAPL").Char(fix.Side, '1').
		Bytes(fix.TransactTime, c.stamp[len("52="):len(c.stamp)-1]).Int(fix.OrderQty, 100).Char(fix.OrdType, '2').
		String(fix.Price, "101.25").Int(fix.Text, int(monotonic())))
}

// trade sends n orders, keeping up to inFlight unanswered, and waits for every answer.
func (c *client) trade(n, inFlight int) error {
	sent := 0
	for answered := range n {
		for ; sent < min(n, answered+inFlight); sent++ {
			c.order()
		}
		m, err := c.next()
		if err != nil {
			return err
		}
		if m.Type() != fix.ExecutionReport || m.Char(fix.OrdStatus) == '8' {
			return fmt.Errorf("an order was answered with %s", m)
		}
	}
	return c.flush()
}

// timeTrade returns the orders a second that some clients reach together.
func timeTrade(clients []*client, each, inFlight int) (perSecond float64, err error) {
	errs, start := make([]error, len(clients)), time.Now()
	var trading sync.WaitGroup
	for i, c := range clients {
		trading.Go(func() { errs[i] = c.trade(each, inFlight) })
	}
	trading.Wait()
	return float64(each*len(clients)) / time.Since(start).Seconds(), errors.Join(errs...)
}
