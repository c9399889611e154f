package gateway_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/quickfixgo/quickfix"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/fixtest"
	"github.com/sluice/sluice/internal/profile"
	"github.com/sluice/sluice/internal/web/api"
	"github.com/sluice/sluice/internal/web/terminal"
	"github.com/sluice/sluice/sim"
)

// speech is how a strategy talks at one venue. In a message NEW stands for a fresh ID, ORDER and VENUEID for
// the order's two IDs, SIDE for its side and NOW for the time.
type speech struct {
	profile        sim.Profile
	keepsOrders    map[string]string // logon fields that turn the venue's cancel-on-disconnect off
	order, replace string
	cancels        []string // every way to name an order
}

const (
	binanceTerms = "55=BTCUSDT|54=SIDE|38=2|40=2|44=100|59=1"
	coinTerms    = "55=BTC-USD|54=SIDE|38=2|40=2|44=100|59=1"
)

var speeches = []speech{
	{
		profile: sim.BinanceSpot, order: "35=D|11=NEW|" + binanceTerms, replace: "35=XAK|11=NEW|41=ORDER|55=BTCUSDT|38=1",
		cancels: []string{
			"35=F|11=NEW|41=ORDER|55=BTCUSDT", "35=F|11=NEW|37=VENUEID|55=BTCUSDT",
			"35=XCN|25033=1|41=ORDER|11=NEW|" + binanceTerms, "35=XCN|25033=2|37=VENUEID|11=NEW|" + binanceTerms,
		},
	},
	{
		profile: sim.CoinbaseExchange, order: "35=D|11=NEW|" + coinTerms, replace: "35=G|11=NEW|37=VENUEID|41=ORDER|38=1|44=100|55=BTC-USD|40=2",
		cancels: []string{"35=F|11=NEW|37=VENUEID|41=ORDER|55=BTC-USD", "35=U4|8014=NEW|73=1|11=NEW|37=VENUEID|41=ORDER|55=BTC-USD"},
	},
	{
		profile: sim.CoinbasePrime, order: "35=D|1=PORTFOLIO|11=NEW|847=L|" + coinTerms,
		replace: "35=G|37=VENUEID|41=ORDER|11=NEW|55=BTC-USD|54=SIDE|40=2|60=NOW|21=1|38=1|44=100",
		cancels: []string{"35=F|1=PORTFOLIO|11=NEW|37=VENUEID|41=ORDER|38=2|54=SIDE|55=BTC-USD"},
	},
	{
		profile: sim.Deribit, keepsOrders: map[string]string{"9001": "N"}, order: "35=D|11=NEW|54=SIDE|38=2|44=100|55=BTC-PERPETUAL|100010=mine",
		replace: "35=G|41=VENUEID|55=BTC-PERPETUAL|54=SIDE|38=1|44=100",
		cancels: []string{"35=F|41=VENUEID", "35=F|11=ORDER|55=BTC-PERPETUAL"},
	},
	{
		profile: sim.KrakenSpot, keepsOrders: map[string]string{"8674": "1"}, order: "35=D|11=NEW|55=BTC/USD|54=SIDE|40=2|44=100|38=2|59=1|60=NOW",
		replace: "35=G|11=NEW|37=VENUEID|41=ORDER|54=SIDE|55=BTC/USD|60=NOW|38=1|40=2|44=100|59=1",
		cancels: []string{"35=F|11=NEW|41=ORDER|54=SIDE|55=BTC/USD|60=NOW", "35=F|11=NEW|37=VENUEID|54=SIDE|55=BTC/USD|60=NOW"},
	},
}

// stall is a gateway on the file that `sluice init --profile` writes, with two strategies, in front of the
// simulated dialect.
type stall struct {
	speech
	*gateway.Gateway
	t     *testing.T
	venue *sim.Server
	a, b  *trader

	mu      sync.Mutex
	arrived []string
}

type trader struct {
	*gateway.Strategy
	stall *stall
	name  string
}

func openStall(t *testing.T, sp speech) *stall {
	t.Parallel()
	s, client := &stall{speech: sp, t: t}, sp.profile.Client()
	var err error
	s.venue, err = sim.Serve("127.0.0.1:0", sim.ServerOptions{Clients: []sim.Client{client}, Observe: s.observe})
	fixtest.Check(t, err)
	t.Cleanup(s.venue.Close)

	path := filepath.Join(t.TempDir(), "sluice.toml")
	_, err = config.WriteProfileSample(path, string(sp.profile), client.Credentials.Secret, client.Credentials.Passphrase)
	fixtest.Check(t, err)
	cfg, err := config.Load(path)
	fixtest.Check(t, err)
	cfg.Listen = config.Listen{}
	cfg.Venues[0].Address = s.venue.Addr()
	if sp.keepsOrders != nil {
		cfg.Venues[0].Logon.Fields = sp.keepsOrders
	}
	cfg.Strategies = []config.Strategy{{Name: "A", Embedded: true}, {Name: "B", Embedded: true}}
	s.Gateway, err = gateway.Open(cfg, gateway.Options{Logger: slog.New(slog.NewTextHandler(fixtest.NewLog(t), nil))})
	fixtest.Check(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { _ = s.Run(ctx) })
	t.Cleanup(running.Wait)
	t.Cleanup(cancel)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the venue got:\n%s", strings.Join(s.received(""), "\n"))
		}
	})
	fixtest.Await(t, "the venue is up", func() bool { return s.Status().Venues[0].State == status.Up })
	s.a = s.attach("A")
	s.b = s.attach("B")
	return s
}

func (s *stall) observe(_ int, m *fix.Message, _ time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.arrived = append(s.arrived, m.String())
}

func (s *stall) received(part string) (found []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range s.arrived {
		if strings.Contains(m, part) {
			found = append(found, m)
		}
	}
	return found
}

func (s *stall) attach(name string) *trader {
	strategy, err := s.Attach(name)
	fixtest.Check(s.t, err)
	return &trader{strategy, s, name}
}

// say sends a message about an order.
func (tr *trader) say(text string, o status.Order, side string) {
	for strings.Contains(text, "NEW") {
		text = strings.Replace(text, "NEW", profile.UUID.At(time.Now()), 1) // which every venue takes
	}
	now := time.Now().UTC().Format("20060102-15:04:05.000")
	text = strings.NewReplacer("ORDER", o.ClOrdID, "VENUEID", o.OrderID, "SIDE", side, "NOW", now).Replace(text)
	m := quickfix.NewMessage()
	fixtest.Check(tr.stall.t, quickfix.ParseMessage(m, bytes.NewBuffer(fix.Builder(nil).Frame(fix.FIX44, fix.Pipes(text)))))
	_, err := tr.Send(m)
	fixtest.Check(tr.stall.t, err)
}

// hear reads reports until one has one of the given parts.
func (tr *trader) hear(parts ...string) {
	t := tr.stall.t
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	for {
		m, err := tr.Receive(ctx)
		if err != nil {
			t.Fatalf("%s never heard %q: %v", tr.name, parts, err)
		}
		t.Log("to", tr.name, m)
		for _, part := range parts {
			if strings.Contains(m.String(), part) {
				return
			}
		}
	}
}

func (tr *trader) open() []status.Order {
	orders, _, err := tr.stall.Orders(status.Scope{Strategy: tr.name}, false, 100)
	fixtest.Check(tr.stall.t, err)
	return orders
}

// rest places a buy order, and returns it once the venue has accepted it.
func (tr *trader) rest() status.Order {
	tr.stall.t.Helper()
	before := len(tr.open())
	tr.say(tr.stall.order, status.Order{}, "1")
	return tr.awaitOpen(before + 1)[before]
}

// awaitOpen waits until the strategy has so many orders, which are all accepted and known.
func (tr *trader) awaitOpen(n int) (orders []status.Order) {
	tr.stall.t.Helper()
	fixtest.Await(tr.stall.t, fmt.Sprint(tr.name, " has ", n, " orders open"), func() bool {
		orders = tr.open()
		for _, o := range orders {
			if o.OrderID == "" || o.State != "open" {
				return false
			}
		}
		return len(orders) == n
	})
	return orders
}

func (s *stall) wantResting(n int) {
	s.t.Helper()
	fixtest.Await(s.t, fmt.Sprint("the venue holds ", n, " orders"), func() bool { return s.venue.Stats()[0].Open == n })
	if stats, v := s.venue.Stats()[0], s.Status().Venues[0]; stats.Breaches > 0 || v.State != status.Up || len(v.Orphans) > 0 {
		s.t.Errorf("%d breaches, and the gateway has %+v", stats.Breaches, v)
	}
}

func forEachVenue(t *testing.T, test func(*stall)) {
	for _, sp := range speeches {
		t.Run(string(sp.profile), func(t *testing.T) { test(openStall(t, sp)) })
	}
}

func TestProfilesTrade(t *testing.T) {
	forEachVenue(t, func(s *stall) {
		s.a.say(s.replace, s.a.rest(), "1")
		s.a.hear("|38=1|", "|38=1.0")
		fixtest.Await(s.t, "the order has its new size", func() bool { return s.a.open()[0].Quantity == "1" })
		s.b.say(s.order, status.Order{}, "2")
		s.a.hear("|39=2|")
		s.b.hear("|39=1|")
		s.a.awaitOpen(0)
		s.b.awaitOpen(1)
		s.wantResting(1)
	})
}

func TestProfilesLetOnlyItsOwnerCancelAnOrder(t *testing.T) {
	forEachVenue(t, func(s *stall) {
		for _, cancel := range s.cancels {
			o := s.a.rest()
			for _, attempt := range []string{cancel, s.replace} {
				s.b.say(attempt, o, "1")
				s.b.hear(string(status.UnknownOrder), string(status.Duplicate))
			}
			if s.profile == sim.Deribit {
				s.b.say("35=F|100010=mine|55=BTC-PERPETUAL", o, "1")
				s.b.hear("could reach other strategies")
			}
			resting := len(s.a.open())
			s.wantResting(resting)
			s.a.say(cancel, o, "1")
			s.a.hear("|39=4|")
			if !strings.Contains(cancel, "XCN") {
				resting--
			}
			s.a.awaitOpen(resting)
			s.wantResting(resting)
		}
	})
}

func TestProfilesHaltLeavesNothingResting(t *testing.T) {
	forEachVenue(t, func(s *stall) {
		unseen := s.a.rest()
		s.a.say(s.replace, s.a.rest(), "1")
		s.a.hear("|38=1|", "|38=1.0")
		s.b.rest()
		s.b.rest()
		s.venue.WithSession(0, func(session *sim.Session) {
			if !session.EndUnseen(unseen.ClOrdID) {
				s.t.Error("the venue has no order", unseen.ClOrdID)
			}
		})
		fixtest.Check(s.t, s.Halt(status.Scope{Strategy: "A"}, true))
		s.a.awaitOpen(0)
		s.wantResting(2)

		fixtest.Check(s.t, s.Halt(status.Scope{}, true))
		s.b.awaitOpen(0)
		s.wantResting(0)
		if used := len(s.received("|35=q|")) == 1; used != (s.profile == sim.CoinbaseExchange) {
			s.t.Error("mass cancels:", s.received("|35=q|"))
		}
	})
}

// A replace whose outcome the venue calls unknown, or never answers, is settled by what the venue then says.
func TestProfilesTimeoutsNeverEndAnOrder(t *testing.T) {
	forEachVenue(t, func(s *stall) {
		s.a.rest()
		o := s.a.rest()
		s.venue.WithSession(0, func(session *sim.Session) {
			session.TimeOut(sim.Applied)
			session.TimeOut(sim.Applied)
		})
		s.a.say(s.replace, o, "1")
		s.b.say(s.order, status.Order{}, "1")
		s.b.say(s.order, status.Order{}, "1")
		fixtest.Await(s.t, "the last order is accepted", func() bool {
			open := s.b.open()
			return len(open) > 0 && open[len(open)-1].OrderID != ""
		})
		if len(s.a.open()) != 2 || len(s.b.open()) != 2 {
			s.t.Errorf("the gateway holds %v and %v", s.a.open(), s.b.open())
		}
		s.wantResting(4)
		fixtest.Check(s.t, s.Halt(status.Scope{Strategy: "A"}, true))
		s.wantResting(2)
	})
}

func TestHaltAtPrimeSaysThatItNeedsAnOrderID(t *testing.T) {
	s := openStall(t, speeches[slices.IndexFunc(speeches, func(sp speech) bool { return sp.profile == sim.CoinbasePrime })])
	s.venue.WithSession(0, func(session *sim.Session) { session.TimeOut(sim.Applied) })
	s.a.say(s.order, status.Order{}, "1")
	s.wantResting(1)
	next := s.b.rest().OrderID
	fixtest.Check(t, s.Halt(status.Scope{Strategy: "A"}, true))
	fixtest.Await(t, "the order is seen to need its OrderID", func() bool { return s.a.open()[0].NeedsOrderID })

	var told strings.Builder
	lost := s.a.open()[0]
	fixtest.Check(t, terminal.WriteOrders(&told, api.OrderList{Orders: []status.Order{lost}}))
	if !strings.Contains(told.String(), lost.ClOrdID+" CANNOT BE CANCELLED") {
		t.Errorf("the operator is told:\n%s", &told)
	}

	const question = "35=H|11=ORDER|37=VENUEID|54=1|55=BTC-USD"
	lost.OrderID = "mistyped"
	s.a.say(question, lost, "")
	s.a.hear("Unknown order")
	if len(s.a.open()) != 1 {
		t.Fatal("a wrong guess at the OrderID has ended the order")
	}
	head, tail := next[:24], next[24:] // the simulator counts in the last digits
	n, err := strconv.ParseInt(tail, 16, 64)
	fixtest.Check(t, err)
	lost.OrderID = fmt.Sprintf("%s%012x", head, n-1)
	s.a.say(question, lost, "")
	s.a.awaitOpen(0)
	s.wantResting(1)
}

func TestProfilesWrongOrderIDNeverEndsAnOrder(t *testing.T) {
	bothIDs := map[sim.Profile]string{
		sim.BinanceSpot:      "35=F|11=NEW|37=VENUEID|41=ORDER|55=BTCUSDT",
		sim.CoinbaseExchange: "35=F|11=NEW|37=VENUEID|41=ORDER|55=BTC-USD",
		sim.CoinbasePrime:    "35=F|1=PORTFOLIO|11=NEW|37=VENUEID|41=ORDER|38=2|54=SIDE|55=BTC-USD",
		sim.Deribit:          "35=F|11=ORDER|41=VENUEID|55=BTC-PERPETUAL",
		sim.KrakenSpot:       "35=F|11=NEW|37=VENUEID|41=ORDER|54=SIDE|55=BTC/USD|60=NOW",
	}
	forEachVenue(t, func(s *stall) {
		wrong := s.a.rest()
		wrong.OrderID = wrong.OrderID[:len(wrong.OrderID)-6] + "000000" // of the right form
		s.a.say(bothIDs[s.profile], wrong, "1")
		s.b.rest() // by when the venue has answered that
		fixtest.Check(s.t, s.Halt(status.Scope{}, true))
		s.wantResting(0)
	})
}

func TestLimitOnTheLogonIsObeyed(t *testing.T) {
	b := prepare(t, setup{})
	b.exch.LogonFields = []string{"1610=1|1611=2|1612=0|1613=3|1614=1|1615=11"}
	b.exch.Serve()
	s := b.start().attach()
	if budget := s.Budget("IBM", ""); budget.Orders < 1 || budget.Orders > 3 {
		t.Errorf("%d orders may leave under 3 an hour", budget.Orders)
	}
}
