package allowance

import (
	"maps"
	"slices"

	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/internal/throttle"
)

// pass lets one repeat of an order's cancel go without the allowance. An order gets it on trust, or once another
// cancel has worked.
type pass uint8

const (
	noPassYet pass = iota
	passHeld
	passSpent
)

// IsPaced reports whether the cancel of an open order, as it joins the queue, must wait for NextFirst or NextRetry.
func (a *Account) IsPaced(order orders.Key, cost *throttle.Cost) bool {
	switch {
	case a.passes[order] != noPassYet || cost.Urgency == throttle.FirstCancel:
	case !a.withheld[order] && a.trustRepeat(cost):
		a.passes[order] = passHeld
	default:
		a.withheld[order] = true
	}
	return a.passes[order] != passHeld
}

// GivePass lets an order's next repeat go unpaced.
func (a *Account) GivePass(order orders.Key) {
	a.passes[order] = passHeld
	delete(a.withheld, order)
}

// SpendPass notes that such a repeat has left.
func (a *Account) SpendPass(order orders.Key) { a.passes[order] = passSpent }

// Withheld lists the orders that get a pass once a cancel works.
func (a *Account) Withheld() []orders.Key {
	if len(a.withheld) == 0 { // as at nearly every cancel, so spare the allocation
		return nil
	}
	return slices.Sorted(maps.Keys(a.withheld))
}

// WithholdAll adds to those every order that has had a pass.
func (a *Account) WithholdAll() {
	for order := range a.passes {
		a.withheld[order] = true
	}
}

// Forget drops an order that is over.
func (a *Account) Forget(order orders.Key) {
	delete(a.passes, order)
	delete(a.withheld, order)
}
