package orders

// An order's first cancel goes ahead of all else, and a limit's reserve keeps a slot for it. The order has paid for
// that with a slot of its own. One that is only hearsay has not, and a strategy can make up any number of those.

// HasFirstCancel reports whether the order's next cancel has priority.
func (o *Order) HasFirstCancel() bool { return !o.has(cancelTried | hearsay) }

// SpendFirstCancel takes the first cancel from a strategy's oldest order that has one unused, at one of the given
// places. It reports whether there was such an order.
func (b *Book) SpendFirstCancel(owner *Owner, isThere func(Place) bool) bool {
	if owner.exposed.Untried == 0 {
		return false
	}
	for seen := range owner.OpenOrders() {
		if seen.exposure().Untried > 0 && seen.LastCancel() == nil && isThere(seen.terms.Place) {
			o := owner.Order(seen.key)
			b.edit(o, func() { o.flags |= cancelTried })
			return true
		}
	}
	return false
}
