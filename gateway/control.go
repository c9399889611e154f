package gateway

import (
	"cmp"
	"slices"

	"github.com/shopspring/decimal"

	"runtime"

	"github.com/sluice/sluice/gateway/internal/core"
	"github.com/sluice/sluice/gateway/internal/driver"
	"github.com/sluice/sluice/gateway/status"
)

// Control holds the calls that the live Gateway and the one of package virtual have in common. Each of
// them embeds one.
type Control struct{ driver driver.Driver }

// NewControl is for package virtual.
func NewControl(d driver.Driver) Control { return Control{d} }

// Status describes the gateway.
func (ctl Control) Status() (st status.Gateway) {
	ctl.driver.View(func(c *core.Core) { st = c.Status() })
	return st
}

// Orders lists at most the given number of open orders, and counts them all.
func (ctl Control) Orders(scope status.Scope, unknownOnly bool, most int) (orders []status.Order, total int, err error) {
	return ctl.FindOrders(status.OrderQuery{Scope: scope, Unknown: unknownOnly, Most: most})
}

// FindOrders lists open orders that match a query, and counts all that do. Trading goes on meanwhile, so
// an order that opens or ends during the call may be left out or not.
func (ctl Control) FindOrders(query status.OrderQuery) (orders []status.Order, total int, err error) {
	var listing *core.Listing
	ctl.driver.View(func(c *core.Core) { listing, err = c.List(query) })
	if err != nil {
		return nil, 0, err
	}
	for more := true; more; {
		ctl.driver.View(func(*core.Core) { more = listing.Step() })
		runtime.Gosched() // or this loop would have the lock again before an order that waits for it
	}
	return listing.Orders, listing.Total, nil
}

// command runs an operator's action. It takes effect at once, and is on disk by the time that it returns.
func (ctl Control) command(action func(*core.Core) error) error {
	err := ctl.driver.Do(func(c *core.Core) error {
		err := action(c)
		if err == nil {
			c.MustNotBeLost()
		}
		return err
	})
	if err != nil {
		return err
	}
	return ctl.driver.Flush()
}

// Halt rejects new orders and replaces and empties the queue; cancels pass. With cancelOpen it also
// begins to cancel every open order, within the limits. A halt outlasts a restart.
func (ctl Control) Halt(scope status.Scope, cancelOpen bool) error {
	return ctl.command(func(c *core.Core) error { return c.Halt(scope, cancelOpen) })
}

// HaltReduceOnly is a halt that still lets orders pass which only reduce a position. It also eases a full
// halt of the same scope, but none that is wider or narrower.
func (ctl Control) HaltReduceOnly(scope status.Scope, cancelOpen bool) error {
	return ctl.command(func(c *core.Core) error { return c.HaltReduceOnly(scope, cancelOpen) })
}

// Resume lifts the halts on a scope and on everything within it, and the pauses of its venues.
func (ctl Control) Resume(scope status.Scope) error {
	return ctl.command(func(c *core.Core) error { return c.Resume(scope) })
}

// Cancel cancels one open order.
func (ctl Control) Cancel(strategy, clOrdID string) error {
	return ctl.command(func(c *core.Core) error { return c.Cancel(strategy, clOrdID) })
}

// Settle takes an operator's word: the venue holds an order that is unknown, or any open order is gone.
func (ctl Control) Settle(strategy, clOrdID string, open bool) error {
	return ctl.command(func(c *core.Core) error { return c.Settle(strategy, clOrdID, open) })
}

// Positions lists the positions that are not flat, by strategy and symbol.
func (ctl Control) Positions(scope status.Scope) (positions []status.Position, err error) {
	ctl.driver.View(func(c *core.Core) { positions, err = c.Positions(scope) })
	slices.SortFunc(positions, func(a, b status.Position) int {
		return cmp.Or(cmp.Compare(a.Strategy, b.Strategy), cmp.Compare(a.Symbol, b.Symbol))
	})
	return positions, err
}

// SetPosition sets a strategy's position in a symbol, negative if short. Later fills count from there.
// A multiplier of zero leaves the position's ContractMultiplier(231) as it is.
func (ctl Control) SetPosition(strategy, symbol string, quantity, multiplier decimal.Decimal) error {
	return ctl.command(func(c *core.Core) error { return c.SetPosition(strategy, symbol, quantity, multiplier) })
}

// SetPrice gives a symbol its reference price at a venue, until the next fill there. It does not wait for
// the disk, so a price feed may call it.
func (ctl Control) SetPrice(venue, symbol string, price decimal.Decimal) error {
	return ctl.driver.Do(func(c *core.Core) error { return c.SetPrice(venue, symbol, price) })
}
