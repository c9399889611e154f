package virtual_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/fixtest"
	"github.com/sluice/sluice/sim"
)

func amount(n int64) *config.Decimal { return &config.Decimal{Decimal: decimal.NewFromInt(n)} }

// with gives some fields of a message other values, adds them if it lacks them, or with "" takes them out.
func with(message string, fields ...string) string {
	all := strings.Split(message, "|")
next:
	for _, field := range fields {
		tag, _, _ := strings.Cut(field, "=")
		for i := range all {
			if strings.HasPrefix(all[i], tag+"=") {
				all[i] = field
				continue next
			}
		}
		all = append(all, field)
	}
	var kept []string
	for _, field := range all {
		if !strings.HasSuffix(field, "=") {
			kept = append(kept, field)
		}
	}
	return strings.Join(kept, "|")
}

// riskDesk is a desk with checks, and a count of its own from the venue's reports.
type riskDesk struct {
	*desk
	symbol string
	trades int
	filled map[string]decimal.Decimal // by OrderID; negative for a sell
}

func openRiskDesk(t *testing.T, p sim.Profile, network sim.Network, set func(*config.Strategy)) *riskDesk {
	d := openDesk(t, p, network, func(cfg *config.Config) { set(&cfg.Strategies[0]) })
	return &riskDesk{desk: d, symbol: string(fix.Find(fix.Pipes(buys[p]), fix.Symbol)), filled: map[string]decimal.Decimal{}}
}

// listen counts what the strategy has heard, and returns it.
func (d *riskDesk) listen() string {
	heard := d.heard()
	for report := range strings.Lines(heard) {
		get := func(tag fix.Tag) string { return string(fix.Find(fix.Pipes(report), tag)) }
		filled, err := decimal.NewFromString(get(fix.CumQty))
		if get(fix.MsgType) != "8" || err != nil || filled.IsZero() {
			continue
		}
		if get(fix.Side) == "2" {
			filled = filled.Neg()
		}
		d.filled[get(fix.OrderID)] = filled
	}
	return heard
}

// trade has another participant take what it can at once.
func (d *riskDesk) trade(side, quantity, price int) {
	d.trades++
	fixtest.Check(d.t, d.Trade(fmt.Sprintf("35=D|11=%d|55=%s|54=%d|38=%d|40=2|44=%d|59=3", d.trades, d.symbol, side, quantity, price)))
}

// position returns the venue's, which the gateway must agree with.
func (d *riskDesk) position() (sum decimal.Decimal) {
	d.t.Helper()
	d.Drain()
	d.listen()
	for _, filled := range d.filled {
		sum = sum.Add(filled)
	}
	positions, err := d.Positions(status.Scope{})
	fixtest.Check(d.t, err)
	if shown := append(positions, status.Position{})[0].Quantity; !shown.Equal(sum) {
		d.t.Errorf("the gateway has a position of %s, and the venue %s", shown, sum)
	}
	return sum
}

// expect sends a request, and wants a risk reject with the given words, or with "" no reject at all.
func (d *riskDesk) expect(refusal, request string, o status.Order) {
	d.t.Helper()
	result := d.say(request, o)
	d.Drain()
	heard := d.listen()
	isRefused := strings.Contains(heard, "|39=8|") || !strings.Contains(heard, "|35=8|")
	if refusal == "" && isRefused || refusal != "" && (result.Rejected == 0 || !strings.Contains(heard, refusal)) {
		d.t.Errorf("%s\nwant the refusal %q, got\n%s", request, refusal, heard)
	}
}

func (d *riskDesk) expectUsed(key, want string) {
	d.t.Helper()
	for _, check := range d.Status().Strategies[0].Checks {
		if check.Key == key && check.Used.Decimal.String() != want {
			d.t.Errorf("%s: %s is used, want %s", key, check.Used.Decimal, want)
		}
	}
}

func TestEachCheckInEachDialect(t *testing.T) {
	for p, buy := range buys {
		t.Run(string(p), func(t *testing.T) {
			d := openRiskDesk(t, p, sim.Network{Latency: time.Millisecond}, func(s *config.Strategy) {
				s.MaxOrderQty = amount(20)
				s.MaxOrderNotional = amount(1800)
				s.MaxOpenOrders = new(3)
				s.MaxPosition = amount(30)
				s.MaxExposure = amount(4000)
				s.PriceBand = &config.Percent{Decimal: decimal.NewFromInt(5)}
			})
			var none status.Order
			d.expect("max_order_qty", with(buy, "38=21"), none)
			d.expect("max_order_notional", with(buy, "38=19"), none)
			d.expect("", with(buy, "38=10"), none)
			d.trade(2, 4, 100)
			if got := d.position(); got.String() != "4" {
				t.Errorf("the position is %s, want 4", got)
			}
			d.expectUsed("max_position", "10")

			d.expect("price_band", with(buy, "44=106"), none)
			d.expect("price_band", with(replaces[p], "38=10", "44=106"), d.openOrders()[0])
			d.expect("max_order_qty", with(replaces[p], "38=21"), d.openOrders()[0])
			d.expect("", with(replaces[p], "38=12"), d.openOrders()[0])
			reach := 12
			if p == sim.BinanceSpot { // it enters a new order in full
				reach = 16
			}
			d.expectUsed("max_position", fmt.Sprint(reach))
			d.expectUsed("max_exposure", fmt.Sprint(4*100+(reach-4)*99))
			d.expect("", with(buy, fmt.Sprint("38=", 30-reach)), none)
			d.expect("max_position", with(buy, "38=1"), none)
			d.expect("max_position", with(replaces[p], "38=13"), d.openOrders()[0])
			d.expect("max_exposure", with(buy, "54=2", "38=10", "44=110"), none)
			d.expect("", with(buy, "54=2", "38=4", "44=110"), none)
			d.expect("max_open_orders", with(buy, "54=2", "38=1", "44=110"), none)

			d.trade(2, 1000, 1)
			if got := d.position(); got.String() != "30" {
				t.Errorf("the position is %s, want 30", got)
			}
			fixtest.Check(t, d.HaltReduceOnly(status.Scope{}, true))
			d.Drain()
			d.expectUsed("max_open_orders", "0")
			d.expect("only orders that reduce", with(buy, "38=1"), none)
			d.expect("", with(buy, "54=2", "38=15"), none)
			d.expect("", with(buy, "54=2", "38=15"), none)
			d.expect("only orders that reduce", with(buy, "54=2", "38=1"), none)
			d.trade(1, 1000, 200)
			if got := d.position(); !got.IsZero() {
				t.Errorf("the position is %s, want none", got)
			}
			d.expectUsed("max_exposure", "0")
		})
	}
}

// A market maker asks for more than it may have, while others trade with it and its answers lag. Now and
// then it takes all the room that is left on one side, and all those orders are filled: that must reach the
// limit exactly.
func TestNoDialectLetsAPositionPassItsLimit(t *testing.T) {
	const most = 25
	network := sim.Network{Latency: 20 * time.Millisecond, Jitter: 200 * time.Millisecond}
	for p, buy := range buys {
		t.Run(string(p), func(t *testing.T) {
			d := openRiskDesk(t, p, network, func(s *config.Strategy) { s.MaxPosition = amount(most) })
			draw := rand.New(rand.NewPCG(3, 4))
			terms := func(side int) []string {
				return []string{fmt.Sprint("38=", 1+draw.IntN(12)), fmt.Sprint("44=", 90+10*side+draw.IntN(3))}
			}
			for round := range 60 {
				for range 15 {
					side, open := 1+draw.IntN(2), d.openOrders()
					switch action := draw.IntN(8); {
					case action < 3 || len(open) == 0:
						d.say(with(buy, append(terms(side), fmt.Sprint("54=", side))...), status.Order{})
					case action < 5:
						o := open[draw.IntN(len(open))]
						side = int(o.Side[0] - '0')
						d.say(strings.Replace(with(replaces[p], terms(side)...), "|54=1|", fmt.Sprintf("|54=%d|", side), 1), o)
					case action < 6:
						fixtest.Check(t, d.Cancel("ALPHA", open[draw.IntN(len(open))].ClOrdID))
					default:
						d.trade(side, 1+draw.IntN(6), 1+200*(2-side))
					}
					d.Sleep(time.Duration(draw.IntN(150)) * time.Millisecond)
				}
				d.Drain()
				d.Sleep(2 * time.Minute) // for the limits to empty
				side := 1 + draw.IntN(2)
				for size := 32; size > 0; size /= 2 {
					d.say(with(buy, fmt.Sprint("54=", side), fmt.Sprint("38=", size), fmt.Sprint("44=", 90+10*side)), status.Order{})
				}
				d.Drain()
				d.trade(3-side, 1000, 1+200*(side-1))
				if got := d.position(); got.Abs().IntPart() != most {
					t.Fatalf("round %d: the position got to %s, want %d either way", round, got, most)
				}
			}
			d.haltAndCheck()
			d.expectUsed("max_position", d.position().Abs().String())
		})
	}
}

func TestRiskOfVenuesOwnForms(t *testing.T) {
	var none status.Order
	open := func(t *testing.T, p sim.Profile) *riskDesk {
		return openRiskDesk(t, p, sim.Network{Latency: time.Millisecond}, func(s *config.Strategy) {
			s.MaxPosition = amount(10)
			s.MaxOrderNotional = amount(1000)
			s.PriceBand = &config.Percent{Decimal: decimal.NewFromInt(5)}
		})
	}
	t.Run("Binance's lists, amendments and triggers", func(t *testing.T) {
		const leg = "|11=NEW|55=BTCUSDT|54=1|38=%d|40=2|44=100|59=1"
		const list = "35=E|25014=NEW|1385=1|73=2" + leg + leg
		d := open(t, sim.BinanceSpot)
		d.expect("max_position", fmt.Sprintf(list, 5, 6), none)
		d.expect("", fmt.Sprintf(list, 5, 5), none)
		d.trade(2, 2, 100)
		d.expect("", "35=XAK|11=NEW|41=ORDER|55=BTCUSDT|38=3", d.openOrders()[0])
		d.expectUsed("max_position", "8")
		d.expect("", with(buys[sim.BinanceSpot], "40=4", "44=121", "1100=4", "1101=1", "1102=120", "1107=2", "1109=U"), none)
		d.haltAndCheck()
		d.expectUsed("max_position", d.position().String())
	})
	t.Run("Coinbase's batches", func(t *testing.T) {
		const entry = "|11=NEW|55=BTC-USD|54=1|38=%d|40=2|44=100|59=1"
		const batch = "35=U6|8014=NEW|73=2" + entry + entry
		d := open(t, sim.CoinbaseExchange)
		d.expect("max_position", fmt.Sprintf(batch, 5, 6), none)
		d.expect("", fmt.Sprintf(batch, 5, 5), none)
		d.trade(2, 2, 100)
		d.expect("", "35=U4|8014=NEW|73=1|11=NEW|41=ORDER|55=BTC-USD", d.openOrders()[0])
		d.expectUsed("max_position", "7")
	})
	t.Run("Deribit's defaults and units", func(t *testing.T) {
		d := open(t, sim.Deribit)
		buy := buys[sim.Deribit]
		d.expect("other units", with(buy, "854=0"), none)
		d.expect("", with(buy, "854=1", "44=200"), none)
		d.expect("", with(replaces[sim.Deribit], "38=5", "44="), d.openOrders()[0])
		d.expect("max_order_notional", with(replaces[sim.Deribit], "38=6", "44="), d.openOrders()[0])
	})
	t.Run("Deribit's market orders have a price", func(t *testing.T) {
		d := openRiskDesk(t, sim.Deribit, sim.Network{}, func(s *config.Strategy) { s.PriceBand = &config.Percent{Decimal: decimal.NewFromInt(5)} })
		fixtest.Check(t, d.SetPrice(d.Status().Venues[0].Name, d.symbol, decimal.NewFromInt(100)))
		d.expect("", with(buys[sim.Deribit], "54=2", "40=1", "44=0"), none)
	})
	t.Run("cash amounts", func(t *testing.T) {
		for _, p := range []sim.Profile{sim.BinanceSpot, sim.CoinbaseExchange, sim.CoinbasePrime} {
			forCash := with(buys[p], "38=", "44=", "40=1")
			open(t, p).expect("max_position", with(forCash, "152=5"), none)
			open(t, p).expect("max_order_notional", with(forCash, "152=1001"), none)
			d := openRiskDesk(t, p, sim.Network{Latency: time.Second}, func(s *config.Strategy) { s.MaxExposure = amount(1000) })
			d.say(with(forCash, "152=600"), none)
			d.expect("max_exposure", with(forCash, "152=401"), none)
		}
	})
}
