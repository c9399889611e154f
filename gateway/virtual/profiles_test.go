package virtual_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/quickfixgo/quickfix"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/gateway/virtual"
	"github.com/sluice/sluice/internal/fixtest"
	"github.com/sluice/sluice/internal/profile"
	"github.com/sluice/sluice/sim"
)

// buys holds a resting order in each venue's words, and replaces a replace. NEW stands for a fresh ID, and
// ORDER and VENUEID for the order's.
var (
	buys = map[sim.Profile]string{
		sim.BinanceSpot:      "35=D|11=NEW|55=BTCUSDT|54=1|38=2|40=2|44=100|59=1",
		sim.CoinbaseExchange: "35=D|11=NEW|55=BTC-USD|54=1|38=2|40=2|44=100|59=1",
		sim.CoinbasePrime:    "35=D|1=PORTFOLIO|11=NEW|847=L|55=BTC-USD|54=1|38=2|40=2|44=100|59=1",
		sim.Deribit:          "35=D|11=NEW|54=1|38=2|44=100|55=BTC-PERPETUAL",
		sim.KrakenSpot:       "35=D|11=NEW|55=BTC/USD|54=1|40=2|44=100|38=2|59=1|60=NOW",
	}
	replaces = map[sim.Profile]string{
		sim.BinanceSpot:      "35=XCN|25033=1|41=ORDER|11=NEW|55=BTCUSDT|54=1|38=1|40=2|44=99|59=1",
		sim.CoinbaseExchange: "35=G|11=NEW|37=VENUEID|41=ORDER|38=1|44=99|55=BTC-USD|40=2",
		sim.CoinbasePrime:    "35=G|37=VENUEID|41=ORDER|11=NEW|55=BTC-USD|54=1|40=2|60=NOW|21=1|38=1|44=99",
		sim.Deribit:          "35=G|11=ORDER|55=BTC-PERPETUAL|54=1|38=1|44=99",
		sim.KrakenSpot:       "35=G|11=NEW|37=VENUEID|41=ORDER|54=1|55=BTC/USD|60=NOW|38=1|40=2|44=99|59=1",
	}
)

// desk is one strategy behind the file that `sluice init --profile` writes.
type desk struct {
	*virtual.Gateway
	t       *testing.T
	profile sim.Profile
	alpha   *gateway.Strategy
	log     bytes.Buffer
}

func openDesk(t *testing.T, p sim.Profile, network sim.Network, edit func(*config.Config)) *desk {
	path := filepath.Join(t.TempDir(), "sluice.toml")
	_, err := config.WriteProfileSample(path, string(p), "", "")
	fixtest.Check(t, err)
	cfg, err := config.Load(path)
	fixtest.Check(t, err)
	cfg.Strategies[0].MaxWait = config.Duration(30 * time.Second)
	if edit != nil {
		edit(cfg)
	}
	d := &desk{t: t, profile: p}
	d.Gateway, err = virtual.New(cfg, virtual.Options{
		Start: time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC), Networks: map[string]sim.Network{cfg.Venues[0].Name: network},
		Logger: slog.New(slog.NewTextHandler(&d.log, nil)),
	})
	fixtest.Check(t, err)
	d.alpha, err = d.Attach("ALPHA")
	fixtest.Check(t, err)
	return d
}

func (d *desk) say(text string, o status.Order) gateway.Result {
	for strings.Contains(text, "NEW") {
		text = strings.Replace(text, "NEW", profile.UUID.At(d.Now()), 1)
	}
	text = strings.NewReplacer("ORDER", o.ClOrdID, "VENUEID", o.OrderID, "NOW", d.Now().UTC().Format("20060102-15:04:05.000")).Replace(text)
	m := quickfix.NewMessage()
	fixtest.Check(d.t, quickfix.ParseMessage(m, bytes.NewBuffer(fix.Builder(nil).Frame(fix.FIX44, fix.Pipes(text)))))
	result, err := d.alpha.Send(m)
	fixtest.Check(d.t, err)
	return result
}

func (d *desk) openOrders() []status.Order {
	all, _, err := d.Orders(status.Scope{}, false, 1000)
	fixtest.Check(d.t, err)
	return slices.DeleteFunc(all, func(o status.Order) bool { return o.State != "open" })
}

func (d *desk) heard() (reports string) {
	done, cancel := context.WithCancel(context.Background())
	cancel()
	for {
		report, err := d.alpha.Receive(done)
		if err != nil {
			return reports
		}
		reports += report.String() + "\n"
	}
}

// press keeps a backlog of orders, replaces and cancels of every age, in so many steps. It counts the steps
// at whose end some still waited.
func (d *desk) press(steps int, step time.Duration, backlog int) (behind int) {
	draw := rand.New(rand.NewPCG(1, 2))
	for range steps {
		open := d.openOrders()
		for queued := d.Status().Strategies[0].Queued; queued < backlog; queued++ {
			if len(open) == 0 || len(open)+queued < 30 {
				d.say(buys[d.profile], status.Order{})
				continue
			}
			i := draw.IntN(len(open))
			if draw.IntN(3) == 0 {
				d.say(replaces[d.profile], open[i])
			} else {
				fixtest.Check(d.t, d.Cancel("ALPHA", open[i].ClOrdID))
			}
			open = slices.Delete(open, i, i+1)
		}
		d.Sleep(step)
		d.heard()
		behind += min(d.Status().Strategies[0].Queued, 1)
	}
	return behind
}

func (d *desk) haltAndCheck() {
	d.t.Helper()
	fixtest.Check(d.t, d.Halt(status.Scope{}, true))
	d.Sleep(10 * time.Minute)
	stats, st := d.Stats()[0], d.Status()
	if stats.Breaches > 0 || stats.Logouts > 0 || stats.Open > 0 || st.Strategies[0].Open > 0 || len(st.Venues[0].Orphans) > 0 {
		d.t.Errorf("the venue has %+v, and the gateway %+v\n%s", stats, st, &d.log)
	}
}

func TestDialectsCountNoBreachOverAStallingLink(t *testing.T) {
	network := sim.Network{Latency: 2 * time.Millisecond, Jitter: 20 * time.Millisecond, Stalls: sim.Spells{Longest: 3 * time.Second, Every: 7 * time.Second}}
	for p := range buys {
		t.Run(string(p), func(t *testing.T) {
			t.Parallel()
			d := openDesk(t, p, network, nil)
			step := 50 * time.Millisecond
			if p == sim.KrakenSpot {
				step = time.Second
			}
			if behind := d.press(800, step, 25); behind < 400 {
				t.Errorf("only %d steps of 800 left a backlog", behind)
			}
			d.haltAndCheck()
		})
	}
}

func TestBucketsAreUsedOnAQuietLink(t *testing.T) {
	const seconds = 1200
	for _, c := range []struct {
		profile        sim.Profile
		step           time.Duration
		budget, wanted float64
	}{{sim.Deribit, time.Second / 4, 20 + 5*seconds, 0.98}, {sim.KrakenSpot, time.Second, 60 + seconds, 0.90}} {
		d := openDesk(t, c.profile, sim.Network{Latency: 5 * time.Millisecond}, nil)
		d.press(int(seconds*time.Second/c.step), c.step, 5)
		used := float64(d.Stats()[0].Limits[0].Total) / c.budget
		t.Logf("%s: the venue counts %.1f%% of the budget", c.profile, 100*used)
		if used < c.wanted || used > 1 {
			t.Errorf("%s: that should be from %.0f%% to 100%%", c.profile, 100*c.wanted)
		}
		d.haltAndCheck()
	}
}

func TestWeightsFallWithAge(t *testing.T) {
	g, alpha := attach(t, `{ max = 8, per = "1s", weights = { F = 8 }, weights_by_age = { F = { 5s = 2, 1m = 0 } } }`, virtual.Options{})
	d := &desk{Gateway: g, t: t, alpha: alpha}
	for _, c := range []struct {
		age    time.Duration
		atOnce int
	}{{4 * time.Second, 1}, {6 * time.Second, 4}, {61 * time.Second, 8}} {
		for range 8 {
			d.say(buys[sim.CoinbaseExchange], status.Order{})
		}
		g.Sleep(c.age)
		sent := 0
		for _, o := range d.openOrders() {
			sent += d.say("35=F|11=NEW|41=ORDER|55=BTC-USD|54=1", o).Sent
		}
		if sent != c.atOnce {
			t.Errorf("at the age of %v, %d cancels left at once, want %d", c.age, sent, c.atOnce)
		}
		g.Sleep(time.Minute)
	}
	d.haltAndCheck()
}

func TestQueuedCancelsGetCheaper(t *testing.T) {
	for _, limit := range []string{
		`{ max = 5, per = "20s", reserve = 0, weights = { F = 4 }, weights_by_age = { F = { 3s = 0 } } }`,
		`{ max = 5, per = "20s", reserve = 0, by = "symbol", weights = { F = 4 }, weights_by_age = { F = { 1s = 2, 3s = 0 } } }`,
		`{ max = 10, refill = "1/1m", reserve = 0, weights = { F = 8 }, weights_by_age = { F = { 3s = 1 } } }`,
	} {
		g, alpha := attach(t, limit, virtual.Options{})
		d := &desk{Gateway: g, t: t, alpha: alpha}
		for range 5 {
			d.say(buys[sim.CoinbaseExchange], status.Order{})
		}
		g.Sleep(100 * time.Millisecond)
		fixtest.Check(t, g.Halt(status.Scope{}, true))
		g.Sleep(2800 * time.Millisecond)
		if open := g.Stats()[0].Open; open != 5 {
			t.Errorf("%s: %d orders are open before their cancels fit, want 5", limit, open)
		}
		g.Sleep(300 * time.Millisecond)
		if open := g.Stats()[0].Open; open != 0 {
			t.Errorf("%s: %d orders are still open, though their cancels have become cheap enough", limit, open)
		}
	}
}

func TestAnnouncedLimits(t *testing.T) {
	for limit, want := range map[int]string{10_000: "announces a lower limit", 5: "announces a higher limit"} {
		d := openDesk(t, sim.BinanceSpot, sim.Network{Latency: time.Millisecond}, func(cfg *config.Config) {
			cfg.Venues[0].Limits = []config.Limit{{Max: limit, Per: config.Duration(10 * time.Second), Types: []fix.Type{"D", "E", "XCN"}}}
		})
		sent := 0
		for range 400 {
			sent += d.say(buys[sim.BinanceSpot], status.Order{}).Sent
		}
		if sent == 0 || sent == 400 || sent > limit || !strings.Contains(d.log.String(), want) {
			t.Errorf("under a limit of %d, %d orders left at once\n%s", limit, sent, &d.log)
		}
		d.Sleep(time.Minute)
		if heard := d.heard(); strings.Contains(heard, "35=XLR") {
			t.Error("the strategy got the answer to the gateway's own question")
		}
		d.haltAndCheck()
	}
}

// The simulated account takes 200 orders in 10 s, from both sessions together.
func TestAnnouncedLimitOfAnAccountIsShared(t *testing.T) {
	for name, limit := range map[string]config.Limit{
		"the same window": {Max: 1000, Per: config.Duration(10 * time.Second), Shared: "account"},
		"another window":  {Max: 100_000, Per: config.Duration(time.Hour), Shared: "account"},
	} {
		cfg := &config.Config{}
		rules := map[string]sim.Rules{}
		for _, id := range []string{"ONE", "TWO"} {
			own := config.Limit{Max: 10_000, Per: config.Duration(10 * time.Second), Admin: 100}
			cfg.Venues = append(cfg.Venues, config.Venue{Name: id, Profile: string(sim.BinanceSpot), SenderCompID: id, Limits: []config.Limit{own, limit}})
			cfg.Strategies = append(cfg.Strategies, config.Strategy{Name: id, Venue: id})
			rules[id] = sim.Rules{Profile: sim.BinanceSpot, Account: "firm"}
		}
		g, err := virtual.New(cfg, virtual.Options{Start: time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC), Rules: rules})
		fixtest.Check(t, err)
		for _, s := range cfg.Strategies {
			d := &desk{Gateway: g, t: t}
			d.alpha, err = g.Attach(s.Name)
			fixtest.Check(t, err)
			for range 150 {
				d.say(buys[sim.BinanceSpot], status.Order{})
			}
		}
		g.Drain()
		if seen := g.Stats(); seen[0].Breaches+seen[1].Breaches > 0 || seen[0].Open+seen[1].Open != 200 {
			t.Errorf("shared under %s: %+v", name, seen)
		}
	}
}

func TestVenuesOwnTypes(t *testing.T) {
	const entry = "|11=NEW|55=BTC-USD|54=1|38=%d|40=2|44=100|59=1"
	d := openDesk(t, sim.CoinbaseExchange, sim.Network{}, func(cfg *config.Config) {
		cfg.Strategies[0].MaxOrderQty = new(config.Decimal)
		fixtest.Check(t, cfg.Strategies[0].MaxOrderQty.UnmarshalText([]byte("5")))
	})
	d.say(fmt.Sprintf("35=U6|8014=NEW|73=2"+entry+entry, 1, 6), status.Order{})
	d.say(fmt.Sprintf("35=U6|8014=NEW|73=9"+entry+entry, 1, 2)+"|1=not defined", status.Order{})
	d.say(fmt.Sprintf("35=U6|8014=NEW|73=2"+entry+entry, 1, 2), status.Order{})
	d.Drain()
	if heard := d.heard(); strings.Count(heard, "max_order_qty") != 2 || len(d.openOrders()) != 2 || d.Status().Strategies[0].Open != 2 {
		t.Errorf("only the last batch should rest:\n%s", heard)
	}
	d.haltAndCheck()

	d = openDesk(t, sim.BinanceSpot, sim.Network{}, nil)
	d.say(buys[sim.BinanceSpot], status.Order{})
	d.say(replaces[sim.BinanceSpot], status.Order{ClOrdID: "never-seen"})
	d.Drain()
	kept := d.openOrders()[0]
	d.say("35=XAK|11=ORDER|41=ORDER|55=BTCUSDT|38=1", kept)
	d.Drain()
	if open := d.openOrders(); d.Status().Strategies[0].Open != 1 || open[0].ClOrdID != kept.ClOrdID || open[0].Quantity != "1" {
		t.Errorf("the first order should rest, amended: %+v\n%s", open, d.heard())
	}
	d.haltAndCheck()
}
