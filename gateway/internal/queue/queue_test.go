package queue_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/clock"
	"github.com/sluice/sluice/gateway/internal/queue"
	"github.com/sluice/sluice/gateway/internal/throttle"
)

// bench is a queue before one venue, which proves each message at once. A ticket's name starts with its strategy's: a or b.
type bench struct {
	*queue.Queue
	t       *testing.T
	clock   *clock.Clock
	session *throttle.Session
	lines   map[byte]*queue.Line
	senders map[byte]*throttle.Sender
	names   map[*queue.Ticket]string
}

func newBench(t *testing.T, limits ...config.Limit) *bench {
	cfg := &config.Config{
		Venues: []config.Venue{{
			Name: "X", Address: "127.0.0.1:1", BeginString: fix.FIX44, SenderCompID: "F", TargetCompID: "X",
			Limits: limits, Margin: new(config.Duration),
		}},
		Strategies: []config.Strategy{{Name: "a", Embedded: true}, {Name: "b", Embedded: true}},
	}
	if err := cfg.Validate(); err != nil {
		t.Fatal(err)
	}
	c := clock.New(0, nil)
	limiter := throttle.New(cfg, c, nil)
	b := &bench{
		Queue: queue.New(c), t: t, clock: c, session: limiter.Session(0),
		lines: map[byte]*queue.Line{}, senders: map[byte]*throttle.Sender{}, names: map[*queue.Ticket]string{},
	}
	for _, s := range cfg.Strategies {
		line := &queue.Line{MaxWait: time.Minute}
		b.SetGate(line, queue.Open)
		b.lines[s.Name[0]] = line
		b.senders[s.Name[0]] = limiter.AddSender(0, s.Name)
	}
	limiter.Configure(cfg)
	return b
}

func perSecond(most int) config.Limit {
	return config.Limit{Max: most, Per: config.Duration(time.Second)}
}

// ticket prices a message with one order for each symbol.
func (b *bench) ticket(name string, urgency throttle.Urgency, symbols ...string) *queue.Ticket {
	m := throttle.Message{Type: fix.OrderCancelRequest, Urgency: urgency}
	if urgency == throttle.Ordinary {
		m.Type = fix.NewOrderSingle
	}
	for _, symbol := range symbols {
		m.Places = append(m.Places, throttle.Place{Symbol: symbol})
	}
	t := &queue.Ticket{Number: uint64(len(b.names) + 1), Cost: b.senders[name[0]].Price(m, nil), Born: b.clock.Now(), Expires: urgency == throttle.Ordinary}
	b.names[t] = name
	return t
}

func (b *bench) add(t *queue.Ticket) *queue.Ticket {
	b.Add(b.lines[b.names[t][0]], t)
	return t
}

func (b *bench) orders(names string) {
	for name := range strings.FieldsSeq(names) {
		b.add(b.ticket(name, throttle.Ordinary, "IBM"))
	}
}

// want lets time pass as the queue asks, and compares what leaves. The first to leave at a later instant has it after an @.
func (b *bench) want(within time.Duration, want string) {
	b.t.Helper()
	var got []string
	last := b.clock.Now()
	for end := last + within; b.Wake() <= end; {
		b.clock.Advance(b.Wake())
		for t := b.Next(); t != nil; t = b.Next() {
			if now := b.clock.Now(); now > last {
				got = append(got, fmt.Sprint("@", now))
				last = now
			}
			position := t.Cost.Take()
			b.Sent(t)
			b.session.Prove(position)
			got = append(got, b.names[t])
		}
	}
	if !slices.Equal(got, strings.Fields(want)) {
		b.t.Errorf("got %v, want [%s]", got, want)
	}
}

func TestFirstCancelsGoFirstAndThenStrategiesTakeTurns(t *testing.T) {
	b := newBench(t, perSecond(100))
	b.orders("a1 a2 a3 b1 b2")
	b.add(b.ticket("a-repeat", throttle.RepeatedCancel, "IBM"))
	b.add(b.ticket("b-cancel", throttle.FirstCancel, "IBM"))
	b.want(0, "b-cancel a1 b1 a2 b2 a3 a-repeat")
}

func TestAFullWindowHoldsUpOnlyWhatItCounts(t *testing.T) {
	bySymbol := perSecond(1)
	bySymbol.By = config.BySymbol
	b := newBench(t, bySymbol)
	b.orders("a1 a2")
	b.add(b.ticket("a-other", throttle.Ordinary, "MSFT"))
	b.orders("a3")
	b.want(time.Minute, "a1 a-other @1s a2 @2s a3")
}

func TestSlotsAreSavedUpForAList(t *testing.T) {
	b := newBench(t, perSecond(3))
	b.orders("a1")
	b.want(0, "a1")
	b.clock.Advance(500 * time.Millisecond)
	b.add(b.ticket("b-list", throttle.Ordinary, "X", "Y", "Z"))
	b.orders("a2")
	b.want(time.Minute, "@1s b-list @2s a2")
}

func TestAShareIsKeptForAStrategyThatIsNotWaiting(t *testing.T) {
	for isAway, want := range map[bool]string{false: "a1 a2 a3 a4", true: "a1 a2 a3 a4 a5"} {
		b := newBench(t, perSecond(6))
		b.orders("b1")
		b.want(0, "b1")
		b.SetAway(b.lines['b'], isAway)
		b.orders("a1 a2 a3 a4 a5 a6")
		b.want(0, want)
	}
}

func TestAGateLetsOnlyCancelsPass(t *testing.T) {
	b := newBench(t, perSecond(100))
	b.orders("a1")
	b.add(b.ticket("a-repeat", throttle.RepeatedCancel, "IBM"))
	b.SetGate(b.lines['a'], queue.Closed)
	b.want(time.Minute, "")
	b.SetGate(b.lines['a'], queue.CancelsOnly)
	b.want(time.Minute, "a-repeat")
	b.SetGate(b.lines['a'], queue.Open)
	b.want(0, "a1")
}

func TestATicketThatStoodAsideGetsItsPlaceBack(t *testing.T) {
	b := newBench(t, perSecond(1))
	aside := b.add(b.ticket("a1", throttle.Ordinary, "IBM"))
	b.orders("a2 a3")
	b.SetAside(aside, true)
	b.want(0, "a2")
	b.SetAside(aside, false)
	b.want(time.Minute, "@1s a1 @2s a3")
}

func TestARenewedTicketKeepsItsPlaceAndExpiresLater(t *testing.T) {
	b := newBench(t, perSecond(100))
	line := b.lines['a']
	renewed := b.add(b.ticket("a1", throttle.Ordinary, "IBM"))
	b.clock.Advance(time.Second)
	second := b.add(b.ticket("a2", throttle.Ordinary, "IBM"))
	b.Renew(renewed, 2*time.Second, 0)
	if line.NextToExpire() != second || line.Deadline() != time.Second+line.MaxWait {
		t.Errorf("%s expires next, at %v", b.names[line.NextToExpire()], line.Deadline())
	}
	b.want(0, "a1 a2")
	if line.Len() != 0 || line.Deadline() != clock.Never {
		t.Errorf("an empty line has %d tickets, and the deadline %v", line.Len(), line.Deadline())
	}
}

func TestPacedTicketsWaitAlone(t *testing.T) {
	b := newBench(t, perSecond(100))
	paced := func(name string) *queue.Ticket {
		ticket := b.ticket(name, throttle.RepeatedCancel, "IBM")
		ticket.Paced = true
		return b.add(ticket)
	}
	b.Pace(b.lines['a'], throttle.RepeatedCancel, 5*time.Second)
	paced("a-paced")
	freed := paced("a-freed")
	paced("b-paced")
	b.add(b.ticket("a-repeat", throttle.RepeatedCancel, "IBM"))
	b.want(0, "a-repeat b-paced")
	b.Unpace(freed)
	b.want(time.Minute, "a-freed @5s a-paced")
}
