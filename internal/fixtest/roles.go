package fixtest

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/fix"
)

// Client is a strategy that talks to a gateway whose CompID is SLUICE.
type Client struct{ *Peer }

// NewClient returns a client that is not yet connected.
func NewClient(t testing.TB, version fix.Version, name string) Client {
	return Client{newPeer(t, version, name, "SLUICE")}
}

// Start sends a Logon with extra fields, such as "554=secret|141=Y", over conn.
func (c Client) Start(conn net.Conn, extra string) {
	c.attach(conn, func(Message) {})
	c.Send(c.logon(extra))
}

// LogOn connects, sends a Logon with extra fields, and waits for the answer.
func (c Client) LogOn(address, extra string) Client {
	c.t.Helper()
	c.Start(Dial(c.t, address), extra)
	c.Expect("35=A")
	return c
}

// Order returns a NewOrderSingle for Send.
func Order(id string) string {
	return "35=D|11=" + id + "|21=1|55=ABC|54=1|60=20270102-10:00:00|38=10|40=2|44=1.50"
}

// Orders returns n orders whose IDs are prefix and a number from 1.
func Orders(prefix string, n int) []string {
	orders := make([]string, n)
	for i := range orders {
		orders[i] = Order(fmt.Sprint(prefix, i+1))
	}
	return orders
}

// Cancel returns an OrderCancelRequest for Send.
func Cancel(id, of string) string {
	return "35=F|41=" + of + "|11=" + id + "|55=ABC|54=1|60=20270102-10:00:00|38=10"
}

// Fill returns a venue's report of a partial fill, for Send.
func Fill(id, execID string) string {
	return "35=8|11=" + id + "|37=V" + id + "|17=" + execID + "|150=F|39=1|55=ABC|54=1|32=1|31=1.50|151=9|14=1|6=1.50"
}

// Venue is an exchange whose CompID is EXCH, and which takes logons from FIRM.
type Venue struct {
	*Peer
	Listener net.Listener
	// GivesNextExpected makes it answer a gap at logon with NextExpectedMsgSeqNum(789), not a ResendRequest.
	GivesNextExpected bool
	// LogonFields are added to its Logon.
	LogonFields []string
}

// NewVenue listens on a free loopback port. It acknowledges orders, replaces and cancels, unless
// Handle is changed. Call Serve once it is set up.
func NewVenue(t testing.TB, version fix.Version) *Venue {
	t.Helper()
	v := &Venue{Peer: newPeer(t, version, "EXCH", "FIRM")}
	v.Listener = Listen(t)
	v.Handle = v.Acknowledge
	return v
}

// Addr returns the address that the venue listens on.
func (v *Venue) Addr() string { return v.Listener.Addr().String() }

// Serve takes connections, one after another, until the test ends.
func (v *Venue) Serve() *Venue {
	go func() {
		for {
			conn, err := v.Listener.Accept()
			if err != nil {
				return
			}
			<-v.attach(conn, v.answerLogon)
		}
	}()
	return v
}

func (v *Venue) answerLogon(m Message) {
	extra := append([]string{}, v.LogonFields...)
	if m.Has("141=Y") {
		v.Reset()
		extra = append(extra, "141=Y")
	}
	v.mu.Lock()
	v.target = m.Field(fix.SenderCompID)
	if v.GivesNextExpected {
		next := v.nextIn
		if seq, _ := m.Int(fix.MsgSeqNum); seq == next {
			next++
		} else {
			v.link.askedFrom = next
		}
		extra = append(extra, fmt.Sprint("789=", next))
	}
	v.mu.Unlock()
	v.Send(v.logon(strings.Join(extra, "|")))
}

// Acknowledge answers an order, a replace or a cancel with success.
func (v *Venue) Acknowledge(m Message) (handled bool) {
	id := m.Field(fix.ClOrdID)
	var state string
	switch m.Type() {
	case fix.NewOrderSingle:
		state = "37=V" + id + "|150=0|39=0"
	case fix.OrderReplaceRequest:
		state = "37=V" + id + "|41=" + m.Field(fix.OrigClOrdID) + "|150=5|39=0"
	case fix.OrderCancelRequest:
		state = "37=V" + m.Field(fix.OrigClOrdID) + "|41=" + m.Field(fix.OrigClOrdID) + "|150=4|39=4"
	default:
		return false
	}
	v.Send("35=8|11=" + id + "|" + state + "|17=X" + id + "|55=ABC|54=1|151=10|14=0|6=0")
	return true
}

// Peak returns the most messages that arrived in any window (t - per, t].
func Peak(messages []Message, per time.Duration) (peak int) {
	sorted := slices.SortedFunc(slices.Values(messages), func(a, b Message) int { return a.At.Compare(b.At) })
	for first, last := 0, 0; last < len(sorted); last++ {
		for sorted[last].At.Sub(sorted[first].At) >= per {
			first++
		}
		peak = max(peak, last-first+1)
	}
	return peak
}
