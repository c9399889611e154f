// Package risk keeps each strategy's positions, and holds its requests to its pre-trade checks, in
// exact decimals. docs/risk.md gives the rules.
//
// A Market is one venue session's: it takes the trades that the order book has collected, and keeps the
// reference prices. Each of its strategies has a Checker, which must be shown every order that changes.
// The checks read running totals, so none costs more with more orders or symbols.
//
// Nothing here is safe for concurrent use.
package risk

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/clock"
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/internal/record"
)

// Market holds the reference prices of one venue session, and the checkers of its strategies.
type Market struct {
	clock    *clock.Clock
	prices   prices
	checkers []*Checker
	byOwner  map[*orders.Owner]*Checker
	valuers  []*Checker // those with max_exposure, which follow each new price
}

// NewMarket returns a market without prices.
func NewMarket(c *clock.Clock) *Market {
	return &Market{clock: c, prices: prices{bySymbol: map[string]*reference{}, table: record.Discard{}}, byOwner: map[*orders.Owner]*Checker{}}
}

// Checker keeps one strategy's positions, and checks its requests.
type Checker struct {
	market *Market
	owner  *orders.Owner

	cfg        *config.Strategy
	reduceOnly bool
	checks     []check

	ledger   ledger
	holdings holdings
	stakes   map[orders.Key]stake // nil unless a check needs them
	rejects  rejects
	unbanded unbanded

	order order // the one that is being checked
}

// NewChecker adds a strategy. remembered is its share of the finished orders that the gateway keeps. It has
// no checks until Configure.
func (m *Market) NewChecker(owner *orders.Owner, remembered int) *Checker {
	const (
		ordersPerFill = 5 // one fill is remembered for so many orders
		leastFills    = 10_000
	)
	c := &Checker{
		market: m, owner: owner, cfg: new(config.Strategy),
		ledger:   newLedger(max(remembered/ordersPerFill, leastFills)),
		holdings: holdings{bySymbol: map[string]*holding{}, prices: &m.prices, table: record.Discard{}},
	}
	m.checkers = append(m.checkers, c)
	m.byOwner[owner] = c
	return c
}

// Restore reads back a venue's prices, and its strategies' positions and latest fills. From then on each
// change goes to the store at once, and so into the same commit as the report that brought it.
func (m *Market) Restore(store record.Store, in *record.Decoder, venue string) {
	m.prices.restore(store.Table("prices/"+venue), in)
	for _, c := range m.checkers {
		c.Restore(store, in, venue)
	}
}

// Restore does that for one strategy, which is how one that is added later gets its past.
func (c *Checker) Restore(store record.Store, in *record.Decoder, venue string) {
	label := venue + "/" + c.owner.Name
	c.holdings.restore(store.Table("positions/"+label), in)
	c.ledger.restore(store.Table("fills/"+label), in)
}

// IsOutdated reports whether a trade, not yet counted, is the copy of a bust or correction, or of a fill
// from before one.
func (m *Market) IsOutdated(t *orders.Trade) bool {
	c := m.byOwner[t.Owner]
	if c == nil || !c.ledger.hasRevisions {
		return false
	}
	shortenIDs(t)
	return c.ledger.isOutdated(t)
}

func shortenIDs(t *orders.Trade) {
	for _, id := range []*string{&t.Symbol, &t.OrderID, &t.ExecID, &t.RefID} {
		if len(*id) > longestID {
			*id = strings.Clone((*id)[:longestID])
		}
	}
}

// Count takes what a report says of trades.
func (m *Market) Count(t orders.Trade) {
	shortenIDs(&t)
	m.notePrice(&t)
	if c := m.byOwner[t.Owner]; c != nil && c.count(&t) && t.Kind.IsTotal() {
		t.Kind = dialect.Fill // some venues tell of fills only in status reports
		m.notePrice(&t)
	}
}

func (m *Market) notePrice(t *orders.Trade) {
	if t.Symbol != "" && m.prices.note(t, m.clock.Now()) {
		m.reprice(t.Symbol)
	}
}

// count reports whether a trade shows more of its order to be filled.
func (c *Checker) count(t *orders.Trade) bool {
	o, more := c.ledger.count(t, c.market.clock.Now())
	if more.IsZero() {
		return false
	}
	h := c.holdings.of(o.symbol)
	c.holdings.setPosition(h, sum(h.position, signed(more, o.direction)), t.Multiplier)
	return more.IsPositive()
}

func (m *Market) reprice(symbol string) {
	for _, c := range m.valuers {
		c.holdings.reprice(symbol)
	}
}

// SetPrice gives a symbol its reference price.
func (m *Market) SetPrice(symbol string, price decimal.Decimal) error {
	if err := checkInput(symbol, "price", price); err != nil {
		return err
	}
	if price.IsZero() {
		return errors.New("a reference price cannot be zero")
	}
	m.prices.set(symbol, quote{text: price.String(), at: m.clock.Now()})
	m.reprice(symbol)
	return nil
}

// SetPosition takes an operator's word on a position. A multiplier of zero leaves that as it is.
func (c *Checker) SetPosition(symbol string, position, multiplier decimal.Decimal) error {
	if err := errors.Join(checkInput(symbol, "quantity", position), checkNumber("multiplier", multiplier)); err != nil {
		return err
	}
	h := c.holdings.bySymbol[symbol]
	isPriced := c.market.prices.of(symbol) != nil || h != nil && h.reference != nil
	switch {
	case multiplier.IsNegative():
		return errors.New("a multiplier cannot be negative")
	case position.IsZero():
	case h == nil && len(c.holdings.bySymbol) >= mostSymbols:
		return errTooManySymbols
	case c.cfg.MaxExposure != nil && !isPriced:
		return fmt.Errorf("max_exposure is set, and %s has no reference price to value the position by: give one first", symbol)
	}
	c.holdings.setPosition(c.holdings.of(symbol), position, multiplier)
	return nil
}

// checkInput holds what an operator gives to what a FIX message could hold.
func checkInput(symbol, what string, number decimal.Decimal) error {
	if symbol == "" || len(symbol) > longestID || strings.ContainsRune(symbol, fix.SOH) {
		return fmt.Errorf("a symbol must be from 1 to %d bytes long, without SOH", longestID)
	}
	return checkNumber(what, number)
}

func checkNumber(what string, number decimal.Decimal) error {
	const longest = 40 // spelling out 1e999999999 would take minutes
	if e := number.Exponent(); e < -longest || e > longest || !fix.IsDecimal([]byte(number.String())) {
		return fmt.Errorf("the %s has more than %d characters", what, longest)
	}
	return nil
}

// Configure takes the strategy's present settings, and whether a halt lets it only reduce its positions.
// The first check that needs them has all its open orders counted.
func (c *Checker) Configure(cfg *config.Strategy, reduceOnly bool) {
	c.cfg = cfg
	c.reduceOnly = reduceOnly
	c.chooseChecks()
	c.recount()
	m := c.market
	m.valuers = slices.DeleteFunc(m.valuers, func(other *Checker) bool { return other == c })
	if c.holdings.isValued {
		m.valuers = append(m.valuers, c)
	}
}

// Check returns why a message that the book has entered must not leave, or nil. What cannot trade, such
// as a cancel, always passes.
func (c *Checker) Check(lead *orders.Request) error {
	if !lead.MayTrade() {
		return nil
	}
	if err := c.checkOrders(lead); err != nil {
		return err
	}
	return c.checkOpenOrders(lead)
}

func (c *Checker) checkOrders(lead *orders.Request) error {
	if len(c.checks) == 0 || lead.OnlyReduces() {
		return nil
	}
	t := lead.Type()
	message := lead.Message()
	switch {
	case isOrder(lead):
	case c.reduceOnly:
		return fmt.Errorf("%w, and %w", ErrNotReducing, cannotValue(t))
	case dialect.IsListExecute(t) && c.stakes == nil: // its orders were checked one by one when they left
		return nil
	default:
		return cannotValue(t)
	}

	for r := range lead.Parts() {
		c.Review(r.Order())
	}
	if !lead.IsList() {
		return c.checkOrder(lead, message)
	}
	_, each := fix.Split(message, fix.ClOrdID)
	i := 0
	for r := range lead.Parts() {
		if err := c.checkOrder(r, each[i]); err != nil {
			return fmt.Errorf("order %d of the list: %w", i+1, err)
		}
		i++
	}
	return nil
}

// isOrder reports whether a request that may trade has a single size. One of a type that the gateway does
// not know is taken for an order if it has a quantity or a cash amount.
func isOrder(r *orders.Request) bool {
	if r.Kind() != dialect.Other {
		return true
	}
	hasSize := fix.Find(r.Message(), fix.OrderQty) != nil || fix.Find(r.Message(), fix.CashOrderQty) != nil
	return hasSize && !dialect.IsQuote(r.Type()) && !dialect.IsCross(r.Type())
}

func (c *Checker) checkOrder(r *orders.Request, fields []byte) error {
	if err := c.order.read(r, fields); err != nil {
		return err
	}
	for _, check := range c.checks {
		if err := check(c, &c.order); err != nil {
			return err
		}
	}
	return nil
}
