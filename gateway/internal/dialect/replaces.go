package dialect

import (
	"slices"

	"github.com/sluice/sluice/fix"
)

// Restates reports whether a replace leaves the order the same whether or not an earlier one has reached
// the venue. In FIX a replace gives the whole order. Some venues also take one that gives only what
// changes, and that must give all that the earlier one did.
func (*Dialect) Restates(later, earlier []byte) bool {
	has := func(tag fix.Tag) bool { return fix.Find(later, tag) != nil }
	isWhole := has(fix.Side) && has(fix.OrdType) && (has(fix.OrderQty) || has(fix.CashOrderQty))
	if isWhole && (has(fix.Price) || fix.Find(earlier, fix.Price) == nil) {
		return true
	}
	given := make([]fix.Tag, 0, 32)
	for tag := range fix.Fields(later) {
		given = append(given, tag)
	}
	slices.Sort(given)
	for tag := range fix.Fields(earlier) {
		if _, found := slices.BinarySearch(given, tag); !found && tag != fix.ThrottleInst {
			return false
		}
	}
	return true
}
