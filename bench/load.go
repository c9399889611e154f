//go:build linux

package main

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/framing"
)

// The load runs on raw sockets, and does no more than a relay needs in order to go on.

const patience = 60 * time.Second

// wire is one end of a FIX connection. It writes what it has gathered just before it reads.
type wire struct {
	conn           socket
	frames         *framing.Reader
	sender, target string
	seq            int
	stamp          fix.Builder // SendingTime, made once for each read
	bare, out      fix.Builder
	in             fix.Message
	readAt         time.Duration
	afterRead      func()                  // delays the arrival of what was read
	wrap           func(net.Conn) net.Conn // adds a layer, such as TLS, that hides the kernel's stamps
}

// connect takes over conn.
func (w *wire) connect(conn net.Conn, stamped bool) (err error) {
	w.frames = framing.NewReader(w)
	w.out = nil
	w.restamp()
	if w.wrap != nil {
		conn = w.wrap(conn)
		stamped = false
	}
	w.conn, err = newSocket(conn, stamped)
	return err
}

func (w *wire) restamp() { w.stamp = w.stamp[:0].Time(fix.SendingTime, time.Now()) }

func (w *wire) start(t fix.Type) fix.Builder {
	w.seq++
	return append(w.bare.Start(t).Int(fix.MsgSeqNum, w.seq).String(fix.SenderCompID, w.sender).String(fix.TargetCompID, w.target), w.stamp...)
}

func (w *wire) send(bare fix.Builder) {
	w.bare = bare
	w.out = w.out.Frame(fix.FIX44, bare)
}

// pause leaves the connection, and the processor, idle.
func (w *wire) pause(d time.Duration) {
	if d > 0 {
		time.Sleep(d)
		w.restamp()
	}
}

// arrivalOf returns the times of the message that was just read.
func (w *wire) arrivalOf(m *fix.Message) arrival {
	sent, _ := m.Int(fix.Text)
	return arrival{time.Duration(sent), w.readAt}
}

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
	w.readAt = w.conn.arrivedAt()
	if w.afterRead != nil {
		w.afterRead()
		w.readAt = now()
	}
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
	answer   func(*venue, *fix.Message)

	mu       sync.Mutex
	manner   manner
	arrivals []arrival
}

// manner is how a venue behaves.
type manner struct {
	fills  bool // it answers with a fill, so that the order is finished
	keeps  bool // it keeps the arrivals
	swaps  bool // it reports the client's ID in OrigClOrdID(41), and its own in ClOrdID(11)
	thinks time.Duration
}

type arrival struct{ sent, at time.Duration }

func newVenue(stamped bool, afterRead func(), answer func(*venue, *fix.Message)) (*venue, error) {
	if answer == nil {
		answer = (*venue).acknowledge
	}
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
			if v.connect(conn, stamped) == nil {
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
func (v *venue) set(m manner) []arrival {
	v.mu.Lock()
	defer v.mu.Unlock()
	arrivals := v.arrivals
	v.manner = m
	v.arrivals = nil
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
		v.answer(v, m)
	}
}

// acknowledge gathers the report on an order. Its Text is the time at which it was made.
func (v *venue) acknowledge(order *fix.Message) {
	v.mu.Lock()
	manner := v.manner
	if manner.keeps {
		v.arrivals = append(v.arrivals, v.arrivalOf(order))
	}
	v.mu.Unlock()
	state := "150=0\x0139=0\x01151=100\x0114=0\x016=0\x01"
	if manner.fills {
		state = "150=F\x0139=2\x01151=0\x0114=100\x016=101.25\x0132=100\x0131=101.25\x01"
	}
	v.pause(manner.thinks)
	report := v.start(fix.ExecutionReport).Int(fix.OrderID, v.seq)
	if manner.swaps {
		report = report.Int(fix.ClOrdID, v.seq).Bytes(fix.OrigClOrdID, order.Get(fix.ClOrdID))
	} else {
		report = report.Bytes(fix.ClOrdID, order.Get(fix.ClOrdID))
	}
	report = report.Int(fix.ExecID, v.seq).Bytes(fix.Symbol, order.Get(fix.Symbol)).Char(fix.Side, '1').Int(fix.OrderQty, 100)
	v.send(append(report, state...).Int(fix.Text, int(now())))
}

// client is a strategy.
type client struct {
	wire
	orders  int
	symbols []string // its orders take them in turn
}

const password = "bench"

func newClient(name string) *client {
	return &client{wire: wire{sender: name, target: "SLUICE"}, symbols: []string{"AAPL"}}
}

// logOn tries until the relay is listening and answers.
func (c *client) logOn(address string, stamped bool) (err error) {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		var conn net.Conn
		if conn, err = net.Dial("tcp", address); err != nil {
			continue
		}
		if err = c.connect(conn, stamped); err != nil {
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
		String(fix.Account, "ACCT1").Char(fix.HandlInst, '1').String(fix.Symbol, c.symbols[c.orders%len(c.symbols)]).Char(fix.Side, '1').
		Bytes(fix.TransactTime, c.stamp[len("52="):len(c.stamp)-1]).Int(fix.OrderQty, 100).Char(fix.OrdType, '2').
		String(fix.Price, "101.25").Int(fix.Text, int(now())))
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

// tradeSlowly sends n orders, each a gap after the last was answered, and returns the answers' arrivals.
func (c *client) tradeSlowly(n int, gap time.Duration) (arrivals []arrival, err error) {
	for range n {
		c.pause(gap)
		if err := c.trade(1, 1); err != nil {
			return nil, err
		}
		arrivals = append(arrivals, c.arrivalOf(&c.in))
	}
	return arrivals, nil
}

// timeTrade returns the orders a second that some clients reach together.
func timeTrade(clients []*client, each, inFlight int) (perSecond float64, err error) {
	errs := make([]error, len(clients))
	start := time.Now()
	var trading sync.WaitGroup
	for i, c := range clients {
		trading.Go(func() { errs[i] = c.trade(each, inFlight) })
	}
	trading.Wait()
	return float64(each*len(clients)) / time.Since(start).Seconds(), errors.Join(errs...)
}
