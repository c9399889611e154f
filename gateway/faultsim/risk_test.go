package faultsim

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/sim"
)

// riskBroken is a risk limit that is exceeded at the venue, or a position that differs from the venue's.
const riskBroken finding = "risk"

// The strategies buy at the one price and sell at the other, so they never trade with each other.
const bid, offer = 10, 11

var riskEvents = []event{
	"partial fills", "fills of sells", "replaces that were accepted", "busts", "corrections", "copies of fills", "kills", "power cuts",
	"lost commits", "orders at max_position", "orders at max_open_orders", "orders near max_exposure", "positions compared",
}

// Risk rejects and busts are not what the other checkers expect, so these worlds have a test of their own.
func TestNoRiskLimitIsExceededAtTheVenue(t *testing.T) {
	dir := scratch(t)
	first, last := *from, *from+*seeds/2
	var log func(string)
	if *only != 0 {
		first, last = *only, *only
		log = func(line string) { t.Log(line) }
	}
	total := map[event]int{}
	for seed := first; seed <= last; seed++ {
		w := simulate(dir, seed, sabotage{want: riskBroken, firstPart: addRiskLimits}, log)
		if w.failure != "" {
			t.Errorf("seed %d: %s\nrepeat with: go test ./gateway/faultsim -run NoRiskLimit -seed %d -v", seed, w.failure, seed)
		}
		for e, n := range w.counts {
			total[e] += n
		}
	}
	for _, e := range riskEvents {
		t.Logf("%9d %s", total[e], e)
		if total[e] == 0 && last-first >= 99 {
			t.Errorf("no seed had any %s", e)
		}
	}
}

func TestTheRiskCounterCatchesSabotage(t *testing.T) {
	without := func(unset func(*config.Strategy)) sabotage {
		return sabotage{misconfigure: func(cfg *config.Config) {
			cfg.Strategies = slices.Clone(cfg.Strategies)
			for i := range cfg.Strategies {
				unset(&cfg.Strategies[i])
			}
		}}
	}
	for found, s := range map[string]sabotage{
		"over max_position":    without(func(s *config.Strategy) { s.MaxPosition = nil }),
		"over max_exposure":    without(func(s *config.Strategy) { s.MaxExposure = nil }),
		"over max_open_orders": without(func(s *config.Strategy) { s.MaxOpenOrders = nil }),
		"by the gateway":       {dropTable: "fills/", onlyFaults: []string{"kill"}},
	} {
		s.want = riskBroken
		s.firstPart = addRiskLimits
		dir := scratch(t)
		seed := uint64(0)
		for seed < 500 && !strings.Contains(simulate(dir, seed, s, nil).failure, found) {
			seed++
		}
		if seed == 500 {
			t.Errorf("no seed showed %q", found)
		}
	}
}

// riskCounter stands at the venue, and keeps each strategy's positions and open orders from the reports
// that the order book makes. The book never busts a trade, so the counter does.
type riskCounter struct {
	*world
	limits map[string]riskLimits // by strategy
	traded []*tradedOrder
	fills  []*countedFill
	sells  []*order
	made   int
}

// riskLimits are zero where they are not set.
type riskLimits struct{ openOrders, position, exposure int }

// tradedOrder is an order that the venue has accepted.
type tradedOrder struct {
	*order
	sign           int // 1 for a buy, -1 for a sell
	largest        int // OrderQty
	leaves, filled int
	revised        int // what busts and corrections have taken from filled
	latest         []byte
	fills          []*countedFill
}

type countedFill struct {
	of       *tradedOrder
	venue    *venue
	report   []byte
	execID   string // of the fill, or of its last correction
	quantity int    // as it was first reported
	stands   int
	places   []place // of its report, and of those that revise it
}

func addRiskLimits(w *world) {
	c := &riskCounter{world: w, limits: map[string]riskLimits{}}
	amount := func(n int) *config.Decimal { return &config.Decimal{Decimal: decimal.NewFromInt(int64(n))} }
	for i := range w.cfg.Strategies {
		s := &w.cfg.Strategies[i]
		l := riskLimits{openOrders: pick(w, 0, 4, 12), position: pick(w, 0, 50, 120, 300), exposure: pick(w, 0, 0, 800, 3000)}
		if l.openOrders > 0 {
			s.MaxOpenOrders = &l.openOrders
		}
		if l.position > 0 {
			s.MaxPosition = amount(l.position)
		}
		if l.exposure > 0 {
			s.MaxExposure = amount(l.exposure)
		}
		c.limits[s.Name] = l
	}
	w.after(0, c.takePlace)
	c.untilCalm(500*ms, c.sell)
	c.untilCalm(500*ms, c.buyFromStrategies)
	c.untilCalm(time.Second, c.copyFill)
	c.untilCalm(pick(w, 3*time.Second, time.Minute), c.reviseFill)
	w.onEnd.add(func(*world) { c.comparePositions() })
}

func (c *riskCounter) untilCalm(longest time.Duration, do func()) {
	c.every(longest, func() {
		if !c.calm {
			do()
		}
	})
}

// takePlace puts the counter between the order book and each venue's FIX engine.
func (c *riskCounter) takePlace() {
	for i, v := range c.venues {
		v.session = c.exchange.Open(sim.Rules{Version: c.cfg.Venues[i].BeginString}, func(bare []byte) { v.report(c.count(v, bare)) })
	}
}

func sellTerms(b fix.Builder, symbol string, side byte, quantity int) fix.Builder {
	return b.String(fix.Symbol, symbol).Char(fix.Side, side).Int(fix.OrderQty, quantity).Char(fix.OrdType, '2').Int(fix.Price, offer)
}

// sell has a strategy enter or replace a sell, since by itself it only buys.
func (c *riskCounter) sell() {
	const sellShort = '5'
	if len(c.sells) == 0 || c.chance(0.6) {
		s := c.strategies[c.IntN(len(c.limits))]
		o := &order{symbol: pick(c.world, symbols...)}
		o.opening = s.newRequest(fix.NewOrderSingle, o)
		o.latest = o.opening
		c.sells = append(c.sells, o)
		s.submit(o.opening, sellTerms(start(fix.NewOrderSingle).String(fix.ClOrdID, o.opening.id), o.symbol, sellShort, 1+c.IntN(30)))
		return
	}
	o := pick(c.world, c.sells[max(len(c.sells)-5, 0):]...)
	s := o.opening.owner
	r := s.newRequest(fix.OrderReplaceRequest, o)
	r.previous = o.latest
	o.latest = r
	s.submit(r, sellTerms(start(r.msgType).String(fix.ClOrdID, r.id).String(fix.OrigClOrdID, r.previous.id), o.symbol, sellShort, 1+c.IntN(60)))
}

func (c *riskCounter) buyFromStrategies() {
	const immediateOrCancel = '3'
	v := pick(c.world, c.venues...)
	v.trades++
	order := sellTerms(start(fix.NewOrderSingle).Int(fix.ClOrdID, v.trades), pick(c.world, symbols...), '1', 1+c.IntN(20))
	v.market.Receive(parse(order.Char(fix.TimeInForce, immediateOrCancel)), v.trades, v.now)
}

// withFields returns a report in which some fields have new values.
func withFields(bare []byte, values map[fix.Tag]string) (b fix.Builder) {
	for tag, value := range fix.Fields(bare) {
		if changed, ok := values[tag]; ok {
			b = b.String(tag, changed) // or nothing, if that is empty
		} else {
			b = b.Bytes(tag, value)
		}
	}
	return b
}

// count takes a report from the order book, and returns it with the CumQty that busts have left.
func (c *riskCounter) count(v *venue, bare []byte) []byte {
	m := parse(bare)
	r := c.named(m)
	if r == nil || r.order.opening == nil || m.Type() != fix.ExecutionReport || m.Char(fix.OrdStatus) == '8' {
		return bare
	}
	if _, isCounted := c.limits[r.owner.cfg.Name]; !isCounted {
		return bare
	}
	o := c.tradedOrder(r.order)
	quantity, _ := m.Int(fix.OrderQty)
	o.largest = max(o.largest, quantity)
	o.leaves, _ = m.Int(fix.LeavesQty)
	if m.Char(fix.Side) != '1' {
		o.sign = -1
	}
	traded, _ := m.Int(fix.LastQty)
	o.filled += traded
	o.latest = withFields(bare, map[fix.Tag]string{fix.CumQty: strconv.Itoa(o.filled)})
	if traded > 0 {
		f := &countedFill{o, v, o.latest, string(m.Get(fix.ExecID)), traded, traded, []place{{v.epoch, v.nextOut}}}
		o.fills = append(o.fills, f)
		c.fills = append(c.fills, f)
	}
	c.countIf(traded > 0 && o.leaves > 0, "partial fills")
	c.countIf(traded > 0 && o.sign < 0, "fills of sells")
	c.countIf(m.Char(fix.ExecType) == '5', "replaces that were accepted")
	c.check(r.owner)
	return o.latest
}

func (c *riskCounter) countIf(happened bool, e event) {
	if happened {
		c.counts[e]++
	}
}

func (c *riskCounter) tradedOrder(o *order) *tradedOrder {
	if i := slices.IndexFunc(c.traded, func(t *tradedOrder) bool { return t.order == o }); i >= 0 {
		return c.traded[i]
	}
	c.traded = append(c.traded, &tradedOrder{order: o, sign: 1})
	return c.traded[len(c.traded)-1]
}

func (c *riskCounter) copyFill() {
	if len(c.fills) > 0 {
		f := pick(c.world, c.fills...)
		c.note("copies of fills")
		f.venue.post(withHeader(f.report, fix.Builder(nil).Char(fix.PossResend, 'Y')))
	}
}

// reviseFill busts a fill, or corrects it to a smaller quantity.
func (c *riskCounter) reviseFill() {
	const execRefID = 19
	if len(c.fills) == 0 {
		return
	}
	f := pick(c.world, c.fills...)
	o := f.of
	if f.stands == 0 {
		return
	}
	stands := pick(c.world, 0, c.IntN(f.stands))
	shown, execType, transType := stands, "G", "2"
	if stands == 0 {
		shown, execType, transType = f.stands, "H", "1"
	}
	if c.cfg.Venues[0].BeginString == fix.FIX42 {
		execType = "1"
	} else {
		transType = ""
	}
	c.countIf(stands == 0, "busts")
	c.countIf(stands > 0, "corrections")
	o.filled -= f.stands - stands
	o.revised += f.stands - stands
	c.made++
	revisedID := f.execID
	f.execID = "revision" + strconv.Itoa(c.made)
	f.stands = stands
	report := withFields(o.latest, map[fix.Tag]string{
		fix.ExecID: f.execID, fix.ExecType: execType, fix.ExecTransType: transType, fix.CumQty: strconv.Itoa(o.filled), fix.LastQty: "", fix.LastPx: "",
	})
	seq := f.venue.post(report.String(execRefID, revisedID).Int(fix.LastQty, shown).Bytes(fix.LastPx, fix.Find(f.report, fix.LastPx)))
	f.places = append(f.places, place{f.venue.epoch, seq})
}

// account is what the venue holds of a strategy in one symbol.
type account struct {
	position, buys, sells int
	orders, hiddenOrders  int
	// hidden is what the gateway cannot know of, and revised what busts have moved after it had decided.
	hidden, revised int
}

func (c *riskCounter) accountOf(s *strategy, symbol string) (a account) {
	for _, o := range c.traded {
		if o.opening.owner != s || o.symbol != symbol {
			continue
		}
		a.position += o.sign * o.filled
		if o.sign > 0 {
			a.buys += o.leaves
		} else {
			a.sells += o.leaves
		}
		a.orders += min(o.leaves, 1)
		a.revised += o.revised
		if c.mayBeForgotten(o) {
			a.hidden += o.largest
			a.hiddenOrders++
		}
		for _, f := range o.fills {
			if slices.ContainsFunc(f.places, f.venue.hasDropped) {
				a.hidden += f.quantity
			}
		}
	}
	return a
}

// mayBeForgotten reports whether a crash has wiped out a request of an order, and the venue's resend cannot
// bring it back: it has dropped reports, or the order's ID could be another strategy's.
func (c *riskCounter) mayBeForgotten(o *tradedOrder) bool {
	s := o.opening.owner
	isAmbiguous := slices.ContainsFunc(c.strategies, func(other *strategy) bool {
		return other != s && other.venue == s.venue && other.cfg.IDPrefix == ""
	})
	hasDropped := len(s.venue.gapFilled)+len(s.venue.droppedFrom) > 0
	return (isAmbiguous || hasDropped) && slices.ContainsFunc(c.requests, func(r *request) bool { return r.order == o.order && r.wasWipedOut })
}

// check holds a strategy to its limits. Orders that only reduce may add to its exposure, so that is
// measured by the larger side of each symbol alone.
func (c *riskCounter) check(s *strategy) {
	l := c.limits[s.cfg.Name]
	orders, exposure := 0, 0
	for _, symbol := range symbols {
		a := c.accountOf(s, symbol)
		reach := max(a.position+a.buys, a.sells-a.position) - a.hidden - a.revised
		orders += a.orders - a.hiddenOrders
		exposure += bid * max(reach, 0)
		c.countIf(l.position > 0 && reach == l.position, "orders at max_position")
		if l.position > 0 && reach > l.position {
			c.fail(riskBroken, fmt.Sprintf("%s is over max_position %d in %s: %+v", s.cfg.Name, l.position, symbol, a))
		}
	}
	c.countIf(l.openOrders > 0 && orders == l.openOrders, "orders at max_open_orders")
	if l.openOrders > 0 && orders > l.openOrders {
		c.fail(riskBroken, fmt.Sprintf("%s is over max_open_orders %d", s.cfg.Name, l.openOrders))
	}
	c.countIf(l.exposure > 0 && 10*exposure > 9*l.exposure, "orders near max_exposure")
	if l.exposure > 0 && exposure > l.exposure {
		c.fail(riskBroken, fmt.Sprintf("%s is over max_exposure %d, with %d", s.cfg.Name, l.exposure, exposure))
	}
}

func (c *riskCounter) comparePositions() {
	for _, s := range c.strategies[:len(c.limits)] {
		positions, err := c.gateway.core.Positions(status.Scope{Strategy: s.cfg.Name})
		must(err)
		shown := map[string]int{}
		for _, p := range positions {
			shown[p.Symbol] = int(p.Quantity.IntPart())
		}
		for _, symbol := range symbols {
			a := c.accountOf(s, symbol)
			c.countIf(a.hidden == 0 && a.position != 0, "positions compared")
			if off := shown[symbol] - a.position; max(off, -off) > a.hidden {
				c.fail(riskBroken, fmt.Sprintf("%s holds %d of %s by the gateway, and by the venue %+v", s.cfg.Name, shown[symbol], symbol, a))
			}
		}
	}
}
