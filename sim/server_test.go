package sim_test

import (
	"fmt"
	"net"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/framing"
	"github.com/sluice/sluice/sim"
)

// client speaks FIX on a raw socket.
type client struct {
	*testing.T
	conn   net.Conn
	frames *framing.Reader
	name   string
	seq    int
}

func connect(t *testing.T, server *sim.Server, name string, seq int) *client {
	conn, err := net.Dial("tcp", server.Addr())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(30 * time.Second))
	c := &client{t, conn, framing.NewReader(conn), name, seq}
	c.send("A", "98=0|108=30")
	return c
}

func (c *client) send(msgType, body string) {
	c.seq++
	header := fix.Builder(fix.Pipes(fmt.Sprintf("35=%s|34=%d|49=%s|56=EXCH", msgType, c.seq, c.name))).Time(fix.SendingTime, time.Now())
	_, _ = c.conn.Write(fix.Builder{}.Frame(fix.FIX44, append(header, fix.Pipes(body)...))) // expect shows a failure
}

func (c *client) expect(fields string) {
	c.Helper()
	frame, err := c.frames.Next()
	if err != nil {
		c.Fatalf("want %s, got %v", fields, err)
	}
	for tag, value := range fix.Fields(fix.Pipes(fields)) {
		if string(fix.Find(frame, tag)) != string(value) {
			c.Fatalf("want %s, got %q", fields, frame)
		}
	}
}

func serve(t *testing.T, opts sim.ServerOptions, throttle sim.Throttle) *sim.Server {
	t.Parallel()
	for _, name := range []string{"A", "B"} {
		opts.Clients = append(opts.Clients, sim.Client{CompID: name, VenueCompID: "EXCH", Rules: sim.Rules{Version: fix.FIX44, Throttle: throttle}})
	}
	server, err := sim.Serve("127.0.0.1:0", opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return server
}

func TestClientsTradeAndOneIsThrownOut(t *testing.T) {
	server := serve(t, sim.ServerOptions{}, sim.Throttle{Limits: limit(1, time.Hour), RejectBy: sim.BySession, LogoutAfter: 2})
	a, b := connect(t, server, "A", 0), connect(t, server, "B", 0)
	a.expect("35=A")
	b.expect("35=A")
	a.send("D", "11=a|55=X|54=1|38=5|40=2|44=1.5")
	a.expect("150=0")
	b.send("D", "11=b|55=X|54=2|38=5|40=1")
	a.expect("150=F|31=1.5")

	a.send("D", "11=c|55=X|54=1|38=5|40=1|39999=9000000000000000000") // cannot choose its own time
	a.expect("35=3|45=3|58=" + sim.ThrottleText)
	a.send("D", "11=d|55=X|54=1|38=5|40=1")
	a.expect("35=3|45=4")
	a.expect("35=5|58=" + sim.ThrottleText)
	if frame, err := a.frames.Next(); err == nil {
		t.Fatalf("after the Logout came %q", frame)
	}
	connect(t, server, "A", a.seq).expect("35=A")
	if got := server.Stats()[0]; got.Messages != 3 || got.Breaches != 2 || got.Logouts != 1 || got.Fills != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestAClientCarriesOnFromAnEarlierServerOnlyOnce(t *testing.T) {
	server := serve(t, sim.ServerOptions{}, sim.Throttle{})
	refuse := func(c *client) {
		c.send("5", "58=MsgSeqNum too low, expecting 70 but received 1")
		for _, err := c.frames.Next(); err == nil; {
			_, err = c.frames.Next()
		}
	}
	a := connect(t, server, "A", 40)
	a.expect("35=A|34=1")
	refuse(a)
	a = connect(t, server, "A", a.seq)
	a.expect("35=A|34=70")
	a.send("D", "11=a|55=X|54=1|38=5|40=2|44=1.5")
	a.expect("34=71|150=0")
	refuse(a)
	connect(t, server, "A", a.seq).expect("35=A|34=73")
}

func TestLatencyDelaysSessionMessagesToo(t *testing.T) {
	const latency = 50 * time.Millisecond
	a := connect(t, serve(t, sim.ServerOptions{Network: sim.Network{Latency: latency}}, sim.Throttle{}), "A", 0)
	a.expect("35=A")
	start := time.Now()
	a.send("1", "112=ping")
	a.expect("35=0|112=ping")
	if took := time.Since(start); took < 2*latency {
		t.Errorf("the round trip took only %v", took)
	}
}

func TestNobodyConnectsDuringAnOutage(t *testing.T) {
	network := sim.Network{Outages: sim.Spells{Longest: time.Minute, Every: 24 * time.Hour}}
	from, to := network.Outage(0)
	var now atomic.Int64
	now.Store(int64(from - time.Millisecond))
	server := serve(t, sim.ServerOptions{Network: network, Now: func() time.Duration { return time.Duration(now.Load()) }}, sim.Throttle{})
	for _, name := range []string{"B", "A"} { // B is cut off, and A turned away
		c := connect(t, server, name, 0)
		frame, err := c.frames.Next()
		if name == "B" && err == nil {
			frame, err = c.frames.Next()
		}
		if err == nil || os.IsTimeout(err) {
			t.Fatalf("%s got %q, %v", name, frame, err)
		}
		now.Store(int64(from))
	}
	now.Store(int64(to))
	connect(t, server, "A", 0).expect("35=A")
}
