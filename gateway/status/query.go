package status

// OrderQuery selects among the unfinished orders. They are listed by strategy, in the order of the
// configuration, and for each strategy oldest first.
type OrderQuery struct {
	Scope
	Unknown bool   // only unknown orders
	Stuck   bool   // only orders whose cancel is stuck
	Search  string // only orders that have this in their ClOrdID or symbol, or as their OrderID; case counts

	// FromStrategy and FromNumber start the list at that order or, if it is finished, at the next.
	// The orders before it still count towards the total.
	FromStrategy string
	FromNumber   uint32
	Most         int // how many to list
}
