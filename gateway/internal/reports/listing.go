package reports

import (
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/orders"
)

// deliverListing handles a report that lists orders which are not all one strategy's, as that of a mass
// cancel which nobody here asked for. Each strategy gets a copy with its own orders only.
func (rt *Router) deliverListing(report *dialect.Report) (handled bool) {
	if report.Form == dialect.Execution || report.Form == dialect.CancelReject {
		return false
	}
	listing := rt.dialect.Listing(report.Message.AppendBare(nil))
	asker := rt.asker(listing)
	concerned := map[*orders.Owner]bool{} // nil stands for the operator
	for entry := range listing.Entries {
		concerned[rt.ownerOf(entry)] = true
	}
	isOneOwners := len(concerned) == 0 || len(rt.book.Owners()) == 1 && asker.Owner != nil ||
		len(concerned) == 1 && concerned[asker.Owner]
	if isOneOwners {
		return false
	}
	// A trade is for its parties alone. If it has none here, it may be the asker's from before the gateway.
	isPrivate := listing.IsTrade() && (len(concerned) > 1 || !concerned[nil])
	for _, owner := range rt.book.Owners() {
		if concerned[owner] || owner == asker.Owner && !isPrivate {
			isOwn := func(entry *dialect.Listed) bool { return rt.ownerOf(entry) == owner }
			rt.pass(owner, report, rt.dialect.Excerpt(listing, isOwn, owner == asker.Owner))
		}
	}
	if asker.Order != nil && asker.Order.IsStandIn() {
		rt.endOther(asker.Order, report)
	}
	if concerned[nil] {
		rt.keepOrphan(report)
	}
	return true
}

// asker returns the entry of the first known ID outside the groups: that of the request, or of the list.
func (rt *Router) asker(listing dialect.Listing) orders.Entry {
	for _, section := range listing {
		for tag, value := range fix.Fields(section.Fields) {
			kind := rt.dialect.IDKind(tag)
			if tag != fix.ClOrdID && kind != fix.ListID && !rt.dialect.IsCorrelating(tag) {
				continue
			}
			if e := rt.book.Lookup(kind, string(value)); e.Owner != nil {
				return e
			}
		}
	}
	return orders.Entry{}
}

func (rt *Router) ownerOf(entry *dialect.Listed) *orders.Owner {
	if owner := rt.book.Lookup(fix.ClOrdID, entry.ClOrdID).Owner; owner != nil {
		return owner
	}
	return rt.book.Lookup(fix.OrderID, entry.OrderID).Owner
}
